"""Gaussians that stand for a posterior."""

from collections.abc import Callable, Sequence

import numpy as np

from nhl.compiled import Array

NUDGE = 1e-6


def normal_draws(mean: Array, covariance: Array, size: int, seed: Sequence[int]) -> Array:
    """Draws in mirrored pairs, so that their mean is exact."""
    half = np.random.default_rng(seed).standard_normal(((size + 1) // 2, len(mean)))
    steps = half @ np.linalg.cholesky(covariance + 1e-12 * np.eye(len(mean))).T
    mirrored: Array = mean + np.stack([steps, -steps], axis=1).reshape(-1, len(mean))
    return mirrored[:size]


def precision_at(slope: Callable[[Array], Array], point: Array, free: Array) -> Array:
    """How a log density bends along the `free` places of a point."""
    changes = slope(point) - np.array([*map(slope, point + NUDGE * np.eye(len(point))[free])])
    return np.asarray(changes[:, free] + changes[:, free].T) / (2 * NUDGE)
