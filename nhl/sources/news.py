"""What a user knows that box scores do not: who is out, who starts in goal, who joins a club."""

import difflib
import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.games import clubs
from nhl.sources import dates
from nhl.sources.cells import (
    as_text,
    column,
    convert,
    heading,
    is_blank,
    naming,
    of_frame,
    read_cells,
    refuse,
)
from nhl.sources.headings import our_names
from nhl.sources.player_names import Names, only

COLUMNS = ["player_id", "name", "status", "team", "from", "until"]
MOST_ROWS = 2_000
SPELLINGS = {
    "player": ["player", "playerid", "name", "playername"],
    "status": ["status", "news"],
    "team": ["team", "club", "newteam"],
    "from": ["from", "since", "start", "startdate", "fromdate", "date"],
    "until": ["until", "till", "to", "through", "end", "enddate", "untildate", "todate"],
}
STATUSES = {
    spelling: status
    for status, spellings in {
        "out": "out injured injury ir ltir injuredreserve suspended scratched sick ill absent",
        "starts": "starts start starting starter ingoal innet",
        "joins": "joins join joined joining traded trade signs signed claimed acquired",
    }.items()
    for spelling in spellings.split()
}
BEYOND = "beyond"  # the column after a file's last heading
ALL_SEASON = ("season", "theseason", "endofseason", "restofseason", "seasonend")
type News = str | Path | pd.DataFrame | Mapping[str, Any] | Sequence[Mapping[str, Any]]


def _rename(header: list[str]) -> list[str]:
    names = our_names(header, SPELLINGS)
    # A date that was passed over would turn a week's absence into a season's.
    for written, name in zip(header, names, strict=True):
        close = difflib.get_close_matches(written, set(SPELLINGS) - set(names), n=1, cutoff=0.75)
        is_length = re.search(r"return|\b(back|days|weeks|months|games)\b", written)
        meant = ["until"] if is_length and "until" not in names else close
        if meant and not name and "status" in names:
            raise ForecastError(f"unknown heading {quoted(written)}. Did you mean {meant[0]}?")
    return names


def _rename_with_beyond(header: list[str]) -> list[str]:
    return [*_rename(header[:-1]), BEYOND]


def _cells(news: News, names: Names) -> pd.DataFrame:
    if isinstance(news, str | Path):
        path, layout = Path(news).expanduser(), {"player", "status"}
        cells = read_cells(path, _rename_with_beyond, layout, first=MOST_ROWS + 1, keep_notes=True)
        refuse(cells.pop(BEYOND).str.match(r"\d+\W\w+\W\d"), "its date has no heading; add until")
        # A footnote is passed over, but not a player who lacks a status.
        lines = cells.player[(cells != "").sum(axis=1) == 1]
        notes = [row for row, line in lines.items() if not names.is_in(line)]
        return cells.drop(notes if len(cells) <= MOST_ROWS else [])
    items = [news] if isinstance(news, Mapping) else news
    if not isinstance(items, pd.DataFrame):
        if not (isinstance(items, Sequence) and all(isinstance(one, Mapping) for one in items)):
            raise ForecastError('give a path, or dicts like {"player": "Crosby", "status": "out"}')
        # One at a time, since each may spell its keys in its own way.
        keys = (_rename([heading(str(key)) for key in one]) for one in items)
        rows = [
            dict(zip(own, one.values(), strict=True)) for own, one in zip(keys, items, strict=True)
        ]
        items = pd.DataFrame(rows, dtype=object)
    cells = of_frame(items, _rename)
    if len(items) and cells.columns.empty:
        raise ForecastError("it needs a player and a status, under those names")
    return pd.DataFrame({name: as_text(column(cells, name)) for name in SPELLINGS})


def _days(cells: pd.Series) -> pd.Series:
    days = pd.Series(pd.NaT, cells.index, "datetime64[s]")
    if len(written := cells[~is_blank(cells)]):
        orders = [reading[0] for reading in dates.readings(written)]
        refuse(orders[0] != orders[-1], "the day or the month may come first; write YYYY-MM-DD")
        days[written.index] = orders[0]
    return days


def _items(cells: pd.DataFrame, season: int) -> pd.DataFrame:
    """All but who is meant."""
    if len(cells) > MOST_ROWS:
        raise ForecastError(f"it has over {MOST_ROWS:,} rows, which is the limit")
    for name in "player", "status":
        refuse(is_blank(cells[name]), f"the {name} is missing")
    what = "a status; use out, starts or joins"
    status = convert(cells.status, lambda cell: STATUSES[clubs.plain_letters(cell)], what)
    team = convert(column(cells, "team"), partial(clubs.find, season=season), "a club")
    all_season = column(cells, "until").map(clubs.plain_letters).isin(ALL_SEASON)
    items = pd.DataFrame({"player": cells.player, "status": status, "team": as_text(team)})
    items["from"] = _days(column(cells, "from"))
    items["until"] = _days(column(cells, "until").mask(all_season, ""))
    refuse((status == "joins") & (items.team == ""), "joins needs the new club as its team")
    refuse((status == "starts") & all_season, "a goalie starts on a day, or until a date")
    refuse(items["until"] < items["from"], "until is before from")
    return items


def _identified(item: dict[str, Any], names: Names, joins: list[dict[str, Any]]) -> dict[str, Any]:
    """An item with its player and his club. `joins` are those of the same news, in order."""

    def clubs_of(one: Any) -> list[str]:
        own = (j for j in joins if j["player_id"] == one.player_id)
        return [one.team, *(j["team"] for j in own if not j["from"] > item["from"])]

    found, team = names.candidates(item["player"]), item["team"]
    if item["status"] == "starts":
        found = [one for one in found if one.position == "G"] or found
    if item["status"] != "joins":
        found = [one for one in found if team in clubs_of(one)] or found
    one = only(found, item["player"])
    if item["status"] == "starts" and one.position != "G":
        raise ForecastError(f"{one.name} is not a goalie, and only a goalie starts")
    if item["status"] != "joins":
        if team and team not in clubs_of(one):
            raise ForecastError(
                f"{one.name} is with {clubs_of(one)[-1]}; if he has moved, say that he joins {team}"
            )
        team = clubs_of(one)[-1]
    return item | {"player_id": one.player_id, "name": one.name, "team": team}


def _refuse_contradictions(news: pd.DataFrame) -> None:
    first = news["from"].fillna(pd.Timestamp("1900-01-01"))  # now, which is not known here
    open_end = first.where(news.status != "out", pd.Timestamp("2200-01-01"))
    spans = news.assign(row=news.index, first=first, last=news["until"].fillna(open_end))
    pairs = spans.merge(spans[spans.status != "out"], how="cross", suffixes=("", "_"))
    pairs = pairs[(pairs["first"] <= pairs["last_"]) & (pairs["first_"] <= pairs["last"])]
    same_player, same_club = pairs.player_id == pairs.player_id_, pairs.team == pairs.team_
    both = pairs.status + " " + pairs.status_
    for cause, rows in {
        "{name} is both out and starting": (both == "out starts") & same_player,
        "{name} and {name_} both start for {team}": (both == "starts starts")
        & (same_club & ~same_player),
        "{name} joins both {team} and {team_}": (both == "joins joins") & same_player & ~same_club,
    }.items():
        if rows.any():
            raise ForecastError(f"rows {{row}} and {{row_}}: {cause}".format(**pairs[rows].iloc[0]))


def read_news(news: News, known: pd.DataFrame, season: int) -> pd.DataFrame:
    """A row an item, with `COLUMNS`. A date is NaT if it is blank or "season".

    `known` has a row a player: `player_id`, `name`, `position` and his latest `team`.
    """
    renamed = {old: new for new, old in clubs.moves(season).items()}
    names = Names(known.assign(team=known.team.replace(renamed)))
    with naming(Path(news if isinstance(news, str | Path) else "news")):
        items, found = _items(_cells(news, names), season), {}
        joins: list[dict[str, Any]] = []
        # Moves first, since the other items go by them.
        in_order = items.assign(later=items.status != "joins")
        in_order = in_order.sort_values(["later", "from"], na_position="first")
        for row, item in in_order.to_dict("index").items():
            try:
                found[row] = _identified(item, names, joins)
            except ForecastError as error:
                raise ForecastError(f"row {row}: {error}") from None
            joins += [found[row]] * (item["status"] == "joins")
        types = ["int64", "str", "str", "str", "datetime64[s]", "datetime64[s]"]
        result = pd.DataFrame(list(found.values()), list(found), COLUMNS).sort_index()
        result = result.astype(dict(zip(COLUMNS, types, strict=True))).drop_duplicates()
        _refuse_contradictions(result)
    return result.reset_index(drop=True)
