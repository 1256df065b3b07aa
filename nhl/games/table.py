"""The games table: its columns, its checks, and the one cut that hides the future."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nhl.errors import ForecastError
from nhl.files import digest
from nhl.games import ids

BUNDLE = Path(__file__).parent / "bundled"
DAY = pd.Timedelta(days=1)
GOALS = ["home_goals", "away_goals"]
RESULT = [*GOALS, "decided"]
SHOTS = ["home_shots", "away_shots"]
EMPTY_NET = ["home_empty_net_goals", "away_empty_net_goals"]
# `no_point` marks an overtime loss into an empty net, which earns nothing (Rule 84.2).
FLAGS = ["neutral", "no_point", "postponed"]
FIXTURE = ["game_id", "season", "game_type", "date", "home", "away"]
COLUMNS = [*FIXTURE, *GOALS, "decided", *FLAGS, *SHOTS, *EMPTY_NET]
# Later cases are found in the official standings, and stored with their season.
KNOWN_NO_POINT_GAMES = [2023021166]
FIRST_SEASON = 2008
EARLIER_SEASONS = 2  # that a table holds unless more are asked for
MOST_GOALS, MOST_SHOTS = 30, 200


class Morning(NamedTuple):
    """The season that is forecast, and the day: only games before it are known."""

    season: int
    date: pd.Timestamp


def tidy(games: pd.DataFrame, keep: Sequence[str] = ()) -> pd.DataFrame:
    """Every standard column, of its proper type, and those to `keep`; in order of play."""
    games = games.reindex(columns=[*COLUMNS, *keep])
    games = games.fillna(dict.fromkeys(FLAGS, 0)).assign(
        decided=games.decided.astype("str").fillna("")
    )
    types: dict[str, Any] = {"game_id": "int64", "season": "int64", "date": "datetime64[s]"}
    types |= dict.fromkeys(["game_type", "home", "away"], "str")
    types |= dict.fromkeys(GOALS + SHOTS + EMPTY_NET, float) | dict.fromkeys(FLAGS, bool)
    types |= {"as_of": "datetime64[s]"} if "as_of" in keep else {}
    return games.astype(types).sort_values(["date", "game_id"], ignore_index=True)


def own_columns(games: pd.DataFrame) -> list[str]:
    """Those that a user has added."""
    return [name for name in games if name not in [*COLUMNS, "as_of"]]


def with_columns_of(games: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Adds the columns that only `other` has, by game id."""
    lacking = [name for name in other if name not in games]
    return games.join(other.set_index("game_id")[lacking], on="game_id")


def to_csv(games: pd.DataFrame) -> str:
    digits = dict.fromkeys(FLAGS + GOALS + SHOTS + EMPTY_NET, "Int64")
    return str(games.astype(digits).to_csv(index=False, lineterminator="\n"))


@cache
def bundled_games() -> pd.DataFrame:
    games = tidy(pd.read_csv(BUNDLE / "games.csv"))
    return games.assign(no_point=games.game_id.isin(KNOWN_NO_POINT_GAMES))


@cache
def last_bundled_season() -> int:
    return int(bundled_games().season.max())


def played(games: pd.DataFrame) -> pd.DataFrame:
    return games[games.decided != ""]


def regular_season(games: pd.DataFrame, season: int) -> pd.DataFrame:
    return games[(games.season == season) & (games.game_type == "R")]


def playoff_round(games: pd.DataFrame) -> pd.Series:
    return ids.playoff_round(games.game_id).where(games.game_type == "P")


def is_round_robin(games: pd.DataFrame) -> pd.Series:
    return (games.game_type == "P") & ids.in_round_robin(games.game_id)


def next_of_each_series(left: pd.DataFrame) -> pd.DataFrame:
    """Of unplayed playoff games, in order. Those of a round robin are all next."""
    return left[ids.in_round_robin(left.game_id) | ~ids.series(left.game_id).duplicated()]


def winners(games: pd.DataFrame) -> pd.Series:
    return games.home.where(games.home_goals > games.away_goals, games.away)


def regulation_goals(games: pd.DataFrame) -> Any:
    """Home and away goals after sixty minutes: level, if the game went on."""
    goals = games[GOALS].to_numpy(dtype=int)
    went_on = (games.decided != "REG").to_numpy()[:, None]
    return np.where(went_on, goals.min(axis=1, keepdims=True), goals)


def with_rest(games: pd.DataFrame) -> pd.DataFrame:
    """Adds `home_rest` and `away_rest`: days since that club's last game of the season, or NaN."""
    clubs = pd.factorize(pd.concat([games.home, games.away]))[0]
    club_season = clubs * 10_000 + np.tile(games.season, 2)
    days = pd.Series(np.tile(games.date.to_numpy("datetime64[D]").astype(int), 2))
    days = days[~np.tile(games.postponed, 2)].sort_values(kind="stable")
    rest = days.groupby(club_season[days.index]).diff().reindex(range(2 * len(games)))
    home, away = rest.to_numpy().reshape(2, -1)
    return games.assign(home_rest=home, away_rest=away)


def faults(games: pd.DataFrame) -> dict[str, pd.Series]:
    """For each thing that cannot happen in hockey, the rows where it does."""
    final = games.decided != ""
    margin = (games.home_goals - games.away_goals).abs()
    counts = games[GOALS + SHOTS + EMPTY_NET]
    more_than_scored = games[EMPTY_NET].to_numpy() > games[GOALS].to_numpy()
    return {
        "a club plays itself": games.home == games.away,
        "the same game is listed twice": games.duplicated(["date", "home", "away"])
        & ~games.postponed
        | games.game_id.duplicated() & games.game_id.notna(),
        "the game type is not R or P": ~games.game_type.isin(["R", "P"]) & games.game_type.notna(),
        "the ending is not REG, OT or SO": ~games.decided.isin(["", "REG", "OT", "SO"]),
        "a score has no ending": ~final & games[GOALS].notna().any(axis=1),
        "a final game lacks a score": final & margin.isna(),
        "a count is negative or not whole": ((counts < 0) | (counts % 1 > 0)).any(axis=1),
        f"a club has over {MOST_GOALS} goals": (games[GOALS] > MOST_GOALS).any(axis=1),
        f"a club has over {MOST_SHOTS} shots": (games[SHOTS] > MOST_SHOTS).any(axis=1),
        "a final score is tied": final & (margin == 0),
        "an overtime or shootout is won by more than one goal": games.decided.isin(["OT", "SO"])
        & (margin > 1),
        "a playoff game ends in a shootout": (games.game_type == "P")
        & (games.decided == "SO")
        & ~is_round_robin(games),
        "a club has more empty-net goals than goals": final & more_than_scored.any(axis=1),
    }


def check(games: pd.DataFrame, name_row: Callable[[Any], str]) -> None:
    """Refuses the first impossible row; `name_row` tells the user where its label points."""
    for cause, rows in faults(games).items():
        if rows.any():
            raise ForecastError(f"{name_row(rows.idxmax())}: {cause}.")


def blank(games: pd.DataFrame, rows: pd.Series) -> pd.DataFrame:
    """With those games unplayed."""
    return games.assign(
        decided=games.decided.mask(rows, ""),
        no_point=games.no_point & ~rows,
        **{count: games[count].mask(rows) for count in GOALS + SHOTS + EMPTY_NET},
    )


def cut(
    games: pd.DataFrame,
    season: int,
    date: pd.Timestamp,
    *,
    before_playoffs: bool = False,
    keep_listed: bool = False,
) -> pd.DataFrame:
    """The games as they were known on the morning of `date`, which the column `as_of` records.

    Later results are blanked. Later playoff rows are dropped, since their existence gives away
    winners and series lengths; on today's morning they cannot, and `keep_listed` keeps them for
    their dates. `before_playoffs` drops all of that season's: in 2021 the playoffs began before
    the regular season had ended.
    """
    is_playoff, unplayed = games.game_type == "P", games.decided == ""
    unknown = (games.date >= date) | unplayed
    unknown |= before_playoffs & (games.season == season) & is_playoff
    hidden = (games.season > season) | (unknown & is_playoff & ~(keep_listed & unplayed))
    known = blank(games, unknown)[~hidden].reset_index(drop=True)
    return known.assign(as_of=date.as_unit("s"))


def last_season(games: pd.DataFrame) -> int:
    if games.empty:
        raise ForecastError("The games table is empty; start from nhl.load_games(season).")
    return int(games.season.max())


def morning_of(games: pd.DataFrame) -> Morning:
    """When a table was cut; for one that was edited or built by hand, after its last result."""
    season, dates, final = last_season(games), games.date.array, (games.decided != "").to_numpy()
    stated = pd.Timestamp(games.as_of.max() if "as_of" in games else None)
    stated = dates[games.season.to_numpy() == season].min() if pd.isna(stated) else stated
    # Results may have been blanked since the cut.
    stated = min(stated, dates[~final & ~games.postponed.to_numpy()].min())
    last_result = dates[final].max()
    return Morning(season, stated if pd.isna(last_result) else max(stated, last_result + DAY))


def fingerprint(games: pd.DataFrame) -> str:
    whole = games[COLUMNS + own_columns(games)].astype(dict.fromkeys(own_columns(games), str))
    return digest(int(pd.util.hash_pandas_object(whole, index=False).sum()))
