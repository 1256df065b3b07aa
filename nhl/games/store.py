"""What was fetched from the NHL: one JSON file a season, replaced whole or not at all."""

import copy
import io
import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from nhl.errors import ForecastError
from nhl.files import store_folder, write_text
from nhl.games import table

FORMAT = 2


@dataclass
class StoredSeason:
    season: int
    games: pd.DataFrame
    checked: str | None = None  # when the results were last fetched, in UTC
    shots_checked: str | None = None
    shots_complete: bool = False  # the season is over, and both reports cover it
    clubs: list[dict[str, str]] = field(default_factory=list)  # their official divisions
    mismatches: list[str] = field(default_factory=list)  # with the official standings
    # Format 1 is the same without the fields below.
    reported: dict[str, str] = field(default_factory=dict)  # by report: the last day that it covers
    is_whole: bool = False  # the schedule has been seen to have all its games
    venues_checked: str | None = None
    franchise_ids: dict[str, int] = field(default_factory=dict)  # the league's, by code
    moves: dict[str, str] = field(default_factory=dict)  # see `clubs.moves`
    names: dict[str, str] = field(default_factory=dict)


def _path(season: int) -> Path:
    return store_folder() / f"{season}.json"


def lock() -> FileLock:
    """Held from reading a season to writing it back, so that two updates cannot interleave."""
    store_folder().mkdir(parents=True, exist_ok=True)
    return FileLock(store_folder() / ".lock")


@lru_cache(maxsize=32)
def _parse(text: bytes, path: Path) -> StoredSeason:
    try:
        content: dict[str, Any] = json.loads(text)
        if (version := content.pop("format")) in (1, FORMAT):
            games = table.tidy(pd.read_csv(io.StringIO("\n".join(content.pop("games")))))
            return StoredSeason(games=games, **content)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ForecastError(f"{path} is damaged; move it away and run make fetch.") from error
    raise ForecastError(f"{path} has format {version!r}, not {FORMAT}; upgrade nhl-forecast.")


def read(season: int) -> StoredSeason:
    """The stored season; before any fetch, the bundled one."""
    path = _path(season)
    if path.exists():
        return copy.deepcopy(_parse(path.read_bytes(), path))
    bundled = table.bundled_games()
    return StoredSeason(season, bundled[bundled.season == season].reset_index(drop=True))


def write(stored: StoredSeason) -> None:
    rows = table.to_csv(stored.games[table.COLUMNS]).splitlines()
    content = {"format": FORMAT, **vars(stored), "games": rows}
    write_text(_path(stored.season), json.dumps(content, indent=0))
