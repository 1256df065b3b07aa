"""What the two published models share: Baio and Blangiardo's hierarchy of fixed strengths."""

from typing import Any

import pandas as pd


def poisson_goals(
    games: pd.DataFrame, intercept: Any, home_ice: Any, attack_spread: Any, defence_spread: Any
) -> tuple[Any, Any]:
    """Inside a PyMC model: adds strengths and regulation goals, and returns both log rates."""
    import pymc as pm

    home_idx = pm.Data("home_idx", games.home_idx.to_numpy(), dims="game")
    away_idx = pm.Data("away_idx", games.away_idx.to_numpy(), dims="game")
    at_home = pm.Data("at_home", games.home_ice.to_numpy(), dims="game")

    attack_z = pm.ZeroSumNormal("attack_z", dims="team")
    defence_z = pm.ZeroSumNormal("defence_z", dims="team")
    attack = pm.Deterministic("attack", attack_spread * attack_z, dims="team")
    defence = pm.Deterministic("defence", defence_spread * defence_z, dims="team")

    log_home = intercept + home_ice * at_home + attack[home_idx] - defence[away_idx]
    log_away = intercept + attack[away_idx] - defence[home_idx]
    for side, log_rate in ("home", log_home), ("away", log_away):
        goals = pm.Data(f"{side}_scored", games[f"{side}_regulation"].to_numpy(), dims="game")
        pm.Poisson(f"{side}_goals", pm.math.exp(log_rate), observed=goals, dims="game")
    return log_home, log_away
