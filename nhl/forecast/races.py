"""The race for the playoffs: the table as the league prints it, and what it will take."""

import numpy as np
import pandas as pd

from nhl.errors import require_kind
from nhl.forecast.simulation import Simulation
from nhl.games import clubs, table
from nhl.games.vetting import vetted
from nhl.rules import standings
from nhl.rules.eras import Format, rules_of
from nhl.rules.pairings import DIVISION_PLACES
from nhl.rules.proofs import clinch

WILD_CARD = "Wild card"
CUT_LINES = {"even": 0.5, "safe": 0.9}


def _race_of(season: int) -> pd.Series:
    """By club: the conference, or in 2021 the division, that its playoff place comes from."""
    by_division = rules_of(season).playoffs == Format.DIVISIONS
    return clubs.alignment(season)["division" if by_division else "conference"].rename("race")


def schedule_strength(games: pd.DataFrame, ratings: pd.DataFrame) -> pd.DataFrame:
    """Each club's remaining regular season, hardest first. `ratings` is `nhl.ratings(idata)`.

    `opponents` is their mean strength: 0.02 outscores an average club by about 2%.
    """
    left = standings.games_left(vetted(games, whole_schedule=True))
    sides = pd.concat(
        pd.DataFrame({"team": own, "at_home": at_home, "strength": rival.map(ratings.strength)})
        for own, rival, at_home in (
            (left.home, left.away, ~left.neutral),
            (left.away, left.home, False),
        )
    )
    by_club = (
        sides.astype({"strength": float})
        .groupby("team")
        .agg(
            games_left=("team", "size"),
            home_left=("at_home", "sum"),
            opponents=("strength", "mean"),
        )
    )
    counts = {"games_left": 0, "home_left": 0}
    by_club = by_club.reindex(ratings.index).fillna(counts).astype(dict.fromkeys(counts, int))
    by_club["schedule_rank"] = by_club.opponents.rank(ascending=False, method="min")
    return by_club.sort_values("schedule_rank")


def races(games: pd.DataFrame, ratings: pd.DataFrame) -> pd.DataFrame:
    """The standings in the league's printed order: by `race`, `group` and `place` in it.

    Beside the record stand the points `pace` for a whole season, and the columns of
    `schedule_strength` and of `clinch`.
    """
    rows = standings.standings(games)
    season = table.last_season(games)
    rows = rows.join([_race_of(season), schedule_strength(games, ratings)])
    rows["pace"] = rows.pts / rows.gp.where(rows.gp > 0) * (rows.gp + rows.games_left)
    playoffs, rows["group"] = rules_of(season).playoffs, rows.race
    if playoffs == Format.WILD_CARD:
        rows["group"] = rows.division.where(rows.division_rank <= DIVISION_PLACES, WILD_CARD)
    rank = rows.conference_rank.where(rows.group != rows.division, rows.division_rank)
    rows["place"] = rank.groupby([rows.race, rows.group]).rank().astype(int)
    record = ["gp", "w", "l", "otl", "pts", "rw", "pace"]
    ahead = ["games_left", "home_left", "opponents", "schedule_rank"]
    columns = ["race", "group", "place", "seed", "division", "division_rank", *record, *ahead]
    rows = rows[columns].join(clinch(games).drop(columns="pts"))
    return rows.sort_values(["race", "group", "place"])  # "Wild card" follows every division


def points_needed(simulation: Simulation, proofs: pd.DataFrame) -> pd.DataFrame:
    """`Simulation.points_needed` for every club. `proofs` is from `nhl.clinch` or `nhl.races`.

    `more` is the points still to win, and `status` is "in" or "out" where that total is proved.
    """
    require_kind(simulation, Simulation, "the result of nhl.simulate")
    by_club = {team: simulation.points_needed(team) for team in proofs.index}
    rows = pd.concat(by_club, names=["team"]).reset_index()
    own = proofs.loc[rows.team].reset_index()
    rows.insert(2, "more", rows.points - own.pts)
    proved = [rows.more >= own.magic_number, own.points_left - rows.more >= own.tragic_number]
    return rows.assign(status=np.select(proved, ["in", "out"], ""))


def cut_line(simulation: Simulation) -> pd.DataFrame:
    """By conference, the fewest points that are enough half the time, and nine times in ten.

    These are `even` and `safe`, over all the simulated clubs that finished on that total.
    """
    require_kind(simulation, Simulation, "the result of nhl.simulate")
    race, tally = _race_of(simulation.morning.season)[simulation.teams], simulation.tally
    finished, made_it = (
        pd.DataFrame(counts, simulation.teams).groupby(race).sum()
        for counts in (tally.points, tally.points_and_in)
    )
    enough = made_it / finished.where(finished > 0)
    return pd.DataFrame({name: enough.ge(at).idxmax(axis=1) for name, at in CUT_LINES.items()})
