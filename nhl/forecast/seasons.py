"""Simulating the rest of a season, on one posterior draw for each simulated one."""

import threading
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nhl.compiled import Array, in_parallel
from nhl.errors import require_count
from nhl.forecast import kernel
from nhl.forecast.odds import checked_rates, remaining_games
from nhl.forecast.simulation import Simulation, batch_errors, estimates
from nhl.games import table
from nhl.games.vetting import vetted
from nhl.models import scores
from nhl.models.base import SEED, Draws, Fixtures, Model, prepare
from nhl.models.posterior import unpack
from nhl.progress import bar
from nhl.rules.bracket import new_field
from nhl.rules.eras import Format
from nhl.rules.league import UNPLAYED, League, league_of
from nhl.rules.standings import endings_that_fit_the_bracket
from nhl.rules.tiebreak import new_table

if TYPE_CHECKING:
    import xarray as xr

SIMS = 1_000_000
DRAWS_AT_ONCE = 64
SIMS_AT_ONCE = 100_000  # compiled code is deaf to Ctrl-C
WATCHED_DAYS = 5
# Playoff games are played at the strengths of the middle of the playoffs.
DAYS_TO_MID_PLAYOFFS, FEWEST_DAYS_AHEAD = 25, 10


@dataclass(frozen=True)
class Constraints:
    """What a what-if holds fixed."""

    allowed: Array  # six outcomes by remaining regular-season games
    series_wins: Array


def _fixtures(league: League, schedule: pd.DataFrame) -> tuple[Fixtures, Array]:
    """The remaining games and every playoff pair, and which of them have no shootout."""
    bubble, clubs = league.playoffs == Format.BUBBLE, len(league.record)
    left = Fixtures.of(schedule[league.outcome == UNPLAYED])
    home, away = np.indices((clubs, clubs)).reshape(2, -1)
    ones = np.ones(clubs * clubs)
    days = max(schedule.days_ahead.max() + DAYS_TO_MID_PLAYOFFS, FEWEST_DAYS_AHEAD)
    pairs = Fixtures(home, away, ones * (not bubble), ones * 0, ones * 0, ones, ones * days)
    parts = [left, pairs, *[pairs] * bubble]
    joined = Fixtures(
        *(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Fixtures))
    )
    sudden_death = np.zeros(len(joined.home_idx), dtype=bool)
    sudden_death[len(left.home_idx) :][: clubs * clubs] = True
    return joined, sudden_death


def _watched_games(games: pd.DataFrame, draws: Draws) -> pd.DataFrame:
    """The regular-season games of the coming days, or the next game of each series."""
    left = remaining_games(games, draws)
    regular = left[(left.game_type == "R") & left.date.notna()]
    if not regular.empty:
        return regular[regular.date < regular.date.min() + WATCHED_DAYS * table.DAY]
    return table.next_of_each_series(left[left.game_type == "P"])


def _plan(league: League, schedule: pd.DataFrame, watched: pd.DataFrame, seed: int) -> kernel.Plan:
    left, clubs = np.flatnonzero(league.outcome == UNPLAYED), len(league.record)
    club_games = np.full((clubs, league.games_counted.max() + 1), -1)
    for club, row in enumerate(club_games):
        own = np.flatnonzero((league.home[left] == club) | (league.away[left] == club))
        row[: len(own)] = own
    numbers = pd.Index(schedule.game_id).get_indexer(watched.game_id)
    rows = np.column_stack([numbers, watched.home_idx, watched.away_idx]).astype(
        np.int64, order="C"
    )
    return kernel.Plan(left, club_games, len(left), len(left) + clubs * clubs, rows, int(seed))


def play_out(
    games: pd.DataFrame,
    model: Model,
    draws: Draws,
    sims: int,
    seed: int,
    *,
    constraints: Constraints | None = None,
    watch: bool = False,
) -> Simulation:
    require_count(1, sims=sims)
    require_count(0, seed=seed)
    morning, draws = table.morning_of(games), draws.thinned(sims)
    season = games[games.season == morning.season]
    league, alignment = league_of(season, played_out=True)
    allowed = endings_that_fit_the_bracket(season)
    if constraints:
        league = league._replace(series_wins=constraints.series_wins)
        allowed = np.where(constraints.allowed.all(axis=0), allowed, constraints.allowed)
    schedule = table.regular_season(prepare(season, draws.morning), morning.season)
    watched = _watched_games(season, draws) if watch else schedule[:0]
    plan, (fixtures, sudden_death) = (
        _plan(league, schedule, watched, seed),
        _fixtures(league, schedule),
    )
    stopped = threading.Event()
    first_sim = np.arange(len(draws) + 1) * sims // len(draws)

    def play(start: int) -> kernel.Tally:
        some = draws.take(slice(start, start + DRAWS_AT_ONCE))
        rates = checked_rates(model, some, fixtures, np.random.default_rng([seed, start]))
        chances = scores.outcome_chances(rates, sudden_death)
        if not allowed.all():
            regular = chances[..., : len(plan.left)]
            regular[:] = (regular + 1e-300) * allowed
            regular /= regular.sum(axis=1, keepdims=True)
        room = (
            new_table(league, lanes=kernel.LANES),
            new_field(league),
            kernel.new_scratch(len(alignment)),
        )
        tally = kernel.new_tally(len(alignment), len(watched))
        odds = kernel.Odds(chances, rates[0], rates[1], rates[-1])
        bounds = first_sim[start : start + len(some) + 1]
        for first in range(bounds[0], bounds[-1], SIMS_AT_ONCE):
            if not stopped.is_set():
                part = bounds.clip(first, first + SIMS_AT_ONCE)
                kernel.play_seasons(league, plan, odds, *room, tally, part)
        return tally

    total, batches = kernel.new_tally(len(alignment), len(watched)), []
    with bar("Simulating", total=sims, unit=" seasons", unit_scale=True) as progress:
        for tally in in_parallel(play, range(0, len(draws), DRAWS_AT_ONCE), stopped):
            for counts, more in zip(total, tally, strict=True):
                counts += more
            batches.append(estimates(tally))
            progress.update(int(tally.rank[0].sum()))
    listed = watched[["game_id", "game_type", "date", "home", "away"]].reset_index(drop=True)
    return Simulation(morning, alignment.index, total, listed, *batch_errors(batches))


def simulate(
    games: pd.DataFrame, idata: "xr.DataTree", sims: int = SIMS, seed: int = SEED
) -> Simulation:
    """Plays the rest of the season, playoffs included, `sims` times under that year's rules."""
    games = vetted(games, whole_schedule=True)
    return play_out(games, *unpack(idata, games), sims, seed, watch=True)
