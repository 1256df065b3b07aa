"""Clubs: their names, colours and moves, and who played in which division.

A code names a club within one season only: clubs move, and the league uses old codes again.
"""

import difflib
import re
import unicodedata
from functools import cache

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.games import store, table

# By season: a club's new code, and its old one. It keeps its players, and so its strength. Moves
# after the bundle are found from the league's franchise ids, and stored with their season.
BUNDLED_MOVES = {2012: {"WPG": "ATL"}, 2015: {"ARI": "PHX"}, 2025: {"UTA": "ARI"}}
FORMER_NAMES = {("UTA", 2025): "Utah Hockey Club"}
OTHER_SPELLINGS = {
    "ANA": "ANH",
    "ARI": "ARZ, Yotes",
    "BUF": "Sabers",
    "CAR": "Canes",
    "CBJ": "CLS, CLB, Jackets",
    "CGY": "CAL",
    "CHI": "Hawks",
    "COL": "Avs",
    "DET": "Wings",
    "FLA": "FLO",
    "LAK": "LA, LA Kings",
    "MTL": "MON, Habs",
    "NJD": "NJ",
    "NSH": "NAS, Preds",
    "NYI": "NY Islanders, Isles, NY",
    "NYR": "NY Rangers, NY",
    "OTT": "Sens",
    "PHX": "PHO",
    "PIT": "Pens",
    "SJS": "SJ",
    "STL": "Saint Louis Blues",
    "TBL": "TB, TAM, Tampa, Bolts",
    "TOR": "Leafs",
    "UTA": "UTAH, Utah HC",
    "VAN": "Nucks",
    "VGK": "VEG, VGS, LV, Las Vegas, Knights",
    "WPG": "WIN, WPJ",
    "WSH": "WAS, Caps",
}


@cache
def _bundled(name: str) -> pd.DataFrame:
    return pd.read_csv(table.BUNDLE / f"{name}.csv", keep_default_na=False)


def moves(season: int) -> dict[str, str]:
    """The clubs that changed code or began that season: last season's code, or "" if new."""
    if season > table.last_bundled_season():
        return store.read(season).moves
    return BUNDLED_MOVES.get(season, {})


def franchise(team: str, season: int) -> str:
    """The same for one club in every season, and for no other club."""
    for year in range(season, table.FIRST_SEASON, -1):
        before = moves(year).get(team, team)
        if not before:
            return f"{team}-{year}"
        team = before
    return team


def franchises(games: pd.DataFrame, side: str) -> pd.Series:
    """Of each game's "home" or "away" club."""
    places, pairs = pd.MultiIndex.from_frame(games[[side, "season"]]).factorize()
    return pd.Series(pd.Index([franchise(*pair) for pair in pairs])[places], games.index)


@cache
def _bundled_details(team: str, season: int) -> dict[str, str]:
    rows = _bundled("clubs")
    former = rows.name.isin(FORMER_NAMES.values())
    rows = rows[(rows.team == team) & (former == ((team, season) in FORMER_NAMES))]
    return dict(rows.iloc[-1]) if len(rows) else {}


def _details(team: str, season: int) -> dict[str, str]:
    plain = {"name": team, "nickname": team, "colour": "#555555"}
    last = table.last_bundled_season()
    known = _bundled_details(team, season)
    if season <= last:
        return plain | known
    if team not in alignment(last).index or franchise(team, season) != franchise(team, last):
        known = {}
    official = store.read(season).names.get(team)
    if official and official != known.get("name"):
        known = known | {"name": official, "nickname": official}
    return plain | known


def name(team: str, season: int) -> str:
    return _details(team, season)["name"]


def nickname(team: str, season: int) -> str:
    return _details(team, season)["nickname"]


def colour(team: str) -> str:
    return _details(team, table.last_bundled_season())["colour"]


@cache
def _bundled_alignment(season: int) -> pd.DataFrame:
    known = _bundled("alignment")
    season = min(season, known.season.max())  # the last bundled schedule has the same divisions
    return known[known.season == season].drop(columns="season").set_index("team")


def has_guessed_divisions(season: int) -> bool:
    return season > table.last_bundled_season() and not store.read(season).clubs


def _guessed_alignment(season: int) -> pd.DataFrame:
    """Last season's divisions. A new club joins that of the clubs that it meets most."""
    before, schedule = alignment(season - 1), table.regular_season(store.read(season).games, season)
    if schedule.empty:
        return before
    teams = pd.Index(sorted({*schedule.home, *schedule.away}), name="team")
    guess = before.reindex([moves(season).get(team, team) for team in teams]).set_axis(teams)
    for team in teams[guess.division.isna()]:
        opponents = [*schedule.away[schedule.home == team], *schedule.home[schedule.away == team]]
        guess.loc[team] = (guess.loc[opponents].value_counts() / guess.value_counts()).idxmax()
    return guess


def alignment(season: int) -> pd.DataFrame:
    """Each club's conference and division, by code in alphabetical order."""
    if season <= table.last_bundled_season():
        return _bundled_alignment(season).copy()
    if has_guessed_divisions(season):
        return _guessed_alignment(season)
    return pd.DataFrame(store.read(season).clubs).set_index("team").sort_index()


def teams_of(season: int) -> list[str]:
    """That season's codes, in the order in which clubs are numbered."""
    return list(alignment(season).index)


def newcomers(season: int) -> set[str]:
    """The franchises that are in their first season."""
    now, before = ({franchise(t, year) for t in teams_of(year)} for year in (season, season - 1))
    return now - before if before else set()


def plain_letters(text: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", text).lower())


@cache
def _bundled_spellings() -> list[tuple[str, str, str]]:
    """Each spelling, with its franchise and that club's name."""
    spellings = []
    for team, full, short in _bundled("clubs")[["team", "name", "nickname"]].to_numpy():
        its_last_season = _bundled("alignment").query("team == @team").season.max()
        others = OTHER_SPELLINGS.get(team, "").split(",")
        for text in filter(None, [team, full, short, full.removesuffix(short), *others]):
            spellings.append((plain_letters(text), franchise(team, its_last_season), full))
    return spellings


def _spellings(season: int) -> dict[str, set[str]]:
    """The clubs that each spelling can mean. The season's own codes and names come first."""
    current = {franchise(team, season): team for team in teams_of(season)}
    meanings: dict[str, set[str]] = {}
    for spelling, club, _ in _bundled_spellings():
        if club in current:
            meanings.setdefault(spelling, set()).add(current[club])
    for team in current.values():
        full = name(team, season)
        if full == nickname(team, season):  # the league's list does not split off the place
            meanings |= {plain_letters(part): {team} for part in full.rsplit(" ", 1)}
        meanings |= {plain_letters(text): {team} for text in (team, full)}
    return meanings


def find(text: str, season: int) -> str:
    """The code of a club that is named by code, name, nickname or place."""
    typed, teams = plain_letters(str(text)), teams_of(season)
    if typed.upper() in teams:
        return typed.upper()
    meanings = _spellings(season)
    if len(meanings.get(typed, ())) == 1:
        return min(meanings[typed])
    for spelling, _, full in _bundled_spellings():
        if spelling == typed and typed not in meanings:
            raise ForecastError(f"The {full} were not in the league that season.")
    containing = [spelling for spelling in meanings if len(typed) > 2 and typed in spelling]
    close = containing or difflib.get_close_matches(typed[:60], meanings, n=1, cutoff=0.75)
    likely = meanings.get(typed) or {team for spelling in close for team in meanings[spelling]}
    listed = " or ".join(f"{team} ({name(team, season)})" for team in sorted(likely))
    hint = f"Did you mean {listed}?" if 0 < len(likely) < 4 else f"Use {' '.join(teams)}."
    raise ForecastError(f"Unknown club {quoted(text)}. {hint}")


find_club, club_name = find, name  # as `nhl` exports them
