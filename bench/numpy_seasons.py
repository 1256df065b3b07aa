"""Baseline: seasons in vectorised NumPy, counting points and nothing else."""

import numpy as np

BATCH = 2000


def simulate_points(
    six_way: np.ndarray, home: np.ndarray, away: np.ndarray, sims: int
) -> np.ndarray:
    """Each club's mean points. Every season uses the same chances, which flatters the baseline."""
    rng, clubs = np.random.default_rng(0), np.eye(home.max() + 1, dtype=np.float32)
    below = six_way.cumsum(axis=1).astype(np.float32)
    total = np.zeros(len(clubs))
    for _ in range(sims // BATCH):
        luck = rng.random((BATCH, len(home)), dtype=np.float32)
        home_wins = luck < below[:, 2]
        home_points = home_wins.astype(np.float32) + (luck < below[:, 4])
        away_points = (~home_wins).astype(np.float32) + (luck >= below[:, 0])
        total += (home_points @ clubs[home] + away_points @ clubs[away]).sum(axis=0)
    return total / sims
