"""The fast refit of static hierarchical models, from their own PyMC log density.

The model is compiled once, and each morning the games not yet played get a weight of zero. Given
its spreads the posterior is close to Gaussian; the spreads are set where that Gaussian's evidence
is highest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from nhl.compiled import Array
from nhl.games.table import Morning
from nhl.inference.density import Density
from nhl.inference.gaussians import normal_draws, precision_at
from nhl.inference.guard import guarded
from nhl.models import OURS, Draws, Model

GROWTH_BETWEEN_SPREADS = 1.1  # the spreads are searched again once there are this many more games


class _Laplace:
    def __init__(self, density: Density, spreads: Sequence[str]) -> None:
        self._evaluate, self.point = density.logp_and_gradient, density.start.copy()
        self._is_spread = np.isin(density.owners, spreads)
        self.free = np.flatnonzero(~self._is_spread)

    def climb(self, weights: Array) -> tuple[float, Array]:
        """Moves to the mode by Newton's method. Returns the log evidence and the precision."""
        for _ in range(50):
            logp, gradient = self._evaluate(self.point, weights)
            precision = precision_at(
                lambda at: self._evaluate(at, weights)[1], self.point, self.free
            )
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
    built = model.build(games, mornings[-1])
    density, from_graph = Density(built, games.game_id), None
    laplace, searched_at, climbed_at = _Laplace(density, model.spreads), 0, -1
    for morning in mornings:
        known = (games.date < morning.date).to_numpy()
        if known.sum() > GROWTH_BETWEEN_SPREADS * searched_at:
            laplace.choose_spreads(known * 1.0)
            searched_at = known.sum()
        if known.sum() > climbed_at:
            covariance, climbed_at = np.linalg.inv(laplace.climb(known * 1.0)[1]), known.sum()
        points = np.tile(laplace.point, (size, 1))
        stream = [seed, morning.date.toordinal()]
        points[:, laplace.free] = normal_draws(
            laplace.point[laplace.free], covariance, size, stream
        )
        draws = Draws(density.expand(points), model.summaries(games[known], morning), morning)
        if from_graph is None:
            is_ours = type(model) in OURS.values()
            from_graph = not is_ours and guarded(model, draws, games, built).graph_games is not None
        yield replace(draws, graph_games=games[known] if from_graph else None)
