"""What the two published models share: Baio and Blangiardo's hierarchy of fixed strengths."""

from typing import Any

import pandas as pd

USUAL_SPREAD, HALF_CENTRED_GAMES = 0.08, 2000


def poisson_goals(
    games: pd.DataFrame,
    extra: tuple[Any, Any],
    intercept: Any,
    home_ice: Any,
    attack_spread: Any,
    defence_spread: Any,
) -> tuple[Any, Any]:
    """Inside a PyMC model: adds strengths and regulation goals, and returns both log rates."""
    import pymc as pm

    home_idx = pm.Data("home_idx", games.home_idx.to_numpy(), dims="game")
    away_idx = pm.Data("away_idx", games.away_idx.to_numpy(), dims="game")
    at_home = pm.Data("at_home", games.home_ice.to_numpy(), dims="game")

    # Each strength is ZeroSumNormal(spread). Writing it partly centred, the more so the more games
    # there are, is the same model and samples faster.
    centred = pm.Data("centred", len(games) / (len(games) + HALF_CENTRED_GAMES))

    def strength(name: str, spread: Any) -> Any:
        scale = (spread / USUAL_SPREAD) ** centred
        z = pm.ZeroSumNormal(f"{name}_z", scale, dims="team")
        return pm.Deterministic(name, spread * z / scale, dims="team")

    attack, defence = strength("attack", attack_spread), strength("defence", defence_spread)

    log_home = intercept + home_ice * at_home + attack[home_idx] - defence[away_idx] + extra[0]
    log_away = intercept + attack[away_idx] - defence[home_idx] + extra[1]
    for side, log_rate in ("home", log_home), ("away", log_away):
        goals = pm.Data(f"{side}_scored", games[f"{side}_regulation"].to_numpy(), dims="game")
        pm.Poisson(f"{side}_goals", pm.math.exp(log_rate), observed=goals, dims="game")
    return log_home, log_away
