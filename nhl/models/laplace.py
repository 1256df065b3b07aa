"""A fast refit for static hierarchical models, from their own PyMC log density.

The model is compiled once a season, and each morning the games not yet played get a weight of
zero. Given its spreads the posterior is close to Gaussian; the spreads are set where that
Gaussian's evidence is highest.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from nhl.compiled import Array
from nhl.games.table import Morning
from nhl.models.base import Draws, Model, normal_draws
from nhl.models.density import Density

NUDGE = 1e-6
GROWTH_BETWEEN_SPREADS = 1.1  # the spreads are searched again once there are this many more games


class _Laplace:
    def __init__(self, density: Density, spreads: Sequence[str]) -> None:
        self._evaluate, self.point = density.logp_and_gradient, density.start.copy()
        self._is_spread = np.isin(density.owners, spreads)
        self.free = np.flatnonzero(~self._is_spread)

    def _precision(self, gradient: Array, weights: Array) -> Array:
        nudged = self.point + NUDGE * np.eye(len(self.point))[self.free]
        slopes = np.array([self._evaluate(point, weights)[1] for point in nudged])
        precision: Array = (gradient - slopes)[:, self.free] / NUDGE
        return np.asarray((precision + precision.T) / 2)

    def climb(self, weights: Array) -> tuple[float, Array]:
        """Moves to the mode by Newton's method. Returns the log evidence and the precision."""
        for _ in range(50):
            logp, gradient = self._evaluate(self.point, weights)
            precision, step = self._precision(gradient, weights), np.zeros_like(self.point)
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
