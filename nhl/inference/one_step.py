"""The one-step sampler, for posteriors that are close to a Gaussian.

It leans on settings of nutpie that are not documented, so a test holds it to plain NUTS.
"""

from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cholesky, solve_triangular
from scipy.optimize import minimize

from nhl.compiled import Array
from nhl.inference.density import Density
from nhl.inference.gaussians import normal_draws, precision_at
from nhl.inference.nuts import Trace, run_nutpie

CENTRING_DRAWS = 200
# Around a standard normal a trajectory is a circle. A quarter turn would give an independent draw,
# and a little more makes up for the steps that are refused.
ONE_TURN = {"exact_normal_trajectory": True, "step_size_adapt_method": "2.0", "maxdepth": 1}
# So long a step overshoots on what the Gaussian misses, so only a share of that force is applied.
FORCE_SHARE = 0.35


def nearest_gaussian(density: Density) -> tuple[Array, Array] | None:
    """A mean, and a square root of the covariance; None if the posterior has no clear peak."""

    def slope(point: Array) -> Array:
        return np.asarray(density.logp_and_gradient(point)[1])

    def downhill(step: Array) -> tuple[float, Array]:
        logp, gradient = density.logp_and_gradient(start + scale * step)
        return -logp, -gradient * scale

    # The search needs each variable on its own scale, read from the curvature at the start.
    start, identity = density.start, np.eye(len(density.start))
    _, firsts, owner = np.unique(density.owners, return_index=True, return_inverse=True)
    bends = np.abs(precision_at(slope, start, firsts).diagonal())[owner]
    scale = 1 / np.sqrt(np.nan_to_num(bends).clip(1e-2, 1e14))
    mode = start + scale * minimize(downhill, 0 * start, jac=True, method="L-BFGS-B").x
    try:
        root = solve_triangular(cholesky(precision_at(slope, mode, np.arange(len(mode)))), identity)
    except (ValueError, LinAlgError):
        return None
    # Skew puts the mean off the mode, by one Newton step on the average slope.
    around = mode + normal_draws(np.zeros(len(mode)), identity, CENTRING_DRAWS, [0]) @ root.T
    mean = mode + root @ (np.mean([*map(slope, around)], axis=0) @ root)
    return (mean, root) if np.isfinite(mean).all() else None


def sample_around(density: Density, mean: Array, root: Array, **settings: Any) -> Trace:
    """Samples in coordinates where a Gaussian near the posterior is a standard normal.

    That part of the motion is then exact, so one step is enough. Each step is accepted or refused
    by the true density: a poor Gaussian costs effective draws, and biases nothing.
    """
    root = root.astype(np.float32)  # so that it fits the processor's cache

    def evaluate(standard: Array) -> tuple[float, Array]:
        logp, gradient = density.logp_and_gradient(mean + root @ standard.astype(np.float32))
        missed = gradient.astype(np.float32) @ root + standard
        return logp, FORCE_SHARE * missed - standard

    def start(rng: np.random.Generator) -> Array:
        # nutpie takes its first scales from the gradient, and at 1 or -1 they come out right.
        return rng.choice([-1.0, 1.0], len(mean))

    standard, statistics = run_nutpie(evaluate, start, len(mean), **settings | ONE_TURN)
    return mean + standard.astype(np.float32) @ root.T, statistics
