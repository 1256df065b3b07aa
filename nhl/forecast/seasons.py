"""Simulating the rest of a season, on one posterior draw for each simulated one."""

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nhl.compiled import Array, in_parallel
from nhl.errors import require_count
from nhl.forecast import simulator, workspace
from nhl.forecast.odds import dates_shown, remaining_games
from nhl.forecast.simulation import Simulation, batch_errors, estimates
from nhl.games import table
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.inference.posterior import unpack
from nhl.inference.rates import checked_rates
from nhl.models import scores
from nhl.models.base import SEED, Draws, Model
from nhl.models.fixtures import Fixtures, prepare, supposed
from nhl.models.scores import RateArrays
from nhl.progress import bar
from nhl.rules.bracket import new_field
from nhl.rules.eras import Format
from nhl.rules.league import UNPLAYED, League, league_of
from nhl.rules.standings import endings_that_fit_the_bracket
from nhl.rules.tiebreak import new_table
from nhl.sources.news import News

if TYPE_CHECKING:
    import xarray as xr

SIMS = 1_000_000
DRAWS_AT_ONCE = 64
SIMS_AT_ONCE = 100_000  # compiled code is deaf to Ctrl-C
WATCHED_DAYS = 7
# Playoff games are played at the strengths of the middle of the playoffs.
DAYS_TO_MID_PLAYOFFS, FEWEST_DAYS_AHEAD = 25, 10


@dataclass(frozen=True)
class Constraints:
    """What a what-if holds fixed."""

    allowed: Array  # six outcomes by remaining regular-season games
    series_wins: Array
    # By last day, a change in each club's strength.
    spells: dict[pd.Timestamp, Array] = field(default_factory=dict)


def _fixtures(league: League, schedule: pd.DataFrame, draws: Draws) -> tuple[pd.DataFrame, Array]:
    """The remaining games and every playoff pair, and which of them have no shootout."""
    bubble, clubs = league.playoffs == Format.BUBBLE, len(league.record)
    left, (home, away) = (
        schedule[league.outcome == UNPLAYED],
        np.indices((clubs, clubs)).reshape(2, -1),
    )
    days = max(schedule.days_ahead.max() + DAYS_TO_MID_PLAYOFFS, FEWEST_DAYS_AHEAD)
    pairs = supposed(draws.morning, home, away, days_ahead=days, neutral=bubble, playoff=True)
    joined = pd.concat([left, pairs, *[pairs] * bubble], ignore_index=True)
    sudden_death = np.zeros(len(joined), dtype=bool)
    sudden_death[len(left) :][: len(pairs)] = True
    return joined, sudden_death


def _watched_games(games: pd.DataFrame, draws: Draws, days: int | None) -> pd.DataFrame:
    """The regular-season games of the coming days, or the next game of each series."""
    left = remaining_games(games, draws)
    left = left.assign(date=dates_shown(left, draws.morning.season))
    regular = left[(left.game_type == "R") & left.date.notna()]
    if regular.empty:
        return table.next_of_each_series(left[left.game_type == "P"])
    return regular[regular.date < regular.date.min() + days * table.DAY] if days else regular


def _plan(
    league: League, schedule: pd.DataFrame, watched: pd.DataFrame, seed: int
) -> workspace.Plan:
    left, clubs = np.flatnonzero(league.outcome == UNPLAYED), len(league.record)
    club_games = np.full((clubs, league.games_counted.max() + 1), -1)
    for club, row in enumerate(club_games):
        own = np.flatnonzero((league.home[left] == club) | (league.away[left] == club))
        row[: len(own)] = own
    numbers = pd.Index(schedule.game_id).get_indexer(watched.game_id)
    rows = np.column_stack([numbers, watched.home_idx, watched.away_idx]).astype(
        np.int64, order="C"
    )
    return workspace.Plan(left, club_games, len(left), len(left) + clubs * clubs, rows, int(seed))


def _rates(
    model: Model,
    draws: Draws,
    fixtures: Fixtures,
    spells: dict[pd.Timestamp, Array],
    seed: list[int],
) -> RateArrays:
    """Each spell's shift holds up to its last day. All of them meet the same luck."""
    rates = checked_rates(model, draws, fixtures, np.random.default_rng(seed))
    for last_day in sorted(spells, reverse=True):
        draws, during = model.shift(draws, spells[last_day]), fixtures.games.date <= last_day
        shifted = checked_rates(model, draws, fixtures, np.random.default_rng(seed))
        rates = rates.replaced(np.flatnonzero(during), shifted)
    return rates


def prepared_schedule(games: pd.DataFrame) -> pd.DataFrame:
    """The last season's regular games, as known on opening night."""
    season = table.last_season(games)
    schedule = table.regular_season(games, season)
    return prepare(
        table.blank(schedule, schedule.decided != ""), Morning(season, schedule.date.min())
    )


def play_out(
    games: pd.DataFrame,
    model: Model,
    draws: Draws,
    sims: int,
    seed: int,
    *,
    constraints: Constraints | None = None,
    watched: pd.DataFrame | None = None,
    schedule: pd.DataFrame | None = None,
) -> Simulation:
    """The `schedule` is the same on every morning, so a caller with many can prepare it once."""
    require_count(1, sims=sims)
    require_count(0, seed=seed)
    morning, draws = table.morning_of(games), draws.thinned(sims).single()
    season = games[games.season == morning.season]
    league, alignment = league_of(season, played_out=True)
    allowed = endings_that_fit_the_bracket(season, np.sum(league.outcome == UNPLAYED))
    if constraints:
        league = league._replace(series_wins=constraints.series_wins)
        allowed = np.where(constraints.allowed.all(axis=0), allowed, constraints.allowed)
    schedule = prepared_schedule(season) if schedule is None else schedule
    passed = max((draws.morning.date - schedule.date.iloc[0]).days, 0)
    schedule = schedule.assign(days_ahead=(schedule.days_ahead - passed).clip(lower=0))
    watched = schedule[:0] if watched is None else watched
    plan = _plan(league, schedule, watched, seed)
    coming, sudden_death = _fixtures(league, schedule, draws)
    fixtures = model.fixtures(draws, coming)
    stopped = threading.Event()
    first_sim = np.arange(len(draws) + 1) * sims // len(draws)

    def play(start: int) -> workspace.Tally:
        some = draws.take(slice(start, start + DRAWS_AT_ONCE))
        rates = _rates(
            model, some, fixtures, constraints.spells if constraints else {}, [seed, start]
        )
        chances = scores.outcome_chances(rates, sudden_death)
        if not allowed.all():
            regular = chances[..., : len(plan.left)]
            regular[:] = (regular + 1e-30) * allowed
            regular /= regular.sum(axis=1, keepdims=True)
        room = (
            new_table(league, lanes=workspace.LANES),
            new_field(league),
            workspace.new_scratch(len(alignment), len(plan.left), len(watched)),
        )
        tally = workspace.new_tally(len(alignment), len(watched))
        odds = workspace.Odds(chances, rates.home, rates.away, rates.grid, rates.late)
        bounds = first_sim[start : start + len(some) + 1]
        for first in range(bounds[0], bounds[-1], SIMS_AT_ONCE):
            if not stopped.is_set():
                part = bounds.clip(first, first + SIMS_AT_ONCE)
                simulator.play_seasons(league, plan, odds, *room, tally, part)
        return tally

    total, batches = workspace.new_tally(len(alignment), len(watched)), []
    look: dict[str, Any] = {"unit": " seasons", "unit_scale": True} | (
        {"disable": True} if sims < SIMS_AT_ONCE else {}
    )
    with bar("Simulating", total=sims, **look) as progress:
        for tally in in_parallel(play, range(0, len(draws), DRAWS_AT_ONCE), stopped):
            for counts, more in zip(total, tally, strict=True):
                counts += more
            batches.append(estimates(tally))
            progress.update(int(tally.rank[0].sum()))
    listed = watched[["game_id", "game_type", "date", "home", "away"]].reset_index(drop=True)
    return Simulation(morning, alignment.index, total, listed, *batch_errors(batches))


def simulate(
    games: pd.DataFrame,
    idata: "xr.DataTree",
    sims: int = SIMS,
    seed: int = SEED,
    *,
    days: int | None = WATCHED_DAYS,
    news: News | None = None,
) -> Simulation:
    """Plays the rest of the season, playoffs included, `sims` times under that year's rules.

    What hangs on each game is counted for the coming `days`; with None, for all that remain.
    """
    games = vetted(games, whole_schedule=True)
    require_count(1, days=days or 1)
    model, draws = unpack(idata, games, news)
    return play_out(games, model, draws, sims, seed, watched=_watched_games(games, draws, days))


def warm_up() -> None:
    """Plays one season between equal clubs, so that the simulator is compiled and cached."""
    games = table.cut(table.bundled_games(), 2023, pd.Timestamp("2023-04-01"))
    values = {"intercept": np.ones(1), "home_ice": np.zeros(1)}
    values |= dict.fromkeys(["attack", "defence"], np.zeros((1, 32)))
    play_out(games, Model(), Draws(values, {}, table.morning_of(games)), 1, SEED)
