"""Which of a simulation's chances are certain. Only a proof or a result makes one so."""

import numpy as np
import pandas as pd

from nhl.forecast.simulation import CHANCES, ROUNDS
from nhl.rules import standings
from nhl.rules.eras import rules_of
from nhl.rules.proofs import Race

TITLES = {"division": "division_rank", "conference": "conference_rank", "presidents": "league_rank"}


def _titles_on_points(table: pd.DataFrame, points_left: pd.Series) -> pd.DataFrame:
    """First places that are out of a club's reach, or out of all its rivals'."""
    most, facts = table.pts + points_left, pd.DataFrame(np.nan, table.index, list(TITLES))
    for title in TITLES:
        group = table.get(title, pd.Series("league", table.index))
        is_lost = most < table.pts.groupby(group).transform("max")
        in_reach = (~is_lost).groupby(group).transform("sum")
        facts[title] = np.select([is_lost, in_reach == 1], [0.0, 1.0], np.nan)
    return facts


def settled(games: pd.DataFrame, odds: pd.DataFrame | None = None) -> pd.DataFrame:
    """1 or 0 for each of `CHANCES` that is settled, and NaN for the rest.

    `odds` only saves work: a club that was seen both in and out needs no attempt at a proof.
    """
    table = standings.standings(games)
    facts = standings.rounds_reached(games).set_axis(ROUNDS, axis=1).reindex(columns=CHANCES)
    if standings.games_left(games).empty:
        facts[list(TITLES)] = (table[list(TITLES.values())] == 1).to_numpy(dtype=float)
        return facts
    race = Race(games)
    if not rules_of(int(games.season.max())).final_table_by_percentage:
        points_left = pd.Series(map(race.points_left, range(len(table))), race.teams)
        facts[list(TITLES)] = _titles_on_points(table, points_left[table.index])
    for club, team in enumerate(race.teams):
        chance = np.nan if odds is None else odds.playoffs[team]
        if not chance < 1 and race.is_in(club):
            facts.loc[team, "playoffs"] = 1.0
        elif not chance > 0 and race.is_out(club):
            facts.loc[team] = 0.0
    return facts


def status(facts: pd.DataFrame) -> pd.Series:
    """From `settled`: "champion", "knocked out", "in", "out", or "" while a place is open."""
    is_in = facts.playoffs == 1
    cases = [facts.cup == 1, is_in & (facts.cup == 0), is_in, facts.playoffs == 0]
    words = np.select(cases, ["champion", "knocked out", "in", "out"], "")
    return pd.Series(words, facts.index, name="status")
