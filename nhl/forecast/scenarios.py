"""What if? Fixed results and shifted strengths, beside the baseline on the same random numbers."""

from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError, quoted, require_kind
from nhl.forecast.odds import remaining_games
from nhl.forecast.seasons import Constraints, calendar_if_needed, play_out
from nhl.forecast.simulation import ROUNDS, Simulation
from nhl.games import calendar, clubs, ids, table
from nhl.games.clubs import teams_of
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.inference.posterior import told, unpack
from nhl.models.base import SEED
from nhl.rules import standings
from nhl.rules.league import league_of
from nhl.sources.news import News

if TYPE_CHECKING:
    import xarray as xr

MOST_DRAWS = 1000
GOALS_A_GAME = 3.0  # a club's, for turning goals into a log ratio
LARGEST_SHIFT = 3.0
ENDINGS = {"": [0, 1, 2], "REG": [0], "OT": [1], "SO": [2]}  # as the home club's outcomes
EXAMPLES = {
    "results": 'results={GAME_ID: "CGY"}, with an id from nhl.game_odds',
    "series": 'series={("BOS", "FLA"): (3, 1)}',
    "shift": 'shift={"EDM": -0.3}',
}
type Shift = float | tuple[float, calendar.Day]
type Winner = str | tuple[str, str]


def _listed(teams: str | Iterable[str] | None) -> list[str]:
    if isinstance(teams, Iterable) and not isinstance(teams, str):
        return list(teams)
    return [] if teams is None else [teams]


def _winner(game: pd.Series, winner: Winner) -> tuple[str, str]:
    named = [winner, ""] if isinstance(winner, str) else winner
    if np.shape(named) != (2,) or not isinstance(named[1], str):
        raise ForecastError(f'A winner is "CGY" or ("CGY", "OT"), not {quoted(winner)}.')
    team, ending = clubs.find(named[0], game.season), named[1]
    if team not in (game.home, game.away):
        raise ForecastError(
            f"Game {game.game_id} is {game.away} at {game.home}; {team} is not in it."
        )
    if ending and game.game_type == "P":
        raise ForecastError("For a playoff game, name only the winner.")
    if ending.upper() not in ENDINGS:
        raise ForecastError(f"A game ends in REG, OT or SO, not {quoted(ending)}.")
    return team, ending.upper()


def _allowed(
    left: pd.DataFrame,
    season: int,
    results: Mapping[int, Winner],
    streaks: list[tuple[str, bool]],
) -> Array:
    allowed = np.ones((6, len(left)), dtype=bool)
    for name, wins in streaks:
        team = clubs.find(name, season)
        at_home, on_road = (left.home == team).to_numpy(), (left.away == team).to_numpy()
        if not (at_home | on_road).any():
            raise ForecastError(f"{team} has no regular-season games left; fix a series instead.")
        allowed[3:, at_home if wins else on_road] = allowed[:3, on_road if wins else at_home] = (
            False
        )
    for place, game_id in enumerate(left.game_id):
        if game_id in results:
            team, ending = _winner(left.iloc[place], results[game_id])
            outcomes = np.isin(range(6), ENDINGS[ending])
            allowed[:, place] &= outcomes if team == left.home.iloc[place] else outcomes[::-1]
    if not allowed.any(axis=0).all():
        game = left.iloc[allowed.any(axis=0).argmin()]
        raise ForecastError(
            f"No result of {game.away} at {game.home} (game {game.game_id}) fits all that is asked."
        )
    return allowed


def _series_wins(
    games: pd.DataFrame,
    season: int,
    results: Mapping[int, Winner],
    scores: Mapping[tuple[str, str], tuple[int, int]],
) -> Array:
    wins, teams = league_of(games, played_out=True)[0].series_wins, teams_of(season)
    if not (results or scores):
        return wins
    live, coming = (
        standings.series(games).query("winner == ''"),
        standings.playoff_games_left(games),
    )
    for pair, score in scores.items():
        if np.shape(pair) != (2,):
            raise ForecastError(f"Name both clubs of a series, as in {EXAMPLES['series']}.")
        codes = [clubs.find(name, season) for name in pair]
        rounds = live["round"][live.home_ice.isin(codes) & live.other.isin(codes)]
        if rounds.empty:
            raise ForecastError(f"{codes[0]} and {codes[1]} are not in an unfinished series.")
        needed, (first, second) = ids.wins_needed(rounds.iloc[0]), map(teams.index, codes)
        if np.shape(score) != (2,):
            raise ForecastError(f"Give a series score as two numbers, not {quoted(score)}.")
        if not set(score) <= set(range(needed + 1)) or min(score) == needed:
            raise ForecastError(f"A series to {needed} wins cannot stand at {score[0]}-{score[1]}.")
        wins[first, second], wins[second, first] = score
    for game_id in sorted(results):
        game = coming[coming.game_id == game_id].squeeze(axis=0)
        if game.empty:
            raise ForecastError(
                f"Game {quoted(game_id)} is not one still to play; see nhl.game_odds for ids."
            )
        if game_id in {*coming.game_id[table.is_round_robin(coming)]}:
            raise ForecastError("Results of the 2020 round robin cannot be fixed.")
        team = _winner(game, results[game_id])[0]
        winner, loser = (
            teams.index(team),
            teams.index(game.away if team == game.home else game.home),
        )
        score = wins[winner, loser], wins[loser, winner]
        is_over = max(score) >= ids.wins_needed(ids.playoff_round(game_id))
        if is_over or ids.game_of_series(game_id) != sum(score) + 1:
            raise ForecastError(
                f"Game {game_id} is not next in its series; fix the series score instead."
            )
        wins[winner, loser] += 1
    return wins


def _with_picks(games: pd.DataFrame, wins: Array, picks: list[str]) -> Array:
    """Each pick wins that club's next series, once earlier picks or results have settled it."""
    season = table.last_season(games)
    teams, waiting = teams_of(season), [clubs.find(name, season) for name in picks]
    while waiting:
        live = standings.series(games, wins=wins).query("winner == ''")
        ready = live[live.home_ice.isin(waiting) | live.other.isin(waiting)]
        if ready.empty:
            raise ForecastError(
                f"{waiting[0]} has no series to win against a known club. Picks need a bracket,"
                " and a winner for each series that leads to theirs."
            )
        pair = ready.iloc[0][["home_ice", "other"]].tolist()
        winner = next(team for team in waiting if team in pair)
        loser = pair[pair[0] == winner]
        wins[teams.index(winner), teams.index(loser)] = ids.wins_needed(ready["round"].iloc[0])
        waiting.remove(winner)
    return wins


def _spells(shift: Mapping[str, Shift], morning: Morning) -> dict[pd.Timestamp, Array]:
    teams = teams_of(morning.season)
    spells: dict[pd.Timestamp, Array] = {}
    for name, given in shift.items():
        goals, *until = given if isinstance(given, tuple | list) and len(given) == 2 else [given]
        if not (isinstance(goals, Real) and abs(goals) <= LARGEST_SHIFT):
            raise ForecastError(
                f"A shift is up to {LARGEST_SHIFT:g} goals a game either way, not {quoted(goals)}."
            )
        last_day = calendar.parse_day(until[0], "A shift's last day") if until else pd.Timestamp.max
        if last_day < morning.date:
            raise ForecastError(f"That shift ends before {calendar.long_date(morning.date)}.")
        change = spells.setdefault(last_day, np.zeros(len(teams)))
        change[teams.index(clubs.find(name, morning.season))] += goals / GOALS_A_GAME
    return spells


def what_if(
    games: pd.DataFrame,
    idata: "xr.DataTree",
    *,
    results: Mapping[int, Winner] | None = None,
    wins_out: str | Iterable[str] | None = None,
    loses_out: str | Iterable[str] | None = None,
    series: Mapping[tuple[str, str], tuple[int, int]] | None = None,
    picks: str | Iterable[str] | None = None,
    shift: Mapping[str, Shift] | None = None,
    news: News | None = None,
    simulation: Simulation | None = None,
    sims: int = 100_000,
    seed: int = SEED,
) -> pd.DataFrame:
    """Each club's odds in a scenario beside the baseline, the most affected club first.

    results: winners by game id, as "CGY" or ("CGY", "OT").
    wins_out, loses_out: clubs that win, or lose, the rest of their regular season.
    series: scores of unfinished series, as {("BOS", "FLA"): (3, 1)}.
    picks: winners of series, through the bracket; name a club once for each round that it wins.
    shift: goals of differential a game that a club gains; losing a star is about -0.3.
        With a last day, as {"EDM": (-0.3, "2024-02-20")}.
    news: of players, as a file or as {"player": "McDavid", "status": "out"}.
    simulation: the headline odds. They become the baseline, and the change is applied to them.

    Fixed results change the standings, not what the model thinks of the clubs.
    """
    games = vetted(games, whole_schedule=True)
    model, draws = unpack(idata, games)
    draws, season = draws.thinned(MOST_DRAWS), draws.morning.season
    left = standings.games_left(games)
    for name, given in {"results": results, "series": series, "shift": shift}.items():
        if not isinstance(given, Mapping | None):
            raise ForecastError(f"Write {EXAMPLES[name]}, not {name}={quoted(given)}.")
    if not all(str(game_id).isdigit() for game_id in results or {}):
        raise ForecastError(f"Results go by game: write {EXAMPLES['results']}.")
    results = {int(game_id): winner for game_id, winner in (results or {}).items()}
    streaks = [(team, True) for team in _listed(wins_out)] + [
        (team, False) for team in _listed(loses_out)
    ]
    in_playoffs = {game_id: results[game_id] for game_id in results.keys() - set(left.game_id)}
    constraints = Constraints(
        _allowed(left, season, results, streaks),
        _with_picks(games, _series_wins(games, season, in_playoffs, series or {}), _listed(picks)),
        _spells(shift or {}, draws.morning),
    )
    shifted = told(draws, news)
    if (lasting := constraints.spells.pop(pd.Timestamp.max, None)) is not None:
        shifted = model.shift(shifted, lasting)
    columns = ["points", *ROUNDS]
    coming, has_spells = remaining_games(games, draws), bool(constraints.spells)
    dates = calendar_if_needed(games, coming, shifted, has_spells=has_spells)
    play = partial(play_out, games, model, sims=sims, seed=seed, calendar=dates)
    baseline = play(draws).odds[columns]
    scenario = play(shifted, constraints=constraints).odds[columns]
    if simulation is not None:
        require_kind(simulation, Simulation, "the result of nhl.simulate")
        if simulation.morning != table.morning_of(games):
            raise ForecastError("The simulation is of another morning than these games.")
        headline = simulation.odds.loc[baseline.index, columns]
        moved = headline + scenario - baseline
        # What the scenario settles stays settled.
        is_open = (scenario[ROUNDS] > 0) & (scenario[ROUNDS] < 1)
        moved[ROUNDS] = moved[ROUNDS].clip(1 / sims, 1 - 1 / sims).where(is_open, scenario[ROUNDS])
        baseline, scenario = headline, moved
    parts = {"baseline": baseline, "what_if": scenario, "change": scenario - baseline}
    both = pd.concat(parts, axis=1).swaplevel(axis=1)[columns]
    return both.loc[parts["change"][ROUNDS].abs().sum(axis=1).sort_values(ascending=False).index]
