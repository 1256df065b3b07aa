"""The box scores fetched from the NHL: one Parquet file a season, replaced whole or not at all."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nhl.errors import ForecastError
from nhl.files import replacing, store_folder
from nhl.games import players

FORMAT = 1


@dataclass
class StoredBoxScores:
    season: int
    rows: pd.DataFrame
    checked: str | None = None  # when the API was last asked, in UTC
    holes: dict[str, str] = field(default_factory=dict)  # by game id: the last day it was not whole
    provisional: list[int] = field(default_factory=list)  # games fetched too soon for corrections


def path(season: int) -> Path:
    return store_folder() / "box_scores" / f"{season}.parquet"


def read(season: int) -> StoredBoxScores:
    """The stored season; before any fetch, an empty one."""
    file = path(season)
    if not file.exists():
        return StoredBoxScores(season, players.tidy(pd.DataFrame()))
    try:
        with pq.ParquetFile(file, page_checksum_verification=True) as content:
            about = json.loads(content.schema_arrow.metadata[b"nhl"])
            if (version := about.pop("format")) == FORMAT:
                return StoredBoxScores(season, content.read().to_pandas(), **about)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ForecastError(f"{file} is damaged; move it away and run make lineups.") from error
    raise ForecastError(f"{file} has format {version!r}, not {FORMAT}; upgrade nhl-forecast.")


def write(stored: StoredBoxScores) -> None:
    """Call it under `store.lock()`."""
    notes = {"checked": stored.checked, "holes": stored.holes, "provisional": stored.provisional}
    about = json.dumps({"format": FORMAT, **notes})
    content = pa.Table.from_pandas(stored.rows).replace_schema_metadata({"nhl": about})
    with replacing(path(stored.season)) as draft:
        pq.write_table(content, draft, write_page_checksum=True)
