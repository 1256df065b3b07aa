"""First-round series that are certain before the regular season ends.

The proof is from each club's best and worst finish, and ignores that rivals must play each other.
So a series can be certain a day or two before it is found to be.
"""

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.rules.arrays import HOME_RECORD, RECORD_SHIFT, UNPLAYED
from nhl.rules.eras import Format
from nhl.rules.league import league_of

DIVISION_PLACES = 3


def certain_series(games: pd.DataFrame) -> set[frozenset[str]]:
    """Pairs of clubs that will meet whatever happens. Only the wild-card format is looked into."""
    league, alignment = league_of(games, played_out=True)
    if league.playoffs != Format.WILD_CARD:
        return set()
    size, left = len(alignment), league.outcome == UNPLAYED
    games_left = np.bincount(np.r_[league.home[left], league.away[left]], minlength=size)
    # A packed record orders clubs as the rules do, once it has only the counts that they use.
    used = sum(255 << shift for step, shift in RECORD_SHIFT.items() if step in league.key_steps)
    least, most = league.record & used, (league.record + games_left * HOME_RECORD[0]) & used
    # By club: the others that are sure to finish above it, and those that may.
    above = np.array([least > most[:, None], most >= least[:, None]]) & ~np.eye(size, dtype=bool)

    def behind(group: Array) -> Array:
        """The fewest and the most of a group that finish above each club."""
        return np.asarray(above[..., group].sum(axis=-1))

    def between(places: Array, first: int, last: int) -> Array:
        return np.asarray((places[0] >= first) & (places[1] <= last))

    found = []
    for division in np.unique(league.division):
        own, other = league.division == division, league.division == division ^ 1
        in_own, in_other = behind(own), behind(other)
        found.append(own & between(in_own, 1, 2))
        is_wild = (own & (in_own[0] >= DIVISION_PLACES)) | other & (in_other[0] >= DIVISION_PLACES)
        cards_ahead = (np.array([in_own, in_other]) - DIVISION_PLACES).clip(0).sum(axis=0)
        # The lesser of two division winners meets the first wild card, and the better the second.
        for card, is_placed in enumerate([in_other[0] > 0, in_other[1] == 0]):
            winner = own & (in_own[1] == 0) & is_placed
            found.append(winner | (is_wild & between(cards_ahead, card, card)))
    return {frozenset(alignment.index[clubs]) for clubs in found if clubs.sum() == 2}
