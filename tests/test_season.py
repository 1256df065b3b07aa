"""A season's life: what a daily job meets between one October and the next."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

import nhl
from nhl.games import clubs, store, table
from nhl.games.table import DAY
from nhl.models.fixtures import prepare
from nhl.sources.load import load
from tests.conftest import ROOT, morning
from tests.fake_api import IDS
from tests.made_up import finished_2027, season_until, toy_fit

LIVE = {"gameStateId": 3, "homeScore": 0, "visitingScore": 0}

pytestmark = pytest.mark.xdist_group("api")


@pytest.fixture(scope="module")
def last_season():
    return finished_2027()


@pytest.fixture
def next_season(league, last_season):
    """The fake API in October 2027. `change` edits that season's games first."""

    def begin(change=lambda games: games):
        league.games = pd.concat([last_season, change(season_until("2027-10-20", 2028))])
        league.games = league.games.reset_index(drop=True)
        league.go_to("2027-10-20 08:00")
        return league

    return begin


@pytest.mark.parametrize("fault", ["live", "not listed"])
def test_one_missing_result_holds_nothing_back(league, fault):
    lost, played = league.games.game_id[10], len(table.played(league.games))
    if fault == "live":
        league.changes = {lost: LIVE}
    else:
        league.games = league.games.drop(10)
    loaded = load()
    assert morning(loaded.games) == "2026-10-20" and not loaded.is_stale
    assert len(table.played(loaded.games).query("season == 2027")) == played - 1
    assert len(loaded.notes) == 1 and f"(game {lost})" in loaded.notes[0]
    assert lost in nhl.game_odds(loaded.games, toy_fit(loaded.games)).game_id.to_numpy()


def test_a_game_missing_from_a_users_file_holds_nothing_back(league, tmp_path):
    played = table.played(league.games)
    (tmp_path / "mine.csv").write_text(table.to_csv(played.drop(10)))
    loaded = load(results=tmp_path / "mine.csv", offline=True)
    assert morning(loaded.games) == "2026-10-20" and not loaded.is_stale
    assert len(table.played(loaded.games).query("season == 2027")) == len(played) - 1
    assert f"(game {played.game_id[10]})" in loaded.notes[-1]


def test_a_gap_of_days_is_stale(league):
    league.games = league.games[~league.games.date.between("2026-10-10", "2026-10-13")]
    loaded = load()
    assert loaded.is_stale and morning(loaded.games) == "2026-10-10"


@pytest.mark.parametrize("lost", [None, 2022030113])
def test_a_missing_result_does_not_undo_the_real_bracket(lost):
    whole = nhl.load_games(2023, "2023-05-06")
    if lost is None:  # any win of Florida's, who got in by one point
        lost = whole.query("season == 2023 and home == 'FLA' and home_goals > away_goals").game_id
        lost = lost.iloc[0]
    is_lost = whole.game_id == lost
    games = table.blank(whole, is_lost).assign(postponed=is_lost)
    columns = ["round", "home_ice", "other", "winner"]
    assert nhl.series(games)[columns].equals(nhl.series(whole)[columns])
    odds = nhl.simulate(games, toy_fit(games), 2000).odds
    assert odds.round2["FLA"] == 1 and odds.round2["BOS"] == 0 and odds.playoffs["PIT"] == 0


@pytest.mark.parametrize(
    ("now", "expected"),
    [("2023-06-14", "2023-06-14"), ("2023-08-31", "2023-06-14"), ("2023-09-01", "2023-03-29")],
)
def test_the_current_season_shows_how_it_ended_until_september(monkeypatch, now, expected):
    monkeypatch.setenv("NHL_NOW", now)
    assert morning(nhl.load_games(2023)) == expected


def test_a_set_clock_hides_the_future_and_loses_none_of_it(league, monkeypatch):
    nhl.load_games()
    league.go_to("2026-10-10T03:00Z", "2026-10-09")  # still the 9th in New York
    assert table.played(load().known).date.max() == pd.Timestamp("2026-10-08")
    assert table.played(store.read(2027).games).date.max() == pd.Timestamp("2026-10-19")
    monkeypatch.setenv("NHL_NOW", "2023-04-18")
    listed = load(offline=True).games.query("season == 2023 and game_type == 'P'")
    assert len(listed) == 8 * 4 and len(table.played(listed)) == 4
    monkeypatch.setenv("NHL_NOW", "yesterday")
    with pytest.raises(nhl.ForecastError, match="Cannot read NHL_NOW"):
        nhl.load_games()


@pytest.mark.parametrize(
    ("count", "message"), [(1344, "1,337 of its 1,344"), (None, "1,337 of at least 1,344")]
)
def test_a_schedule_is_refused_until_it_is_whole(next_season, count, message):
    next_season(lambda games: games.drop(range(700, 707))).counts = {2028: count}
    with pytest.raises(nhl.ForecastError, match=message):
        nhl.load_games()
    next_season()
    assert morning(nhl.load_games()) == "2027-10-20"


def test_the_league_says_how_long_a_season_is(next_season):
    next_season(lambda games: games[:900]).counts = {2028: 900}
    assert len(nhl.load_games().query("season == 2028")) == 900


def test_identity_comes_from_the_leagues_ids(next_season):
    # Carolina moves, Seattle folds, and a new club gets Atlanta's old code.
    codes = {"CAR": "HOU", "SEA": "ATL"}
    league = next_season(lambda games: games.replace({"home": codes, "away": codes}))
    league.divisions = league.divisions.rename(index=codes)
    league.new_clubs = [
        {"id": 201, "triCode": "HOU", "franchiseId": IDS["CAR"], "fullName": "Houston Comets"},
        {"id": 202, "triCode": "ATL", "franchiseId": 900, "fullName": "Atlanta Herons"},
    ]
    for club in league.new_clubs:
        club["began"] = 2028
    games = nhl.load_games()
    number = prepare(games, table.morning_of(games)).groupby("home").home_idx.first()
    assert number["HOU"] == number["CAR"] and number["ATL"] != number["WPG"]
    assert clubs.newcomers(2028) == {clubs.franchise("ATL", 2028)}
    assert [clubs.name("ATL", s) for s in (2011, 2028)] == ["Atlanta Thrashers", "Atlanta Herons"]
    found = [clubs.find(name, 2028) for name in ("Atlanta", "Thrashers", "Comets", "Hurricanes")]
    assert found == ["ATL", "WPG", "HOU", "HOU"]


def test_divisions_are_a_guess_until_the_league_gives_them(next_season):
    league = next_season()
    league.divisions.loc[["UTA", "VAN"], "division"] = ["Pacific", "Central"]
    league.tamper = lambda path, query, reply: {"standings": []} if "standings" in path else reply
    assert "divisions are a guess" in load().notes[0]
    league.tamper = lambda path, query, reply: reply
    league.go_to("2027-10-20 10:00")
    assert load().notes == [] and clubs.alignment(2028).division["UTA"] == "Pacific"


def test_neutral_sites_are_read_once(next_season):
    league = next_season(lambda games: games.assign(neutral=games.index.isin([3, 800])))
    assert list(np.flatnonzero(nhl.load_games().query("season == 2028").neutral)) == [3, 800]
    league.go_to("2027-10-20 10:00")
    assert nhl.load_games().query("season == 2028").neutral.sum() == 2
    assert not any("club-schedule" in path for path, *_ in league.requests)


def test_blank_empty_net_counts_cost_only_their_own_rows(league):
    league.games.loc[:70, table.EMPTY_NET] = np.nan  # more than a page
    league.games["away_empty_net_goals"] = np.nan
    loaded = load()
    own = loaded.games.query("season == 2027")
    assert own.home_empty_net_goals.count() == league.games.home_empty_net_goals.count() > 50
    assert "no full count of empty-net goals" in loaded.notes[0]


def test_an_official_table_that_lags_is_no_mismatch(league):
    def lag(path, query, reply):
        late = league._standings(pd.Timestamp("2026-10-18")) if "standings" in path else None
        return {"standings": late[:16] + reply["standings"][16:]} if late else reply

    league.tamper = lag
    assert table.played(league.games).date.max() == pd.Timestamp("2026-10-19")
    assert load().notes == []


def test_a_store_of_format_1_opens_whole_and_is_brought_up_to_date(league, tmp_path):
    # Release 0.2.0 wrote this file, from the fake API on 20 October 2026.
    text = gzip.decompress((ROOT / "tests/store_format_1.json.gz").read_bytes())
    (tmp_path / "store").mkdir()
    (tmp_path / "store/2027.json").write_bytes(text)
    old, stored = json.loads(text), store.read(2027)
    assert old.pop("format") == 1 and old.pop("games") == table.to_csv(stored.games).splitlines()
    assert old == {name: getattr(stored, name) for name in old} and len(stored.clubs) == 32
    assert morning(nhl.load_games(offline=True)) == "2026-10-20"
    league.go_to("2026-10-22 08:00", "2026-10-22")
    games = table.played(nhl.load_games().query("season == 2027"))
    assert games.date.max() + DAY == pd.Timestamp("2026-10-22") and games.home_shots.notna().all()
