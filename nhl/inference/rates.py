"""From draws to the rates of fixtures: by a model's own `rates`, or from its graph."""

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError
from nhl.models import Draws, Fixtures, Model, Rates, scores
from nhl.models.scores import RateArrays


def rates_of(model: Model, draws: Draws, fixtures: Fixtures, rng: np.random.Generator) -> Rates:
    if draws.graph_games is None or not len(fixtures):
        return model.rates(draws, fixtures, rng) if len(fixtures) else Rates(*np.zeros((2, 1, 0)))
    from nhl.inference.from_graph import graph_rates  # loads PyMC

    return graph_rates(model, draws, fixtures, rng)


def checked_rates(
    model: Model, draws: Draws, fixtures: Fixtures, rng: np.random.Generator
) -> RateArrays:
    """The rates as full arrays, refused if compiled code could not trust them."""
    rates = rates_of(model, draws, fixtures, rng)
    try:
        arrays = rates.arrays((len(draws), len(fixtures)), draws.dtype)
    except ValueError as error:
        raise ForecastError(
            f"The rates of {model.name} are not draws by fixtures: {error}"
        ) from None
    for values, top in zip(arrays[:-1], [scores.HIGHEST_RATE] * 2 + [1] * 4, strict=True):
        if values.min(initial=0) >= 0 and values.max(initial=0) <= top:
            continue
        if values.ndim == 2 and (lacking := np.isnan(values).any(axis=0)).any():
            game = fixtures.games.iloc[lacking.argmax()]
            raise ForecastError(
                f"The {model.name} model has no forecast for {game.away} at {game.home} (game"
                f" {game.game_id}). Has that game a value in every column that the model reads?"
            )
        raise ForecastError(
            f"The {model.name} model gave a chance outside 0 to 1, or a scoring rate outside 0 to"
            f" {scores.HIGHEST_RATE} goals a game."
        )
    return arrays


def regulation_scores(games: pd.DataFrame) -> Array:
    return np.asarray(games[["home_regulation", "away_regulation"]], int)


def log_chance_of_results(rates: RateArrays, games: pd.DataFrame) -> Array:
    """Draws by regular-season games: of the final score, and of how the game ended."""
    tied = np.flatnonzero(games.decided != "REG")
    goal, overtime, shootout = (getattr(rates, name)[:, tied] for name in scores.TIES)
    in_overtime, home_won = (
        (games.decided == "OT").to_numpy()[tied],
        games.home_won.to_numpy()[tied],
    )
    home = np.where(in_overtime, overtime, shootout)
    ending = np.where(in_overtime, goal, 1 - goal) * np.where(home_won, home, 1 - home)
    with np.errstate(divide="ignore"):
        log_chances = scores.log_chance_of_scores(rates, regulation_scores(games))
        log_chances[:, tied] += np.log(ending)
    return np.asarray(log_chances)
