"""The seam between a model and everything that uses it.

A model builds a PyMC model from games. For draws of its posterior and some fixtures it then gives
`Rates`. The simulator and the backtest know nothing else of it.
"""

import copy
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError, quoted
from nhl.files import PACKAGE, digest, digest_files
from nhl.games import calendar, table
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.models import covariates
from nhl.models.covariates import Covariate
from nhl.models.effects import LINEUP_EFFECTS
from nhl.models.fixtures import Fixtures, prepare
from nhl.models.scores import Rates
from nhl.players.lineups import Lineups, Nights

if TYPE_CHECKING:
    import pymc as pm

SEED = 1917
BUILT_IN = ("dynamic", "shootout", "pairwise")
BASELINES = ("elo", "constant")  # the backtest's
type Covariates = str | Sequence[str] | None


@dataclass(frozen=True)
class Draws:
    """Posterior draws as plain arrays, draws first. `draws["attack"]` is draws by clubs."""

    values: dict[str, Array]
    known: dict[str, Array]  # the model's `summaries`
    morning: Morning
    # The fitted games, where forecasts come from the model's PyMC graph and not from its `rates`.
    graph_games: pd.DataFrame | None = None
    lineups: Lineups | None = None  # where the model has learned from box scores
    dtype: Any = float  # of the rates that come of them

    def __getitem__(self, name: str) -> Array:
        if name not in self.values:
            raise ForecastError(f"The model has no variable named {name!r}, which is needed here.")
        return self.values[name]

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def take(self, which: Array | slice) -> "Draws":
        return replace(self, values={name: draws[which] for name, draws in self.values.items()})

    def single(self) -> "Draws":
        """In single precision, which is twice as fast and far finer than a simulation's error."""
        values = {
            n: v.astype(np.float32) if v.dtype == float else v for n, v in self.values.items()
        }
        return replace(self, values=values, dtype=np.float32)

    def knowing(self, lineups: Lineups | None) -> "Draws":
        """With that morning's players, if the model has terms for them."""
        return replace(self, lineups=lineups if {*LINEUP_EFFECTS} <= {*self.values} else None)

    def thinned(self, most: int) -> "Draws":
        return self if len(self) <= most else self.take(np.arange(most) * len(self) // most)


class Model:
    """Subclass this and write `build`. The rest has defaults that suit a static Poisson model."""

    name: ClassVar[str] = "poisson"
    defaults: ClassVar[dict[str, Any]] = {}  # priors and settings that a user may change
    settings: ClassVar[tuple[str, ...]] = ()  # which of them are tuned, and not sampled from
    stand_ins: ClassVar[dict[str, Any]] = {}  # proper priors for flat ones, in the prior check
    earlier_seasons: ClassVar[int] = 0
    fewest_games: ClassVar[int] = 30
    target_accept: ClassVar[float] = 0.8
    nearly_gaussian: ClassVar[bool] = False  # then sampling needs one gradient a draw
    uses_shots: ClassVar[bool] = False
    uses_lineups: ClassVar[bool] = False
    files: ClassVar[tuple[Path, ...]] = ()  # if loaded from a file: it, and its own imports
    # Naming the spreads of a hierarchy gives a model a fast refit, by Laplace. It is a promise
    # that each game enters through its own likelihood term alone, labelled with its id.
    spreads: ClassVar[tuple[str, ...]] = ()
    covariates: tuple[Covariate, ...] = ()
    usual: Mapping[str, Any] = {}  # see `covariates.usual_values`

    def __init_subclass__(cls) -> None:
        cls.name = cls.__dict__.get("name", cls.__name__.lower())
        if cls.name in BUILT_IN + BASELINES and not cls.__module__.startswith("nhl."):
            cls.name = f"my_{cls.name}"  # or its forecasts would pass for the built-in one's
        if {"build", "select"} & set(vars(cls)):  # a parent's promise need not hold for this one
            cls.spreads = vars(cls).get("spreads", ())
        # A subclass changes a prior by listing it in `defaults`, or by an attribute of that name.
        inherited: dict[str, Any] = getattr(super(cls, cls), "defaults", {})
        cls.defaults = (
            inherited | cls.defaults | {n: v for n, v in vars(cls).items() if n in inherited}
        )

    def __init__(self, **priors: Any) -> None:
        priors = {n: v.item() if isinstance(v, np.generic) else v for n, v in priors.items()}
        for name, value in priors.items():
            if name not in self.defaults:
                valid = ", ".join(self.defaults) or "none"
                raise ForecastError(f"{self.name} has no prior {quoted(name)}; it has {valid}.")
            self._check_prior(name, value)
        self.priors = self.defaults | priors

    def _check_prior(self, name: str, value: Any) -> None:
        default = self.defaults[name]
        if value == default or not isinstance(default, int | float | None):
            return
        if not isinstance(value, int | float) or not np.isfinite(value):
            raise ForecastError(f"The prior {name} must be a number, not {quoted(value)}.")
        if name.endswith("_keep") and not 0 <= value <= 1:
            raise ForecastError(f"The prior {name} is a share from 0 to 1, not {value}.")
        if name.endswith(("_sd", "_scale", "_days")) and value <= 0:
            raise ForecastError(f"The prior {name} must be above zero, not {value}.")

    def __repr__(self) -> str:
        return f"{self.name} {json.dumps(self.priors, sort_keys=True)} {self.covariates}"

    def for_games(self, games: pd.DataFrame, names: Covariates = None) -> Self:
        """A copy that knows the user's columns, and has those named as covariates."""
        games, model = vetted(games), copy.copy(self)
        model.usual = covariates.usual_values(games)
        if names := covariates.names_of(names) or [one.name for one in self.covariates]:
            prepared = prepare(games, table.morning_of(games))
            model.covariates = tuple(covariates.find(name, prepared) for name in names)
        return model

    def fixtures(self, draws: Draws, games: pd.DataFrame) -> Fixtures:
        """Prepared games, with all that `rates` may read."""
        games = covariates.with_usual_values(games, self.usual)
        # A played game has the line-ups that it had.
        if draws.lineups is None or games.empty or (games.days_ahead < 0).any():
            return Fixtures(games)
        nights = Nights(draws.lineups, games)
        return Fixtures(games.assign(**nights.columns()), nights)

    def covariate_terms(self, games: pd.DataFrame) -> tuple[Any, Any]:
        """Inside `build`: what the covariates add to the home and the away log rate."""
        return covariates.pymc_terms(self.covariates, games)

    def covariate_draws(self, draws: Draws, fixtures: Fixtures) -> tuple[Any, Any]:
        """The same inside `rates`, as draws by fixtures."""
        if not self.covariates:
            return 0, 0
        home, away = covariates.design(self.covariates, fixtures.games)
        return draws["covariate_per_sd"] @ home, draws["covariate_per_sd"] @ away

    def stand_ins_needed(self) -> dict[str, Any]:
        return {name: value for name, value in self.stand_ins.items() if self.priors[name] is None}

    def select(self, games: pd.DataFrame, morning: Morning) -> pd.DataFrame:
        """The games to learn from."""
        recent = games.season >= morning.season - self.earlier_seasons
        return table.played(games[recent & (games.game_type == "R")])

    def build(self, games: pd.DataFrame, morning: Morning) -> "pm.Model":
        """The PyMC model of the selected games.

        Observe `home_regulation` and `away_regulation`, and label each observed variable's first
        dimension with game ids. Forecasts then follow from the model as it is written.
        """
        raise ForecastError(f"The model {self.name} has no `build` method.")

    def summaries(self, games: pd.DataFrame, morning: Morning) -> dict[str, Array]:
        """Arrays that `rates` needs and that take no sampling."""
        return {}

    def rates(self, draws: Draws, fixtures: Fixtures, rng: np.random.Generator) -> Rates:
        """Draws by fixtures. `rng` is for what the posterior leaves open, such as future drift."""
        level, attack, defence = draws["intercept"][:, None], draws["attack"], draws["defence"]
        home_ice = draws["home_ice"][:, None] * fixtures.home_ice
        home, away = fixtures.home_idx, fixtures.away_idx
        home_extra, away_extra = self.covariate_draws(draws, fixtures)
        return Rates(
            home=np.exp(level + home_extra + home_ice + attack[:, home] - defence[:, away]),
            away=np.exp(level + away_extra + attack[:, away] - defence[:, home]),
        )

    def strengths(
        self, draws: Draws, fixtures: Fixtures, rng: np.random.Generator
    ) -> dict[str, Array]:
        """If strength moves: draws by fixtures of the parts of `build` that bear these names."""
        return {}

    def shift(self, draws: Draws, change: Array) -> Draws:
        """Makes each club stronger by its `change` in the log of its goal ratio."""
        shifted = {name: draws[name] + change / 2 for name in ("attack", "defence")}
        return replace(draws, values=draws.values | shifted)

    def today(self, draws: Draws) -> tuple[Array, Array]:
        """Attack and defence as draws by clubs, with everything that counts towards them."""
        return draws["attack"], draws["defence"]

    def history(self, draws: Draws) -> tuple[Array, Array, Array] | None:
        """If strength moves: past days, and attack and defence as draws by days by clubs."""
        return None

    def refit(
        self, games: pd.DataFrame, mornings: Sequence[Morning], size: int, seed: int
    ) -> Iterator[Draws] | None:
        """A fast approximate posterior of its own for each of one season's mornings, or None.

        `games` are those selected for the last morning. Each posterior may use only earlier ones.
        """
        return None

    @property
    def seasons_to_load(self) -> int:
        return max(table.EARLIER_SEASONS, self.earlier_seasons)

    def require_earlier_seasons(self, games: pd.DataFrame, season: int) -> None:
        """A model with a longer memory than the usual table must not quietly learn from less."""
        first = max(season - self.earlier_seasons, table.FIRST_SEASON)
        if self.earlier_seasons > table.EARLIER_SEASONS and games.season.min() > first:
            raise ForecastError(
                f"The {self.name} model learns from {self.earlier_seasons} earlier seasons; use"
                f" nhl.load_games(season, earlier={self.earlier_seasons})."
            )

    def training_games(self, games: pd.DataFrame) -> tuple[pd.DataFrame, Morning]:
        """The selected games of a cut table, or a refusal if they are too few."""
        games = vetted(games)
        morning = table.morning_of(games)
        self.require_earlier_seasons(games, morning.season)
        selected = self.select(prepare(games, morning), morning)
        if len(selected) < self.fewest_games:
            raise ForecastError(
                f"The {self.name} model needs {self.fewest_games} games to learn from, and has"
                f" {len(selected)} on {calendar.long_date(morning.date)}; use a later as_of, or"
                " model=dynamic."
            )
        return selected, morning


def code_digest(model: Model) -> str:
    """Changes whenever the files behind a fit of this model do."""
    modules = [sys.modules.get(cls.__module__) for cls in type(model).__mro__]
    files = {Path(path) for module in modules if (path := getattr(module, "__file__", None))}
    ours = [
        path
        for stage in ("players", "models", "inference")
        for path in (PACKAGE / stage).glob("*.py")
    ]
    return digest(digest_files({*files, *model.files, *ours}))
