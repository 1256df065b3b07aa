"""Box scores join the games as columns, which is all that a model sees of them."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from nhl.errors import ForecastError
from nhl.games import table
from nhl.games.table import Morning
from nhl.models import Model
from nhl.players.history import follow
from nhl.players.lineups import Lineups
from nhl.players.settings import COLUMNS, EXPECTED
from nhl.sources.box_scores import Players, load_players


def box_scores(model: Model, games: pd.DataFrame, players: Players) -> pd.DataFrame | None:
    return load_players(games, players) if model.uses_lineups else None


def with_lineups(
    model: Model, games: pd.DataFrame, rows: pd.DataFrame | None, mornings: Sequence[Morning] = ()
) -> tuple[pd.DataFrame, Sequence[Lineups | None]]:
    """The games with each played one's line-ups, and what was known of players on each morning."""
    season = table.last_season(games)
    window = games[games.season >= season - model.earlier_seasons]
    recent = window.game_id[window.season >= season - 1]
    if rows is None or not model.uses_lineups or not rows.game_id.isin(recent).any():
        return games, [None] * len(mornings)
    columns, lineups = follow(window, rows, mornings)
    games = games.drop(columns=COLUMNS + EXPECTED, errors="ignore").join(columns, on="game_id")
    return games.fillna(dict.fromkeys(COLUMNS + EXPECTED, 0.0)), lineups


def source_of(players: Players, lineups: Lineups | None) -> str:
    """How a fit remembers its box scores."""
    if lineups is None or players is None:
        return "stored" if lineups else "none"
    return str(Path(players).expanduser().resolve()) if isinstance(players, str | Path) else "table"


def players_for(choice: object, players: Players) -> Players:
    """A fit that stands for its model brings its box scores too, unless others are given."""
    source = getattr(choice, "attrs", {}).get("players", "stored")
    if players is not None or source == "stored":
        return players
    if source == "table":
        raise ForecastError("That fit was given a table of box scores; give players= here too.")
    return False if source == "none" else str(source)
