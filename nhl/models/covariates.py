"""Columns of the games table as terms of the two log rates.

A column of the game acts on the home edge and on total scoring. A `home_` and `away_` pair acts on
that side's attack and defence.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError, quoted
from nhl.games import table

PRIOR_SD = 0.1  # of an effect on a log rate, for one standard deviation of its column
NOT_KNOWN_BEFORE = [*table.RESULT, *table.SHOTS, *table.EMPTY_NET, "no_point", "home_won"]
NOT_KNOWN_BEFORE += ["home_regulation", "away_regulation"]


class Covariate(NamedTuple):
    name: str
    is_pair: bool
    centre: float
    scale: float

    @property
    def columns(self) -> list[str]:
        return [f"home_{self.name}", f"away_{self.name}"] if self.is_pair else [self.name]

    @property
    def effects(self) -> list[str]:
        parts = ("attack", "defence") if self.is_pair else ("home edge", "scoring")
        return [f"{self.name}: {part}" for part in parts]


def names_of(covariates: str | Sequence[str] | None) -> list[str]:
    if not isinstance(covariates, Sequence | None):
        raise ForecastError(f'Write covariates=["x"], not {quoted(covariates)}.')
    return (
        [covariates]
        if isinstance(covariates, str)
        else [*dict.fromkeys(map(str, covariates or []))]
    )


def _numbers(games: pd.DataFrame, columns: list[str]) -> Array:
    try:
        values: Array = games.reindex(columns=columns).astype(float).to_numpy()
    except (ValueError, TypeError):
        raise ForecastError(f"The covariate {columns[0]} must hold numbers.") from None
    if np.isinf(values).any():
        raise ForecastError(f"The covariate {columns[0]} has an infinite value.")
    return values


def find(name: str, games: pd.DataFrame) -> Covariate:
    """Measures a covariate of prepared games."""
    is_pair = f"home_{name}" in games and f"away_{name}" in games
    if is_pair == (name in games):
        has = "both" if is_pair else "neither"
        raise ForecastError(
            f"The covariate {quoted(name)} needs a column of that name, or a pair with home_ and"
            f" away_ before it. The games have {has}."
        )
    columns = Covariate(name, is_pair, 0, 1).columns
    if columns[0] in NOT_KNOWN_BEFORE:
        raise ForecastError(
            f"{columns[0]} is not known before a game, so it cannot be a covariate."
        )
    # Earlier seasons set the scale if they can, so that it is the same on every morning.
    for rows in games[games.season < games.season.max()], games:
        values = _numbers(rows, columns)
        if len(np.unique(known := values[~np.isnan(values)])) > 1:
            return Covariate(name, is_pair, float(known.mean()), float(known.std()))
    raise ForecastError(f"The covariate {quoted(name)} is the same in every game.")


def design(covariates: Sequence[Covariate], games: pd.DataFrame) -> Array:
    """Home and away, by effects, by games: what one standard unit of each effect adds to a rate.

    A past game without a value counts as an average one, and so does the rest before an opener.
    """
    rows = [np.zeros((2, 0, len(games)))]
    for covariate in covariates:
        values = (_numbers(games, covariate.columns).T - covariate.centre) / covariate.scale
        lacking = games[np.isnan(values).any(axis=0) & games.is_due]
        if len(lacking) and covariate.name != "rest":
            game = lacking.iloc[0]
            raise ForecastError(
                f"The covariate {quoted(covariate.name)} has no value for {game.away} at"
                f" {game.home} (game {game.game_id}), or for {len(lacking) - 1:,} more to come."
            )
        home, away = np.nan_to_num(values[[0, -1]])
        pair, single = [[home, -away], [away, -home]], [[home, home], [-home, home]]
        rows.append(np.array(pair if covariate.is_pair else single))
    return np.concatenate(rows, axis=1)


def scales(covariates: Sequence[Covariate]) -> Array:
    return np.repeat([covariate.scale for covariate in covariates], 2)


def pymc_terms(covariates: Sequence[Covariate], games: pd.DataFrame) -> tuple[Any, Any]:
    """Inside a PyMC model: adds the effects, and returns what they add to each side's log rate."""
    import pymc as pm

    if not covariates:
        return 0, 0
    effects = [effect for covariate in covariates for effect in covariate.effects]
    pm.modelcontext(None).add_coord("covariate", effects)
    standard = pm.Normal("covariate_per_sd", 0, PRIOR_SD, dims="covariate")
    per_unit = standard / pm.Data("covariate_scales", scales(covariates))
    pm.Deterministic("covariate_effect", per_unit, dims="covariate")
    home, away = design(covariates, games)
    return standard @ pm.Data("home_covariates", home), standard @ pm.Data("away_covariates", away)


def usual_values(games: pd.DataFrame) -> dict[str, Any]:
    """For each of the user's columns, what a game that is on no schedule has there.

    That is a club's own value if it never changes, such as a rink's height. Otherwise it is the
    mean, or the commonest word.
    """
    usual: dict[str, Any] = {}
    for name in table.own_columns(games):
        known = games.loc[games[name].notna() & ~games.neutral, ["season", "home", "away", name]]
        known = known[known.season == known.season.max()]
        is_number = pd.api.types.is_numeric_dtype(games[name])
        if known.empty or not isinstance(name, str):
            continue
        values = known[name].astype(float if is_number else str)
        usual[name] = {"anyone": float(values.mean()) if is_number else values.mode()[0]}
        for side in "away", "home":
            if (by_club := values.groupby(known[side])).nunique().max() == 1:
                usual[name] |= {"side": side, "clubs": by_club.first().to_dict()}
    return usual


def with_usual_values(games: pd.DataFrame, usual: Mapping[str, Any]) -> pd.DataFrame:
    filled = {}
    for name, its in usual.items():
        guess = games[its.get("side", "home")].map(
            lambda team, its=its: its.get("clubs", {}).get(team, its["anyone"])
        )
        own = games[name] if name in games else pd.Series(np.nan, games.index)
        filled[name] = own.where(own.notna() | games.scheduled, guess.to_numpy()).infer_objects()
    return games.assign(**filled) if filled else games
