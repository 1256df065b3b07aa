"""Who is in and who is out, proved from the remaining schedule.

The question is whether any way of playing the remaining games leaves a club out (or in). Counting
points answers it unless it hangs on a tie, and then an integer program adds the tie-breaks on wins.
A tie beyond those counts against the claim, and so does a solver that gives up.
"""

import bisect
import itertools
import warnings
from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.games import clubs
from nhl.games.table import morning_of
from nhl.games.vetting import vetted
from nhl.parallel import in_parallel
from nhl.progress import bar
from nhl.rules import standings
from nhl.rules.arrays import HOME_GETS, HOME_NO_POINT, MIRROR, UNPLAYED, Count, count
from nhl.rules.counting import Groups, totals
from nhl.rules.eras import Format
from nhl.rules.league import league_of

MISS, MAKE = 1, -1  # whether the solver is trying to put rivals ahead of the club, or behind it
REGULATION, OVERTIME, SHOOTOUT = 0, 1, 2
# The endings that can matter when rivals should gain as much, or as little, as possible.
USEFUL_ENDINGS = {
    MISS: [REGULATION, OVERTIME, SHOOTOUT],
    MAKE: [REGULATION, SHOOTOUT, HOME_NO_POINT],
}
NODE_LIMIT = 300  # rather than a time limit, so that every machine gives the same answer


def qualifies(playoffs: int, ahead: tuple[int, ...]) -> bool:
    """From how many clubs finish ahead in each division of the conference, its own first."""
    own, *others = ahead
    if playoffs == Format.WILD_CARD:
        return own < 3 or sum(max(number - 3, 0) for number in ahead) < 2
    if playoffs == Format.RESEEDED:
        return own == 0 or sum(ahead) + others.count(0) < 8
    return own < 4


@cache
def _patterns(playoffs: int, sizes: tuple[int, ...], aim: int) -> Array:
    """The least numbers of rivals, by division, that must be ahead (MISS) or behind (MAKE)."""
    enough = {
        numbers
        for numbers in itertools.product(*(range(size + 1) for size in sizes))
        if qualifies(playoffs, numbers if aim == MISS else tuple(np.subtract(sizes, numbers)))
        == (aim == MAKE)
    }
    steps = np.eye(len(sizes), dtype=int)
    return np.array(
        sorted(n for n in enough if not any(tuple(n - step) in enough for step in steps))
    )


@lru_cache(maxsize=64)
def _enough(playoffs: int, members: tuple[tuple[bool, ...], ...], aim: int) -> Array:
    """The numbers of the groups of rivals that just meet one of the patterns."""
    counts = np.array([totals(np.array(division)) for division in members])
    patterns = _patterns(playoffs, tuple(map(sum, members)), aim)
    return np.flatnonzero((counts == patterns[..., None]).all(axis=1).any(axis=0))


class Race:
    """The rest of a regular season, as the solver sees it."""

    def __init__(self, games: pd.DataFrame) -> None:
        self.league, alignment = league_of(games, played_out=True)
        self.teams, league = alignment.index, self.league
        steps = [Count(step) for step in league.key_steps]
        self.now = np.column_stack(
            [count(league.record, s) if s in HOME_GETS else -league.games_counted for s in steps]
        )
        self.winner_gets = np.array([HOME_GETS.get(step, [0] * len(MIRROR)) for step in steps]).T
        self.left = np.zeros((len(self.teams),) * 2, dtype=int)
        unplayed = league.outcome == UNPLAYED
        np.add.at(self.left, (league.home[unplayed], league.away[unplayed]), 1)
        self.left += self.left.T
        self._groups: dict[int, Groups] = {}

    def points_left(self, club: int) -> int:
        return int(2 * self.left[club].sum())

    def _rivals(self, club: int) -> tuple[Array, Array]:
        """The clubs that it competes with, and which are in each division, its own first."""
        league = self.league
        group = league.division if league.playoffs == Format.DIVISIONS else league.conference
        rivals = np.flatnonzero((group == group[club]) & (np.arange(len(group)) != club))
        divisions = pd.unique(np.r_[league.division[club], league.division[rivals]])
        return rivals, league.division[rivals] == divisions[:, None]

    def _own_finish(self, club: int, points: int, aim: int) -> Array:
        """Its worst (MISS) or best (MAKE) record with that many more points."""
        fewest_wins = max(points - self.left[club].sum(), 0)
        gain = (
            self.winner_gets[SHOOTOUT] * fewest_wins
            if aim == MISS
            else self.winner_gets[REGULATION] * (points // 2)
        )
        return np.asarray(self.now[club] + np.r_[points, gain[1:]])

    def _needs(self, aim: int, club: int, points: int, rivals: Array) -> tuple[Array, Array]:
        """What each rival must gain to get past the club, and the least that it can gain."""
        involved = np.r_[rivals, club]
        # A game against an outsider simply goes the way that suits the aim.
        outside = self.left[rivals].sum(axis=1) - self.left[np.ix_(rivals, involved)].sum(axis=1)
        start = self.now[rivals] + (aim == MISS) * outside[:, None] * self.winner_gets[REGULATION]
        most = (
            self.left[np.ix_(rivals, involved)].sum(axis=1)[:, None] * self.winner_gets[REGULATION]
        )
        low = 0 * most if aim == MISS else -most
        # A rival gets past at step k by matching the club before k and beating it there. At the
        # last step, matching is enough. `needs` is rival by k by step, in gains times `aim`.
        size = start.shape[1]
        gap = aim * (self._own_finish(club, points, aim) - start)[:, None] + np.diag(
            np.arange(size) < size - 1
        )
        return np.where(np.tri(size, dtype=bool), np.maximum(gap, low[:, None]), low[:, None]), low

    def can(self, aim: int, club: int, points: int) -> bool:
        """False only with a proof that the club cannot miss (or make) it on `points` more."""
        if self.league.playoffs == Format.BUBBLE:
            return True  # that format was invented after the season had stopped
        rivals, members = self._rivals(club)
        needs = self._needs(aim, club, points, rivals)[0]
        enough = _enough(self.league.playoffs, tuple(map(tuple, members.tolist())), aim)
        if club not in self._groups:
            among, own = self.left[np.ix_(rivals, rivals)], self.left[club]
            self._groups[club] = Groups(among, own[rivals], int(own.sum()))
        spare = self._groups[club].spare_points if aim == MISS else self._groups[club].spare_wins
        if (spare(aim * needs[:, 0, 0], points)[enough] >= 0).any():
            return True
        if_ties_suit = spare(aim * needs[:, -1, 0], points)[enough]
        if not (if_ties_suit >= 0).any():
            return False
        # The group with most to spare is quick to try, and nearly always works if any does.
        tries = enough[if_ties_suit.argmax()], np.bitwise_or.reduce(enough[if_ties_suit >= 0])
        patterns = _patterns(self.league.playoffs, tuple(members.sum(axis=1).tolist()), aim)
        return any(
            self._solve(aim, club, points, rivals[tried], members[:, tried], patterns)
            for tried in (np.unique(tries)[:, None] >> np.arange(len(rivals)) & 1).astype(bool)
        )

    def _results(self, aim: int, club: int, rivals: Array) -> tuple[Array, Array, Array]:
        """The unknowns, which count games by winner and ending: who gains what, and their pairs."""
        matters = np.zeros_like(self.left, dtype=bool)
        matters[np.ix_(rivals, rivals)] = matters[club] = matters[:, club] = True
        winner, loser = np.repeat(np.nonzero(matters & (self.left > 0)), 3, axis=1)
        ending = np.resize(USEFUL_ENDINGS[aim], len(winner))
        gains = np.zeros((*self.now.shape, len(winner)))
        gains[winner, :, np.arange(len(winner))] = self.winner_gets[ending]
        gains[loser, :, np.arange(len(winner))] = self.winner_gets[np.take(MIRROR, ending)]
        pairs, pair_idx = np.unique(np.sort([winner, loser], axis=0), axis=1, return_inverse=True)
        return gains, np.eye(pairs.shape[1])[:, pair_idx], self.left[pairs[0], pairs[1]]

    def _solve(
        self, aim: int, club: int, points: int, rivals: Array, members: Array, patterns: Array
    ) -> bool:
        from scipy.optimize import LinearConstraint, milp  # slow to import, and often not needed

        needs, low = self._needs(aim, club, points, rivals)
        gains, in_pair, meetings = self._results(aim, club, rivals)
        size, each = needs.shape[1], np.eye(len(rivals))
        # The other unknowns are 0 or 1: each rival's step for getting past, and the pattern met.
        widths = gains.shape[-1], len(rivals) * size, len(patterns)

        def rows(
            blocks: dict[int, Array], least: Array | float, most: Array | float = np.inf
        ) -> LinearConstraint:
            height = len(next(iter(blocks.values())))
            return LinearConstraint(
                np.hstack([blocks.get(n, np.zeros((height, w))) for n, w in enumerate(widths)]),
                least,
                most,
            )

        demands = np.einsum("rs,rkj->rjsk", each, needs - low[:, None]).reshape(-1, widths[1])
        past = np.repeat(each, size, axis=1)
        constraints = [
            rows({0: in_pair}, meetings, meetings),
            rows({0: aim * gains[club, :1]}, aim * points),
            rows({0: aim * gains[rivals].reshape(low.size, widths[0]), 1: -demands}, low.ravel()),
            rows({1: past}, 0, 1),
            rows({1: members @ past, 2: -patterns.T}, 0),
            rows({2: np.ones((1, len(patterns)))}, 1, 1),
        ]
        solved = milp(
            np.zeros(sum(widths)),
            integrality=1,
            constraints=constraints,
            options={"node_limit": NODE_LIMIT},
        )
        return bool(solved.status != 2)  # 2: proved infeasible

    def is_in(self, club: int) -> bool:
        return not self.can(MISS, club, 0)

    def is_out(self, club: int) -> bool:
        return not self.can(MAKE, club, self.points_left(club))

    def number(self, aim: int, club: int) -> float:
        """The fewest points won (MISS) or dropped (MAKE) that settle it; NaN if none do."""
        on_offer = self.points_left(club)

        def settles(points: int) -> bool:
            return not self.can(aim, club, points if aim == MISS else on_offer - points)

        if settles(0):
            return 0
        return (
            bisect.bisect(range(on_offer), False, lo=1, key=settles)
            if settles(on_offer)
            else np.nan
        )


def clinch(games: pd.DataFrame, teams: str | Iterable[str] | None = None) -> pd.DataFrame:
    """Each club's proved playoff `status`, "in", "out" or "", with its magic and tragic numbers.

    The magic number is how many more points put it in, whatever else happens; the tragic number is
    how many dropped points put it out. Either is NaN when the club's own games cannot settle it.
    """
    games = vetted(games, whole_schedule=True)
    table, race = standings.standings(games), Race(games)
    named = table.index if teams is None else [teams] if isinstance(teams, str) else teams
    codes = [clubs.find(team, morning_of(games).season) for team in named]
    field = standings.rounds_reached(games)[1]

    def prove(team: str) -> tuple[float, float]:
        if not race.left.any():
            return (
                (0, np.nan)
                if field.get(team) == 1
                else (np.nan, 0 if field.get(team) == 0 else np.nan)
            )
        club = race.teams.get_loc(team)
        magic = race.number(MISS, club)
        return magic, np.nan if magic == 0 else race.number(MAKE, club)

    # SciPy turns warnings into errors for a moment, and from threads can leave them so.
    with warnings.catch_warnings():
        numbers = list(bar("Proving", in_parallel(prove, codes), total=len(codes), unit=" clubs"))
    proved = pd.DataFrame(
        numbers,
        index=pd.Index(codes, name="team"),
        columns=["magic_number", "tragic_number"],
    )
    status = np.select([proved.magic_number == 0, proved.tragic_number == 0], ["in", "out"], "")
    points_left = [race.points_left(race.teams.get_loc(team)) for team in codes]
    return table.loc[codes, ["pts"]].assign(points_left=points_left, status=status).join(proved)
