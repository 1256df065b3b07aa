"""The draft lottery as run since 2022: two draws, and no club rises more than ten places."""

import itertools

import numpy as np

from nhl.compiled import Array

FIRST_DRAW = np.array([185, 135, 115, 95, 85, 75, 65, 60, 50, 35, 30, 25, 20, 15, 5, 5]) / 1000
LARGEST_RISE = 10


def pick_chances() -> Array:
    """For each place from the bottom, the chance of each pick."""
    size = len(FIRST_DRAW)
    chances = np.zeros((size, size))
    for first, second in itertools.permutations(range(size), 2):
        # After the first draw its winner's pick and the first pick are settled, and their clubs
        # take no part in the second.
        settled = {max(first - LARGEST_RISE, 0): first}
        settled.setdefault(0, 0)
        if second in settled.values():
            continue
        chance = FIRST_DRAW[first] * FIRST_DRAW[second]
        chance /= 1 - FIRST_DRAW[list(settled.values())].sum()
        open_picks = [pick for pick in range(size) if pick not in settled]
        waiting = [place for place in range(size) if place not in settled.values()]
        standing = open_picks[waiting.index(second)]
        settled[next(pick for pick in open_picks if pick >= standing - LARGEST_RISE)] = second
        waiting.remove(second)
        order = [settled[pick] if pick in settled else waiting.pop(0) for pick in range(size)]
        chances[order, np.arange(size)] += chance
    return chances
