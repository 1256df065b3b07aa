"""Anyone's game forecasts: `game_id` with home-win chances, or with two moneylines."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from nhl.errors import ForecastError
from nhl.sources.cells import convert, game_id, is_remark, naming, number, read_cells

MONEYLINES = ["home_moneyline", "away_moneyline"]
NOT_FORECASTS = {"", "game_id", "season", "date", "home", "away", "neutral", "home_won", "overtime"}


def _our_headings(header: list[str]) -> list[str]:
    price = r"(?:ml|moneyline|money_line|odds|price)"
    spelled = (re.fullmatch(rf"(home|away)_?{price}|{price}_?(home|away)", name) for name in header)
    return [
        f"{m[1] or m[2]}_moneyline" if m else name for name, m in zip(header, spelled, strict=True)
    ]


def _chance(cell: str) -> float:
    chance = number(cell.rstrip("% ")) / (100 if cell.endswith("%") else 1)
    if not 0 < chance < 1:
        raise ValueError(cell)
    return chance


def _implied(cell: str) -> float:
    price = 100 if cell.lower() in ("even", "ev") else number(re.sub(r",(?=\d{3}$)", "", cell))
    if abs(price) < 100:
        raise ValueError(cell)
    return price / (price - 100) if price < 0 else 100 / (price + 100)


def _looks_like_chances(cells: pd.Series) -> bool:
    spellings = r"0?[.,]\d+|[\d.,]+ ?%|[\d.,]+[eE]-\d+"
    return bool(cells[cells != ""].str.fullmatch(spellings).mean() > 0.5)


def read_odds(file: str | Path) -> pd.DataFrame:
    """A column of home-win chances for each forecaster in the file, by game id.

    Two moneylines make one called "market", with the margin removed in proportion. A `home_win`
    column is called "yours". Without either, every column of chances goes by its heading.
    """
    path = Path(file).expanduser()
    with naming(path):
        cells = read_cells(path, _our_headings, {"game_id"})
        cells = cells[~is_remark(cells)]
        if cells.empty:
            raise ForecastError("it has no forecasts")
        ids = convert(cells.game_id, game_id, "an NHL game id")
        for cause, rows in {
            "has no game id": ids.isna(),
            "repeats a game": ids.duplicated(),
        }.items():
            if rows.any():
                raise ForecastError(f"row {rows.idxmax()} {cause}")
        forecasts, columns = {}, {"yours": "home_win"} if "home_win" in cells else {}
        if set(MONEYLINES) <= set(cells):
            home, away = (
                convert(cells[side], _implied, "an American moneyline") for side in MONEYLINES
            )
            forecasts["market"] = home / (home + away)
        elif not columns:
            columns = {
                name: name
                for name in cells
                if name not in NOT_FORECASTS and _looks_like_chances(cells[name])
            }
        for name, column in columns.items():
            forecasts[name] = convert(cells[column], _chance, "a chance between 0 and 1")
        if not forecasts:
            raise ForecastError("it needs home_win (0 to 1), or home_moneyline and away_moneyline")
    return pd.DataFrame(forecasts, dtype=float).set_axis(ids.astype(np.int64))
