import numpy as np
import pandas as pd
import pytest

import nhl
from nhl.games import calendar, clubs, table
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.models.fixtures import prepare
from tests.made_up import games_from


def test_the_bundle_is_whole_and_possible():
    games = table.bundled_games()
    assert len(table.played(games)) == 24_542 and len(table.regular_season(games, 2027)) == 1344
    assert not pd.DataFrame(table.faults(games)).any(axis=None)


def test_the_bundle_agrees_with_other_sources(shared):
    truth = table.tidy(pd.read_csv(shared / "data/games.csv")).query("season < 2027")
    pd.testing.assert_frame_equal(
        table.played(table.bundled_games())[table.COLUMNS[:10]], truth[table.COLUMNS[:10]]
    )


@pytest.mark.parametrize("season", [2023, "2023", "2022-23", "20222023", " 2022-2023 ", "2022/23"])
def test_spellings_of_a_season(season):
    assert calendar.parse_season(season) == 2023


@pytest.mark.parametrize(
    ("season", "as_of", "message"),
    [
        (1999, None, "from 2008 to"),
        (2022 - 23, None, "add quotes"),
        (2023, 2022 - 11 - 15, "in quotes"),
        ("2022-24", None, "Unknown season"),
        (2023, "soon", "YYYY-MM-DD"),
        (2023, "2023-02-30", "YYYY-MM-DD"),
        (2023, "2019-01-01", "from 2022-07-01 to 2023-09-30"),
    ],
)
def test_bad_seasons_and_days(season, as_of, message):
    with pytest.raises(nhl.ForecastError, match=message):
        nhl.load_games(season, as_of)


def test_a_finished_season_is_cut_at_nine_tenths():
    games = table.regular_season(nhl.load_games(2023), 2023)
    known = table.played(games)
    assert len(known) >= 0.9 * len(games) > (known.date < known.date.max()).sum()


def test_the_playoffs_morning_of_2021_has_every_regular_game_and_no_other():
    games = nhl.load_games(2021, "playoffs").query("season == 2021")
    assert len(games) == len(table.played(games)) == 868


@pytest.mark.parametrize("day", ["2022-10-07", "2023-01-15", "2023-04-25", "2023-06-05"])
def test_the_cut_hides_all_of_the_future(day):
    games, date = table.bundled_games().assign(home_shots=30.0), pd.Timestamp(day)
    changed = games.copy()
    changed.loc[changed.date >= date, [*table.GOALS, "decided", "no_point", "home_shots"]] = [
        9,
        8,
        "OT",
        True,
        1,
    ]
    changed = changed[(changed.date < date) | (changed.game_type == "R")]
    pd.testing.assert_frame_equal(table.cut(games, 2023, date), table.cut(changed, 2023, date))


def test_rest_is_read_from_the_schedule():
    games = games_from("BOS TOR", "MTL BOS", "CGY EDM", "CGY VAN", "ANA LAK", "TOR ANA", "BOS MTL")
    prepared = prepare(games, Morning(2024, games.date[0]))
    assert list(prepared.fresher) == [0, 1, 0, -1, 0, 1, 0]
    assert list(prepared.rustier) == [0, 0, 0, 0, 0, 1, 0]


def test_clubs_that_moved_keep_their_number():
    games = prepare(nhl.load_games(2025), Morning(2025, pd.Timestamp("2025-04-01")))
    assert len(np.unique(games.home_idx[games.home.isin(["ARI", "UTA"])])) == 1
    assert [clubs.newcomers(season) for season in (2008, 2012, 2018, 2025)] == [
        set(),
        set(),
        {"VGK"},
        set(),
    ]


def test_finding_clubs():
    names = "cgy", "MONTREAL canadiens", "Thrashers", "St Louis", "Canes", "Wings", "CLS", "L.A"
    codes = ["CGY", "MTL", "ATL", "STL", "CAR", "DET", "CBJ", "LAK"]
    assert [clubs.find(name, 2011) for name in names] == codes
    for typed, hint in [
        ("Calgery", r"Did you mean CGY \(Calgary Flames\)\?"),
        ("New York", "NYI .* or NYR"),
        ("Maple", r"Did you mean TOR \(Toronto Maple Leafs\)\?"),
        ("Rockets", "Use ANA ATL"),
        ("Kraken", "not in the league"),
    ]:
        with pytest.raises(nhl.ForecastError, match=hint):
            clubs.find(typed, 2011)


def test_a_club_has_the_name_of_its_season():
    assert [clubs.name("UTA", s) for s in (2025, 2026)] == ["Utah Hockey Club", "Utah Mammoth"]


def test_a_flag_typed_as_text_is_read():
    games = nhl.load_games(2019)
    assert vetted(games.astype({"neutral": str})).equals(games)


def test_a_table_read_back_from_a_file_gives_the_same_standings(tmp_path):
    games = nhl.load_games(2019, "2019-01-01")
    games.drop(columns=["no_point", "postponed"]).assign(mine=1).to_csv(tmp_path / "games.csv")
    again = pd.read_csv(tmp_path / "games.csv", index_col="game_id")
    assert nhl.standings(again).equals(nhl.standings(games))
    assert (vetted(again).mine == 1).all()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda games: games.dropna(subset="home_goals"), "lacks 660 games"),
        (lambda games: pd.concat([games, games]), "listed twice"),
        (lambda games: games.assign(decided=games.decided.str.lower()), "not REG, OT or SO"),
        (lambda games: games.fillna({"home_goals": 3, "away_goals": 1}), "has no ending"),
        (lambda games: games.drop(columns="date"), "no column date"),
        (lambda games: games.assign(neutral="maybe"), "neutral is 'maybe'"),
        (lambda games: games.assign(game_type=None), "game_type is 'None'"),
        (lambda games: games.replace({"away": {"CGY": "CYG"}}), "away is 'CYG'"),
        (lambda games: 2019, "Expected a games table"),
    ],
)
def test_an_edited_table_cannot_give_a_false_proof(edit, message):
    with pytest.raises(nhl.ForecastError, match=message):
        nhl.clinch(edit(nhl.load_games(2019, "2019-01-01")))


def test_blanking_results_by_hand_turns_the_clock_back():
    games = nhl.load_games(2019, "playoffs")
    games.loc[games.date >= "2019-01-01", [*table.GOALS, "decided"]] = [np.nan, np.nan, ""]
    assert table.morning_of(games).date == pd.Timestamp("2019-01-01")
