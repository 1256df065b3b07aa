"""The box scores that a forecast reads: fetched on request, kept up to date, or the user's own."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from nhl.errors import ForecastError
from nhl.games import box_store, calendar, clock, store, table
from nhl.games import players as players_table
from nhl.games.players import SIDE, sides_lacking, whole_sides
from nhl.progress import bar, say
from nhl.sources.load import FRESH, is_offline, load, seasons_up_to

if TYPE_CHECKING:
    from nhl.sources.api import Client

LATE = 3 * table.DAY  # by then a box score has been corrected, or if missing is given up on
ASK_AGAIN = 7 * table.DAY  # after which `make lineups`, and nothing else, tries those again
# The user's own; None for those that `make lineups` stored, if any; False for none.
type Players = str | Path | pd.DataFrame | Literal[False] | None


def _lacking(stored: box_store.StoredBoxScores, games: pd.DataFrame) -> pd.DataFrame:
    return games[sides_lacking(whole_sides(stored.rows), games) > 0]


def _due(stored: box_store.StoredBoxScores, games: pd.DataFrame, on_request: bool) -> pd.DataFrame:
    """Of played games, those to ask for."""
    games = games[games.season == stored.season]
    lacking = _lacking(stored, games)
    asked = pd.to_datetime(lacking.game_id.astype(str).map(stored.holes))
    is_given_up = asked >= lacking.date + LATE
    if on_request:
        is_given_up &= asked > clock.today() - ASK_AGAIN
    is_ripe = games.game_id.isin(stored.provisional) & (games.date + LATE <= clock.today())
    return games[is_ripe | games.game_id.isin(lacking.game_id[~is_given_up])]


def _add(client: "Client", stored: box_store.StoredBoxScores, due: pd.DataFrame) -> None:
    """Lays the API's rows of some games over the stored ones, and notes what is still lacking."""
    rows = client.box_scores(stored.season, due.date.min(), due.date.max())
    rows = players_table.cut(rows, due)  # a game in progress has rows too
    is_faulty = pd.DataFrame(players_table.faults(rows, due)).any(axis=1)
    # Without the one row, its player would seem to have missed the game.
    rows = rows[~is_faulty.groupby([rows[name] for name in SIDE]).transform("any")]
    is_replaced = pd.MultiIndex.from_frame(stored.rows[SIDE]).isin(
        pd.MultiIndex.from_frame(whole_sides(rows)[SIDE])
    )
    both = pd.concat([stored.rows[~is_replaced], rows])
    stored.rows = players_table.tidy(both.drop_duplicates(["game_id", "player_id"], keep="last"))
    holes = _lacking(stored, due).game_id.astype(str)
    stored.holes |= dict.fromkeys(holes, f"{clock.today():%Y-%m-%d}")
    young = due.game_id[due.date + LATE > clock.today()].tolist()
    stored.provisional = sorted({*stored.provisional} - {*due.game_id} | {*young})


def _update(seasons: range, games: pd.DataFrame, *, on_request: bool) -> None:
    """Stores a week at a time: far under the API's ceiling of rows, and little to lose."""
    client = None
    for season in seasons:
        due = _due(box_store.read(season), games, on_request)
        with bar(f"Box scores of {season}", total=len(due), unit=" games") as progress:
            for _, week in due.groupby(due.date.dt.to_period("W")):
                from nhl.sources.api import Client  # slow to import, and mostly nothing is due

                client = client or Client()
                with store.lock():
                    stored = box_store.read(season)  # another run may have added to it
                    stored.checked = clock.now().isoformat()
                    try:
                        if len(still_due := _due(stored, week, on_request)):
                            _add(client, stored, still_due)
                    finally:
                        box_store.write(stored)  # a failure counts as this hour's try
                progress.update(len(week))


def fetch_box_scores(
    season: calendar.Season = None, earlier: int = table.EARLIER_SEASONS, *, offline: bool = False
) -> None:
    """Stores the box scores of a season and those before it, going on from any that are stored."""
    if is_offline(offline):
        raise ForecastError("Cannot fetch box scores while offline; drop offline=1 or NHL_OFFLINE.")
    seasons = seasons_up_to(calendar.parse_season(season), earlier)
    games = table.played(load(seasons[-1], earlier=earlier).known)
    try:
        _update(seasons, games, on_request=True)
    except ForecastError as error:
        raise ForecastError(
            f"Fetching box scores failed: {str(error).rstrip('.')}. What was fetched is kept, and"
            " make lineups goes on from there."
        ) from error
    for year, own in games.groupby("season"):
        whole = len(own) - len(_lacking(box_store.read(year), own))
        say(f"{calendar.season_name(year)}: box scores of {whole:,} of {len(own):,} games.")


def _refresh(games: pd.DataFrame, recent: list[box_store.StoredBoxScores]) -> None:
    """Adds a running season's new days, and what is left of the season before it."""
    seasons = range(recent[0].season, table.last_season(games) + 1)
    known = clock.known_now(pd.concat([store.read(s).games for s in seasons], ignore_index=True))
    # A season counts as running until the box score of its last game has had time to appear.
    is_over = calendar.is_finished(known[known.date < clock.today() - LATE], seasons[-1])
    if is_over or any(clock.is_within(stored.checked, FRESH) for stored in recent):
        return
    try:
        wanted = known[known.game_id.isin(table.played(games).game_id)]
        _update(seasons, table.played(wanted), on_request=False)
    except ForecastError as error:
        say(f"Going on without the newest box scores: {str(error).rstrip('.')}.")


def _stored(games: pd.DataFrame, offline: bool) -> pd.DataFrame | None:
    seasons = sorted(map(int, games.season.unique()))
    recent = [season for season in seasons[-2:] if box_store.path(season).exists()]
    if recent and not is_offline(offline):
        _refresh(games, [box_store.read(season) for season in recent])
    rows = [box_store.read(season).rows for season in seasons] if recent else []
    if not any(map(len, rows[-2:])):
        return None
    known = players_table.cut(pd.concat(rows), games)
    return known[~players_table.is_stranger(known, games)]  # the games may have been edited


def whole_lineups(games: pd.DataFrame, players: Players, offline: bool) -> pd.DataFrame | None:
    """`load_players`, with no word of what is lacking."""
    if players is False:
        return None
    if players is None:
        rows = _stored(games, offline)
    else:
        from nhl.sources.players_file import read_players  # slow to import

        rows = read_players(players, games)
    if rows is None or rows.empty:
        return None
    rows = whole_sides(rows)
    if rows.empty and players is not None:
        raise ForecastError(
            "Cannot use the box scores: no club has a whole line-up in any game, which is"
            f" {players_table.FEWEST_SKATERS} to {players_table.MOST_SKATERS} skaters and one"
            " goalie whose `started` is 1."
        )
    return rows if len(rows) else None


def load_players(
    games: pd.DataFrame, players: Players = None, *, offline: bool = False
) -> pd.DataFrame | None:
    """The box scores of a games table's played games; None if there are none.

    `players` is your own file, folder or table; without it, those that `make lineups` stored.
    Every line-up that is returned has 15 to 20 skaters and one starting goalie.
    """
    rows, played = whole_lineups(games, players, offline), table.played(games)
    if rows is None or "NHL_STEP" in os.environ:  # under Make, the plan has said what is lacking
        return rows
    first = played.season[played.game_id.isin(rows.game_id)].min()
    lacking = sides_lacking(rows, played[played.season >= first])
    if lacking.any():
        say(
            f"The box scores lack all or part of {lacking.sum():,} of {2 * len(lacking):,}"
            " line-ups; those count as unknown."
        )
    return rows
