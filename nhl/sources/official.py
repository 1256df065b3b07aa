"""What the league's own standings add: divisions, forfeited points, and a check on our table."""

import pandas as pd

from nhl.games import clock, store, table
from nhl.games.table import DAY
from nhl.progress import say
from nhl.rules.standings import standings
from nhl.sources.api import OFFICIAL_FIELDS, Client

LONGEST_LAG_DAYS = 2


def _differences(games: pd.DataFrame, official: pd.DataFrame, day: pd.Timestamp) -> pd.DataFrame:
    """The official table less ours at the end of `day`, unless a lag or a lost game explains it."""
    season, columns = table.last_season(games), list(OFFICIAL_FIELDS.values())
    lagged = [
        official[columns] - standings(table.cut(games, season, day + (1 - lag) * DAY))[columns]
        for lag in range(LONGEST_LAG_DAYS + 1)
    ]
    # A club plays at most once a day, so each is compared as of its own number of games.
    level = pd.concat([gap[gap.gp == 0] for gap in lagged] + lagged[:1])
    difference = level[~level.index.duplicated()].dropna().astype(int).sort_index()
    overdue = games[(games.decided == "") & (games.date <= day) & (games.game_type == "R")]
    lacks_a_game = difference.index.isin([*overdue.home, *overdue.away]) & (difference.gp > 0)
    return difference[difference.any(axis=1) & ~lacks_a_game]


def _lacks_a_point(games: pd.DataFrame, official: pd.DataFrame, day: pd.Timestamp) -> list[str]:
    difference = _differences(games, official, day)
    return list(difference.query("gp == 0 and w == 0 and otl < 0 and pts == otl").index)


def _find_forfeit(client: Client, games: pd.DataFrame, team: str, day: pd.Timestamp) -> int | None:
    """Which of a club's overtime losses earned nothing, by bisection on past official tables."""
    involved = (games.home == team) | (games.away == team)
    losses = games[involved & (games.game_type == "R") & (games.decided == "OT") & ~games.no_point]
    losses = losses[(table.winners(losses) != team) & (losses.date <= day)]
    while len(losses) > 1:
        half = len(losses) // 2
        then = losses.date.iloc[half - 1]
        official = client.standings(then, table.last_season(games))
        if team not in official.index:
            return None
        earlier = team in _lacks_a_point(games, official, then)
        losses = losses.iloc[:half] if earlier else losses.iloc[half:]
    return int(losses.index[0]) if len(losses) else None


def check_standings(client: Client, stored: store.StoredSeason) -> None:
    games, schedule = stored.games, table.regular_season(stored.games, stored.season)
    results = table.played(schedule[schedule.date < clock.today()])
    day = results.date.max() if len(results) else schedule.date.min()
    official = client.standings(day, stored.season)
    if official.empty and not stored.clubs and day != clock.today():
        day, official = clock.today(), client.standings(clock.today(), stored.season)
    if set(official.index) == {*schedule.home, *schedule.away}:
        stored.clubs = official[["conference", "division"]].reset_index().to_dict("records")
        store.write(stored)  # our own table reads the divisions from there
    stored.mismatches = []
    if official.empty or results.empty:
        return
    for team in _lacks_a_point(games, official, day):
        if (row := _find_forfeit(client, games, team, day)) is not None:
            games.loc[row, "no_point"] = True
            say(f"{team} earned no point for its overtime loss in game {games.game_id[row]}.")
    stored.mismatches = [
        f"{team}: " + ", ".join(f"{name} {gap:+d}" for name, gap in gaps.items() if gap)
        for team, gaps in _differences(games, official, day).iterrows()
    ]
