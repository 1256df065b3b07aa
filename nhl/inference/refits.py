"""A model's posterior on each past morning, each from earlier games only."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from nhl.games import table
from nhl.games.table import Morning
from nhl.inference.filter import filtered
from nhl.inference.posterior import model_of, unpack
from nhl.models import Draws, Dynamic, Model
from nhl.models.fixtures import prepare

SLOW_REFIT_DAYS = 28
SEASON_SIMS, SEASON_DRAWS = 20_000, 640  # for playing out a season from a past morning


def _full_refits(
    model: Model, games: pd.DataFrame, mornings: Sequence[Morning], size: int, seed: int
) -> Iterator[Draws]:
    """For a model with no fast refit: a short full fit every four weeks."""
    from nhl.inference.sampling import fit  # loads PyMC

    draws = None
    for morning in mornings:
        if draws is None or (morning.date - draws.morning.date).days >= SLOW_REFIT_DAYS:
            idata = fit(table.cut(games, *morning), model, players=False, draws=1000, seed=seed)
            draws = replace(unpack(idata)[1].thinned(size), morning=morning)
        yield draws


def _is_filtered(model: Model) -> bool:
    """The filter follows these two methods; a subclass with others is not the same model."""
    return (type(model).build, type(model).select) == (Dynamic.build, Dynamic.select)


def has_fast_refit(choice: Any) -> bool:
    """Of a model, or of a fit's."""
    model = model_of(choice)
    return type(model).refit is not Model.refit or _is_filtered(model) or bool(model.spreads)


def _fast_refits(
    model: Model, games: pd.DataFrame, mornings: Sequence[Morning], size: int, seed: int
) -> Iterator[Draws] | None:
    if (own := model.refit(games, mornings, size, seed)) is not None:
        return own
    if _is_filtered(model):
        return filtered(model, games, mornings, size, seed)
    if model.spreads:
        from nhl.inference.laplace import laplace_refits  # loads PyMC

        return laplace_refits(model, games, mornings, size, seed)
    return None


def posteriors(
    model: Model,
    games: pd.DataFrame,
    season: int,
    dates: Sequence[pd.Timestamp],
    size: int,
    seed: int,
) -> Generator[Draws | None]:
    """One for each date, in order; None while the model has too few games."""
    if not len(dates):
        return
    last = Morning(season, dates[-1])
    model.require_earlier_seasons(games, season)
    selected = model.select(prepare(table.cut(games, *last), last), last)
    known = np.sort(selected.date.to_numpy()).searchsorted(pd.DatetimeIndex(dates))
    mornings = [
        Morning(season, d) for d, n in zip(dates, known, strict=True) if n >= model.fewest_games
    ]
    yield from [None] * (len(dates) - len(mornings))
    if mornings:
        with threadpool_limits(1):  # these matrices are too small to share out
            fast = _fast_refits(model, selected, mornings, size, seed)
            yield from _full_refits(model, games, mornings, size, seed) if fast is None else fast
