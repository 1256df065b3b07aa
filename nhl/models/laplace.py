"""Gaussians that stand for a posterior, from the model's own PyMC log density.

One guides the sampler. Others are the fast refit of static hierarchical models: there the
model is compiled once a season, and each morning the games not yet played get a weight of
zero. Given its spreads the posterior is close to Gaussian; the spreads are set where that
Gaussian's evidence is highest.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import LinAlgError, cholesky, solve_triangular
from scipy.optimize import minimize

from nhl.compiled import Array, in_parallel
from nhl.games.table import Morning
from nhl.models.base import Draws, Model, normal_draws
from nhl.models.density import Density

NUDGE = 1e-6
POINTS_AT_ONCE, CENTRING_DRAWS = 150, 200
GROWTH_BETWEEN_SPREADS = 1.1  # the spreads are searched again once there are this many more games


def _slopes(slope: Callable[[Array], Array], points: Array) -> Array:
    parts = np.array_split(points, 1 + len(points) // POINTS_AT_ONCE)
    return np.vstack(list(in_parallel(lambda part: [*map(slope, part)], parts)))


def _precision(slope: Callable[[Array], Array], point: Array, free: Array) -> Array:
    """How the log density bends along the `free` places of a point."""
    changes = slope(point) - _slopes(slope, point + NUDGE * np.eye(len(point))[free])
    return np.asarray(changes[:, free] + changes[:, free].T) / (2 * NUDGE)


def nearest_gaussian(density: Density) -> tuple[Array, Array] | None:
    """A mean, and a square root of the covariance; None if the posterior has no clear peak."""

    def slope(point: Array) -> Array:
        return np.asarray(density.logp_and_gradient(point)[1])

    def downhill(point: Array) -> list[Any]:
        return [-part for part in density.logp_and_gradient(point)]

    mode = minimize(downhill, density.start, jac=True, method="L-BFGS-B").x
    identity = np.eye(len(mode))
    try:
        root = solve_triangular(cholesky(_precision(slope, mode, np.arange(len(mode)))), identity)
    except (ValueError, LinAlgError):
        return None
    # Skew puts the mean off the mode, by one Newton step on the average slope.
    around = mode + normal_draws(np.zeros(len(mode)), identity, CENTRING_DRAWS, [0]) @ root.T
    mean = mode + root @ (_slopes(slope, around).mean(axis=0) @ root)
    return (mean, root) if np.isfinite(mean).all() else None


class _Laplace:
    def __init__(self, density: Density, spreads: Sequence[str]) -> None:
        self._evaluate, self.point = density.logp_and_gradient, density.start.copy()
        self._is_spread = np.isin(density.owners, spreads)
        self.free = np.flatnonzero(~self._is_spread)

    def climb(self, weights: Array) -> tuple[float, Array]:
        """Moves to the mode by Newton's method. Returns the log evidence and the precision."""
        for _ in range(50):
            logp, gradient = self._evaluate(self.point, weights)
            precision = _precision(lambda at: self._evaluate(at, weights)[1], self.point, self.free)
            step = np.zeros_like(self.point)
            step[self.free] = np.linalg.solve(precision, gradient[self.free])
            gain = gradient @ step / 2
            while not self._evaluate(self.point + step, weights)[0] >= logp - 1e-6:
                step /= 2
            self.point += step
            if gain < 0.05:
                break
        return logp + gain - np.linalg.slogdet(precision)[1] / 2, precision

    def choose_spreads(self, weights: Array) -> None:
        def lack_of_evidence(spreads: Array) -> float:
            self.point[self._is_spread] = spreads
            return -self.climb(weights)[0]

        start = self.point[self._is_spread]
        simplex = start + 0.3 * np.eye(len(start) + 1, len(start))
        options = {"initial_simplex": simplex, "xatol": 0.05, "fatol": 0.05}
        self.point[self._is_spread] = minimize(
            lack_of_evidence, start, method="Nelder-Mead", options=options
        ).x


def laplace_refits(
    model: Model, games: pd.DataFrame, mornings: Sequence[Morning], size: int, seed: int
) -> Iterator[Draws]:
    density = Density(model.build(games, mornings[-1]), games.game_id, weighted=True)
    laplace, searched_at = _Laplace(density, model.spreads), 0
    for morning in mornings:
        known = (games.date < morning.date).to_numpy()
        if known.sum() > GROWTH_BETWEEN_SPREADS * searched_at:
            laplace.choose_spreads(known * 1.0)
            searched_at = known.sum()
        covariance = np.linalg.inv(laplace.climb(known * 1.0)[1])
        points = np.tile(laplace.point, (size, 1))
        stream = [seed, morning.date.toordinal()]
        points[:, laplace.free] = normal_draws(
            laplace.point[laplace.free], covariance, size, stream
        )
        yield Draws(density.expand(points)[0], model.summaries(games[known], morning), morning)
