"""Clubs: their names, colours and moves, and who played in which division."""

import difflib
import re
import unicodedata
from collections.abc import Collection
from functools import cache

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.games import store
from nhl.games.table import BUNDLE

# A club that moved keeps its players, and so its strength.
SUCCESSOR = {"ATL": "WPG", "PHX": "UTA", "ARI": "UTA"}
OTHER_SPELLINGS = {
    **{"LA": "LAK", "NJ": "NJD", "SJ": "SJS", "TB": "TBL", "VEG": "VGK", "WAS": "WSH"},
    **{"LA Kings": "LAK", "NY Islanders": "NYI", "NY Rangers": "NYR", "Utah HC": "UTA"},
    **{"Habs": "MTL", "Leafs": "TOR", "Saint Louis Blues": "STL"},
}


@cache
def _bundled(name: str) -> pd.DataFrame:
    return pd.read_csv(BUNDLE / f"{name}.csv", keep_default_na=False)


@cache
def _details() -> dict[str, dict[str, str]]:
    return {row["team"]: row for row in _bundled("clubs").to_dict("records")}


def name(team: str) -> str:
    return _details().get(team, {}).get("name", team)


def nickname(team: str) -> str:
    return _details().get(team, {}).get("nickname", team)


def colour(team: str) -> str:
    return _details().get(team, {}).get("colour", "#555555")


def franchise(team: str) -> str:
    return SUCCESSOR.get(team, team)


@cache
def _bundled_alignment(season: int) -> pd.DataFrame:
    known = _bundled("alignment")
    return known[known.season == season].drop(columns="season").set_index("team")


def alignment(season: int) -> pd.DataFrame:
    """Each club's conference and division, by code in alphabetical order."""
    newest = _bundled("alignment").season.max()
    for candidate in range(season, newest + 1, -1):  # the bundled schedule has `newest`'s clubs
        if clubs := store.read(candidate).clubs:
            return pd.DataFrame(clubs).set_index("team").sort_index()
    return _bundled_alignment(min(season, newest)).copy()


def newcomers(season: int) -> set[str]:
    """The franchises that are in their first season."""
    now, before = ({*alignment(year).index.map(franchise)} for year in (season, season - 1))
    return now - before if before else set()


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", text).lower())


@cache
def _spellings() -> dict[str, str]:
    spellings = dict(OTHER_SPELLINGS)
    for team, full, short in _bundled("clubs")[["team", "name", "nickname"]].to_numpy():
        place = full.removesuffix(short).strip()
        spellings |= dict.fromkeys([team, full, short, place], team)
    return {_plain(text): team for text, team in spellings.items() if text not in ("", "New York")}


def find(text: str, among: Collection[str]) -> str:
    """The code, among those given, of a club named by code, name, nickname or place."""
    current = {franchise(team): team for team in among}
    choices = {
        spelling: current[franchise(team)]
        for spelling, team in _spellings().items()
        if franchise(team) in current
    } | {_plain(team): team for team in among}
    typed = _plain(str(text))
    if typed in choices:
        return choices[typed]
    if typed in _spellings():
        raise ForecastError(f"The {name(_spellings()[typed])} were not in the league that season.")
    close = [choices[match] for match in difflib.get_close_matches(typed[:60], choices, n=1)]
    hint = f"Did you mean {close[0]} ({name(close[0])})?" if close else f"Use {' '.join(among)}."
    raise ForecastError(f"Unknown club {quoted(text)}. {hint}")
