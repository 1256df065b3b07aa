"""Running nutpie's NUTS on a compiled density. Both ways give draws and their statistics."""

from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import xarray as xr
from nutpie.compiled_pyfunc import from_pyfunc

from nhl.compiled import CORES, Array
from nhl.models.density import Density
from nhl.progress import bar

type Trace = tuple[Array, xr.Dataset]
STATISTICS = ["energy", "diverging", "logp", "depth", "n_steps", "step_size", "mean_tree_accept"]
# Around a standard normal a trajectory is a circle. A quarter turn would give an independent draw,
# and a little more makes up for the steps that are refused.
ONE_TURN = {"exact_normal_trajectory": True, "step_size_adapt_method": "2.0", "maxdepth": 1}
# So long a step overshoots on what the Gaussian misses, so only a share of that force is applied.
FORCE_SHARE = 0.35


def _run(
    evaluate: Callable[[Array], Any],
    start: Callable[[np.random.Generator], Array],
    size: int,
    **settings: Any,
) -> Trace:
    def logp(point: Array) -> tuple[float, Array]:
        value, gradient = evaluate(point)
        return float(value), gradient

    flat = from_pyfunc(
        size,
        make_logp_fn=lambda: logp,
        make_expand_fn=lambda *_: lambda point: {"point": point.copy()},
        expanded_dtypes=[np.dtype(float)],
        expanded_shapes=[(size,)],
        expanded_names=["point"],
        make_initial_point_fn=lambda seed: start(np.random.default_rng(seed)),
    )
    done = [0]
    sampler = nutpie.sample(
        flat,
        **settings,
        cores=min(settings["chains"], CORES),
        save_warmup=False,
        blocking=False,
        progress_bar=False,
        progress_callback=lambda chains: done.append(sum(c.finished_draws for c in chains)),
    )
    total = settings["chains"] * (settings["draws"] + settings["tune"])
    with bar("Sampling", total=total, unit=" draws") as progress:
        try:
            while True:
                try:
                    trace = sampler.wait(timeout=0.5)
                    break
                except TimeoutError:
                    progress.update(done[-1] - progress.n)
        except KeyboardInterrupt:  # nutpie would hand back the draws so far as if they were all
            sampler.cancel()
            raise
        progress.update(total - progress.n)
    statistics = trace.sample_stats.to_dataset()[STATISTICS].drop_attrs()
    return trace.posterior["point"].to_numpy(), statistics


def sample(density: Density, **settings: Any) -> Trace:
    size = len(density.start)
    return _run(
        density.logp_and_gradient,
        lambda rng: density.start + rng.uniform(-0.5, 0.5, size),
        size,
        **settings,
    )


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

    standard, statistics = _run(evaluate, start, len(mean), **settings | ONE_TURN)
    return mean + standard.astype(np.float32) @ root.T, statistics
