"""Models through past seasons, each forecast made from earlier games only."""

import itertools
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.forecast.odds import MARGINS, chances, markets
from nhl.forecast.slate import FEWEST_DAYS_AHEAD
from nhl.games import ids, table
from nhl.games.table import Morning
from nhl.inference.rates import checked_rates
from nhl.inference.refits import posteriors
from nhl.inference.with_players import with_lineups
from nhl.models import OURS, Draws, Model, effects, scores
from nhl.models.base import SEED
from nhl.models.fixtures import prepare, supposed
from nhl.parallel import CORES, workers
from nhl.players.settings import COLUMNS, EXPECTED
from nhl.progress import bar, waiting
from nhl.rules.bracket import HOSTS

DRAWS = 200
SEASONS_WORTH_A_PROCESS = 3
LINES = ["over_5_5", "over_6_5", "home_minus_1_5", "away_minus_1_5"]
FORECASTS = ["home_win", "overtime", *MARGINS, *LINES]
AT_PUCK_DROP = "home_win_at_puck_drop"


def series_chance(at_home: Array | float, on_road: Array | float, needed: int) -> Array:
    """That the club with home ice wins. Playing out every game would not change who does."""
    by_wins = np.zeros((2 * needed, *np.shape(at_home)))
    by_wins[0] = 1
    for hosts in HOSTS[: 2 * needed - 1]:
        chance = at_home if hosts else on_road
        by_wins = by_wins * (1 - chance) + np.roll(by_wins, 1, axis=0) * chance
    return np.asarray(by_wins[needed:].sum(axis=0))


def openers(games: pd.DataFrame) -> pd.DataFrame:
    """The first game of each series, which the club with home ice hosts."""
    is_series = (games.game_type == "P") & ~table.is_round_robin(games)
    return games[is_series & (ids.game_of_series(games.game_id) == 1)]


def _series_forecast(model: Model, draws: Draws, opener: pd.Series, seed: int) -> float:
    """On one draw for all its games, with both clubs rested."""
    pair, setting = [opener.home_idx, opener.away_idx], {"neutral": opener.neutral, "playoff": True}
    both = supposed(draws.morning, pair, pair[::-1], days_ahead=FEWEST_DAYS_AHEAD, **setting)
    rates = checked_rates(model, draws, model.fixtures(draws, both), np.random.default_rng(seed))
    hosts_win = scores.outcome_chances(rates, np.ones(2, bool))[:, :3].sum(axis=1)
    needed = ids.wins_needed(ids.playoff_round(opener.game_id))
    return float(series_chance(hosts_win[:, 0], 1 - hosts_win[:, 1], needed).mean())


def _priced(days: Sequence[tuple[pd.Series, Array, Array]]) -> pd.DataFrame:
    if not days:
        return pd.DataFrame(columns=[*FORECASTS, AT_PUCK_DROP], dtype=float)
    game_ids, six, grids = zip(*days, strict=True)
    size = max(one.shape[1] for one in grids)
    padded = [np.pad(one, [(0, 0)] + [(0, size - one.shape[1])] * 2) for one in grids]
    odds = markets(np.concatenate(six), np.concatenate(padded)).set_axis(np.concatenate(game_ids))
    odds["overtime"] = 1 - odds.home_reg - odds.away_reg
    again = odds.index.duplicated()  # with line-ups a game comes twice, the second at puck drop
    return odds.loc[~again, FORECASTS].assign(**{AT_PUCK_DROP: odds.home_win[again]})


def replay_season(
    model: Model,
    games: pd.DataFrame,
    season: int,
    seed: int = SEED,
    players: pd.DataFrame | None = None,
    *,
    playoffs: bool = False,
) -> pd.DataFrame:
    """The model's chances for each played game, by id, as of that morning.

    With `playoffs`, each series' first game also has `home_ice_wins`, the chance of the series.
    """
    window = games[games.season.between(season - model.earlier_seasons, season)]
    window = window[(window.season < season) | (window.game_type == "R") | playoffs]
    model, firsts = model.for_games(window), openers(table.played(window[window.season == season]))
    eves = [Morning(season, date) for date in firsts.date.unique()]
    window, lineups = with_lineups(model, window, players, eves)
    own = window[window.season == season]
    blind = prepare(table.blank(own, own.decided != ""), Morning(season, own.date.min()))
    blind = blind[(own.decided != "").to_numpy()].assign(is_due=False)
    if effects.has_lineups(blind):
        that_morning = blind.assign(**dict(zip(COLUMNS, blind[EXPECTED].to_numpy().T, strict=True)))
        blind = pd.concat([that_morning, blind]).sort_values("date", kind="stable")
    blind = blind.copy()  # its columns then lie together, and a day's rows are quick to take
    dates, days, series = list(blind.date.drop_duplicates()), [], {}
    played_on = blind.date.to_numpy("datetime64[D]")
    refits = zip(dates, posteriors(model, window, season, dates, DRAWS, seed), strict=True)
    # A slow model's fit serves for many days.
    for _, served in itertools.groupby(refits, key=lambda refit: refit[1] and refit[1].morning):
        its_dates, (draws, *_) = zip(*served, strict=True)
        if not draws:
            continue
        bounds = draws.morning.date, its_dates[0], its_dates[-1] + table.DAY
        today, *ends = np.array(bounds, played_on.dtype)
        rows = slice(*played_on.searchsorted(ends))
        fixtures = blind.iloc[rows].assign(days_ahead=(played_on[rows] - today).astype(int))
        days.append((fixtures.game_id, *chances(model, draws, fixtures, seed)))
        for eve, known in zip(eves, lineups, strict=True):
            for _, opener in openers(fixtures).iterrows() if eve.date in its_dates else []:
                if opener.date == eve.date:
                    series[opener.game_id] = _series_forecast(
                        model, draws.knowing(known), opener, seed
                    )
    return _priced(days).assign(home_ice_wins=pd.Series(series, dtype=float))


def replay_seasons(
    models: dict[str, Model],
    games: pd.DataFrame,
    seasons: list[int],
    seed: int,
    players: pd.DataFrame | None,
    playoffs: bool,
) -> dict[str, pd.DataFrame]:
    """`replay_season` of each model, over all the seasons."""
    replay = partial(replay_season, games=games, seed=seed, players=players, playoffs=playoffs)

    def through(model: Model, years: Iterable[int]) -> pd.DataFrame:
        return pd.concat([replay(model, season=year) for year in years])

    # A static model's refits are mostly Python, which threads cannot share out, so each gets a
    # process. A user's model stays here, with whatever it reads from its notebook.
    is_long = min(CORES, len(models)) > 1 and len(seasons) >= SEASONS_WORTH_A_PROCESS
    apart = [n for n, m in models.items() if is_long and m.spreads and type(m) in OURS.values()]
    with workers(len(apart) or 1, apart=bool(apart)) as pool:
        waited = {name: pool.submit(through, models[name], seasons) for name in apart}
        done = {n: through(m, bar(n, seasons)) for n, m in models.items() if n not in apart}
        with waiting(f"Replaying {' and '.join(apart)}"):
            return done | {name: replayed.result() for name, replayed in waited.items()}
