"""What a notebook uses to read earlier results and to keep its own."""

import html
import inspect
import io
import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, Markdown, display
from matplotlib.axes import Axes

import nhl
from nhl.errors import ForecastError
from nhl.files import digest, project_root, replacing, write_text
from nhl.forecast.simulation import Simulation
from nhl.games import calendar, table
from nhl.games.vetting import vetted
from nhl.models import Model, ModelChoice, checks, get_model
from nhl.models.base import SEED, code_digest
from nhl.pipeline.folders import DATA, FIGURES, Folders, folder_name, run_name, source_of
from nhl.plots.style import GREY, ORANGE, STYLE
from nhl.progress import say
from nhl.sources.load import load

if TYPE_CHECKING:
    import xarray as xr


def prose(text: str) -> Markdown:
    """A computed sentence. Only **bold** and `code` are markup in it."""
    return Markdown(
        re.sub(r"([\[\]$\\])", lambda mark: f"&#{ord(mark[0])};", html.escape(text, quote=False))
    )


def description(model: Model) -> Markdown:
    """The model's own account of itself, from its docstring."""
    return Markdown(inspect.cleandoc(type(model).__doc__ or "This model has no description."))


def source(model: Model) -> Markdown:
    functions = [type(model).build, *model.shown_with_build]
    return Markdown(
        "```python\n"
        + "\n".join(inspect.cleandoc("\n" + inspect.getsource(f)) + "\n" for f in functions)
        + "```"
    )


class Output:
    """Keeps a notebook's tables and figures.

    Under Make they join its run once the notebook succeeds. Cells run by hand write to a scratch
    folder instead, and so never change a run that Make trusts.
    """

    caption, is_stale = "", False

    def __init__(self, name: str) -> None:
        plt.rcParams.update(STYLE)
        self.step = json.loads(os.environ.get("NHL_STEP", "null"))
        if self.step:
            self.made = Folders(Path(self.step["root"]), self.step["name"])
            self.writes = self.made.workshop(self.step["step"])
        else:
            self.made = Folders(project_root(), name)
            self.writes = self.made.beside(f"scratch/{Path(name).name}")

    def save(self, frame: pd.DataFrame, name: str) -> None:
        write_text(
            self.writes[DATA] / f"{name}.csv", frame.to_csv(index=frame.index.name is not None)
        )

    def record(self, **facts: Any) -> None:
        """Adds to what `run.json` says."""
        if self.step:
            write_text(self.writes.root / "facts.json", json.dumps(facts))

    def show(self, drawn: Axes | list[Axes], name: str) -> None:
        """Saves a figure, and displays that same picture."""
        axes = drawn if isinstance(drawn, list) else [drawn]
        figure, picture = axes[0].get_figure(root=True), io.BytesIO()
        assert figure is not None
        colour = ORANGE if self.is_stale else GREY
        figure.supxlabel(
            f"nhl-forecast{self.caption}", x=0.99, ha="right", fontsize=8, color=colour
        )
        if layout := figure.get_layout_engine():  # left to `savefig`, it would draw twice
            layout.execute(figure)
            with plt.rc_context({"figure.constrained_layout.use": False}):
                figure.set_layout_engine(None)
        figure.savefig(picture, format="png", metadata={"Software": None})
        plt.close(figure)
        with replacing(self.writes[FIGURES] / f"{name}.png") as draft:
            draft.write_bytes(picture.getvalue())
        display(Image(picture.getvalue(), alt="; ".join(ax.get_title("left") for ax in axes)))


class Run(Output):
    """One season, morning and model."""

    def __init__(
        self,
        season: calendar.Season = None,
        as_of: calendar.Day = None,
        model: ModelChoice = "dynamic",
        results: str | None = None,
        offline: bool = False,
        priors: dict[str, Any] | None = None,
    ) -> None:
        root = project_root()  # paths mean the same in JupyterLab as they do to Make
        model = root / Path(model).expanduser() if str(model).endswith(".py") else model  # type: ignore[arg-type]
        self.model, self._as_of = get_model(model, priors), as_of
        results_path = results and root / Path(results).expanduser()
        self._loaded, self._known = load(
            season, as_of, results_path, offline, self.model.seasons_to_load
        )
        self.season, self.date = table.morning_of(self._loaded)
        self._own_results = bool(results)
        self.is_stale = self._loaded.attrs["stale"]
        self.caption = (
            f" \N{MIDDLE DOT} {self.model.name} model"
            + " \N{MIDDLE DOT} not today's odds" * self.is_stale
        )
        self._source = source_of(self._loaded)
        super().__init__(f"{self.season}/{run_name(as_of, self.date, self.model.name)}")
        if self.step and self.step["games"] != self._source:
            raise ForecastError(
                "The stored games changed while this run was under way; run it again."
            )

    def heading(self, through: pd.Timestamp | None = None) -> Markdown:
        """The season, date and model, under anything that a reader must know about the games."""
        known = f"knowing the games before {calendar.long_date(self.date)}"
        known = f"each morning to {calendar.long_date(through)}" if through else known
        line = f"**{calendar.season_name(self.season)}, {known}.** Model: `{self.model.name}`."
        notes = [f"**{note}**" for note in self._loaded.attrs["notes"]]
        return prose("\n\n".join([*notes, line]))

    def _repr_markdown_(self) -> str:
        return str(self.heading().data)

    def __repr__(self) -> str:
        return f"Run({self.made.name})"

    def _newest(self, name: str, made_from: str) -> Path | None:
        """The latest result of that name, by hand or by Make, if it came from these inputs."""
        labels = [folders[DATA] / f".{name}.source" for folders in (self.made, self.writes)]
        paths = [
            label.with_name(name)
            for label in labels
            if label.exists() and label.read_text() == made_from
        ]
        return max(
            (path for path in paths if path.exists()),
            key=lambda path: path.stat().st_mtime,
            default=None,
        )

    def _label(self, name: str, made_from: str) -> None:
        write_text(self.writes[DATA] / f".{name}.source", made_from)

    def load_games(self) -> pd.DataFrame:
        """The stored games, with the user's file laid over them, cut at the run's morning."""
        return self._loaded.copy()

    def save_games(self, games: pd.DataFrame) -> None:
        games = vetted(games, whole_schedule=True)
        write_text(self.writes[DATA] / "games.csv", table.to_csv(games))
        self._label("games.csv", self._source)

    @cached_property
    def games(self) -> pd.DataFrame:
        """As the ingest notebook left them."""
        path = self._newest("games.csv", self._source)
        games = vetted(pd.read_csv(path)) if path else self.load_games()
        games.attrs = self._loaded.attrs
        return games

    @property
    def afterwards(self) -> pd.DataFrame | None:
        """All of a finished season: for showing beside a forecast, never for making one."""
        return (
            table.cut(self._known, self.season, self._known.date.max() + table.DAY)
            if self._known.attrs["finished"]
            else None
        )

    @property
    def whole_story(self) -> pd.DataFrame:
        """The games up to `as_of` if that was given, and otherwise all that have been played."""
        return self.games if self._as_of or self.afterwards is None else self.afterwards

    @cached_property
    def _fit_source(self) -> str:
        return digest(table.fingerprint(self.games), self.date, code_digest(self.model))

    def save_posterior(self, idata: "xr.DataTree") -> None:
        with replacing(self.writes[DATA] / "posterior.nc") as draft:
            idata.to_netcdf(draft, engine="h5netcdf")
        self._label("posterior.nc", self._fit_source)
        had = {
            "games_fitted": int(idata.attrs["games"]),
            "has_shots": bool(idata.attrs["games_with_shots"]),
        }
        self.record(
            **had, **checks.headline(idata["checks"]), problems=checks.problems(idata["checks"])
        )

    def posterior(self) -> "xr.DataTree":
        """The fit notebook's result. If there is none for these games, it is made now."""
        import xarray as xr

        if path := self._newest("posterior.nc", self._fit_source):
            return xr.open_datatree(path, engine="h5netcdf")
        say("There is no fit of these games yet, so one is being made with the default settings.")
        idata: xr.DataTree = nhl.fit(self.games, self.model)
        self.save_posterior(idata)
        return idata

    def _simulation_source(self) -> str:
        fitted = self._newest("posterior.nc", self._fit_source)
        return digest(self._fit_source, fitted and fitted.stat().st_mtime_ns)

    def save_simulation(self, simulation: Simulation, seed: int = SEED) -> None:
        self.record(sims=simulation.sims, seed=seed)
        simulation.save(self.writes[DATA] / "simulation.npz")
        self._label("simulation.npz", self._simulation_source())

    def simulation(self) -> Simulation:
        """The playoffs notebook's result. If there is none for this fit, it is made now."""
        path = (
            self.made[DATA] / "simulation.npz"
            if self.step
            else self._newest("simulation.npz", self._simulation_source())
        )
        if path:
            return Simulation.read(path)
        simulation: Simulation = nhl.simulate(self.games, self.posterior())
        self.save_simulation(simulation)
        return simulation

    def game_odds(self) -> pd.DataFrame:
        """The games notebook's table under Make; by hand, worked out afresh."""
        if not self.step:
            return nhl.game_odds(self.games, self.posterior())
        odds = pd.read_csv(self.made[DATA] / "game_odds.csv")
        odds = odds.assign(
            date=pd.to_datetime(odds.date), if_necessary=odds.if_necessary.astype(bool)
        )
        return odds

    @property
    def timeline_cache(self) -> Path:
        """Shared by the season's runs of this model; each entry is named after all that it read."""
        return self.made.beside(".timeline")[DATA] / folder_name(self.model.name)

    def changes(self, odds: pd.DataFrame) -> pd.DataFrame:
        """How each club's odds moved since this model's last earlier morning, biggest first."""
        earlier = {}
        for path in self.made[DATA].parent.glob("*/run.json"):
            facts = json.loads(path.read_text(encoding="utf-8"))
            same_kind = (facts["model"], facts["own_results"]) == (
                self.model.name,
                self._own_results,
            )
            comparable = same_kind and facts["as_of"] < f"{self.date:%Y-%m-%d}"
            if comparable and path.with_name("team_odds.csv").exists():
                earlier[facts["as_of"]] = path.with_name("team_odds.csv")
        columns = ["points", "playoffs", "cup"]
        before = pd.read_csv(earlier[max(earlier)], index_col="team") if earlier else odds[:0]
        moves = (odds[columns] - before[columns]).dropna().assign(since=max(earlier, default=""))
        return moves.loc[
            (moves.playoffs.abs() + moves.cup.abs()).sort_values(ascending=False).index
        ]
