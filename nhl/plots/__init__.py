"""Figures and formatted tables. Each plot takes an optional `ax`, and returns it."""

from nhl.plots import tables
from nhl.plots.accuracy import calibration, losses, margins, projections
from nhl.plots.games import club_view, difficulty, goals, remaining_games, scores
from nhl.plots.history import race
from nhl.plots.league import home_wins, scoring
from nhl.plots.playoffs import bracket
from nhl.plots.season import club_points, odds, points, points_needed, seeds
from nhl.plots.strength import attack_and_defence, home_ice, intervals, replays, strength_history
from nhl.plots.style import by_conference, by_division, panels

__all__ = [
    "attack_and_defence",
    "bracket",
    "by_conference",
    "by_division",
    "calibration",
    "club_points",
    "club_view",
    "difficulty",
    "goals",
    "home_ice",
    "home_wins",
    "intervals",
    "losses",
    "margins",
    "odds",
    "panels",
    "points",
    "points_needed",
    "projections",
    "race",
    "remaining_games",
    "replays",
    "scores",
    "scoring",
    "seeds",
    "strength_history",
    "tables",
]
