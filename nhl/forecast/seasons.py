"""Simulating the rest of a season, on one posterior draw for each simulated one."""

import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import require_count
from nhl.forecast import simulator, workspace
from nhl.forecast.odds import chances, remaining_games
from nhl.forecast.simulation import Simulation, batch_errors, estimates
from nhl.forecast.slate import Calendar, calendar_of, slate
from nhl.games import table
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.inference.posterior import unpack
from nhl.inference.rates import checked_rates
from nhl.models import scores
from nhl.models.base import SEED, Draws, Model
from nhl.models.drawing import draw_scores
from nhl.models.fixtures import Fixtures, prepare
from nhl.models.scores import RateArrays
from nhl.parallel import in_parallel
from nhl.progress import bar
from nhl.rules.arrays import UNPLAYED
from nhl.rules.bracket import new_field
from nhl.rules.league import league_of
from nhl.rules.standings import endings_that_fit_the_bracket
from nhl.rules.tiebreak import new_table
from nhl.sources.news import News

if TYPE_CHECKING:
    import xarray as xr

SIMS = 1_000_000
DRAWS_AT_ONCE = 64
SIMS_AT_ONCE = 100_000  # compiled code is deaf to Ctrl-C
WATCHED_DAYS = 7


@dataclass(frozen=True)
class Constraints:
    """What a what-if holds fixed."""

    allowed: Array  # six outcomes by remaining regular-season games
    series_wins: Array
    # By last day, a change in each club's strength.
    spells: dict[pd.Timestamp, Array] = field(default_factory=dict)


def calendar_if_needed(
    games: pd.DataFrame, left: pd.DataFrame, draws: Draws, *, has_spells: bool = False
) -> Calendar | None:
    """Dating each round costs time, and matters only in the playoffs or to what has a last day."""
    has_news = draws.lineups is not None and draws.lineups.news is not None
    is_needed = has_news or has_spells or (left.game_type == "P").any()
    return calendar_of(games, left) if is_needed else None


def _watched_games(left: pd.DataFrame, days: int | None) -> pd.DataFrame:
    """The regular-season games of the coming days, or the next game of each series."""
    left = left.assign(date=left.date_shown)
    regular = left[(left.game_type == "R") & left.date.notna()]
    if regular.empty:
        return table.next_of_each_series(left[left.game_type == "P"])
    return regular[regular.date < regular.date.min() + days * table.DAY] if days else regular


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
    calendar: Calendar | None = None,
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
    coming, sudden_death, plan = slate(league, schedule, draws.morning, calendar, watched, seed)
    fixtures = model.fixtures(draws, coming)
    stopped = threading.Event()
    first_sim = np.arange(len(draws) + 1) * sims // len(draws)

    def play(start: int) -> workspace.Tally:
        some = draws.take(slice(start, start + DRAWS_AT_ONCE))
        rates = _rates(
            model, some, fixtures, constraints.spells if constraints else {}, [seed, start]
        )
        six_way = scores.outcome_chances(rates, sudden_death)
        if not allowed.all():
            regular = six_way[..., : len(plan.left)]
            regular[:] = (regular + 1e-30) * allowed
            regular /= regular.sum(axis=1, keepdims=True)
        room = (
            new_table(league, lanes=workspace.LANES),
            new_field(league),
            workspace.new_scratch(len(alignment), len(plan.left), len(watched)),
        )
        tally = workspace.new_tally(len(alignment), len(watched))
        odds = workspace.Odds(six_way, rates.home, rates.away, rates.grid, rates.late)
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
    left = remaining_games(games, draws)
    calendar, watched = calendar_if_needed(games, left, draws), _watched_games(left, days)
    return play_out(games, model, draws, sims, seed, calendar=calendar, watched=watched)


def warm_up() -> None:
    """Plays one season between equal clubs, so that it and the odds are compiled and cached."""
    games = table.cut(table.bundled_games(), 2023, pd.Timestamp("2023-04-01"))
    values = {"intercept": np.ones(1), "home_ice": np.zeros(1)}
    values |= dict.fromkeys(["attack", "defence"], np.zeros((1, 32)))
    model, draws = Model(), Draws(values, {}, table.morning_of(games))
    play_out(games, model, draws, 1, SEED)
    fixtures, rng = Fixtures(remaining_games(games, draws)), np.random.default_rng(SEED)
    draw_scores(checked_rates(model, draws, fixtures, rng), rng)
    chances(model, draws, fixtures.games, SEED)
