"""The league's game ids, one or a column of them.

2022030412 is of the season that began in 2022, and of kind 03: round 4, series 1, game 2.
"""

from typing import Any

REGULAR, PLAYOFF = 2, 3
SERIES_WINS, QUALIFIER_WINS = 4, 3
SUPPOSED_ID = 111  # of a game on no schedule; it reads as the first game of a first round


def game_id(season: int, kind: int, number: Any) -> Any:
    return (season - 1) * 1_000_000 + kind * 10_000 + number


def season(game_id: Any) -> Any:
    return game_id // 1_000_000 + 1


def kind(game_id: Any) -> Any:
    return game_id // 10_000 % 100


def playoff_round(game_id: Any) -> Any:
    """0 for the qualifiers and round robin of 2020."""
    return game_id // 100 % 10


def series(game_id: Any) -> Any:
    return game_id // 10


def game_of_series(game_id: Any) -> Any:
    return game_id % 10


def in_round_robin(game_id: Any) -> Any:
    """Of a playoff game."""
    return game_id % 1000 < 20


def wins_needed(round_number: int) -> int:
    return SERIES_WINS if round_number else QUALIFIER_WINS
