"""Baseline: seasons in vectorised NumPy, counting points and nothing else."""

import numpy as np

BATCH = 2000


def simulate_points(
    six_way: np.ndarray, home: np.ndarray, away: np.ndarray, sims: int
) -> np.ndarray:
    """Each club's mean points. `six_way` is draws by outcomes by games, worked out beforehand."""
    rng, clubs = np.random.default_rng(0), np.eye(home.max() + 1, dtype=np.float32)
    below = six_way.cumsum(axis=1).astype(np.float32)
    total = np.zeros(len(clubs))
    for _ in range(sims // BATCH):
        draw = rng.integers(len(below), size=BATCH) if len(below) > 1 else 0
        luck = rng.random((BATCH, len(home)), dtype=np.float32)
        home_wins = luck < below[draw, 2]
        home_points = home_wins.astype(np.float32) + (luck < below[draw, 4])
        away_points = (~home_wins).astype(np.float32) + (luck >= below[draw, 0])
        total += (home_points @ clubs[home] + away_points @ clubs[away]).sum(axis=0)
    return total / sims
