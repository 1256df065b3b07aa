import gzip
import tracemalloc

import pandas as pd
import pytest

import nhl
from nhl.games import table
from nhl.sources.cells import read_cells
from nhl.sources.overlay import overlay

REFERENCE = """Date,Time,Visitor,G,Home,G,,Att.,LOG,Notes
2023-10-11,7:00 PM,Montréal Canadiens,5,Toronto Maple Leafs,6,SO,18948,2:54,
2023-10-13,7:00 PM,Arizona Coyotes,4,New Jersey Devils,3,SO,16514,2:49,
2023-10-14,7:00 PM,Nashville Predators,2,Boston Bruins,3,,17850,2:30,
"""
OURS = "date,home,away,home_goals,away_goals,decided\n"
CORE = ["date", "home", "away", *table.RESULT]
UNCHANGED = "Your file added 0 games and changed 0."
BUNDLE = table.bundled_games()
SEASON = BUNDLE.query("season == 2024").reset_index(drop=True)
REGULAR = table.regular_season(SEASON, 2024)
UNPLAYED = table.blank(REGULAR, REGULAR.season > 0)
BOS_NSH = REGULAR.query("home == 'BOS' and away == 'NSH'").game_id.item()


@pytest.fixture
def lay(tmp_path):
    """Writes a file, and lays it over some stored games."""

    def write_and_lay(text, stored=SEASON, columns=(), encoding="utf-8", season=None):
        text = text if isinstance(text, str) else text.to_csv(index=False)
        (path := tmp_path / "my results.csv").write_bytes(text.encode(encoding))
        season = season or stored.season.max()
        return overlay(stored, path, range(season, season + 1), columns)

    return write_and_lay


def results(games):
    return table.played(games)[CORE].astype({"date": "str"}).to_numpy().tolist()


THREE = [
    ["2023-10-11", "TOR", "MTL", 6, 5, "SO"],
    ["2023-10-13", "NJD", "ARI", 3, 4, "SO"],
    ["2023-10-14", "BOS", "NSH", 3, 2, "REG"],
]


def respell(pattern):
    return pd.Series([REFERENCE]).str.replace(r"(\d{4})-(\d\d)-(\d\d)", pattern, regex=True)[0]


def layout(header, row, endings=("SO", "SO", "")):
    """The three games, with `row` filled in for each."""
    rows = [
        row.format(date=date, home=home, away=away, h=h, a=a, end=end)
        for (date, home, away, h, a, _), end in zip(THREE, endings, strict=True)
    ]
    return "\n".join([header, *rows])


def html(text):
    header, *rows = text.splitlines()
    body = "".join(f"<tr><td>{row.replace(',', '</td><td>')}</td></tr>" for row in rows)
    head = f"<thead><tr><th>{header.replace(',', '</th><th>')}</th></tr></thead>"
    return f"<table>{head}<tbody>{body}<tr><td colspan=10>From the web</td></tr></tbody></table>"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (REFERENCE, "utf-8-sig"),
        (REFERENCE.replace("\n", "\r\n"), "cp1252"),
        (REFERENCE.replace(",", "\t"), "utf-16"),
        (html(REFERENCE), "utf-8-sig"),
    ],
)
def test_encodings(lay, text, encoding):
    assert results(lay(text, UNPLAYED, encoding=encoding)[0]) == THREE


PLAIN = "{date},{home},{away},{h},{a},{end}"
DATES = [
    r"\2/\3/\1",
    r"\3.\2.\1",
    r'"Oct \3, \1"',
    r"\1\2\3",
    r"\1\2\3.0",
    r"\1-\2-\3 00:00:00",
    r"\3-Oct-23",
]


@pytest.mark.parametrize(
    "text",
    [
        REFERENCE.replace(",", ";"),
        "My season, so far\n\n" + REFERENCE.replace("\n", "\n,,,\n") + "Source: the web\n",
        REFERENCE.replace("\n", "\n" + REFERENCE.splitlines()[0] + "\n"),
        REFERENCE.upper().replace(",", " , "),
        REFERENCE.replace("Montréal Canadiens", "MON").replace("New Jersey Devils", "N.J"),
        REFERENCE.replace("G,,", "G,,,").replace(",SO", ",,SO").replace("3,,1", "3,,,1"),
        *map(respell, DATES),
        layout("Date,Home Team,Away Team,Home Score,Away Score,Final/OT", PLAIN),
        layout(
            "gameDate,homeTeam,awayTeam,homeScore,awayScore,Status",
            PLAIN,
            ["Final/SO", "F/SO", "Final"],
        ),
        layout("date,home,away,home_score,away_score,ot,so", PLAIN, ["1,1", "yes,yes", "0,0"]),
        layout("Date,Home,Away,Result", "{date},{home},{away},{h} - {a} {end}"),
        layout("Date,Away,Home,Score", "{date},{away},{home},{a}:{h} {end}", ["(SO)", "(so)", ""]),
        layout(
            "date,game_id,home,away,home_goals,away_goals,decided",
            "{date},40155{h}{a},{home},{away},{h},{a},{end}",
        ),
        layout(
            "date,team,opp,home,gf,ga,decided",
            "{date},{home},{away},1,{h},{a},{end}\n{date},{away},{home},0,{a},{h},{end}",
        ),
        layout(
            "date,home_team,away_team,home_team_fin_score,away_team_fin_score,home_team_reg_score,"
            "away_team_reg_score,went_to_shoot_out,game_type",
            PLAIN + ",R",
            ["5,5,True", "3,3,True", "3,2,False"],
        )
        + "\n2023-09-25,Team Sweden,Boston Bruins,7,7,7,7,False,PR",
    ],
)
def test_files_as_people_save_them(lay, text):
    games, summary = lay(text, UNPLAYED)
    assert results(games) == THREE
    assert summary == "Your file added 3 games and changed 0."


def test_workbooks_and_packed_files(tmp_path):
    games = pd.DataFrame(THREE, columns=CORE).astype({"date": "datetime64[s]"})
    games.to_excel(tmp_path / "games.xlsx", index=False, startrow=2)
    games.to_csv(tmp_path / "games.csv.gz")
    for name in "games.xlsx", "games.csv.gz":
        assert results(overlay(UNPLAYED, tmp_path / name, range(2024, 2025))[0]) == THREE


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("01/02/2024,BOS,TOR,1,0,REG", "row 2: the date '01/02/2024' is ambiguous"),
        ("Oct 14,BOS,TOR,1,0,REG", "row 2: 'Oct 14' is not a date"),
        ("2023-10-14,Bostn,NSH,1,0,REG", "row 2: Unknown club 'Bostn'. Did you mean BOS"),
        ("2023-10-14,,NSH,1,0,REG", "row 2: the home club is missing"),
        ("2023-10-14,BOS,NSH,1,0,REG\n\n2023-10-14,BOS,NSH,1,0,REG", "row 4: the same game"),
        ("2023-10-14,BOS,NSH,2,2,REG", "row 2: a final score is tied"),
        ("2023-10-14,BOS,NSH,4,2,OT", "row 2: an overtime .* more than one"),
        ("2023-10-14,BOS,NSH,3,2,late", "row 2: 'late' is not REG, OT or SO"),
        ("2023-10-14,BOS,NSH,4,,REG", "row 2: a final game lacks a score"),
        ("2023-10-14,BOS,NSH,-1,2,REG", "row 2: a count is negative"),
        ("2023-10-14,BOS,NSH,=1+1,0,REG", r"row 2: '=1\+1' is not a number"),
        ("2023-10-14,BOS,NSH,3,2,REG\n2023-10-15,BOS,NSH,3,2,REG", "row 3: .* no such game"),
        ("2023-10-11,MTL,TOR,5,6,SO", "row 2: .* but has MTL at TOR; are home and away the wrong"),
        ("2023-10-14,BOS,NJD,3,2,REG", "row 2: .* but has NSH at BOS"),
        ("2023-12-25,BOS,NSH,3,2,REG", "row 2: .* if that of 2023-10-14 moved, give its game_id"),
        ("2024-05-10,PIT,CHI,2,4,REG", "row 2: the rules give these clubs no series"),
        ("2024-04-20,BOS,TOR,2,1,SO", "row 2: a playoff game ends in a shootout"),
        ("2099-10-14,BOS,NSH,3,2,REG", "row 2: it has a result, but its date is to come"),
        ('2023-10-14,BOS,NSH,3,2,"REG\n2023-10-11,TOR,MTL,6,5,SO', "row 2: a quotation mark"),
        ("2023-10-14;BOS;NSH;3;2;REG", "row 2: it is not split into columns"),
        ("2013-10-14,BOS,NSH,3,2,REG", "from 2013-14"),
        ("", "no regular-season or playoff games"),
    ],
)
def test_bad_rows_are_named(lay, rows, message):
    with pytest.raises(nhl.ForecastError, match=message):
        lay(OURS + rows)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", None, "no such file"),
        ("a.csv", lambda: b"a,b\n1,2", "headings"),
        ("a.csv", lambda: bytes(50_000_001), "over 50 MB"),
        ("a.csv.gz", lambda: gzip.compress(bytes(50_000_001), 1), "unpacks to over 50 MB"),
        ("a.csv.gz", lambda: gzip.compress(OURS.encode())[:-9], "cannot be read"),
        ("a.csv", lambda: OURS.encode() + b"\n" * 200_000, "over 200,000 rows"),
        ("a.xls", lambda: b"\xd0\xcf\x11\xe0", "save it as xlsx or CSV"),
        ("a.xls", lambda: b"<html><p>Not found</p></html>", "no table"),
    ],
)
def test_unusable_files(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content())
    with pytest.raises(nhl.ForecastError, match=message):
        overlay(SEASON, tmp_path / name, range(2024, 2025))


def test_only_the_wanted_columns_are_kept(tmp_path):
    header, row = ",".join(f"c{n}" for n in range(200)), ",".join(["0.125"] * 200)
    (path := tmp_path / "wide.csv").write_text("\n".join([header, *[row] * 3000]))
    tracemalloc.start()
    cells = read_cells(path, lambda names: [n * (n in ("c1", "c7")) for n in names], {"c7"})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cells.loc[3001].to_dict() == {"c1": "0.125", "c7": "0.125"}
    assert peak < 5 * path.stat().st_size


def test_a_changed_score_changes_the_standings_for_that_run_only(tmp_path):
    (path := tmp_path / "mine.csv").write_text(OURS + "2023-10-14,BOS,NSH,0,3,")
    before = nhl.standings(nhl.load_games(2024)).pts
    gained = nhl.standings(nhl.load_games(2024, results=path)).pts - before
    assert gained[gained != 0].to_dict() == {"BOS": -2, "NSH": 2}
    assert nhl.standings(nhl.load_games(2024)).pts.equals(before)


@pytest.mark.parametrize(
    "row",
    [
        ",2023-10-14,BOS,NSH,4,2,REG,",
        ",2023-10-14,BOS,NSH,3,2,OT,",
        ",2023-10-14,BOS,NSH,3,2,REG,yes",
        f"{BOS_NSH},2023-12-25,BOS,NSH,3,2,REG,",
    ],
)
def test_every_changed_field_counts(lay, row):
    assert "added 0 games and changed 1" in lay(f"game_id,{OURS[:-1]},neutral\n{row}")[1]


def test_unplayed_rows_and_exhibitions_erase_nothing(lay):
    rows = "2023-10-14,BOS,NSH,,,Scheduled\n2023-09-25,TOR,OTT,3,4,OT\n2023-10-11,TOR,MTL,0,0,\n"
    assert lay(OURS + rows + "2023-10-13,NJD,ARI,1,1,Live")[0].equals(SEASON)


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d"])
@pytest.mark.parametrize("played", [True, False])
def test_utc_moves_nothing_even_when_clubs_meet_on_successive_days(lay, pattern, played):
    season = table.regular_season(BUNDLE, 2021).reset_index(drop=True)
    starts = season.date + pd.to_timedelta(season.game_id % 7 // 6 * -6 + 25, unit="h")
    starts = starts if "H" in pattern else season.date + table.DAY
    stored = season if played else table.blank(season, season.season > 0)
    games, _ = lay(season[CORE].assign(date=starts.dt.strftime(pattern)), stored)
    assert games[CORE].equals(season[CORE])


def test_stored_games_tell_the_day_from_the_month(lay):
    day = SEASON.loc[SEASON.date == "2024-01-02", CORE]
    for written in "01/02/2024", "02/01/2024":
        assert lay(day.assign(date=written))[1] == UNCHANGED


def test_stored_games_tell_whose_goals_come_first(lay):
    assert lay(layout("Date,Home,Away,Result", "{date},{home},{away},{a}-{h}"))[1] == UNCHANGED
    games = REGULAR.head(20)
    goals = games[table.GOALS].astype(int)
    score = goals.max(axis=1).astype(str) + "-" + goals.min(axis=1).astype(str)
    with pytest.raises(nhl.ForecastError, match="winner's goals always come first"):
        lay(games[["date", "home", "away", "decided"]].assign(result=score), UNPLAYED)


def test_an_ending_that_is_not_given_is_the_stored_one_or_is_asked_for(lay):
    month = REGULAR.head(200)[CORE]
    flagged = month.assign(ot=month.decided != "REG").drop(columns="decided")
    for vague in month.drop(columns="decided"), month.assign(decided=""), flagged:
        assert lay(vague)[1] == UNCHANGED
        with pytest.raises(nhl.ForecastError, match=r"row \d+: how the game ended is neither"):
            lay(vague, UNPLAYED)
    clear = month[(month.home_goals - month.away_goals).abs() > 1]
    assert results(lay(clear.drop(columns="decided"), UNPLAYED)[0]) == results(clear)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda g: g.assign(decided="REG"), "stored endings"),
        (lambda g: g.assign(decided=g.decided.replace("SO", "OT")), "stored endings"),
        (lambda g: g.assign(date=g.date + 3 * table.DAY), "stored dates"),
        (lambda g: g.assign(neutral=False), "stored `neutral` flags"),
        (lambda g: g.assign(neutral=True), "stored `neutral` flags"),
        (lambda g: g.assign(home_goals=g.away_goals, away_goals=g.home_goals), "wrong way round"),
    ],
)
def test_wholesale_changes_are_refused(lay, edit, message):
    with pytest.raises(nhl.ForecastError, match=rf"row \d+: .*{message}"):
        lay(edit(REGULAR))


def test_a_result_may_be_an_overdue_game_but_not_one_to_come(lay):
    rows = "2023-10-14,BOS,NSH,,,Postponed\n2023-12-25,BOS,NSH,3,2,REG"
    games, summary = lay(OURS + rows, UNPLAYED)
    assert len(games) == len(UNPLAYED)
    assert results(games) == [["2023-12-25", "BOS", "NSH", 3, 2, "REG"]]
    assert summary == "Your file added 1 games and changed 0; it moved 1 to another date."
    with pytest.raises(nhl.ForecastError, match="row 2: the schedule has no such game"):
        lay(OURS + "2023-12-25,NSH,BOS,3,2,REG", UNPLAYED)


def test_rows_with_only_an_id(lay):
    rows = REGULAR.head(5)
    games, _ = lay(rows[["game_id", *table.RESULT]], UNPLAYED)
    assert results(games) == results(rows)
    with pytest.raises(nhl.ForecastError, match="row 2: that game id belongs to other clubs"):
        lay(rows.assign(game_id=rows.game_id + 100))


CLUB_ROWS = """team,opposingTeam,home_or_away,gameDate,situation,goalsFor,goalsAgainst,\
shotsOnGoalFor,shotsOnGoalAgainst,Travel
TOR,MTL,HOME,20231011,all,5,5,40,25,0
TOR,MTL,HOME,20231011,5on5,2,3,30,20,0
MTL,TOR,AWAY,20231011,all,5,5,25,40,500
NSH,BOS,AWAY,20231014,all,2,3,28,31,1500
"""


def test_a_row_a_club_without_the_shootout_goal(lay):
    games, summary = lay(CLUB_ROWS, columns=["travel"])
    assert summary == "Your file added 0 games and changed 0; it gave shots for 2."
    given = games.dropna(subset="home_shots")[[*table.SHOTS, "home_travel", "away_travel"]]
    assert given.fillna(-1).to_numpy().tolist() == [[40, 25, 0, 500], [31, 28, -1, 1500]]
    with pytest.raises(nhl.ForecastError, match="row 2: a final score is tied"):
        lay(CLUB_ROWS, UNPLAYED)
    with pytest.raises(nhl.ForecastError, match=r"rows 2 and 4: .* disagree"):
        lay(CLUB_ROWS.replace("5,5,25", "4,5,25"))


def test_covariates_reach_played_and_unplayed_games(lay):
    header = OURS[:-1] + ",On TV,home_flu,away_flu,other\n"
    rows = "2023-10-11,TOR,MTL,6,5,SO,yes,2,0.5,?\n2023-10-14,BOS,NSH,,,,no,,1,?"
    games, _ = lay(header + rows, UNPLAYED, ["on_tv", "flu", "absent"])
    assert table.own_columns(games) == ["on_tv", "home_flu", "away_flu"]
    given = games.set_index("home")[table.own_columns(games)].dropna(how="all").fillna(-1)
    assert given.T.to_dict("list") == {"TOR": [1, 2, 0.5], "BOS": [0, -1, 1]}
    with pytest.raises(nhl.ForecastError, match=r"row 2: '\?' is not a number"):
        lay(header + rows, UNPLAYED, ["other"])


def test_a_replay_may_be_given_later_results(lay, monkeypatch):
    monkeypatch.setenv("NHL_NOW", "2023-10-12T12:00")
    assert results(lay(REFERENCE, UNPLAYED)[0]) == THREE


@pytest.mark.parametrize("stored", [REGULAR, UNPLAYED, SEASON.iloc[:0]])
def test_unmarked_playoff_games_are_recognised(lay, stored):
    games, _ = lay(SEASON[CORE], stored, season=2024)
    assert sorted(results(games)) == sorted(results(SEASON))
    assert games.game_id.is_unique
    rounds = [table.playoff_round(one).value_counts() for one in (games, SEASON)]
    assert rounds[0].equals(rounds[1])


def test_every_bundled_game_is_found_without_its_id(tmp_path):
    BUNDLE[CORE].to_csv(tmp_path / "all.csv", index=False)
    games, summary = overlay(BUNDLE, tmp_path / "all.csv", range(2008, 2028))
    assert summary == UNCHANGED and games.equals(BUNDLE)


def test_a_missing_game_is_not_replaced_by_a_playoff_game(lay):
    missing = REGULAR.query("home == 'BOS' and away == 'TOR'").index[0]
    games, _ = lay(SEASON[CORE].drop(missing), UNPLAYED)
    assert list(games.game_id[games.decided == ""]) == [SEASON.game_id[missing]]
    assert (games.game_type == "P").sum() == (SEASON.game_type == "P").sum()


@pytest.mark.parametrize(
    "name",
    [
        *(f"cases/{name}.csv" for name in ("blank_column", "scheduled_rows", "utc_times")),
        *(f"cases/{name}.csv" for name in ("fixture_list", "old_codes", "elo_layout")),
        "cases/workbook.xls",
        *(f"samples/{name}_games.csv" for name in ("completed", "scheduled")),
        *(f"samples/hockey_reference_{year}.csv" for year in (2020, 2024, 2027)),
    ],
)
def test_public_layouts_change_no_game(shared, name):
    games, summary = overlay(BUNDLE, shared / name, range(2008, 2028))
    assert summary == UNCHANGED and games.equals(BUNDLE)


def test_public_layouts_with_more_to_say(shared):
    def lay(name):
        return overlay(BUNDLE, shared / name, range(2008, 2028))[0]

    with pytest.raises(nhl.ForecastError, match=r"row 3: .* has MTL at TOR"):
        lay("cases/swapped_sides.csv")
    games = lay("cases/row_per_club.csv")
    assert games[CORE].equals(BUNDLE[CORE]) and games.home_shots.count() == 30
    counts = [*table.SHOTS, *table.EMPTY_NET]
    whole = pd.read_csv(shared / "data/games.csv")[counts]
    assert lay("data/games.csv")[counts].sum().to_dict() == whole.sum().to_dict()
