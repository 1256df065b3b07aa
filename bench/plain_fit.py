"""Baseline: `pairwise` on the 2018 data, written and sampled the plain way.

    plain_fit.py pymc|nutpie [betas]    with `betas`, also Robinson's Beta for each pair of clubs

Prints the seconds that fitting took, compile included, and the worst effective size.
"""

import sys
import time
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm

games = pd.read_csv(Path(__file__).parents[1] / "nhl/games/bundled/games.csv")
games = games.query("season in (2017, 2018) and game_type == 'R' and date < '2018-03-24'")
teams, idx = np.unique(games[["home", "away"]], return_inverse=True)
home, away = idx.reshape(-1, 2).T
goals = games[["home_goals", "away_goals"]].to_numpy(dtype=int)
goals = np.where(games[["decided"]] == "REG", goals, goals.min(axis=1, keepdims=True))

started = time.perf_counter()
with pm.Model():
    intercept, home_ice = pm.Flat("intercept"), pm.Flat("home_ice")
    attack = pm.Normal("attack", 0, pm.HalfStudentT("attack_sd", nu=3, sigma=2.5), shape=len(teams))
    defence = pm.Normal(
        "defence", 0, pm.HalfStudentT("defence_sd", nu=3, sigma=2.5), shape=len(teams)
    )
    attack, defence = attack - attack.mean(), defence - defence.mean()
    pm.Poisson(
        "home",
        pm.math.exp(intercept + home_ice + attack[home] - defence[away]),
        observed=goals[:, 0],
    )
    pm.Poisson("away", pm.math.exp(intercept + attack[away] - defence[home]), observed=goals[:, 1])
    if "betas" in sys.argv:
        first, second = np.sort([home, away], axis=0)
        pairs, pair = np.unique(first * len(teams) + second, return_inverse=True)
        first_won = (games.home_goals > games.away_goals).to_numpy() == (home == first)
        chance = pm.Beta("pair_chance", 1, 1, shape=len(pairs))
        pm.Bernoulli("first_won", chance[pair], observed=first_won)
    idata = pm.sample(
        2000, chains=2, cores=2, nuts_sampler=sys.argv[1], random_seed=1, progressbar=False
    )
seconds = time.perf_counter() - started
print(seconds, min(float(ess.min()) for ess in az.ess(idata).data_vars.values()))
