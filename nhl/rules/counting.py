"""Which groups of rivals the remaining games let pass a club, or stay behind it, on points alone.

A group can if there are enough points to go round for every part of it (Hall's condition). That is
exact, and all groups are checked at once. Arrays are by group: bit i of its number is rival i.
"""

import numpy as np

from nhl.compiled import Array


def totals(by_rival: Array) -> Array:
    total = np.zeros(1, dtype=np.int32)
    for value in by_rival.tolist():
        total = np.concatenate([total, total + value])
    return total


def _least_of_any_part(spare: Array) -> Array:
    spare[0] = spare.max()  # the empty group asks for nothing
    for rival in range(len(spare).bit_length() - 1):
        without, with_rival = spare.reshape(-1, 2, 1 << rival).transpose(1, 0, 2)
        np.minimum(with_rival, without, out=with_rival)
    return spare


class Groups:
    """`meetings` are the games left among the rivals, and `against_club` theirs with the club."""

    def __init__(self, meetings: Array, against_club: Array, club_games: int) -> None:
        self._within = np.zeros(1, dtype=np.int32)
        for rival, row in enumerate(meetings):
            self._within = np.concatenate([self._within, self._within + totals(row[:rival])])
        self._with_rivals = totals(meetings.sum(axis=1))  # this counts those within twice
        self._with_club, self._club_games = totals(against_club), club_games

    def spare_points(self, needs: Array, club_points: int) -> Array:
        """If each must gain its `needs`, and the club `club_points`. Negative if they cannot."""
        # A game gives three points at most, two of them to its winner.
        club_losses = np.minimum(self._with_club, 2 * self._club_games - club_points)
        on_offer = 2 * self._with_rivals - self._within + self._with_club + club_losses
        return _least_of_any_part(on_offer - totals(needs))

    def spare_wins(self, limits: Array, club_points: int) -> Array:
        """If none may gain over its `limits`, nor the club over `club_points`. Likewise."""
        # Someone wins each game, and a loser need get nothing.
        forced = self._within + np.maximum(self._with_club - club_points // 2, 0)
        return _least_of_any_part(totals(limits // 2) - forced)
