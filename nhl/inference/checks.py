"""Whether the sampler can be trusted."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.parallel import in_parallel

if TYPE_CHECKING:
    import xarray as xr

type Checks = xr.Dataset | xr.DataTree | xr.DataArray  # the last is how a tree types its groups
MAX_RHAT, MIN_ESS, MIN_BFMI = 1.01, 400, 0.3
STRAY_DIVERGENCES = 0.001  # of the draws
# With fewer draws in all, a fit is rough: its limits ease in proportion, and it is not published.
FULL_DRAWS, ROUGHEST_RHAT = 4000, 1.1


def _normal_scores(values: Array) -> Array:
    """Each row's ranks, with ties averaged, as normal quantiles (Vehtari and others, 2021)."""
    from scipy.special import ndtri

    size = values.shape[1]
    quantiles = ndtri((np.arange(2 * size) / 2 + 5 / 8) / (size + 1 / 4))
    scores = np.empty(values.shape)
    for row, own in zip(values, scores, strict=True):
        _, place, ties = np.unique(row, return_inverse=True, return_counts=True)
        own[:] = quantiles[2 * ties.cumsum() - ties - 1][place]
    return scores


def _convergence(draws: Array) -> Array:
    """ArviZ's R-hat and bulk effective size, from parameters by chains by draws.

    It is handed the ranks, since working out its own would add a quarter to the time of a fit.
    """
    from arviz_stats.base import array_stats

    half = draws.shape[-1] // 2
    split = np.concatenate([draws[..., :half], draws[..., -half:]], axis=-1)
    if split.shape[1] == 1:  # a lone chain can only be compared with itself
        split = split.reshape(len(split), 2, half)
    pooled = split.reshape(len(split), -1)
    bulk, tails = (
        _normal_scores(values).reshape(split.shape)
        for values in (pooled, np.abs(pooled - np.median(pooled, axis=1, keepdims=True)))
    )
    rhat = np.fmax(*(array_stats.rhat(scores, method="split") for scores in (bulk, tails)))
    found = np.array([rhat, array_stats.ess(bulk, method="mean")])
    return np.where(np.isnan(pooled).any(axis=1), np.nan, found)


def measure(idata: "xr.DataTree") -> "xr.Dataset":
    """The worst R-hat and bulk effective size of every variable, and each chain's energy."""
    import arviz_stats as az

    rows, sizes = {}, idata.posterior.sizes
    for name, variable in idata.posterior.data_vars.items():
        draws = np.moveaxis(variable.to_numpy().reshape(*variable.shape[:2], -1), -1, 0)
        draws = draws.astype(float, order="C")
        draws = draws[np.ptp(draws, axis=(1, 2)) != 0]  # a constant has nothing to check
        if len(draws):
            parts = np.array_split(draws, 1 + len(draws) // 100)
            rhat, ess = np.hstack(list(in_parallel(_convergence, parts)))
            rows[name] = {"size": len(rhat), "rhat": rhat.max(), "ess_bulk": ess.min()}
    rows = rows or {"stuck": {"size": 0, "rhat": np.inf, "ess_bulk": 0}}
    measured: xr.Dataset = (
        pd.DataFrame.from_dict(rows, orient="index").rename_axis("variable").to_xarray()
    )
    measured["draws"] = sizes["chain"] * sizes["draw"]
    stats = idata["sample_stats"].data_vars if "sample_stats" in idata else {}
    if "energy" in stats and "diverging" in stats:  # only Hamiltonian samplers have these
        measured["bfmi"] = "chain", az.bfmi(stats["energy"].to_numpy())
        measured["divergences"] = "chain", stats["diverging"].sum("draw").to_numpy()
    return measured


def is_rough(checks: Checks) -> bool:
    return int(checks["draws"]) < FULL_DRAWS


def headline(checks: Checks) -> dict[str, float]:
    found = {
        "max_rhat": float(checks["rhat"].max(skipna=False)),
        "min_ess_bulk": float(checks["ess_bulk"].min(skipna=False)),
    }
    if "bfmi" in checks:
        found["min_bfmi"] = float(checks["bfmi"].min(skipna=False))
        found["divergences"] = int(checks["divergences"].sum())
    return found


def _table(checks: Checks) -> pd.DataFrame:
    found, draws = headline(checks), int(checks["draws"])
    share = min(draws / FULL_DRAWS, 1)
    most_rhat = round(min(1 + (MAX_RHAT - 1) / share, ROUGHEST_RHAT), 3)
    # Each figure is rounded towards failing, so that a miss never prints as a pass.
    rhat, ess = np.ceil(found["max_rhat"] * 1e4) / 1e4, np.floor(found["min_ess_bulk"])
    least_ess = round(MIN_ESS * share)
    rows = {
        "largest R-hat": (f"{rhat:.4f}", f"at most {most_rhat}", rhat <= most_rhat),
        "smallest bulk effective size": (f"{ess:,.0f}", f"at least {least_ess}", ess >= least_ess),
    }
    if "min_bfmi" in found:
        bfmi, strays = np.floor(found["min_bfmi"] * 100) / 100, found["divergences"]
        most_strays = max(1, int(STRAY_DIVERGENCES * draws))
        rows["smallest BFMI"] = f"{bfmi:.2f}", f"at least {MIN_BFMI}", bfmi >= MIN_BFMI
        rows["divergences"] = f"{strays}", f"at most {most_strays}", strays <= most_strays
    return pd.DataFrame.from_dict(rows, orient="index", columns=["found", "wanted", "passed"])


def problems(checks: Checks) -> str:
    """Empty if there are none."""
    failed = (row for row in _table(checks).itertuples() if not row.passed)
    return "; ".join(f"{row.Index} {row.found}, wanted {row.wanted}" for row in failed)


def diagnose(idata: "xr.DataTree") -> pd.DataFrame:
    """The checks of a fit, over all its parameters: what was found, and whether it passed."""
    return _table(idata["checks"]).rename_axis("check")
