"""Whether the sampler can be trusted."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nhl.compiled import Array, in_parallel

if TYPE_CHECKING:
    import xarray as xr

type Checks = xr.Dataset | xr.DataTree | xr.DataArray  # the last is how a tree types its groups
MAX_RHAT, MIN_ESS, MIN_BFMI = 1.01, 400, 0.3
STRAY_DIVERGENCES = 0.001  # of the draws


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
    """R-hat and bulk effective size of some parameters, from chains by draws by parameters.

    These are ArviZ's default figures. It is handed the ranks, since its own take most of its time.
    """
    from arviz_stats.base import array_stats

    half = draws.shape[1] // 2
    split = np.moveaxis(np.hstack([draws[:, :half], draws[:, -half:]]), -1, 0)
    pooled = split.reshape(len(split), -1).astype(float, order="C")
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

    rows = {}
    for name, variable in idata.posterior.data_vars.items():
        draws = variable.to_numpy().reshape(*variable.shape[:2], -1)
        draws = draws[..., np.ptp(draws, axis=(0, 1)) != 0]  # a constant has nothing to check
        if draws.size:
            parts = np.array_split(draws, 1 + draws.shape[-1] // 100, axis=-1)
            rhat, ess = np.hstack(list(in_parallel(_convergence, parts)))
            rows[name] = {"size": len(rhat), "rhat": rhat.max(), "ess_bulk": ess.min()}
    by_variable = pd.DataFrame.from_dict(
        rows or {"stuck": {"size": 0, "rhat": np.inf, "ess_bulk": 0}}, orient="index"
    )
    measured: xr.Dataset = (
        by_variable.rename_axis("variable")
        .to_xarray()
        .assign(
            bfmi=("chain", az.bfmi(idata.sample_stats["energy"].to_numpy())),
            divergences=("chain", idata.sample_stats["diverging"].sum("draw").to_numpy()),
            draws=idata.sample_stats["diverging"].size,
        )
    )
    return measured


def headline(checks: Checks) -> dict[str, float]:
    return {
        "max_rhat": float(checks["rhat"].max(skipna=False)),
        "min_ess_bulk": float(checks["ess_bulk"].min(skipna=False)),
        "min_bfmi": float(checks["bfmi"].min(skipna=False)),
        "divergences": int(checks["divergences"].sum()),
    }


def _table(checks: Checks) -> pd.DataFrame:
    rhat, ess, bfmi, divergences = headline(checks).values()
    strays = max(1, int(STRAY_DIVERGENCES * int(checks["draws"])))
    rows = {  # rounded towards failing, so that a miss never prints as a pass
        "largest R-hat": (
            f"{np.ceil(rhat * 1e4) / 1e4:.4f}",
            f"at most {MAX_RHAT}",
            rhat <= MAX_RHAT,
        ),
        "smallest bulk effective size": (
            f"{np.floor(ess):,.0f}",
            f"at least {MIN_ESS}",
            ess >= MIN_ESS,
        ),
        "smallest BFMI": (
            f"{np.floor(bfmi * 100) / 100:.2f}",
            f"at least {MIN_BFMI}",
            bfmi >= MIN_BFMI,
        ),
        "divergences": (f"{divergences}", f"at most {strays}", divergences <= strays),
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["found", "wanted", "passed"])


def problems(checks: Checks) -> list[str]:
    failed = _table(checks).query("not passed")
    return [f"{row.Index} {row.found}, wanted {row.wanted}" for row in failed.itertuples()]


def diagnose(idata: "xr.DataTree") -> pd.DataFrame:
    """The four checks of a fit, over all its parameters: what was found, and whether it passed."""
    return _table(idata["checks"])


def by_variable(idata: "xr.DataTree") -> pd.DataFrame:
    """Each variable's worst R-hat and bulk effective size, the least well sampled first."""
    return (
        idata["checks"]
        .to_dataset()[["size", "rhat", "ess_bulk"]]
        .to_dataframe()
        .sort_values("ess_bulk")
    )


def verdict(idata: "xr.DataTree") -> str:
    if found := problems(idata["checks"]):
        return f"**Do not trust this fit**: {'; '.join(found)}. Try more draws, or tighter priors."
    return "**The sampler can be trusted**: this fit passes all four checks."
