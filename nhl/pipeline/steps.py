"""The steps of a run, and what each one's result depends on."""

import ast
import json
from dataclasses import dataclass
from pathlib import Path

from nhl.errors import ForecastError
from nhl.files import PACKAGE, digest_files, project_root


@dataclass(frozen=True)
class Step:
    notebook: str
    needs: tuple[str, ...]  # as in the Makefile's graph
    code: tuple[str, ...]  # modules that no earlier step reads; those named nowhere are everyone's

    @property
    def path(self) -> Path:
        path = project_root() / "notebooks" / f"{self.notebook}.ipynb"
        if not path.exists():
            raise ForecastError(
                f"notebooks/{path.name} is missing; `python -m nhl init .` restores it."
            )
        return path

    def parameters(self) -> list[str]:
        """The names in the notebook's parameters cell."""
        try:
            cells = json.loads(self.path.read_text(encoding="utf-8"))["cells"]
            tagged = (cell for cell in cells if "parameters" in cell["metadata"].get("tags", []))
            tree = ast.parse("\n".join("".join(cell["source"]) for cell in tagged))
        except (json.JSONDecodeError, SyntaxError) as error:
            raise ForecastError(f"notebooks/{self.path.name} cannot be read: {error}.") from error
        return [
            n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        ]

    def code_digest(self) -> str:
        claimed = {path for step in STEPS.values() for path in step._modules()}
        return digest_files([self.path, *self._modules(), *(set(PACKAGE.rglob("*.py")) - claimed)])

    def _modules(self) -> set[Path]:
        return {
            path
            for pattern in self.code
            for path in PACKAGE.glob(pattern if "." in pattern else f"{pattern}.py")
        }


_SIMULATOR = ("forecast/*", "rules/proofs", "rules/counting", "rules/lottery")
_ODDS = ("forecast/odds", "plots/games")
# Make starts steps in this order. The games are quick, and fill in beside the simulation.
STEPS = {
    "ingest": Step("01_ingest", (), ("plots/league",)),
    "fit": Step("02_fit", ("ingest",), ("models/*", "plots/priors")),
    "diagnostics": Step("03_diagnostics", ("fit",), ("plots/sampler", "plots/strength")),
    "playoffs": Step("05_playoffs", ("fit",), (*_SIMULATOR, "plots/season", "plots/playoffs")),
    "games": Step("04_games", ("fit",), _ODDS),
    "timeline": Step("06_timeline", ("ingest",), ("models/*", *_SIMULATOR, "plots/history")),
    "team": Step("07_team", ("games", "playoffs"), ("plots/strength",)),
    "backtest": Step("08_backtest", (), ("models/*", *_SIMULATOR, "scoring/*", "plots/accuracy")),
    "report": Step(
        "09_front_page", ("diagnostics", "games", "playoffs"), ("pipeline/report", "pipeline/*.j2")
    ),
}
MAIN_STEPS = ["ingest", "fit", "diagnostics", "games", "playoffs"]


def kind(target: str) -> str:
    """A target is a step's name, but for a club's: team-CGY."""
    return target.partition("-")[0]
