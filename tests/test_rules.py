import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import nhl
from nhl.games import table
from nhl.rules import lottery
from nhl.rules.standings import playoff_games_left
from tests.conftest import ROOT
from tests.made_up import games_from

RECORD = ["gp", "w", "l", "otl", "pts", "rw", "row", "gf", "ga"]
RANKS = ["league_rank", "conference_rank", "division_rank"]


def whole(season):
    return table.bundled_games().query("season == @season")


@pytest.mark.parametrize("season", range(2008, 2026))
def test_official_final_tables(season):
    official = (
        pd.read_csv(table.BUNDLE / "official_standings.csv")
        .query("season == @season")
        .set_index("team")
    )
    columns = [name for name in RECORD + RANKS if (name, season) != ("conference_rank", 2021)]
    assert nhl.standings(whole(season)).loc[official.index, columns].equals(official[columns])


@pytest.mark.parametrize("season", range(2008, 2027))
def test_the_rules_give_every_real_playoff_game(season):
    games = whole(season)
    playoffs = games[games.game_type == "P"]
    assert (nhl.series(games).winner != "").sum() == 15 + 8 * (season == 2020)
    # On the morning a series began, it is known: its ids and hosts are those that were played.
    for _, real in playoffs[~table.is_round_robin(playoffs)].groupby(playoffs.game_id // 10):
        before = games[(games.game_type == "R") | (games.date < real.date.min())]
        left = playoff_games_left(before).set_index("game_id").loc[real.game_id]
        assert (
            left[["home", "away"]].to_numpy().tolist() == real[["home", "away"]].to_numpy().tolist()
        )


def test_the_round_robin_of_2020_and_the_overlap_of_2021():
    real = whole(2020)[table.is_round_robin(whole(2020))].set_index("game_id")[["home", "away"]]
    left = playoff_games_left(nhl.load_games(2020, "playoffs")).set_index("game_id")
    assert left.loc[real.index, ["home", "away"]].equals(real)
    assert len(nhl.series(nhl.load_games(2021, "2021-05-18"))) == 8


def test_independent_tables_series_and_ties(shared):
    for season, official in pd.read_csv(shared / "data/standings.csv").groupby("season"):
        ours, official = nhl.standings(whole(season)), official.set_index("team")
        for column in RECORD + RANKS:
            assert (
                ours[column][official[column].dropna().index] == official[column].dropna()
            ).all(), (season, column)
    columns = ["round", "home_ice", "other", "winner"]
    for season, real in pd.read_csv(shared / "data/series.csv").groupby("season"):
        assert sorted(nhl.series(whole(season))[columns].to_numpy().tolist()) == sorted(
            real[columns].to_numpy().tolist()
        )
    for season, ties in pd.read_csv(shared / "data/ties.csv").groupby("season"):
        rank = nhl.standings(whole(season)).league_rank
        assert (rank[ties.ahead].to_numpy() < rank[ties.behind].to_numpy()).all()


def test_a_mid_season_table(shared):
    official = json.loads((shared / "api/recordings/standings/2025-01-13.json").read_bytes())[
        "standings"
    ]
    ours = nhl.standings(nhl.load_games(2025, "2025-01-13"))
    for row in official:
        fields = (
            "points",
            "gamesPlayed",
            "leagueSequence",
            "conferenceSequence",
            "divisionSequence",
        )
        assert list(ours.loc[row["teamAbbrev"]["default"], ["pts", "gp", *RANKS]]) == [
            row[field] for field in fields
        ]


@pytest.mark.parametrize(
    ("season", "behind", "step"),
    [
        (2009, "FLA", "head to head"),
        (2012, "TOR", "goal differential"),  # their only meeting was the odd game
        (2016, "BOS", "regulation and overtime wins"),
        (2017, "SJS", "head to head"),
        (2021, "TOR", "wins"),
        (2024, "DET", "regulation wins"),
    ],
)
def test_the_table_names_the_deciding_step(season, behind, step):
    assert nhl.standings(whole(season)).tie_break[behind] == step


def test_an_overtime_loss_into_an_empty_net_earns_nothing():
    assert list(nhl.standings(whole(2024)).loc["MIN", ["w", "l", "otl", "pts"]]) == [39, 34, 9, 87]


def order(teams, *lines, seed=0):
    rows = nhl.standings(games_from(*lines), seed)
    rows = rows[rows.index.isin(teams.split())]
    return " ".join(rows.index), list(rows.tie_break[1:])


def sweep(winner, loser):
    return f"{winner} 1 {loser} 0", f"{loser} 0 {winner} 1"


def split(first, second):
    return f"{first} 1 {second} 0", f"{second} 1 {first} 0"


def test_three_clubs_go_by_their_share_of_the_points_between_them():
    # Each is 3-3. TOR took 6 of 8, MTL 4 of 8 and BOS 2 of 8, though BOS has the best differential.
    among = *sweep("TOR", "BOS"), *split("TOR", "MTL"), *split("MTL", "BOS")
    outside = (
        "ANA 1 TOR 0",
        "LAK 1 TOR 0",
        "MTL 1 SJS 0",
        "SEA 1 MTL 0",
        "BOS 9 CGY 0",
        "BOS 9 EDM 0",
    )
    assert order("BOS MTL TOR", *among, *outside) == ("TOR MTL BOS", ["head to head"] * 2)


def test_clubs_left_level_by_head_to_head_go_on_to_goal_differential():
    # Of four clubs at 4-4, OTT and MTL took half. OTT swept MTL, but they do not start again.
    among = *sweep("OTT", "MTL"), *sweep("MTL", "BOS"), *sweep("TOR", "OTT")
    among += *split("OTT", "BOS"), *split("MTL", "TOR"), *split("TOR", "BOS")
    outside = (
        "ANA 1 TOR 0",
        "LAK 1 TOR 0",
        "BOS 1 CGY 0",
        "BOS 1 EDM 0",
        "MTL 5 SJS 0",
        "SEA 1 MTL 0",
        "OTT 1 VAN 0",
        "VGK 1 OTT 0",
    )
    assert order("BOS MTL OTT TOR", *among, *outside) == (
        "TOR MTL OTT BOS",
        ["head to head", "goal differential", "head to head"],
    )


def test_the_odd_game_is_the_first_one_of_the_club_that_hosted_more():
    lines = "BOS 5 TOR 0", "BOS 0 TOR 1", "TOR 1 BOS 0", "BOS 5 ANA 0", "LAK 1 TOR 0"
    assert order("BOS TOR", *lines) == ("TOR BOS", ["head to head"])
    assert order("BOS TOR", lines[1], lines[0], *lines[2:]) == ("BOS TOR", ["goal differential"])


def test_head_to_head_is_passed_over_if_a_club_has_no_counted_meeting():
    lines = *sweep("TOR", "BOS"), "ANA 1 TOR 0", "LAK 1 TOR 0", "BOS 5 CGY 0", "BOS 5 EDM 0"
    lines += "MTL 2 SJS 0", "MTL 2 SEA 0", "VAN 1 MTL 0", "VGK 1 MTL 0"
    assert order("BOS MTL TOR", *lines) == ("BOS MTL TOR", ["goal differential"] * 2)
    # Without the western club in the tie, the division does compare its own two.
    in_division = nhl.standings(
        games_from(*(line.replace("MTL", "DAL") for line in lines))
    ).division_rank
    assert in_division["TOR"] < in_division["BOS"]


def test_fewer_games_then_goals_for_then_a_seeded_draw():
    assert order("BOS TOR", "BOS 9 ANA 0", "LAK 1 BOS 0", "TOR 1 SJS 0 SO") == (
        "TOR BOS",
        ["fewer games"],
    )
    assert order("BOS TOR", "BOS 1 ANA 0", "TOR 5 SJS 4") == ("TOR BOS", ["goals for"])
    draws = [order("BOS TOR", "BOS 1 ANA 0", "TOR 1 SJS 0", seed=seed) for seed in [*range(12), 0]]
    assert {first for first, _ in draws} == {"BOS TOR", "TOR BOS"}
    assert draws[0] == draws[-1] and draws[0][1] == ["draw"]


NEW_STEP = """
@compiled_part
def goals_against(league, table, club, level):
    table.goals_used[club] = SCORES
    return -table.goals[club, 1]
"""
TWO_LEVEL_CLUBS = """
import nhl
from tests.made_up import games_from
print(*nhl.standings(games_from("BOS 9 ANA 3", "TOR 1 SJS 0")).tie_break[:2].items())
"""


def test_a_new_tie_break_is_one_function_and_one_entry_in_its_era(tmp_path):
    for folder in "nhl", "tests":
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("numba-*"))
    steps, eras = (tmp_path / f"nhl/rules/{name}.py" for name in ("steps", "eras"))
    steps.write_text(steps.read_text() + NEW_STEP)
    era = '2024: {"tie_steps": (steps.goals_against, steps.draw)}, 2022: {'
    eras.write_text(eras.read_text().replace("2022: {", era))
    printed = subprocess.check_output([sys.executable, "-c", TWO_LEVEL_CLUBS], cwd=tmp_path)
    assert printed.strip() == b"('TOR', '') ('BOS', 'goals against')"


def test_the_lottery_has_the_published_odds():
    chances = lottery.pick_chances()
    assert chances[0, :3] == pytest.approx([0.255, 0.188, 0.557], abs=5e-4)
    assert chances.sum(axis=0) == pytest.approx(1) and chances.sum(axis=1) == pytest.approx(1)
    assert not chances[11:, 0].any()
