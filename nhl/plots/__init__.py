"""Figures and formatted tables. Each plot takes an optional `ax`, and returns it."""

from nhl.plots import tables
from nhl.plots.accuracy import calibration, losses, margins, projections
from nhl.plots.games import club_view, difficulty, goals, remaining_games, scores
from nhl.plots.history import race
from nhl.plots.playoffs import bracket
from nhl.plots.season import club_points, odds, points, points_needed, seeds
from nhl.plots.strength import attack_and_defence, strength_history
from nhl.plots.style import as_percent, by_conference, by_division, date_ticks, panels
from nhl.plots.style import use as use_style

__all__ = [
    "as_percent",
    "attack_and_defence",
    "bracket",
    "by_conference",
    "by_division",
    "calibration",
    "club_points",
    "club_view",
    "date_ticks",
    "difficulty",
    "goals",
    "losses",
    "margins",
    "odds",
    "panels",
    "points",
    "points_needed",
    "projections",
    "race",
    "remaining_games",
    "scores",
    "seeds",
    "strength_history",
    "tables",
    "use_style",
]
