"""A patient client for the NHL's public API, and its replies as tables."""

import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import requests
import tenacity
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from nhl.errors import ForecastError, quoted
from nhl.games import ids, players, table
from nhl.progress import bar

STATS_ORIGIN, WEB_ORIGIN = "https://api.nhle.com", "https://api-web.nhle.com"
USER_AGENT = "nhl-forecast"
PAUSE_SECONDS = 0.5  # the API is known to tolerate three requests a second
BACKOFF_SECONDS = 0.5
TIMEOUT_SECONDS = (10, 90)
PAGE_ROWS = 100
ROW_CEILING = 10_000  # a query stops here without an error
FINAL_STATES, NOT_STARTED, PUT_OFF_STATES, CANCELLED = (6, 7), 1, (3, 4), 5
GAME_TYPES = {2: "R", 3: "P"}
OFFICIAL_FIELDS = {
    **{"gamesPlayed": "gp", "wins": "w", "losses": "l", "otLosses": "otl", "points": "pts"},
    **{"regulationWins": "rw", "regulationPlusOtWins": "row", "goalFor": "gf", "goalAgainst": "ga"},
}
REPORTS = {
    "summary": ("shotsForPerGame", table.SHOTS),
    "realtime": ("emptyNetGoals", table.EMPTY_NET),
}
PLAYER_FIELDS = {
    "skater": {"timeOnIcePerGame": "seconds", "plusMinus": "plus_minus", "positionCode": "position"}
    | {name: name for name in ("goals", "assists", "shots")},
    "goalie": {"timeOnIce": "seconds", "gamesStarted": "started"}
    | {"shotsAgainst": "shots_against", "goalsAgainst": "goals_against"},
}


class ApiError(ForecastError):
    """The API is down, or its reply cannot be trusted."""


class RefusedError(ApiError):
    """The API does not accept the request, or does not have what it asks for."""


class UnsteadyError(ApiError):
    """A reply was cut off, or a list changed while it was read; asking again may help."""


@contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except ApiError:
        raise
    except KeyError as error:
        raise ApiError(f"the {what} lacks {quoted(error.args[0])}") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise ApiError(f"the {what} is malformed: {quoted(error)}") from error


_again = tenacity.retry(
    retry=tenacity.retry_if_exception_type(UnsteadyError),
    stop=tenacity.stop_after_attempt(3),
    reraise=True,
)


class Client:
    def __init__(self) -> None:
        origin = os.environ.get("NHL_API_URL", "").rstrip("/")
        self._stats = f"{origin or STATS_ORIGIN}/stats/rest/en/"
        self._web = f"{origin or WEB_ORIGIN}/v1/"
        retry = Retry(
            total=4,
            backoff_factor=BACKOFF_SECONDS,
            status_forcelist=(429, 500, 502, 503, 504),
            retry_after_max=120,
            raise_on_status=False,
        )
        self._session = requests.Session()
        self._session.headers["User-Agent"] = USER_AGENT
        for scheme in "http://", "https://":
            self._session.mount(scheme, HTTPAdapter(max_retries=retry))
        self._next_request = 0.0
        self._teams: pd.DataFrame | None = None

    @_again
    def _get(self, url: str, **query: object) -> Any:
        time.sleep(max(self._next_request - time.monotonic(), 0))
        try:
            reply = self._session.get(url, params=query, timeout=TIMEOUT_SECONDS)  # type: ignore[arg-type]
            if not reply.ok:
                refused = reply.status_code in (400, 403, 404)
                raise (RefusedError if refused else ApiError)(
                    f"HTTP {reply.status_code} from {url}"
                )
            return reply.json()
        except (requests.exceptions.ChunkedEncodingError, requests.JSONDecodeError) as error:
            raise UnsteadyError(f"a broken reply from {url}") from error
        except requests.RequestException as error:
            raise ApiError(f"no answer from {url}") from error
        finally:
            self._next_request = time.monotonic() + PAUSE_SECONDS

    @_again
    def _rows(
        self, path: str, keys: list[str], label: str, needs: str = "id", **query: object
    ) -> list[dict[str, Any]]:
        """Every row of a list, paged on a unique sort. Without a label, no progress is shown."""
        sort = json.dumps([{"property": key, "direction": "ASC"} for key in keys])
        rows: list[dict[str, Any]] = []
        with bar(label, unit=" rows", disable=not label) as progress, _reading(f"{path} list"):
            while progress.total is None or len(rows) < progress.total:
                page = self._get(
                    self._stats + path, **query, sort=sort, start=len(rows), limit=PAGE_ROWS
                )
                total = int(page["total"])
                if total >= ROW_CEILING:
                    raise ApiError(f"the {path} list was cut off at {ROW_CEILING} rows")
                if progress.total not in (None, total):
                    raise UnsteadyError(f"the {path} list changed while it was read")
                if not page["data"] and total:
                    raise ApiError(f"the {path} list ended at {len(rows)} of {total} rows")
                if total and not rows and all(needs not in row for row in page["data"]):
                    raise RefusedError(f"the {path} list lacks {needs!r}")
                progress.total = total
                rows += page["data"]
                progress.update(len(page["data"]))
            if len({tuple(row[key] for key in keys) for row in rows}) < len(rows):
                raise UnsteadyError(f"the {path} list repeats a row")
        return rows

    def teams(self) -> pd.DataFrame:
        """Every club that the league has had, by its id: `code`, `name` and `franchise_id`."""
        if self._teams is None:
            with _reading("team list"):
                # A club that has no franchise id yet is a franchise of its own.
                rows = [
                    (t["id"], t["triCode"], t.get("fullName"), t.get("franchiseId") or -t["id"])
                    for t in self._rows("team", ["id"], "Clubs")
                ]
                teams = pd.DataFrame(rows, columns=["id", "code", "name", "franchise_id"])
                self._teams = teams.assign(name=teams.name.fillna("").map(_label)).set_index("id")
        return self._teams

    def games(self, season: int) -> pd.DataFrame:
        codes, wanted = self.teams().code, f"season={season - 1}{season} and gameType in (2,3)"
        rows = self._rows("game", ["id"], f"Games of {season}", cayenneExp=wanted)
        return parse_games(rows, codes.to_dict(), season)

    def games_scheduled(self, season: int) -> int | None:
        """The league's own count of a regular season's games, if it gives one."""
        try:
            rows = self._rows("season", ["id"], "Season", cayenneExp=f"id={season - 1}{season}")
        except RefusedError:
            return None
        with _reading("season list"):
            return int(rows[0].get("totalRegularSeasonGames") or 0) if rows else None

    def neutral_sites(self, team: str, season: int) -> dict[int, bool]:
        with _reading("club schedule"):
            reply = self._get(f"{self._web}club-schedule-season/{team}/{season - 1}{season}")
            return {int(game["id"]): bool(game.get("neutralSite")) for game in reply["games"]}

    def report(self, name: str, season: int, since: pd.Timestamp | None) -> pd.DataFrame:
        """One of `REPORTS`, as home and away columns by game id. A blank count is NaN."""
        field, columns = REPORTS[name]
        wanted = f"seasonId={season - 1}{season} and gameTypeId in (2,3)"
        wanted += "" if since is None else f' and gameDate>="{since:%Y-%m-%d}"'
        label = f"{columns[0].removeprefix('home_').replace('_', ' ').capitalize()} of {season}"
        try:
            rows = self._rows(
                f"team/{name}", ["gameId", "teamId"], label, field, isGame="true", cayenneExp=wanted
            )
        except RefusedError:
            if since is None:
                raise
            return self.report(name, season, None)  # the date filter is undocumented
        with _reading(f"{name} report"):
            values = [(int(row["gameId"]), row["homeRoad"], row.get(field)) for row in rows]
            sides = pd.DataFrame(values, columns=["game_id", "side", "value"])
            both = sides.pivot(index="game_id", columns="side", values="value")
            return both.reindex(columns=["H", "R"]).astype(float).set_axis(columns, axis=1)

    def box_scores(self, season: int, first: pd.Timestamp, last: pd.Timestamp) -> pd.DataFrame:
        """The players table of some days, unchecked. A month of them can pass the ceiling."""
        wanted = f"seasonId={season - 1}{season} and gameTypeId in (2,3)"
        wanted += f' and gameDate>="{first:%Y-%m-%d}" and gameDate<="{last:%Y-%m-%d}"'
        keys, lines = ["gameId", "playerId"], []
        with _reading("player report"):
            for kind, fields in PLAYER_FIELDS.items():
                lines += [
                    {"game_id": row["gameId"], "player_id": row["playerId"], "position": "G"}
                    | {"team": row["teamAbbrev"] or ""}
                    | {"name": players.plain_name(row[f"{kind}FullName"] or "")}
                    | {column: row[field] for field, column in fields.items()}
                    for row in self._rows(
                        f"{kind}/summary", keys, "", "playerId", isGame="true", cayenneExp=wanted
                    )
                ]
            return players.tidy(pd.DataFrame(lines))

    def standings(self, day: pd.Timestamp, season: int) -> pd.DataFrame:
        """The official table at the end of a day, by club; empty out of season."""
        with _reading("standings reply"):
            rows = [
                {"team": _code(row["teamAbbrev"]["default"])}
                | {
                    "conference": _label(row.get("conferenceName")),
                    "division": _label(row["divisionName"]),
                }
                | {column: int(row.get(field, 0)) for field, column in OFFICIAL_FIELDS.items()}
                for row in self._get(f"{self._web}standings/{day:%Y-%m-%d}")["standings"]
                if row["seasonId"] % 10_000 == season
            ]
            columns = ["team", "conference", "division", *OFFICIAL_FIELDS.values()]
            official = pd.DataFrame(rows, columns=columns).set_index("team")
            if not official.index.is_unique:
                raise ApiError("the standings list a club twice")
            return official


# Only codes and plain names leave this module, so no reply can put markup in a page or a formula
# in a spreadsheet.
def _code(text: str) -> str:
    if not re.fullmatch(r"[A-Z]{3}", text):
        raise ApiError(f"{quoted(text)} is not a club code")
    return text


def _label(text: str | None) -> str:
    if text and not re.fullmatch(r"[^\W\d_][\w .'()-]{0,49}", text):
        raise ApiError(f"{quoted(text)} is not the name of a club, division or conference")
    return text or ""


def _parse_game(row: dict[str, Any], codes: dict[int, str]) -> dict[str, Any]:
    game = {
        "game_id": int(row["id"]),
        "game_type": GAME_TYPES[row["gameType"]],
        "date": pd.Timestamp(row["gameDate"][:10]),
        "postponed": row["gameScheduleStateId"] in PUT_OFF_STATES,
        "cancelled": row["gameScheduleStateId"] == CANCELLED,
        "started": row["gameStateId"] != NOT_STARTED,
    }
    for side, field in ("home", "homeTeamId"), ("away", "visitingTeamId"):
        if row[field] not in codes and game["game_type"] == "R":
            raise ApiError(f"game {game['game_id']} has the unknown team id {quoted(row[field])}")
        game |= {side: _code(codes.get(row[field], "TBD")), f"{side}_id": row[field]}
    if row["gameStateId"] in FINAL_STATES and (row["homeScore"], row["visitingScore"]) != (0, 0):
        # A fifth period is a shootout, except in playoff series, where it is a second overtime.
        has_shootout = game["game_type"] == "R" or ids.in_round_robin(int(row["id"]))
        later = "SO" if has_shootout and row["period"] >= 5 else "OT"
        game |= {"home_goals": float(row["homeScore"]), "away_goals": float(row["visitingScore"])}
        game |= {"decided": "REG" if row["period"] <= 3 else later}
        game |= {"postponed": False, "cancelled": False}
    return game


def parse_games(rows: list[dict[str, Any]], codes: dict[int, str], season: int) -> pd.DataFrame:
    """A season's regular and playoff games, with `home_id`, `away_id` and `cancelled`."""
    with _reading("game list"):
        own = [r for r in rows if r["gameType"] in GAME_TYPES and r["season"] % 10_000 == season]
        listed = pd.DataFrame([_parse_game(row, codes) for row in own]).assign(season=season)
        if listed.empty:
            raise ApiError(f"it lists no games for season {season}")
        listed = listed[(listed.home != "TBD") & (listed.away != "TBD")]
        games, states = table.tidy(listed, keep=["home_id", "away_id"]), listed.set_index("game_id")
    # A game not begun when games three days later are final was put off, whatever its flag says.
    passed_over = games.date <= table.played(games).date.max() - 3 * table.DAY
    games["postponed"] |= passed_over & ~games.game_id.map(states.started)
    games["cancelled"] = games.game_id.map(states.cancelled)
    unneeded = _is_unneeded(games)
    try:
        table.check(games[~unneeded & ~games.cancelled], lambda row: f"game {games.game_id[row]}")
    except ForecastError as error:
        raise ApiError(str(error).rstrip(".")) from error
    return games.assign(cancelled=games.cancelled | unneeded)


def _is_unneeded(games: pd.DataFrame) -> pd.Series:
    """Games of a series that is over. The API goes on listing them."""
    series = ids.series(games.game_id).where(
        (games.game_type == "P") & ~table.is_round_robin(games)
    )
    winner = table.winners(games).where(games.decided != "")
    wins = games.groupby([series, winner]).game_id.transform("size")
    needed = table.playoff_round(games).map(ids.wins_needed)
    return series.isin(series[wins >= needed]) & (games.decided == "")
