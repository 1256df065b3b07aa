"""The rules of each season, as data. A season after the last entry keeps the newest rules."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache

from nhl.errors import ForecastError
from nhl.games.table import FIRST_SEASON
from nhl.rules import steps
from nhl.rules.arrays import Count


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
    wins_steps: tuple[Count, ...]
    tie_steps: tuple[steps.Step, ...] = (steps.head_to_head, steps.goal_differential, steps.draw)
    final_table_by_percentage: bool = False
    three_on_three: bool = False
    present_lottery: bool = False

    def key_steps(self, final: bool) -> list[Count]:
        """What orders the table, first to last, before the `tie_steps`."""
        by_percentage = final and self.final_table_by_percentage
        first = [Count.POINTS_PERCENTAGE] if by_percentage else [Count.POINTS, Count.FEWER_GAMES]
        return [*first, *self.wins_steps]


_CHANGES: dict[int, dict[str, object]] = {
    2011: {"wins_steps": (Count.REGULATION_AND_OVERTIME_WINS,)},
    2014: {"playoffs": Format.WILD_CARD},
    2016: {"three_on_three": True},
    2020: {
        "wins_steps": (Count.REGULATION_WINS, Count.REGULATION_AND_OVERTIME_WINS, Count.WINS),
        "tie_steps": (steps.head_to_head, steps.goal_differential, steps.goals_for, steps.draw),
        "playoffs": Format.BUBBLE,
        "final_table_by_percentage": True,
    },
    2021: {"playoffs": Format.DIVISIONS, "final_table_by_percentage": False},
    2022: {"playoffs": Format.WILD_CARD, "present_lottery": True},
}


@cache
def rules_of(season: int) -> Rules:
    if season < FIRST_SEASON:
        raise ForecastError(f"The rules start with season {FIRST_SEASON}, not {season}.")
    rules = Rules(Format.RESEEDED, (Count.WINS,))
    for since, changes in _CHANGES.items():
        if since <= season:
            rules = replace(rules, **changes)  # type: ignore[arg-type]
    return rules


# Compiled code knows a step by its place here.
TIE_STEPS = list(
    dict.fromkeys(step for era in (FIRST_SEASON, *_CHANGES) for step in rules_of(era).tie_steps)
)
