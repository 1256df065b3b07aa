"""Running nutpie's NUTS on a compiled density. It gives draws and their statistics."""

from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import xarray as xr
from nutpie.compiled_pyfunc import from_pyfunc

from nhl.compiled import Array
from nhl.inference.density import Density
from nhl.progress import bar

type Trace = tuple[Array, xr.Dataset]
STATISTICS = ["energy", "diverging", "logp", "depth", "n_steps", "step_size", "mean_tree_accept"]


def run_nutpie(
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
        cores=1,  # a PyTensor function is for one thread at a time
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
    return run_nutpie(
        density.logp_and_gradient,
        lambda rng: density.start + rng.uniform(-0.5, 0.5, size),
        size,
        **settings,
    )
