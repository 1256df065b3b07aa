"""Figures of how the sampler behaved. ArviZ computes; these keep our look, and take an `ax`."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from nhl.models.checks import MIN_BFMI
from nhl.plots.style import BLUE, GREY, ORANGE, axes, styled, title

if TYPE_CHECKING:
    import xarray as xr

RANK_BINS = 20


def _chains(idata: "xr.DataTree", name: str) -> tuple[str, np.ndarray]:
    """A scalar variable's draws by chain; of a larger one, its first element's."""
    variable = idata.posterior[name]
    first = variable.isel(dict.fromkeys(variable.dims[2:], 0))
    label = " ".join([name, *(str(first[dim].item()) for dim in variable.dims[2:])])
    return label.replace("_", " "), first.to_numpy()


@styled
def trace(idata: "xr.DataTree", name: str, ax: Axes | None = None) -> Axes:
    ax, (label, chains) = axes(ax, 2.4), _chains(idata, name)
    ax.plot(chains.T, linewidth=0.4, alpha=0.7)
    ax.set(xlabel="draw", xmargin=0)
    return title(ax, f"Trace of {label}", "A colour for each chain.", idata)


@styled
def ranks(idata: "xr.DataTree", name: str, ax: Axes | None = None) -> Axes:
    ax, (label, chains) = axes(ax, 2.4), _chains(idata, name)
    ranked = chains.argsort(axis=None).argsort().reshape(chains.shape)
    for chain, own in enumerate(ranked):
        counts, edges = np.histogram(own, RANK_BINS, (0, ranked.size))
        ax.stairs(chain + 0.65 * counts / counts.mean(), edges, baseline=chain, fill=True)
        ax.axhline(chain + 0.65, color=GREY, linestyle=":", linewidth=1)
    ax.set_yticks(
        np.arange(len(chains)) + 0.3, [f"chain {chain + 1}" for chain in range(len(chains))]
    )
    ax.set(xlabel="rank among all draws", xmargin=0)
    return title(ax, f"Ranks of {label}", "Level is good.", idata)


@styled
def energy(idata: "xr.DataTree", ax: Axes | None = None) -> Axes:
    from arviz_stats.base import array_stats

    ax, energies = axes(ax, 3), idata.sample_stats["energy"].to_numpy()
    curves = {
        "energies visited": energies - energies.mean(),
        "steps between them": np.diff(energies),
    }
    for (name, values), colour, dashes in zip(
        curves.items(), (BLUE, ORANGE), ("-", "--"), strict=True
    ):
        grid, density, _ = array_stats.kde(values.ravel())
        ax.plot(grid, density, color=colour, linestyle=dashes, label=name)
        ax.fill_between(grid, density, color=colour, alpha=0.15)
    ax.legend()
    ax.set(xlabel="energy, about its mean", yticks=[], ylim=(0, None))
    ax.spines["left"].set_visible(False)
    bfmi = ", ".join(f"{value:.2f}" for value in idata["checks"]["bfmi"].to_numpy())
    return title(
        ax,
        "Can the sampler reach every energy?",
        f"BFMI by chain: {bfmi}; under {MIN_BFMI} is trouble.",
        idata,
    )
