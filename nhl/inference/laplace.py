"""The fast refit of static hierarchical models, from their own PyMC log density.

The model is compiled once, and each morning the games not yet played get a weight of zero. Given
its spreads the posterior is close to Gaussian; the spreads are set where that Gaussian's evidence
is highest.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.games.table import Morning
from nhl.inference.compiling import quick_graphs
from nhl.inference.density import Density
from nhl.inference.gaussians import normal_draws, precision_at
from nhl.inference.guard import guarded
from nhl.models import OURS, Draws, Model

# The spreads are searched again, and the curvature measured again, at this many times the games.
GROWTH_BETWEEN_SPREADS, GROWTH_BETWEEN_CURVATURES = 1.25, 1.06
MORNINGS_AT_ONCE = 10
PROBE, LONGEST_STEP = 0.25, 0.75  # in the log of a spread


class _Laplace:
    def __init__(self, density: Density, spreads: Sequence[str]) -> None:
        self._evaluate, self.point = density.logp_and_gradient, density.start.copy()
        is_spread = np.isin(density.owners, spreads)
        self._spreads, self.free = np.flatnonzero(is_spread), np.flatnonzero(~is_spread)
        self.covariance = np.empty(0)

    def measure_curvature(self, weights: Array) -> None:
        precision = precision_at(lambda at: self._evaluate(at, weights)[1], self.point, self.free)
        self.covariance = np.linalg.inv(precision)

    def climb(self, weights: Array) -> float:
        """Moves to the mode by Newton's method. An old curvature serves while it leads uphill."""
        for attempt in range(50):
            if not self.covariance.size or attempt % 5 == 4:
                self.measure_curvature(weights)
            logp, gradient = self._evaluate(self.point, weights)
            step = np.zeros_like(self.point)
            step[self.free] = self.covariance @ gradient[self.free]
            gain = gradient @ step / 2
            while not self._evaluate(self.point + step, weights)[0] >= logp - 1e-6:
                step /= 2
            self.point += step
            if gain < 0.002:
                break
        return float(logp + gain)

    def _log_evidence(self, weights: Array, place: int, spread: float) -> float:
        self.point[place] = spread
        logp = self.climb(weights)
        self.measure_curvature(weights)
        return float(logp + np.linalg.slogdet(self.covariance)[1] / 2)

    def choose_spreads(self, weights: Array) -> None:
        """Each in turn goes to the top of a parabola through its evidence."""
        for place in map(int, self._spreads):
            for _ in range(10):
                now = self.point[place]
                low, high, middle = (
                    self._log_evidence(weights, place, now + offset)
                    for offset in (-PROBE, PROBE, 0)
                )
                bend = max(2 * middle - low - high, 1e-9)
                step = np.clip(PROBE * (high - low) / (2 * bend), -LONGEST_STEP, LONGEST_STEP)
                self.point[place] = now + step
                if abs(step) < PROBE:
                    break


def _points(
    laplace: _Laplace, dates: Array, mornings: Sequence[Morning], size: int, seed: int
) -> Iterator[Array]:
    """Each morning's draws, as flat vectors. `dates` are those of the games."""
    searched_at = measured_at = 0
    for morning in mornings:
        known = (dates < morning.date.to_datetime64()) * 1.0
        if known.sum() > GROWTH_BETWEEN_SPREADS * searched_at:
            laplace.choose_spreads(known)
            searched_at, measured_at = known.sum(), 0
        laplace.climb(known)
        if known.sum() > GROWTH_BETWEEN_CURVATURES * measured_at:
            laplace.measure_curvature(known)
            measured_at = known.sum()
        points = np.tile(laplace.point, (size, 1))
        stream = [seed, morning.date.toordinal()]
        points[:, laplace.free] = normal_draws(
            laplace.point[laplace.free], laplace.covariance, size, stream
        )
        yield points


def _expanded(density: Density, points: Iterator[Array]) -> Iterator[dict[str, Array]]:
    for some in itertools.batched(points, MORNINGS_AT_ONCE):
        values = density.expand(np.concatenate(some))
        by_morning = [np.split(draws, len(some)) for draws in values.values()]
        yield from (dict(zip(values, its, strict=True)) for its in zip(*by_morning, strict=True))


def laplace_refits(
    model: Model, games: pd.DataFrame, mornings: Sequence[Morning], size: int, seed: int
) -> Iterator[Draws]:
    games = games.sort_values("date", kind="stable")
    with quick_graphs():
        built = model.build(games, mornings[-1])
        density, from_graph = Density(built, games.game_id), None
        laplace = _Laplace(density, model.spreads)
    points = _points(laplace, dates := games.date.to_numpy(), mornings, size, seed)
    for morning, values in zip(mornings, _expanded(density, points), strict=True):
        known = games.iloc[: dates.searchsorted(morning.date.to_datetime64())]
        draws = Draws(values, model.summaries(known, morning), morning)
        if from_graph is None:
            is_ours = type(model) in OURS.values()
            from_graph = not is_ours and guarded(model, draws, games, built).graph_games is not None
        yield replace(draws, graph_games=known if from_graph else None)
