"""The rules of each season, as data. A season after the last entry keeps the newest rules."""

from dataclasses import dataclass, replace
from enum import IntEnum

from nhl.errors import ForecastError
from nhl.games.table import FIRST_SEASON


class Step(IntEnum):
    """What can put one club ahead of another.

    Those before HEAD_TO_HEAD are read from a club's own record (`tiebreak.own_value`), and the rest
    are measured among the clubs that are level (`tiebreak._measure`).
    """

    POINTS = 0
    POINTS_PERCENTAGE = 1
    FEWER_GAMES = 2
    REGULATION_WINS = 3
    REGULATION_AND_OVERTIME_WINS = 4
    WINS = 5
    HEAD_TO_HEAD = 6
    GOAL_DIFFERENTIAL = 7
    GOALS_FOR = 8
    DRAW = 9

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


class Format(IntEnum):
    RESEEDED = 0  # eight a conference, division winners first, best against worst each round
    WILD_CARD = 1  # three a division and two wild cards a conference, in a fixed bracket
    BUBBLE = 2  # twelve a conference: qualifiers and a round robin, then as RESEEDED
    DIVISIONS = 3  # four a division; the four survivors are reseeded


SEED_NAMES = {
    Format.RESEEDED: [str(seed) for seed in range(1, 9)],
    Format.WILD_CARD: ["D1", "D2", "D3", "WC1", "WC2"],
    Format.BUBBLE: [str(seed) for seed in range(1, 13)],
    Format.DIVISIONS: ["1", "2", "3", "4"],
}


@dataclass(frozen=True)
class Rules:
    playoffs: Format
    wins_steps: tuple[Step, ...]
    last_steps: tuple[Step, ...] = (Step.HEAD_TO_HEAD, Step.GOAL_DIFFERENTIAL)
    final_table_by_percentage: bool = False
    three_on_three: bool = False
    present_lottery: bool = False

    def steps(self, final: bool) -> list[Step]:
        """Everything that orders the table, first to last."""
        by_percentage = final and self.final_table_by_percentage
        first = [Step.POINTS_PERCENTAGE] if by_percentage else [Step.POINTS, Step.FEWER_GAMES]
        return [*first, *self.wins_steps, *self.last_steps, Step.DRAW]


_CHANGES: dict[int, dict[str, object]] = {
    2011: {"wins_steps": (Step.REGULATION_AND_OVERTIME_WINS,)},
    2014: {"playoffs": Format.WILD_CARD},
    2016: {"three_on_three": True},
    2020: {
        "wins_steps": (Step.REGULATION_WINS, Step.REGULATION_AND_OVERTIME_WINS, Step.WINS),
        "last_steps": (Step.HEAD_TO_HEAD, Step.GOAL_DIFFERENTIAL, Step.GOALS_FOR),
        "playoffs": Format.BUBBLE,
        "final_table_by_percentage": True,
    },
    2021: {"playoffs": Format.DIVISIONS, "final_table_by_percentage": False},
    2022: {"playoffs": Format.WILD_CARD, "present_lottery": True},
}


def rules_of(season: int) -> Rules:
    if season < FIRST_SEASON:
        raise ForecastError(f"The rules start with season {FIRST_SEASON}, not {season}.")
    rules = Rules(Format.RESEEDED, (Step.WINS,))
    for since, changes in _CHANGES.items():
        if since <= season:
            rules = replace(rules, **changes)  # type: ignore[arg-type]
    return rules
