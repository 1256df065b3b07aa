import pandas as pd
import pytest

import nhl
from nhl.games import table
from nhl.sources.load import stored_games
from nhl.sources.odds_file import read_odds
from nhl.sources.user_file import read_results

REFERENCE = """Date,Time,Visitor,G,Home,G,,Att.,LOG,Notes
2023-10-11,7:00 PM,Montréal Canadiens,5,Toronto Maple Leafs,6,SO,18948,2:54,
2023-10-13,7:00 PM,Arizona Coyotes,1,New Jersey Devils,2,OT,16514,2:49,
2023-10-14,7:00 PM,Nashville Predators,2,Boston Bruins,3,,17850,2:30,
"""
OURS = "date,home,away,home_goals,away_goals,decided\n"
ROBINSON = """date,season,game_type,home_team,home_team_reg_score,home_team_fin_score,away_team,\
away_team_reg_score,away_team_fin_score,went_to_shoot_out
2023-09-25,20232024,PR,Team Sweden,7,7,Boston Bruins,7,7,False
2023-10-11,20232024,R,Toronto Maple Leafs,5,6,Montreal Canadiens,5,5,True
2023-10-13,20232024,R,New Jersey Devils,1,2,Arizona Coyotes,1,1,False
2023-10-14,20232024,R,Boston Bruins,3,3,Nashville Predators,2,2,False
"""
CORE = ["date", "home", "away", *table.GOALS, "decided"]


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "my results.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return write


def respell(pattern):
    return pd.Series([REFERENCE]).str.replace(r"(\d{4})-(\d\d)-(\d\d)", pattern, regex=True)[0]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (REFERENCE, "utf-8-sig"),
        (REFERENCE.replace("\n", "\r\n"), "cp1252"),
        (REFERENCE.replace(",", "\t"), "utf-16"),
        (REFERENCE.replace(",", ";"), "utf-8"),
        (
            "My season, so far\n\n" + REFERENCE.replace("\n", "\n,,,\n") + "Source: the web\n",
            "utf-8",
        ),
        (REFERENCE.replace("\n", "\n" + REFERENCE.splitlines()[0] + "\n"), "utf-8"),
        (REFERENCE.upper().replace(",", " , "), "utf-8"),
        (REFERENCE.replace("Boston Bruins", "bos").replace("Arizona Coyotes", "Coyotes"), "utf-8"),
        *[
            (respell(p), "utf-8")
            for p in (
                r"\2/\3/\1",
                r"\3.\2.\1",
                r'"Oct \3, \1"',
                r"\1\2\3",
                r"\1-\2-\3 00:00:00",
                r"\3-Oct-23",
            )
        ],
        (ROBINSON, "utf-8"),
    ],
)
def test_files_as_people_save_them(file, text, encoding):
    games = read_results(file(text, encoding))[CORE].astype({"date": "str"})
    assert games.to_numpy().tolist() == [
        ["2023-10-11", "TOR", "MTL", 6, 5, "SO"],
        ["2023-10-13", "NJD", "ARI", 2, 1, "OT"],
        ["2023-10-14", "BOS", "NSH", 3, 2, "REG"],
    ]


def test_a_workbook(file, tmp_path):
    clean = read_results(file(REFERENCE))[CORE].reset_index(drop=True)
    clean.to_excel(tmp_path / "games.xlsx", index=False, startrow=2)
    pd.testing.assert_frame_equal(
        read_results(tmp_path / "games.xlsx")[CORE].reset_index(drop=True), clean, check_dtype=False
    )


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("01/02/2024,BOS,TOR,1,0,REG", "row 2: the date '01/02/2024' is ambiguous"),
        ("Oct 14,BOS,TOR,1,0,REG", "row 2: 'Oct 14' is not a date"),
        ("2023-10-14,Bostn,NSH,1,0,REG", "row 2: Unknown club 'Bostn'. Did you mean BOS"),
        ("2023-10-14,BOS,NSH,1,0,REG\n\n2023-10-14,BOS,NSH,1,0,REG", "row 4: the same game"),
        ("2023-10-14,BOS,NSH,2,2,REG", "row 2: a final score is tied"),
        ("2023-10-14,BOS,NSH,4,2,OT", "row 2: an overtime .* more than one"),
        ("2023-10-14,BOS,NSH,4,,REG", "row 2: a final game lacks a score"),
        ("2023-10-14,BOS,NSH,-1,2,REG", "row 2: a count is negative"),
        ("2023-10-14,BOS,NSH,=1+1,0,REG", r"row 2: '=1\+1' is not a number"),
        (
            "2023-10-14,BOS,NSH,3,2,REG\n2023-10-15,BOS,NSH,3,2,REG",
            "row 3: the schedule has no such game",
        ),
        ("2023-10-11,MTL,TOR,5,6,SO", "row 2: (a club has another game|the schedule has no such)"),
        ("2023-12-01,BOS,NSH,9,0,REG", "row 2: the schedule has no such game"),
        ("2024-05-10,PIT,CHI,2,4,REG", "row 2: the rules give these clubs no series"),
        ("2024-04-20,BOS,TOR,2,1,SO", "row 2: a playoff game ends in a shootout"),
        ("2099-10-14,BOS,NSH,3,2,REG", "row 2: it has a result, but its date is to come"),
        ('2023-10-14,BOS,NSH,3,2,"REG\n2023-10-11,TOR,MTL,6,5,SO', "row 2: a quotation mark"),
        ("2023-10-14;BOS;NSH;3;2;REG", "row 2: it is not split into columns"),
        ("2013-10-14,BOS,NSH,3,2,REG", "from 2013-14"),
        ("", "no regular-season or playoff games"),
    ],
)
def test_bad_rows_are_named(file, rows, message):
    with pytest.raises(nhl.ForecastError, match=message):
        nhl.load_games(2024, results=file(OURS + rows))


def test_unusable_files(file, tmp_path):
    with pytest.raises(nhl.ForecastError, match="no such file"):
        read_results(tmp_path / "absent.csv")
    with pytest.raises(nhl.ForecastError, match="headings"):
        read_results(file("a,b\n1,2"))
    with file("").open("wb") as huge:
        huge.truncate(50_000_001)
    with pytest.raises(nhl.ForecastError, match="over 50 MB"):
        read_results(huge.name)


def test_a_changed_score_changes_the_standings_for_that_run_only(file):
    before = nhl.standings(nhl.load_games(2024)).pts
    games = nhl.load_games(2024, results=file(OURS + "2023-10-14,BOS,NSH,0,3,"))
    assert games.attrs["notes"] == ["Your file added 0 games and changed 1."]
    assert (nhl.standings(games).pts - before).loc[lambda gap: gap != 0].to_dict() == {
        "BOS": -2,
        "NSH": 2,
    }
    assert nhl.standings(nhl.load_games(2024)).pts.equals(before)


def test_unplayed_rows_erase_nothing_and_moved_games_count_once(file):
    rows = "2023-10-14,BOS,NSH,,,\n2023-10-18,BOS,NSH,3,2,\n"
    rows += "2023-09-25,TOR,OTT,3,4,OT\n2023-10-11,TOR,MTL,0,0,"
    games, bundled = (
        stored_games(range(2024, 2025), file(OURS + rows)),
        table.bundled_games().query("season == 2024"),
    )
    assert len(table.played(games)) == len(bundled)
    assert games.query("home == 'BOS' and away == 'NSH'").date.tolist() == [
        pd.Timestamp("2023-10-18")
    ]


def test_new_results_move_a_running_season_on(file):
    first_day = table.bundled_games().query("season == 2027 and date < '2026-09-30'")
    games = nhl.load_games(
        2027,
        results=file(
            first_day.assign(home_goals=2, away_goals=1, home_shots=30, away_shots=20).to_csv()
        ),
    )
    assert games.attrs["as_of"] == "2026-09-30"
    assert f"added {len(first_day)} games and changed 0; it gave shots" in games.attrs["notes"][-1]


def test_unmarked_playoff_games_are_recognised(file):
    from nhl.sources.overlay import overlay

    whole = table.bundled_games().query("season == 2024")
    rows = read_results(file(whole[CORE].to_csv(index=False)))
    games, summary = overlay(table.regular_season(whole, 2024), rows, range(2024, 2025))
    assert summary == "Your file added 88 games and changed 0."
    assert nhl.series(games).equals(nhl.series(whole))
    assert (
        table.playoff_round(games).value_counts().equals(table.playoff_round(whole).value_counts())
    )


def test_odds_files(file):
    assert read_odds(file("game_id;home_win\n2023020001;0,6\n2023020002;45%")).yours.tolist() == [
        0.6,
        0.45,
    ]
    market = read_odds(file("Game ID,Home ML,Away ML\n2023020001,-150,+130")).market
    assert market[2023020001] == pytest.approx(0.6 / (0.6 + 100 / 230))
    for text in "game_id,home_win\n2023020001,60", "game_id,home_ml,away_ml\n2023020001,1.6,2.3":
        with pytest.raises(nhl.ForecastError, match="row 2"):
            read_odds(file(text))


@pytest.mark.parametrize(
    "name",
    [
        "completed_games",
        "scheduled_games",
        *(f"hockey_reference_{year}" for year in (2020, 2024, 2027)),
    ],
)
def test_sample_files_give_the_bundled_games(shared, name):
    rows = read_results(shared / f"samples/{name}.csv").astype({"date": "datetime64[s]"})
    keys = CORE if (rows.decided != "").any() else CORE[:3]
    assert len(rows[keys].merge(table.bundled_games()[keys])) == len(rows) > 100


def test_start_times_in_utc_are_read_as_the_leagues_days(file):
    rows = "2023-10-11T02:30:00Z,VGK,SEA,4,1,REG\n2023-10-14T23:00:00Z,BOS,NSH,3,2,REG"
    assert list(read_results(file(OURS + rows)).date.dt.day) == [10, 14]


def test_chances_in_scientific_notation(tmp_path):
    (path := tmp_path / "odds.csv").write_text("game_id,mine\n2023020101,6.4E-01\n")
    assert read_odds(path).mine.to_dict() == {2023020101: 0.64}
