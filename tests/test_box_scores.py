import os
import subprocess
import sys

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from nhl.errors import ForecastError
from nhl.games import box_store, players, table
from nhl.sources import sheets
from nhl.sources.box_scores import fetch_box_scores, load_players
from nhl.sources.load import load_games
from tests.conftest import ROOT
from tests.made_up import season_until
from tests.made_up_players import box_scores_for

GAMES = season_until("2026-10-03")
ROWS = box_scores_for(GAMES)


def asked(league):
    """The first day of each request for skaters."""
    wanted = [query["cayenneExp"] for path, query, _ in league.requests if "skater" in path]
    return [text.split('"')[1] for text in wanted]


def games_on(league, moment, results_until=None):
    league.go_to(moment, results_until)
    return table.cut(league.games, 2027, pd.Timestamp(moment[:10]))


@pytest.fixture
def early(league):
    """In the season's second week, with its games stored."""
    league.go_to("2026-10-07 08:00", "2026-10-07")
    load_games(earlier=0)
    league.requests.clear()
    return league


def test_made_up_box_scores_agree_with_their_games():
    games = season_until("2026-11-01")
    rows = box_scores_for(games)
    assert not pd.DataFrame(players.faults(rows, games)).any(axis=None)
    assert not players.sides_lacking(players.whole_sides(rows), table.played(games)).any()
    totals, own = rows.groupby("game_id")[["goals", "shots"]].sum(), table.played(games)
    own = own.set_index("game_id").loc[totals.index]
    assert (totals.goals == own.home_goals + own.away_goals - (own.decided == "SO")).all()
    assert (totals.shots == own.home_shots + own.away_shots).all()
    assert_frame_equal(players.cut(rows, GAMES), ROWS)


def test_nothing_is_fetched_until_asked_and_then_only_new_days(early):
    assert load_players(early.games) is None and early.requests == []
    early.faults = {2: 500, 4: "cut"}
    fetch_box_scores(2027, 0)
    assert_frame_equal(box_store.read(2027).rows, early.players)
    early.faults, later = {}, games_on(early, "2026-10-08 08:00", "2026-10-08")
    load_games(earlier=0)
    assert len(load_players(later, offline=True)) < len(early.players) and not asked(early)
    assert_frame_equal(load_players(later), early.players)
    assert set(asked(early)) == {"2026-10-05"}  # with the day that has become three days old
    earlier = games_on(early, "2026-10-03 08:00")
    assert_frame_equal(load_players(earlier), ROWS)
    assert early.requests == []


def test_a_set_clock_hides_what_the_api_already_has(early):
    early.go_to("2026-10-03 08:00")
    fetch_box_scores(2027, 0)
    assert_frame_equal(box_store.read(2027).rows, ROWS)


def test_a_failed_fetch_goes_on_where_it_stopped(early):
    early.tamper = lambda path, query, reply: 503 if "10-05" in query["cayenneExp"] else reply
    with pytest.raises(ForecastError, match="goes on from there"):
        fetch_box_scores(2027, 0)
    early.tamper = lambda path, query, reply: reply
    early.requests.clear()
    fetch_box_scores(2027, 0)
    assert set(asked(early)) == {"2026-10-05"}
    assert_frame_equal(box_store.read(2027).rows, early.players)


def test_a_failure_in_a_run_is_said_and_not_tried_again_that_hour(early, capsys):
    fetch_box_scores(2027, 0)
    before, games = early.players, games_on(early, "2026-10-08 08:00", "2026-10-08")
    load_games(earlier=0)
    early.tamper = lambda *_: 503
    assert_frame_equal(load_players(games), before)
    assert "Going on without the newest box scores: HTTP 503" in capsys.readouterr().err
    load_players(games_on(early, "2026-10-08 08:50"))
    assert early.requests == []


def test_a_late_box_score_is_picked_up_and_a_missing_one_given_up_on(early):
    old, new = table.played(early.games).game_id.iloc[[0, -1]]
    early.edit_players = lambda rows: rows.query(
        f"game_id != {old} and (game_id != {new} or position != 'G')"
    )
    fetch_box_scores(2027, 0)
    early.edit_players = lambda rows: rows
    found = load_players(games_on(early, "2026-10-07 10:00"))
    assert_frame_equal(found, early.players.query("game_id != @old").reset_index(drop=True))
    assert set(asked(early)) == {"2026-10-06"}
    early.go_to("2026-10-15 08:00")
    assert old not in {*load_players(early.games).game_id}
    assert set(asked(early)) == {"2026-10-05"}  # only the games that awaited corrections
    fetch_box_scores(2027, 0)
    assert_frame_equal(box_store.read(2027).rows, early.players)


def test_a_box_score_is_fetched_once_more_for_the_leagues_corrections(early):
    last = table.played(early.games).game_id.iloc[-1]
    early.edit_players = lambda rows: rows.assign(seconds=rows.seconds + (rows.game_id == last))
    fetch_box_scores(2027, 0)
    early.edit_players = lambda rows: rows
    assert not load_players(games_on(early, "2026-10-08 08:00")).equals(early.players)
    assert_frame_equal(load_players(games_on(early, "2026-10-09 08:00")), early.players)
    load_players(games_on(early, "2026-10-10 08:00"))
    assert early.requests == []


def test_a_season_without_rows_is_asked_for_once(early, capsys):
    fetch_box_scores(2024, 0)
    assert "2023-24: box scores of 0 of 1,400 games" in capsys.readouterr().err
    early.requests.clear()
    fetch_box_scores(2024, 0)
    assert load_players(load_games(2024)) is None and early.requests == []


def test_the_next_season_is_kept_up_without_being_asked_for(early):
    assert load_players(load_games()) is None
    holes = dict.fromkeys(map(str, load_games(2026, "2026-08-01").game_id), "2026-08-01")
    box_store.write(box_store.StoredBoxScores(2026, ROWS[:0], holes=holes))
    assert_frame_equal(load_players(load_games()), early.players)


def test_a_replys_names_stay_text_and_an_impossible_row_costs_its_side(early):
    names = {0: "J.T. O'Brien-Stützle", 1: '=HYPERLINK("x")', 2: "<b>Al</b>\n"}
    early.edit_players = lambda rows: rows.assign(
        name=rows.index.map(names).fillna("A"), seconds=rows.seconds.mask(rows.index == 50, -1)
    )
    fetch_box_scores(2027, 0)
    rows, (game, team) = box_store.read(2027).rows, early.players.loc[50, players.SIDE]
    assert list(rows.name[:3]) == [names[0], "HYPERLINK(x)", "bAlb"]
    assert team not in set(rows.team[rows.game_id == game])


def test_a_damaged_or_newer_file_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("NHL_DATA_DIR", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(box_store, "FORMAT", 9)
        box_store.write(box_store.StoredBoxScores(2027, ROWS))
    with pytest.raises(ForecastError, match="has format 9"):
        load_players(GAMES)
    box_store.path(2027).write_bytes(box_store.path(2027).read_bytes()[:999])
    with pytest.raises(ForecastError, match=r"2027\.parquet is damaged"):
        load_players(GAMES)


def test_the_stand_in_with_faults_and_a_kill_gives_the_reference_rows(shared, tmp_path):
    serve = [sys.executable, shared / "api/serve.py", "--today=2022-10-21", "--fail-every=17"]
    script = "from nhl.sources import api, box_scores; api.PAUSE_SECONDS = 0"
    script += "; box_scores.fetch_box_scores(2023, 0)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(serve, **pipes) as server, pytest.MonkeyPatch.context() as patch:
        try:
            patch.setenv("NHL_DATA_DIR", str(tmp_path))
            env = os.environ | {"NHL_API_URL": server.stdout.readline().strip()}
            env |= {"NHL_OFFLINE": "0", "NHL_NOW": "2022-10-21"}
            with subprocess.Popen([sys.executable, "-c", script], env=env, cwd=ROOT) as first:
                next(line for line in server.stderr if "skater" in line and "10-17" in line)
                first.kill()
            assert len(box_store.read(2023).rows)
            subprocess.run([sys.executable, "-c", script], env=env, cwd=ROOT, check=True)
            stored = box_store.read(2023).rows
        finally:
            server.kill()
        assert all("2022-10-20" in line for line in server.stderr if "skater" in line)
    reference = players.tidy(pd.read_csv(shared / "data/players/2023.csv.gz"))
    assert_frame_equal(stored, players.cut(reference, load_games(2023, "2022-10-21")))


def as_people_write(rows):
    return rows.assign(
        team=rows.team.replace({"TOR": "Maple Leafs", "BOS": "bos"}),
        position=rows.position.replace({"L": "LW", "G": "Goalie"}),
        seconds=[f"{int(count) // 60}:{int(count) % 60:02d}" for count in rows.seconds],
        started=rows.started == 1,
        goals=rows.goals.fillna(0),
    ).rename(columns={"name": "Player", "seconds": "TOI", "game_id": "Game ID"})[::-1]


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv.gz", lambda path: ROWS.to_csv(path)),
        ("a.csv", lambda path: ROWS.to_csv(path, sep=";", decimal=",", encoding="cp1252")),
        ("a.csv", lambda path: as_people_write(ROWS).to_csv(path, encoding="utf-8-sig")),
        ("a.csv", lambda path: path.write_text("Title\n\n" + ROWS.to_csv() + "End\n", "utf-16")),
        ("a.xlsx", lambda path: ROWS.to_excel(path, index=False)),
    ],
)
def test_a_file_as_people_save_it(tmp_path, name, save):
    save(tmp_path / name)
    assert_frame_equal(load_players(GAMES, tmp_path / name), ROWS)


def test_joined_files_are_read_past_the_row_limit_and_rows_keep_their_numbers(
    monkeypatch, tmp_path
):
    monkeypatch.setattr(sheets, "MOST_ROWS", 10)
    path, parts = tmp_path / "all.csv", (ROWS[:100], ROWS[100:], ROWS[:1])
    path.write_text("\n".join(part.to_csv(index=False) for part in parts[:2]), "utf-8")
    assert_frame_equal(load_players(GAMES, path), ROWS)
    path.write_text("\n".join(part.to_csv(index=False) for part in parts), "utf-8")
    with pytest.raises(ForecastError, match=f"row {len(ROWS) + 6}: the player is listed twice"):
        load_players(GAMES, path)


@pytest.mark.parametrize("name", ["2027.csv", "box 2026-27.csv", "2026.csv", "mine.csv"])
def test_a_folder_is_read_by_its_seasons(tmp_path, name):
    ROWS.to_csv(tmp_path / name)
    for other in "2019.csv", "20242025.csv", "~$open.xlsx", "README.md":
        (tmp_path / other).write_text("unreadable")
    assert_frame_equal(load_players(GAMES, tmp_path), ROWS)
    ROWS.to_csv(tmp_path / "copy.csv")
    ROWS.to_csv(tmp_path / "copy again.csv")
    with pytest.raises(ForecastError, match="row 2: another file has that player"):
        load_players(GAMES, tmp_path)


def changed(column, value):
    return ROWS.assign(**{column: ROWS[column].astype(object).mask(ROWS.index == 4, value)})


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (changed("team", "SEA"), "row 5: the club is not in that game"),
        (changed("team", "Bostn"), "row 5: Unknown club 'Bostn'. Did you mean BOS"),
        (changed("player_id", ROWS.player_id[3]), "row 5: the player is listed twice"),
        (changed("player_id", None), "row 5: player_id is missing"),
        (changed("position", "X"), "row 5: the position"),
        (changed("goals", "two"), "row 5: 'two' is not a number"),
        (changed("goals", None), "row 5: goals is not a whole number"),
        (changed("seconds", 17.5), "row 5: seconds is not a whole number"),
        (ROWS.drop(columns="started"), "no column started"),
        (ROWS.assign(game_id=ROWS.game_id - 10**7), "no game_id in it"),
        (ROWS[ROWS.position != "G"], "no club has a whole line-up"),
        ("nowhere.csv", "no such file"),
        ([1], "not a list"),
    ],
)
def test_what_cannot_be_is_refused(rows, message):
    with pytest.raises(ForecastError, match=message):
        load_players(GAMES, rows)


def test_partial_line_ups_are_left_out_and_counted(capsys):
    side, is_goalie = ROWS.groupby(players.SIDE).ngroup(), ROWS.position == "G"
    second_starter = ROWS[(side == 4) & (ROWS.started == 1)].assign(player_id=1)
    unused_backup = ROWS[(side == 6) & (ROWS.started == 1)].assign(player_id=2, started=0)
    gone = (side == 0) | (side == 1) & is_goalie | (side == 2) & (ROWS.position == "D")
    rows = pd.concat([ROWS[~gone], second_starter, unused_backup.assign(seconds=0)])
    whole = ROWS[~side.isin([0, 1, 2, 4])].reset_index(drop=True)
    assert_frame_equal(load_players(GAMES, rows), whole)
    assert f"4 of {side.max() + 1} line-ups" in capsys.readouterr().err


def test_rows_from_the_morning_on_change_nothing():
    games = table.cut(GAMES, 2027, pd.Timestamp("2026-10-01"))
    spoiled = ROWS.assign(goals=ROWS.goals.where(ROWS.game_id.isin(table.played(games).game_id)))
    assert_frame_equal(load_players(games, spoiled), players.cut(ROWS, games))
    assert load_players(table.cut(GAMES, 2027, GAMES.date.min()), ROWS) is None
