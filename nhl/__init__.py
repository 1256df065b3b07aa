"""Bayesian NHL forecasts.

    games = nhl.load_games(2023)
    idata = nhl.fit(games)
    nhl.simulate(games, idata).odds

Each name is imported on first use, so `import nhl` is instant and only fitting loads PyMC.
"""

import importlib
import signal
import sys
import threading
from typing import Any

from nhl.garbage import collecting_rarely

_HOMES = {
    "errors": ["ForecastError"],
    "sources.load": ["load_games", "fetch"],
    "games.table": ["played", "faults"],
    "games.clubs": ["find_club", "club_name"],
    "rules.standings": ["standings", "series", "games_left"],
    "rules.proofs": ["clinch"],
    "models": ["Model", "get_model"],
    "inference.sampling": ["fit", "build"],
    "inference.adoption": ["adopt"],
    "inference.checks": ["diagnose"],
    "inference.posterior": ["ratings", "rating_history", "effects"],
    "inference.refits": ["has_fast_refit"],
    "forecast.odds": ["game_odds", "matchup", "score_grid", "win_chances"],
    "forecast.seasons": ["simulate"],
    "forecast.simulation": ["games_that_matter", "draft_odds"],
    "forecast.certainty": ["settled", "status"],
    "forecast.races": ["races", "schedule_strength", "cut_line", "points_needed"],
    "forecast.series": ["bracket", "paths"],
    "forecast.week": ["coming_week", "stakes", "rooting_guide"],
    "forecast.moves": ["odds_history", "moves", "games_behind_moves"],
    "forecast.scenarios": ["what_if"],
    "forecast.who_plays": ["player_values", "missing_players", "starters", "by_goalie"],
    "sources.box_scores": ["load_players", "fetch_box_scores"],
    "forecast.timeline": ["timeline"],
    "scoring.backtests": ["backtest", "backtest_everything", "season_forecasts", "parse_seasons"],
    "scoring.metrics": ["score", "season_scores"],
    "scoring.record": ["track_record"],
    "site.report": ["write_site"],
    "pipeline.notebook": ["Run"],
    "pipeline.reporting": ["made_tables", "last_morning", "rendered_notebooks"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def _mention_an_old_folder() -> None:
    """Its notebooks import `plots` first, and would then fail on a name that has moved."""
    from nhl.errors import UPGRADE
    from nhl.files import project_root

    makefile = project_root() / "Makefile"
    if makefile.is_file() and b"-m nhl make" in makefile.read_bytes():
        print(UPGRADE, file=sys.stderr)


@collecting_rarely()
def _imported(module: str) -> Any:
    """An import that Ctrl-C cuts short leaves PyMC broken for good, so Ctrl-C waits for it."""
    if threading.current_thread() is not threading.main_thread():
        return importlib.import_module(f"nhl.{module}")
    pressed = []
    usual = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        return importlib.import_module(f"nhl.{module}")
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def __getattr__(name: str) -> Any:
    if name == "plots":
        _mention_an_old_folder()
        return _imported(name)
    if name == "models":
        return _imported(name)
    for module, names in _HOMES.items():
        if name in names:
            return getattr(_imported(module), name)
    raise AttributeError(f"module 'nhl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "models", "plots"]
