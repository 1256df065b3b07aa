"""What a notebook uses to read earlier results and to keep its own."""

import json
import os
import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from IPython.display import Markdown

import nhl
from nhl.errors import ForecastError
from nhl.files import digest, project_root, replacing, write_text
from nhl.games import calendar, table
from nhl.games.vetting import vetted
from nhl.garbage import hurry_this_process
from nhl.inference import checks
from nhl.models import MODEL_FILES, Dynamic, Model, ModelChoice, get_model, is_changed
from nhl.models.base import SEED, code_digest
from nhl.models.covariates import names_of
from nhl.pipeline.folders import DATA, FIGURES, Folders, folder_name
from nhl.pipeline.plan import run_name
from nhl.plots import story, style
from nhl.progress import say
from nhl.sources.load import load, load_history

if TYPE_CHECKING:
    import xarray as xr

    from nhl.forecast.simulation import Simulation

SCRATCH_KEPT = 4


class Run:
    """One season, morning and model; or with `history`, every season up to the end of one.

    Under Make, what a notebook saves joins its run once it succeeds. Cells run by hand write to a
    scratch folder instead, and read the newest result for the same games, theirs or Make's.
    """

    def __init__(
        self,
        season: calendar.Season = None,
        as_of: calendar.Day = None,
        model: ModelChoice = "dynamic",
        results: str | None = None,
        offline: bool = False,
        *,
        covariates: Sequence[str] = (),
        history: bool = False,
    ) -> None:
        style.use()
        self.model, self._as_of = get_model(self._model_path(model)), as_of
        covariates = names_of(covariates)
        if history:
            self._loaded = load_history(season, self.path(results), covariates)
        else:
            earlier = self.model.seasons_to_load
            self._loaded = load(season, as_of, self.path(results), offline, earlier, covariates)
        self.season, self.date = morning = table.morning_of(self._loaded.games)
        self._stored = table.fingerprint(self._loaded.games[table.COLUMNS])
        self._step, self._fit_note = json.loads(os.environ.get("NHL_STEP", "null")), ""
        if self._step:
            hurry_this_process()
            self.made = Folders(Path(self._step["root"]), self._step["name"])
            self.writes = self.made.workshop(self._step["step"])
            if self.made.plan["games"] != self._stored:
                raise ForecastError("The stored games changed during this run; run it again.")
        else:
            name = (
                f"backtest/{self.season}" if history else run_name(as_of, morning, self.model.name)
            )
            self.made = Folders(project_root(), name)
            self.writes = self.made.beside(f"scratch/{Path(name).name}")
            self._bound_scratch()
        self._caption = "" if history else f"{self.model.name} model"

    @staticmethod
    def path(choice: Any) -> Any:
        """A file's name means the same in JupyterLab as it does to Make."""
        is_name = isinstance(choice, str | Path) and choice != ""
        return project_root() / choice if is_name and (project_root() / choice).exists() else choice

    def _model_path(self, choice: Any) -> Any:
        return self.path(choice) if str(choice).endswith(MODEL_FILES) else choice

    def models(self, choices: Any) -> list[Any]:
        """A backtest's `models`, with each file among them found as by `path`."""
        from nhl.scoring.backtests import list_models  # slow to import

        return [self._model_path(one) for one in list_models(self._model_path(choices))]

    def choose(self, in_cell: type[Model]) -> ModelChoice:
        """The fit notebook's class, if it was edited and no other model was asked for."""
        return in_cell if type(self.model) is Dynamic and is_changed(in_cell) else self.model

    def _bound_scratch(self) -> None:
        self.writes[DATA].mkdir(parents=True, exist_ok=True)
        self.writes[DATA].touch()
        root = self.writes.root
        by_use = sorted(root.glob(f"{DATA}/*/scratch/*/"), key=lambda path: path.stat().st_mtime)
        for path in by_use[:-SCRATCH_KEPT]:
            for tree in DATA, FIGURES:
                shutil.rmtree(root / tree / path.relative_to(root / DATA), ignore_errors=True)

    def heading(self, through: pd.Timestamp | None = None) -> Markdown:
        """The season, date and fit, under anything that a reader must know about the games."""
        known = f"knowing the games before {calendar.long_date(self.date)}"
        known = f"each morning to {calendar.long_date(through)}" if through else known
        notes = [f"**{note}**" for note in self._loaded.notes]
        if table.fingerprint(self.games) != table.fingerprint(self._loaded.games):
            notes.append("**The games are as the ingest notebook changed them.**")
        line = f"**{calendar.season_name(self.season)}, {known}.** {self._fit_note}"
        return story.prose("\n\n".join([*notes, line]))

    def _repr_markdown_(self) -> str:
        return str(self.heading().data)

    def __repr__(self) -> str:
        return f"Run({self.season}, {self.date:%Y-%m-%d})"

    def save(self, frame: pd.DataFrame, name: str) -> None:
        text = frame.to_csv(index=frame.index.name is not None)
        write_text(self.writes[DATA] / f"{name}.csv", text)

    def show(self, drawn: Any, name: str, through: pd.Timestamp | None = None) -> None:
        """Saves a figure, from Matplotlib, seaborn or ArviZ, and displays that same picture.

        It is dated by the run's morning, unless it goes on `through` a later one.
        """
        date = (through or self.date) if self._caption else None
        picture = style.picture(drawn, self._caption, date, self._loaded.is_stale)
        with replacing(self.writes[FIGURES] / f"{name}.png") as draft:
            draft.write_bytes(picture)

    def _record(self, **facts: Any) -> None:
        """Adds to what `run.json` says."""
        if self._step:
            write_text(self.writes.root / "facts.json", json.dumps(facts))

    def _newest(self, name: str, made_from: str) -> Path | None:
        """The latest result of that name, by hand or by Make, if it came from these inputs."""
        labels = [folders[DATA] / f".{name}.source" for folders in (self.made, self.writes)]
        fitting = [one for one in labels if one.exists() and one.read_text() == made_from]
        paths = [one.with_name(name) for one in fitting]
        return max(filter(Path.exists, paths), key=lambda path: path.stat().st_mtime, default=None)

    def _label(self, name: str, made_from: str) -> None:
        write_text(self.writes[DATA] / f".{name}.source", made_from)

    def load_games(self) -> pd.DataFrame:
        """The stored games, with the user's file laid over them, cut at the run's morning."""
        return self._loaded.games.copy()

    def save_games(self, games: pd.DataFrame) -> None:
        games = vetted(games, whole_schedule=True).assign(as_of=self.date)
        write_text(self.writes[DATA] / "games.csv", table.to_csv(games))
        self._label("games.csv", self._stored)

    @cached_property
    def _ingested(self) -> pd.DataFrame:
        if path := self._newest("games.csv", self._stored):
            return vetted(pd.read_csv(path, engine="pyarrow"))
        return self._loaded.games[[*table.COLUMNS, "as_of"]]

    @property
    def games(self) -> pd.DataFrame:
        """As the ingest notebook left them."""
        return table.with_columns_of(self._ingested, self._loaded.games)

    @property
    def afterwards(self) -> pd.DataFrame | None:
        """All of a finished season: for showing beside a forecast, never for making one."""
        if not self._loaded.is_finished:
            return None
        known, games = self._loaded.known, self.games
        then = table.played(self._loaded.games).game_id
        later = known[~known.game_id.isin(then) & (known.season == self.season)]
        whole = pd.concat(
            [games[~games.game_id.isin(later.game_id)], table.with_columns_of(later, games)]
        )
        return vetted(table.cut(whole, self.season, known.date.max() + table.DAY))

    @property
    def whole_story(self) -> pd.DataFrame:
        """The games up to `as_of` if that was given, and otherwise all that have been played."""
        return self.games if self._as_of or not self._loaded.is_finished else self.afterwards

    @property
    def _fit_source(self) -> str:
        return digest(table.fingerprint(self._ingested), self.date, code_digest(self.model))

    def save_posterior(self, idata: "xr.DataTree") -> None:
        with replacing(self.writes[DATA] / "posterior.nc") as draft:
            idata.to_netcdf(draft, engine="h5netcdf")
        self._label("posterior.nc", self._fit_source)
        self._record(
            games_fitted=int(idata.attrs["games"]),
            has_shots=bool(idata.attrs["games_with_shots"]),
            priors=json.loads(idata.attrs["priors"]),
            covariates=[name for name, *_ in json.loads(idata.attrs["covariates"])],
            own_model="model_code" in idata.attrs,
            rough=bool(idata.attrs["rough"]),
            **checks.headline(idata["checks"]),
        )

    def posterior(self) -> "xr.DataTree":
        """The fit notebook's result. If there is none for these games, it is made now."""
        import xarray as xr

        if path := self._newest("posterior.nc", self._fit_source):
            idata = xr.load_datatree(path, engine="h5netcdf")  # whole: the file may be replaced
        else:
            say("There is no fit of these games yet, so one is being made with the usual priors.")
            self.save_posterior(idata := nhl.fit(self.games, self.model))
        by_hand = not (self._step or (path and path.parent == self.made[DATA]))
        self._fit_note = story.which_fit(idata, by_hand)
        rough = ", rough fit" if idata.attrs.get("rough") else ""
        self._caption = f"{idata.attrs['model']} model{rough}"
        return idata

    def _simulation_source(self) -> str:
        fitted = self._newest("posterior.nc", self._fit_source)
        return digest(self._fit_source, fitted and fitted.stat().st_mtime_ns)

    def save_simulation(self, simulation: "Simulation", seed: int = SEED) -> None:
        self._record(sims=simulation.sims, seed=seed)
        simulation.save(self.writes[DATA] / "simulation.npz")
        self._label("simulation.npz", self._simulation_source())

    def simulation(self) -> "Simulation":
        """The playoffs notebook's result. If there is none for this fit, it is made now."""
        from nhl.forecast.simulation import Simulation

        made = self.made[DATA] / "simulation.npz" if self._step else None
        if path := made or self._newest("simulation.npz", self._simulation_source()):
            return Simulation.read(path)
        simulation: Simulation = nhl.simulate(self.games, self.posterior())
        self.save_simulation(simulation)
        return simulation

    def game_odds(self) -> pd.DataFrame:
        """The games notebook's table under Make; by hand, worked out afresh."""
        if not self._step:
            return nhl.game_odds(self.games, self.posterior())
        odds = pd.read_csv(self.made[DATA] / "game_odds.csv", dtype={"if_necessary": bool})
        return odds.assign(date=pd.to_datetime(odds.date))

    def files(self, tree: str) -> list[Path]:
        """What Make's up-to-date steps have written for this run, in one of its folders."""
        listed = (file for receipt in self.made.up_to_date().values() for file in receipt["files"])
        return [self.made[tree] / name for its, name in listed if its == tree and name[0] != "."]

    @property
    def timeline_cache(self) -> Path:
        """Each entry is named after all that it read. A season's mornings share one folder."""
        is_morning = self._step and self.made.plan["morning"]
        name = folder_name(self.model.name) if is_morning else "experiments"
        return self.made.beside(".timeline")[DATA] / name

    @property
    def facts(self) -> dict[str, Any]:
        """What `run.json` will say, so far. Cells run by hand make an experiment, not a morning."""
        if self._step:
            return self.made.facts()
        facts = {"season": self.season, "as_of": f"{self.date:%Y-%m-%d}", "morning": False}
        notes = {"notes": self._loaded.notes, "stale": self._loaded.is_stale}
        return {**facts, **notes, "model": self.model.name}
