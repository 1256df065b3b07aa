"""The seam between a model and everything that uses it.

A model builds a PyMC model from games. For draws of its posterior and some fixtures it then gives
`Rates`. The simulator and the backtest know nothing else of it.
"""

import json
import marshal
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError, quoted
from nhl.files import PACKAGE, digest, digest_files
from nhl.games import calendar, clubs, table
from nhl.games.clubs import teams_of
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.models.scores import Rates

if TYPE_CHECKING:
    import pymc as pm

SEED = 1917
LONG_REST = 5  # days from one game to the next
BUILT_IN = ("dynamic", "shootout", "pairwise")
BASELINES = ("elo", "constant")  # the backtest's
MODELS: dict[str, type["Model"]] = {}


@dataclass(frozen=True)
class Draws:
    """Posterior draws as plain arrays, draws first. `draws["attack"]` is draws by clubs."""

    values: dict[str, Array]
    known: dict[str, Array]  # the model's `summaries`
    morning: Morning

    def __getitem__(self, name: str) -> Array:
        if name not in self.values:
            raise ForecastError(f"The model has no variable named {name!r}, which is needed here.")
        return self.values[name]

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def take(self, which: Array | slice) -> "Draws":
        return replace(self, values={name: draws[which] for name, draws in self.values.items()})

    def thinned(self, most: int) -> "Draws":
        return self if len(self) <= most else self.take(np.arange(most) * len(self) // most)


@dataclass(frozen=True)
class Fixtures:
    """Games as arrays. Clubs are numbered in alphabetical order of their codes this season."""

    home_idx: Array
    away_idx: Array
    home_ice: Array  # 0 at a neutral site
    fresher: Array  # 1 if only the away club played the day before, -1 if only the home club did
    rustier: Array  # 1 if only the home club is back from a long break, -1 if only the away club
    playoff: Array
    days_ahead: Array  # from the morning of the forecast; negative for past games

    @classmethod
    def of(cls, games: pd.DataFrame) -> "Fixtures":
        """From a table that has been through `prepare`."""
        return cls(*(games[name].to_numpy() for name in cls.__dataclass_fields__))


def rest_edges(games: pd.DataFrame) -> dict[str, pd.Series]:
    """`fresher` and `rustier`, from each side's days since its last game."""
    rusty = (games.home_rest >= LONG_REST) * 1.0 - (games.away_rest >= LONG_REST)
    return {
        "fresher": (games.away_rest == 1) * 1.0 - (games.home_rest == 1),
        "rustier": rusty * (games.game_type == "R"),
    }


def prepare(games: pd.DataFrame, morning: Morning) -> pd.DataFrame:
    """The games with the columns that models read: those of `Fixtures`, and regulation goals."""
    teams = teams_of(morning.season)
    number = {clubs.franchise(team, morning.season): idx for idx, team in enumerate(teams)}
    sides = {f"{side}_idx": clubs.franchises(games, side).map(number) for side in ("home", "away")}
    games = table.with_rest(games).assign(**sides)
    games = games.dropna(subset=["home_idx", "away_idx"])  # a club that has folded
    regulation = table.regulation_goals(games.fillna(dict.fromkeys(table.GOALS, 0)))
    opening = games.date[games.season == morning.season].min()
    days_ahead = (games.date - max(morning.date, opening)).dt.days
    return games.astype({"home_idx": int, "away_idx": int}).assign(
        home_ice=1.0 - games.neutral,
        **rest_edges(games),
        playoff=(games.game_type == "P") * 1.0,
        days_ahead=days_ahead.where(games.decided != "", days_ahead.clip(lower=0)),
        home_regulation=regulation[:, 0],
        away_regulation=regulation[:, 1],
        home_won=(games.home_goals > games.away_goals) * 1,
    )


class Model:
    """Subclass this and write `build`. The rest has defaults that suit a static Poisson model."""

    name: ClassVar[str]
    defaults: ClassVar[dict[str, Any]] = {}  # priors and settings that a user may change
    stand_ins: ClassVar[dict[str, Any]] = {}  # proper priors for flat ones, in the prior check
    earlier_seasons: ClassVar[int] = 0
    fewest_games: ClassVar[int] = 30
    target_accept: ClassVar[float] = 0.8
    nearly_gaussian: ClassVar[bool] = False  # then sampling needs one gradient a draw
    uses_shots: ClassVar[bool] = False
    shown_with_build: ClassVar[tuple[Callable[..., Any], ...]] = ()  # in the fit notebook
    files: ClassVar[tuple[Path, ...]] = ()  # if loaded from a file: it, and its own imports
    # Naming the spreads of a hierarchy gives a model a fast refit (see `laplace`). It is a promise
    # that each game enters through its own likelihood term alone, labelled with its id.
    spreads: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        cls.name = cls.__dict__.get("name", cls.__name__.lower())
        if cls.name in BUILT_IN + BASELINES and not cls.__module__.startswith("nhl."):
            cls.name = f"my_{cls.name}"  # or its forecasts would pass for the built-in one's
        if {"build", "select"} & set(vars(cls)):  # a parent's promises need not hold for this one
            cls.spreads = vars(cls).get("spreads", ())
            cls.nearly_gaussian = vars(cls).get("nearly_gaussian", False)
        # A subclass changes a prior by listing it in `defaults`, or by an attribute of that name.
        inherited: dict[str, Any] = getattr(super(cls, cls), "defaults", {})
        cls.defaults = (
            inherited | cls.defaults | {n: v for n, v in vars(cls).items() if n in inherited}
        )
        MODELS[cls.name] = cls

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
        return f"{self.name} {json.dumps(self.priors, sort_keys=True)}"

    def stand_ins_needed(self) -> dict[str, Any]:
        return {name: value for name, value in self.stand_ins.items() if self.priors[name] is None}

    def select(self, games: pd.DataFrame, morning: Morning) -> pd.DataFrame:
        """The games to learn from."""
        recent = games.season >= morning.season - self.earlier_seasons
        return table.played(games[recent & (games.game_type == "R")])

    def build(self, games: pd.DataFrame, morning: Morning) -> "pm.Model":
        """The PyMC model of the selected games.

        Label each observed variable's first dimension with game ids, and `az.loo` leaves out whole
        games. The default `rates` needs `intercept`, `home_ice`, `attack` and `defence`.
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
        return Rates(
            home=np.exp(level + home_ice + attack[:, home] - defence[:, away]),
            away=np.exp(level + attack[:, away] - defence[:, home]),
        )

    def shift(self, draws: Draws, change: Array) -> Draws:
        """Makes each club stronger by its `change` in the log of its goal ratio."""
        shifted = {name: draws[name] + change / 2 for name in ("attack", "defence")}
        return replace(draws, values=draws.values | shifted)

    def history(self, draws: Draws) -> tuple[Array, Array, Array] | None:
        """If strength moves: past days, and attack and defence as draws by days by clubs."""
        return None

    def refit(
        self, games: pd.DataFrame, mornings: Sequence[Morning], size: int, seed: int
    ) -> Iterator[Draws] | None:
        """A fast approximate posterior for each of one season's mornings; None if there is none.

        `games` are those selected for the last morning. Each posterior may use only earlier ones.
        """
        if not self.spreads:
            return None
        from nhl.models.laplace import laplace_refits

        return laplace_refits(self, games, mornings, size, seed)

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
    """Changes whenever the code behind a fit of this model does."""
    files, typed = {*(PACKAGE / "models").glob("*.py"), *model.files}, []
    for cls in type(model).__mro__[:-1]:
        if path := getattr(sys.modules.get(cls.__module__), "__file__", None):
            files.add(Path(path))
        elif not model.files:  # typed into a notebook
            typed += [
                marshal.dumps(v.__code__) if hasattr(v, "__code__") else repr(v)
                for v in vars(cls).values()
            ]
    return digest(digest_files(files), typed)


def normal_draws(mean: Array, covariance: Array, size: int, seed: Sequence[int]) -> Array:
    """Draws in mirrored pairs, so that their mean is exact."""
    half = np.random.default_rng(seed).standard_normal(((size + 1) // 2, len(mean)))
    steps = half @ np.linalg.cholesky(covariance + 1e-12 * np.eye(len(mean))).T
    mirrored: Array = mean + np.stack([steps, -steps], axis=1).reshape(-1, len(mean))
    return mirrored[:size]
