"""The players table, a row a player and game: its columns, its checks and its cut."""

import re
import unicodedata

import pandas as pd

from nhl.games import table

SKATING = ["goals", "assists", "shots", "plus_minus"]  # blank for a goalie
GOALTENDING = ["started", "shots_against", "goals_against"]  # blank for a skater
COUNTS = ["seconds", *SKATING, *GOALTENDING]
COLUMNS = ["game_id", "team", "player_id", "name", "position", *COUNTS]
SIDE = ["game_id", "team"]  # one club's line-up in one game
POSITIONS = ["C", "L", "R", "D", "G"]
FEWEST_SKATERS, MOST_SKATERS = 15, 20  # that a real box score has
MOST = {"seconds": 4 * 3600, "started": 1} | dict.fromkeys(SKATING, table.MOST_GOALS)
MOST |= {"shots": table.MOST_SHOTS, "shots_against": table.MOST_SHOTS}
MOST |= {"goals_against": table.MOST_GOALS}


def plain_name(text: str) -> str:
    """Without anything that a spreadsheet would run or a page would take for markup."""
    text = unicodedata.normalize("NFC", re.sub(r"\s", " ", text))
    kept = re.sub(r"[^\w .,'\u2019()-]", "", text)
    return re.sub(r"^[\W\d_]+", "", kept)[:60].strip() or "Unnamed"


def tidy(players: pd.DataFrame) -> pd.DataFrame:
    """Every column, of its proper type; by game id, club and player id."""
    types: dict[str, object] = dict.fromkeys(["game_id", "player_id"], "int64")
    types |= dict.fromkeys(["team", "name", "position"], "str") | dict.fromkeys(COUNTS, float)
    players = players.reindex(columns=COLUMNS).astype(types)
    return players.sort_values([*SIDE, "player_id"], ignore_index=True)


def cut(players: pd.DataFrame, games: pd.DataFrame) -> pd.DataFrame:
    """The rows of the games that have a result in a games table, itself cut at a morning."""
    return players[players.game_id.isin(table.played(games).game_id)].reset_index(drop=True)


def is_stranger(players: pd.DataFrame, games: pd.DataFrame) -> pd.Series:
    """The rows whose club is not in their game."""
    clubs = games.set_index("game_id")[["home", "away"]].reindex(players.game_id)
    clubs = clubs.set_axis(players.index)
    return (players.team != clubs.home) & (players.team != clubs.away)


def faults(players: pd.DataFrame, games: pd.DataFrame) -> dict[str, pd.Series]:
    """For each thing that cannot be, the rows where it is.

    A skater may have more goals than shots: real box scores have that.
    """
    is_goalie = players.position == "G"
    found = {
        "the club is not in that game": is_stranger(players, games),
        "the player is listed twice in that game": players.duplicated(["game_id", "player_id"]),
        "the position is not C, L, R, D or G": ~players.position.isin(POSITIONS),
    }
    for name, most in MOST.items():
        count, least = players[name], -most if name == "plus_minus" else 0
        is_needed = name == "seconds" or is_goalie == (name in GOALTENDING)
        is_possible = (count >= least) & (count <= most) & (count == count.round())
        found[f"{name} is not a whole number from {least} to {most:,}"] = is_needed & ~is_possible
    return found


def whole_sides(players: pd.DataFrame) -> pd.DataFrame:
    """Only the line-ups that have a full bench of skaters and exactly one starting goalie."""
    sides = players.assign(skater=players.position != "G").groupby(SIDE, sort=False)
    counts = sides[["skater", "started"]].transform("sum")
    is_whole = counts.skater.between(FEWEST_SKATERS, MOST_SKATERS) & (counts.started == 1)
    return players[is_whole].reset_index(drop=True)


def sides_lacking(players: pd.DataFrame, games: pd.DataFrame) -> pd.Series:
    """For each game, how many of its two clubs have no starting goalie among these rows."""
    starters = players.game_id[players.started == 1].value_counts()
    return 2 - games.game_id.map(starters).fillna(0).astype(int)
