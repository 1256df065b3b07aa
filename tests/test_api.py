import gzip
import json
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pandas as pd
import pytest

import nhl
from nhl.games import clubs, store, table
from nhl.rules.standings import playoff_games_left
from nhl.sources import api, update
from nhl.sources.load import load
from tests.conftest import morning
from tests.fake_api import IDS, game_row
from tests.made_up import season_until, toy_fit

# As the largest group this starts first, so the other worker compiles the model for both.
pytestmark = pytest.mark.xdist_group("api")
CODES = {number: team for team, number in IDS.items()}


def assert_has(server, games):
    pd.testing.assert_frame_equal(
        games[games.season == 2027].reset_index(drop=True)[table.COLUMNS],
        server.games[table.COLUMNS],
        check_dtype=False,
    )


def test_a_running_season_updates_itself_with_shots(league):
    games = nhl.load_games()
    assert_has(league, games)
    assert morning(games) == "2026-10-20" and load().notes == []
    assert {agent for *_, agent in league.requests} == {api.USER_AGENT}
    assert any("20242025" in query.get("cayenneExp", "") for _, query, _ in league.requests)


def test_no_request_within_the_hour_and_few_the_next_day(league):
    league.go_to("2027-03-01 08:00", "2027-03-01")
    nhl.load_games()
    league.go_to("2027-03-01 08:50")
    nhl.load_games()
    assert league.requests == []
    league.go_to("2027-03-02 08:00", "2027-03-02")
    assert_has(league, nhl.load_games())
    assert len(league.requests) < 40


def test_a_finished_season_needs_no_network_and_is_fetched_once(league):
    nhl.load_games(2026)
    assert league.requests == []
    finished = table.bundled_games().query("season == 2026")
    league.games = finished.assign(
        home_shots=30.0, away_shots=25.0, **dict.fromkeys(table.EMPTY_NET, 0.0)
    )
    nhl.fetch(2026, earlier=0)
    assert (store.read(2026).games.away_shots == 25).all()
    league.requests.clear()
    nhl.fetch(2026, earlier=0)
    assert league.requests == []


def test_requests_are_paced_and_passing_faults_are_retried(league, monkeypatch):
    monkeypatch.setattr(api, "PAUSE_SECONDS", 0.03)
    league.faults = {2: 500, 4: "cut", 6: 429, 9: 503}
    started = time.monotonic()
    assert_has(league, nhl.load_games())
    assert time.monotonic() - started > 1 + 0.03 * 20  # Retry-After, and the pauses


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda reply: 503, "HTTP 503"),
        (lambda reply: reply | {"data": []}, "ended at 0 of 1344"),
        (lambda reply: {"data": [], "total": 0}, "no games"),
        (lambda reply: reply | {"total": 10_000}, "cut off"),
        (lambda reply: reply | {"data": reply["data"][:1] * 100}, "repeats"),
        (lambda reply: {"message": "hello"}, "lacks 'total'"),
        (lambda reply: [1, 2], "malformed"),
        (
            lambda reply: reply | {"data": [row | {"homeTeamId": 1} for row in reply["data"]]},
            "unknown team",
        ),
        (
            lambda reply: (
                reply
                | {"data": [row | {"homeScore": 2, "visitingScore": 2} for row in reply["data"]]}
            ),
            "tied",
        ),
    ],
)
def test_a_bad_reply_fails_the_run_and_loses_nothing(league, tmp_path, spoil, cause):
    nhl.load_games()
    before = (tmp_path / "store/2027.json").read_bytes()
    league.go_to("2026-10-22 08:00", "2026-10-22")
    league.tamper = lambda path, query, reply: spoil(reply) if path.endswith("/game") else reply
    with pytest.raises(nhl.ForecastError, match=f"missing from 2026-10-20.*{cause}.*offline=1"):
        nhl.load_games()
    assert (tmp_path / "store/2027.json").read_bytes() == before
    league.tamper = lambda path, query, reply: reply
    assert_has(league, nhl.load_games())


def test_a_reply_cannot_remove_a_result(league):
    before = nhl.load_games()
    league.go_to("2026-10-20 12:00")
    league.games = season_until("2026-10-05").iloc[10:-10]
    pd.testing.assert_frame_equal(table.played(nhl.load_games()), table.played(before))
    assert len(store.read(2027).games) == 1344


def test_offline_odds_are_dated_by_their_data(league):
    nhl.load_games()
    league.go_to("2026-11-05 08:00")
    games = nhl.load_games(offline=True)
    assert morning(games) == "2026-10-20" and "not today's odds" in load(offline=True).notes[0]
    with pytest.raises(nhl.ForecastError, match="to 2026-10-20"):
        nhl.load_games(as_of="2026-10-21", offline=True)
    assert league.requests == []


def test_off_days_are_not_missing_results(league):
    league.go_to("2026-12-24 08:00", "2026-12-24")
    nhl.load_games()
    league.go_to("2026-12-25 08:00")
    league.tamper = lambda *_: 503
    assert morning(nhl.load_games()) == "2026-12-25"


def test_live_postponed_and_cancelled_games(league):
    postponed, cancelled = league.games.game_id[league.games.date == "2026-10-17"].iloc[:2]
    live = table.played(league.games).game_id.iloc[-1]
    unplayed = {"gameStateId": 1, "homeScore": 0, "visitingScore": 0}
    league.changes = {
        postponed: unplayed | {"gameScheduleStateId": 3},
        cancelled: unplayed | {"gameScheduleStateId": 5},
    }
    games = nhl.load_games()
    assert morning(games) == "2026-10-20"
    odds = nhl.game_odds(games, toy_fit(games))
    assert postponed in odds.game_id.to_numpy() and cancelled not in games.game_id.to_numpy()
    (store.store_folder() / "2027.json").unlink()
    league.changes = {live: {"gameStateId": 3}}
    assert morning(nhl.load_games()) == "2026-10-19"


def test_shots_are_optional(league, capsys):
    league.tamper = lambda path, query, reply: 403 if "/team/" in path else reply
    games = nhl.load_games()
    assert games.home_shots.isna().all() and morning(games) == "2026-10-20"
    assert "without the summary report" in capsys.readouterr().err


def test_a_short_report_is_not_taken_for_a_whole_season(league):
    finished = table.bundled_games().query("season == 2026")
    whole = finished.assign(
        **dict.fromkeys(table.SHOTS, 30.0), **dict.fromkeys(table.EMPTY_NET, 0.0)
    )
    league.games = whole.assign(home_shots=whole.home_shots.tail(50))
    nhl.fetch(2026, earlier=0)
    league.games = whole
    nhl.fetch(2026, earlier=0)
    assert store.read(2026).games.home_shots.notna().all()


def test_a_refused_date_filter_falls_back_to_the_whole_report(league):
    nhl.load_games()
    league.go_to("2026-10-22 08:00", "2026-10-22")
    league.tamper = lambda path, query, reply: (
        400 if "gameDate" in query.get("cayenneExp", "") else reply
    )
    assert_has(league, nhl.load_games())


def test_a_new_forfeited_point_is_found_in_the_official_table(league):
    league.go_to("2027-02-01 08:00", "2027-02-01")
    overtime = league.games[league.games.decided == "OT"]
    losers = overtime.home.where(overtime.home_goals < overtime.away_goals, overtime.away)
    league.games.loc[losers.index[losers == losers.mode()[0]][2], "no_point"] = True
    games = nhl.load_games()
    assert_has(league, games)
    assert load().notes == []


def test_any_other_mismatch_is_named(league):
    def add_a_goal(path, query, reply):
        for row in reply.get("standings", [])[:1]:
            row["goalFor"] += 1
        return reply

    league.tamper = add_a_goal
    assert load().notes == ["The official table differs from ours for ANA: gf +1."]


def test_a_later_season_takes_its_divisions_from_the_official_table(league):
    final = table.bundled_games().query("season == 2026 and game_type == 'P'")
    final = final.assign(
        season=2027, game_id=final.game_id + 10**6, date=final.date + 364 * table.DAY
    )
    league.go_to("2027-10-20 08:00")
    league.games = pd.concat(
        [season_until("2027-05-01"), final, season_until("2027-10-20", 2028)], ignore_index=True
    )
    league.divisions.loc[["UTA", "VAN"], "division"] = ["Pacific", "Central"]
    games = nhl.load_games()
    assert table.morning_of(games).season == 2028
    assert (
        clubs.alignment(2028).division["UTA"] == "Pacific"
        and clubs.alignment(2027).division["UTA"] == "Central"
    )
    assert nhl.simulate(games, toy_fit(games), 200).odds.playoffs.sum() == pytest.approx(16)


def test_markup_in_a_reply_is_not_stored(league):
    league.divisions["division"] = "<script>alert(1)</script>"
    nhl.load_games()
    assert store.read(2027).clubs == []


def test_two_updates_at_once_fetch_once(league):
    with ThreadPoolExecutor(2) as pool:
        for games in pool.map(nhl.load_games, [2027, 2027]):
            assert_has(league, games)
    assert sum(path.endswith("/game") for path, *_ in league.requests) == 14


def test_the_store_names_a_format_that_it_cannot_read(league, tmp_path):
    nhl.load_games()
    path = tmp_path / "store/2027.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(nhl.ForecastError, match="format 99"):
        nhl.load_games()
    path.write_text("{")
    with pytest.raises(nhl.ForecastError, match="damaged"):
        nhl.load_games()


def test_format_1_opens(league, tmp_path):
    header = "game_id,season,game_type,date,home,away,home_goals,away_goals,decided"
    header += ",neutral,no_point,postponed"
    row = "2026020001,2027,R,2026-09-29,CAR,FLA,2,1,OT,0,1,0,20,15,0,1"
    stored = {
        "format": 1,
        "season": 2027,
        "games": [",".join([header, *table.SHOTS, *table.EMPTY_NET]), row],
    }
    stored |= {
        "checked": None,
        "shots_checked": None,
        "shots_complete": False,
        "clubs": [],
        "mismatches": [],
    }
    (tmp_path / "store").mkdir()
    (tmp_path / "store/2027.json").write_text(json.dumps(stored))
    assert table.to_csv(store.read(2027).games).splitlines()[1] == row


def test_playoff_rows():
    def row(game_id, day, **fields):
        game = {
            "game_id": game_id,
            "season": 2027,
            "game_type": "P",
            "date": pd.Timestamp(2027, 4, day),
        }
        return (
            game_row(
                SimpleNamespace(
                    **game, home="BOS", away="UTA", home_goals=3, away_goals=2, decided="REG"
                )
            )
            | fields
        )

    unplayed = {"gameStateId": 1, "homeScore": 0, "visitingScore": 0}
    rows = [
        row(2026030111, 1, period=5, visitingTeamId=59),
        *(row(2026030110 + n, n) for n in (2, 3, 4)),
    ]
    rows += [
        row(2026030115, 5, **unplayed),
        row(2026030211, 9, **unplayed),
        row(2026030221, 9, **unplayed, homeTeamId=70),
    ]
    rows += [row(2026010001, 7, gameType=1), row(2026090001, 8, gameType=9, homeTeamId=999)]
    games = update.merge(
        table.bundled_games()[:0], api.parse_games(rows, CODES | {59: "UTA"}, 2027)
    )
    assert list(games.game_id % 1000) == [111, 112, 113, 114, 211]
    assert list(games.decided) == ["OT", "REG", "REG", "REG", ""] and set(games.away) == {"UTA"}


def test_todays_playoff_games_have_their_dates(league):
    games = season_until("2027-05-01")
    first = playoff_games_left(games).iloc[[0]].assign(date=pd.Timestamp("2027-04-14"))
    league.go_to("2027-04-14 08:00")
    league.games = table.tidy(pd.concat([games, first]))
    games = nhl.load_games()
    odds = nhl.game_odds(games, toy_fit(games))
    assert list(odds.game_id[odds.date == "2027-04-14"]) == list(first.game_id) and len(odds) == 56


@pytest.mark.parametrize("season", range(2022, 2027))
def test_recorded_game_lists(shared, season):
    recorded = shared / "api/recordings/stats"
    codes = {
        team["id"]: team["triCode"]
        for team in json.loads((recorded / "team_2024-12.json").read_bytes())["data"]
    }
    rows = json.loads(
        gzip.decompress((recorded / f"game_{season - 1}{season}_regular.json.gz").read_bytes())
    )["data"]
    truth = table.regular_season(table.tidy(pd.read_csv(shared / "data/games.csv")), season)
    columns = table.COLUMNS[:9]
    pd.testing.assert_frame_equal(
        api.parse_games(rows, codes | {68: "UTA"}, season)[columns],
        truth[columns].reset_index(drop=True),
    )


def test_recorded_playoffs_agree_with_the_club_schedules(shared):
    recorded = shared / "api/recordings"
    rows = json.loads(
        gzip.decompress(
            (recorded / "partial/game_rows_20242025_20252026_asof_2026-02.json.gz").read_bytes()
        )
    )
    listed = {
        game["id"]: game
        for path in (recorded / "club-schedule-season/20242025_final").iterdir()
        for game in json.loads(gzip.decompress(path.read_bytes()))["games"]
        if game["gameType"] in (2, 3)
    }
    codes = {game["homeTeam"]["id"]: game["homeTeam"]["abbrev"] for game in listed.values()}
    games = update.merge(table.bundled_games()[:0], api.parse_games(rows, codes, 2025))
    truth = table.tidy(pd.read_csv(shared / "data/games.csv")).query("season == 2025")
    pd.testing.assert_frame_equal(
        games[table.COLUMNS[:9]], truth[table.COLUMNS[:9]].reset_index(drop=True)
    )
    assert dict(zip(games.game_id, games.decided, strict=True)) == {
        i: g["gameOutcome"]["lastPeriodType"] for i, g in listed.items()
    }
