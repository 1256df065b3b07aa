"""Which of a simulation's chances are certain. Only a proof or a result makes one so."""

import numpy as np
import pandas as pd

from nhl.forecast.simulation import CHANCES, ROUNDS
from nhl.rules import standings
from nhl.rules.proofs import Race


def settled(games: pd.DataFrame, odds: pd.DataFrame | None = None) -> pd.DataFrame:
    """1 or 0 for each of `CHANCES` that is settled, and NaN for the rest.

    `odds` only saves work: a club that was seen both in and out needs no attempt at a proof.
    """
    table = standings.standings(games)
    facts = standings.rounds_reached(games).set_axis(ROUNDS, axis=1).reindex(columns=CHANCES)
    if standings.games_left(games).empty:
        first = table[["division_rank", "conference_rank", "league_rank"]] == 1
        facts[["division", "conference", "presidents"]] = first.to_numpy(dtype=float)
        return facts
    race = Race(games)
    for club, team in enumerate(race.teams):
        chance = np.nan if odds is None else odds.playoffs[team]
        if not chance < 1 and race.is_in(club):
            facts.loc[team, "playoffs"] = 1.0
        elif not chance > 0 and race.is_out(club):
            facts.loc[team] = 0.0
    return facts
