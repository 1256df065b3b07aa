"""The playoffs as a fan follows them: the bracket, and each club's path through it."""

from collections.abc import Iterator

import pandas as pd
from scipy.sparse.csgraph import connected_components

from nhl.errors import require_kind
from nhl.forecast.simulation import Simulation
from nhl.games import clubs, ids
from nhl.rules import standings
from nhl.rules.pairings import certain_series

PAIR = ["round", "team", "opponent"]


def _real_series(games: pd.DataFrame) -> pd.DataFrame:
    """Each series that is set, from the side with home ice and then from the other."""
    real = standings.series(games).astype({"round": int, "home_ice": str, "other": str})
    return pd.concat(
        real[["round", "slot", "winner"]].assign(
            team=real[own],
            opponent=real[rival],
            games_won=real[f"{own}_wins"],
            games_lost=real[f"{rival}_wins"],
            has_home_ice=own == "home_ice",
        )
        for own, rival in (("home_ice", "other"), ("other", "home_ice"))
    )


def paths(games: pd.DataFrame, simulation: Simulation) -> pd.DataFrame:
    """`Simulation.meetings`, and for each series that `is_set`, its score and any `winner`.

    A series is set once the bracket is drawn. It can be proved earlier, and then `is_certain`.
    """
    require_kind(simulation, Simulation, "the result of nhl.simulate")
    rows = simulation.meetings.merge(_real_series(games), how="left", on=PAIR)
    rows = rows.assign(is_set=rows.slot.notna(), has_home_ice=rows.has_home_ice.eq(True))
    pairs = pd.Series(map(frozenset, zip(rows.team, rows.opponent, strict=True)), rows.index)
    is_proved = (rows["round"] == 1) & pairs.isin(certain_series(games))
    return rows.assign(is_certain=rows.is_set | is_proved).fillna({"winner": ""})


def _likeliest_draw(meetings: pd.DataFrame) -> Iterator[int]:
    """The rows of one round that fill its places, likeliest first and with no club twice."""
    # Clubs that can meet, or share a possible opponent, compete for the same places.
    links = pd.crosstab(meetings.team, meetings.opponent)
    pools = pd.Series(connected_components(links.to_numpy())[1], links.index)
    for _, pool in meetings.groupby(meetings.team.map(pools)):
        left = pool.sort_values(["chance", "has_home_ice", "wins"], ascending=False)
        for _ in range(round(pool.chance.sum() / 2)):
            if len(left):
                yield left.index[0]
                taken = left[["team", "opponent"]].iloc[0]
                left = left[~left.team.isin(taken) & ~left.opponent.isin(taken)]


def bracket(games: pd.DataFrame, simulation: Simulation, odds: pd.DataFrame) -> pd.DataFrame:
    """A row of `paths` for each place in the bracket, top to bottom; none until the field is set.

    Where a series is not set, its likeliest pairing stands in. One that is under way has its next
    `game`, with that game's `date`, `home` club and `home_win` from `odds` (`nhl.game_odds`).
    """
    every = paths(games, simulation)
    every = every if every.is_set.any() else every[:0]
    rows = every.loc[[row for _, own in every.groupby("round") for row in _likeliest_draw(own)]]
    # A series sits beside those that feed it. 2020's top four had no qualifier.
    first_slot = every[every.is_set].groupby("team").slot.first()
    feeds = pd.concat([rows.team.map(first_slot), rows.opponent.map(first_slot)], axis=1)
    side = rows.team.map(clubs.alignment(simulation.morning.season).conference)
    rows = rows.assign(side=side, slot=feeds.min(axis=1)).sort_values(["round", "side", "slot"])
    coming = odds[(ids.kind(odds.game_id) == ids.PLAYOFF) & ~ids.in_round_robin(odds.game_id)]
    coming = coming.sort_values("game_id").assign(
        round=lambda game: ids.playoff_round(game.game_id),
        game=lambda game: ids.game_of_series(game.game_id),
    )
    next_game = coming.melt(
        ["round", "game_id", "game", "date", "home_win"], ["home", "away"], value_name="team"
    ).merge(coming[["game_id", "home"]])
    next_game = next_game.sort_values("game_id").drop_duplicates(["round", "team"])
    rows = rows.merge(next_game, how="left", on=["round", "team"])
    return rows.drop(columns=["side", "slot", "variable"]).astype({"game_id": "Int64"})
