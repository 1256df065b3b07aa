"""A user's box scores, from a file, a folder or a DataFrame, as rows of the players table."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.games import clubs, ids, players, table
from nhl.sources import cells as reading
from nhl.sources.cells import convert, naming, refuse
from nhl.sources.headings import our_names

SPELLINGS = {name: [name.replace("_", "")] for name in players.COLUMNS} | {
    "game_id": ["gameid", "gamepk", "nhlgameid"],
    "team": ["team", "club", "teamabbrev", "teamname"],
    "name": ["name", "player", "playername", "fullname"],
    "position": ["position", "pos", "positioncode"],
    "seconds": ["seconds", "timeonice", "toi"],
    "started": ["started", "starter", "gamesstarted"],
}
POSITIONS = {
    spelling: code
    for code, spellings in {
        "C": "c centre center f forward",
        "L": "l lw leftwing",
        "R": "r rw rightwing",
        "D": "d ld rd defence defense defenceman defenseman",
        "G": "g goalie goaltender",
    }.items()
    for spelling in spellings.split()
}
SUFFIXES = (".csv", ".csv.gz", ".xlsx")
_LAYOUT = {"game_id", "player_id"}
_rename = partial(our_names, spellings=SPELLINGS)


def _large_number(cell: str) -> float:
    """One that may have thousands separators, or be minutes and seconds."""
    if clock := re.fullmatch(r"(\d+):([0-5]\d)", cell):
        return 60.0 * int(clock[1]) + int(clock[2])
    is_grouped = re.fullmatch(r"\d{1,3}([ ,.']\d{3})+", cell)
    return reading.number(re.sub(r"\D", "", cell) if is_grouped else cell)


def _numbers(cells: pd.DataFrame) -> pd.DataFrame:
    if lacking := [name for name in players.COLUMNS if name not in cells]:
        raise ForecastError(f"it has no column {', '.join(lacking)}")
    readers = dict.fromkeys(players.COUNTS, (reading.number, "a number"))
    readers |= dict.fromkeys(["player_id", "seconds"], (_large_number, "a number"))
    readers |= {"game_id": (reading.game_id, "a game id such as 2023020001")}
    readers |= {"started": (reading.truth, "1 or 0")}
    found = {name: cells[name].astype("str").fillna("") for name in ("team", "name", "position")}
    for name, (read, what) in readers.items():
        is_text = not pd.api.types.is_numeric_dtype(cells[name])
        values = convert(reading.as_text(cells[name]), read, what) if is_text else cells[name]
        found[name] = values.astype(float)
    for name in "game_id", "player_id":
        is_id = found[name].between(1, 10**12) & (found[name] == found[name].round())
        refuse(~is_id, f"{name} is missing or not a whole number")
    return pd.DataFrame(found).astype({"game_id": "int64", "player_id": "int64"})


def _of_file(path: Path) -> pd.DataFrame:
    with naming(path):
        cells = reading.read_plain(path, _rename, _LAYOUT)
        return _numbers(reading.read_cells(path, _rename, _LAYOUT) if cells is None else cells)


def _named_years(path: Path) -> set[int]:
    """Of 2024.csv, box_2023-24.csv or 2010-2024.csv; empty if the name says no season."""
    named = re.fullmatch(r"\D*(20\d\d)(?:\D?(?:20)?(\d\d))?\D*", path.name)
    if not named:
        return set()
    return set(range(int(named[1]), 2001 + int(named[2]))) if named[2] else {int(named[1])}


def _of_folder(folder: Path, seasons: set[int]) -> dict[Path, pd.DataFrame]:
    years = {
        path: _named_years(path)
        for path in sorted(folder.iterdir())
        if path.name.lower().endswith(SUFFIXES) and not path.name.startswith((".", "~$"))
    }
    if not years:
        raise ForecastError(f"Cannot use {quoted(folder)}: it holds no {', '.join(SUFFIXES)} file.")
    parts = {path: _of_file(path) for path, named in years.items() if named & seasons or not named}
    first = min(seasons)
    if not any((ids.season(part.game_id) == first).any() for part in parts.values()):
        # The names may give the year in which a season began.
        parts |= {path: _of_file(path) for path, named in years.items() if named == {first - 1}}
    return parts


def _each(cells: pd.Series, read: Callable[[str], str]) -> pd.Series:
    places, distinct = cells.factorize()
    return pd.Series(pd.Index(distinct.map(read), dtype="str").take(places), cells.index)


def _checked(rows: pd.DataFrame, games: pd.DataFrame) -> pd.DataFrame:
    rows["name"] = _each(rows.name, players.plain_name)
    rows["position"] = _each(rows.position, lambda c: POSITIONS.get(clubs.plain_letters(c), ""))
    spelled = rows[players.is_stranger(rows, games)]
    for season, own in spelled.groupby(ids.season(spelled.game_id)):
        rows.loc[own.index, "team"] = convert(own.team, partial(clubs.find, season=season), "")
    is_goalie = rows.position == "G"
    rows["started"] = rows.started.fillna(0)
    rows[players.SKATING] = rows[players.SKATING].mask(is_goalie, axis=0)
    rows[players.GOALTENDING] = rows[players.GOALTENDING].where(is_goalie, axis=0)
    rows = rows[~((rows.started == 0) & (rows.seconds.fillna(0) == 0))]  # an unused backup
    for cause, faulty in players.faults(rows, games).items():
        refuse(faulty, cause)
    return rows


def read_players(source: str | Path | pd.DataFrame, games: pd.DataFrame) -> pd.DataFrame:
    """The rows of a games table's played games. Those of other games are passed over."""
    if isinstance(source, pd.DataFrame):
        with naming(path := Path("players")):
            parts = {path: _numbers(reading.of_frame(source, _rename))}
    elif isinstance(source, str | Path):
        path = Path(source).expanduser()
        parts = _of_folder(path, set(games.season)) if path.is_dir() else {path: _of_file(path)}
    else:
        raise ForecastError(f"players is a path or a DataFrame, not a {type(source).__name__}.")
    if not any(part.game_id.isin(games.game_id).any() for part in parts.values()):
        raise ForecastError(
            f"Cannot use {quoted(path.name)}: no game_id in it is of a game of the seasons"
            f" {games.season.min()} to {games.season.max()}."
        )
    played = table.played(games)
    checked: list[pd.DataFrame] = []
    seen: set[int] = set()
    for path, part in parts.items():
        with naming(path):
            rows = _checked(part[part.game_id.isin(played.game_id)], played)
            if seen & (own := set(rows.game_id.unique())):
                twice = pd.concat([*checked, rows]).duplicated(["game_id", "player_id"])
                refuse(twice, "another file has that player and game too")
        seen |= own
        checked.append(rows)
    return players.tidy(pd.concat(checked))
