"""Who matters, who is missing, and who is in goal."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nhl.errors import ForecastError
from nhl.forecast.odds import chances, remaining_games
from nhl.games import clubs, table
from nhl.games.vetting import vetted
from nhl.inference.posterior import INTERVAL, NEEDS_BOX_SCORES, read, told, unpack
from nhl.models import Draws
from nhl.models.base import SEED
from nhl.models.fixtures import supposed
from nhl.players.lineups import Lineups, Nights
from nhl.players.settings import SETTINGS
from nhl.sources.news import News

if TYPE_CHECKING:
    import xarray as xr

DRAWS = 1000
LATE_GOALS = 1.15  # a club's goals, over those before the late game
REGULAR, UNLIKELY, POSSIBLE_STARTER = 0.5, 0.5, 0.05


def _lineups(draws: Draws) -> Lineups:
    if draws.lineups is None:
        raise ForecastError(NEEDS_BOX_SCORES)
    return draws.lineups


def player_values(idata: "xr.DataTree") -> pd.DataFrame:
    """Goals of differential a game over a replacement, with a 90% range; the best first.

    A goalie's is for a game that he starts. It lists all who have played this season or last.
    """
    draws = read(idata)[1].thinned(DRAWS)
    players = pd.DataFrame(_lineups(draws).roster)
    is_goalie = (players.position == "G").to_numpy()
    usual = np.where(is_goalie, SETTINGS["replacement_goalie"], SETTINGS["replacement_skater"])
    above = players.rating.to_numpy() - usual
    # A skater moves both clubs' rates, and a goalie only one.
    slopes = np.array([2 * draws["skaters"], draws["goalie"]])[is_goalie * 1]
    goals = slopes * LATE_GOALS * np.exp(draws["intercept"])
    errors = np.outer(players.rating_sd, np.random.default_rng(SEED).standard_normal(len(draws)))
    ends = [(1 - INTERVAL) / 2, (1 + INTERVAL) / 2]
    low, high = np.quantile(goals * (above[:, None] + errors), ends, axis=1)
    values = players[["player_id", "name", "team", "position"]].assign(
        value=goals.mean(axis=1) * above, value_low=low, value_high=high
    )
    return values.sort_values("value", ascending=False, ignore_index=True)


def missing_players(idata: "xr.DataTree", news: News | None = None) -> pd.DataFrame:
    """Regulars who are unlikely to play in their club's next game; the most valuable first.

    `chance` is that of dressing, or for a goalie of starting. `missed` counts his club's games.
    """
    lineups = _lineups(told(read(idata)[1], news))
    teams = range(len(clubs.teams_of(lineups.morning.season)))
    nights = Nights(lineups, supposed(lineups.morning, teams, teams))
    playing = pd.concat([nights.chances_of(among) for among in (nights.dress, nights.start)])
    players = pd.DataFrame(lineups.roster).set_index("player_id")
    players["chance"] = playing.groupby("player_id").chance.max().reindex(players.index).fillna(0)
    # A goalie who rests is not missing. Nor is anyone who may have left over the summer.
    is_goalie, share = players.position == "G", players.usual_share
    is_regular = (share > REGULAR - 0.15 * is_goalie) & players.seen_this_season
    is_absent = (players.chance < UNLIKELY) & (players.missed > 4 * is_goalie) & is_regular
    missing = players.loc[is_absent | (players.chance == 0), ["chance", "missed"]]
    values = player_values(idata).drop(columns=["value_low", "value_high"])
    return values.join(missing, on="player_id", how="inner").reset_index(drop=True)


def starters(
    games: pd.DataFrame, idata: "xr.DataTree", days: int = 7, news: News | None = None
) -> pd.DataFrame:
    """Each goalie's chance to start the games of the coming `days`.

    What a club's chances leave over belongs to a goalie who has not yet played for it.
    """
    games = vetted(games, whole_schedule=True)
    draws = unpack(idata, games, news)[1]
    left = remaining_games(games, draws)
    nights = Nights(_lineups(draws), left)
    left = left.assign(date=left.date_shown).reset_index(drop=True)
    soon = left[left.date < left.date.min() + days * table.DAY]
    found = soon[["game_id", "date"]].join(nights.chances_of(nights.start), how="inner")
    order = {"date": True, "game_id": True, "team": True, "chance": False}
    return found.sort_values([*order], ascending=[*order.values()], ignore_index=True)


def by_goalie(games: pd.DataFrame, idata: "xr.DataTree", news: News | None = None) -> pd.DataFrame:
    """The home club's chance in each of the next day's games, under each likely pair of goalies."""
    model, draws = unpack(idata, games := vetted(games, whole_schedule=True), news)
    likely = starters(games, idata, 1, news).query(f"chance >= {POSSIBLE_STARTER}")
    left = remaining_games(games, draws)
    tonight = model.fixtures(draws, left).games[left.game_id.isin(likely.game_id)]
    rating = pd.DataFrame(_lineups(draws).roster).set_index("player_id").rating
    for side in "home", "away":
        goalies = {"game_id": likely.game_id, side: likely.team, f"{side}_goalie": likely.name}
        goalies |= {f"{side}_starts": likely.chance}
        goalies |= {f"{side}_goalie_rating": likely.player_id.map(rating)}
        tonight = tonight.drop(columns=f"{side}_goalie_rating").merge(pd.DataFrame(goalies))
    given = replace(draws.thinned(DRAWS), lineups=None)  # the columns now say who plays
    return tonight[["game_id", "home", "away", "home_goalie", "away_goalie"]].assign(
        chance=tonight.home_starts * tonight.away_starts,
        home_win=chances(model, given, tonight, SEED)[0][:, :3].sum(axis=1),
    )
