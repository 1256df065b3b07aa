"""Odds of single games: exact on each posterior draw, and then averaged."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nhl.compiled import Array, in_parallel
from nhl.errors import ForecastError, require_count
from nhl.games import clubs, table
from nhl.games.vetting import vetted
from nhl.models import scores
from nhl.models.base import SEED, Draws, Fixtures, Model, prepare, rest_edges, teams_of
from nhl.models.posterior import unpack
from nhl.rules.league import OUTCOMES
from nhl.rules.standings import playoff_games_left

if TYPE_CHECKING:
    import xarray as xr

DRAWS_AT_ONCE = 250
USUAL_REST = 2
TOTALS = (5.5, 6.5)


def checked_rates(
    model: Model, draws: Draws, fixtures: Fixtures, rng: np.random.Generator
) -> tuple[Array, ...]:
    """A model's rates as full arrays, refused if compiled code could not trust them."""
    try:
        arrays = model.rates(draws, fixtures, rng).arrays((len(draws), len(fixtures.home_idx)))
    except ForecastError:
        raise
    except ValueError as error:
        raise ForecastError(
            f"The rates of {model.name} are not draws by fixtures: {error}"
        ) from error
    limits = [scores.HIGHEST_RATE] * 2 + [1] * 4
    if not all(
        a.min(initial=0) >= 0 and a.max(initial=0) <= top
        for a, top in zip(arrays, limits, strict=True)
    ):
        raise ForecastError(
            f"The {model.name} model gave a chance outside 0 to 1, or a scoring rate outside 0 to"
            f" {scores.HIGHEST_RATE} goals a game."
        )
    return arrays


def _averaged(
    model: Model, draws: Draws, fixtures: pd.DataFrame, seed: int, with_grids: bool
) -> tuple[Array, Array]:
    """Each fixture's six outcomes, and its grid of regulation scores."""
    arrays, sudden_death = (
        Fixtures.of(fixtures),
        (fixtures.playoff == 1) & ~table.is_round_robin(fixtures),
    )

    def part(start: int) -> tuple[Array, Array]:
        some = draws.take(slice(start, start + DRAWS_AT_ONCE))
        rates = checked_rates(model, some, arrays, np.random.default_rng([seed, start]))
        six = scores.outcome_chances(rates, sudden_death.to_numpy(copy=True)).sum(axis=0).T
        return six, scores.score_grids(rates) * len(some) if with_grids else np.zeros(0)

    six, grids = np.zeros((len(fixtures), 6)), np.zeros((len(fixtures), 0, 0))
    for more_six, more_grids in in_parallel(part, range(0, len(draws), DRAWS_AT_ONCE)):
        six += more_six
        if with_grids:
            small, large = sorted([grids, more_grids], key=lambda grid: grid.shape[1])
            large[:, : small.shape[1], : small.shape[1]] += small
            grids = large
    return six / len(draws), grids / len(draws)


def moneyline(chance: Array) -> Array:
    """The fair American price."""
    with np.errstate(divide="ignore"):
        against = (1 - chance) / chance
        return np.asarray(np.where(chance > 0.5, -100 / against, 100 * against))


def markets(model: Model, draws: Draws, fixtures: pd.DataFrame, seed: int = SEED) -> pd.DataFrame:
    """Every chance that we quote for prepared fixtures. Totals count the deciding goal."""
    six, grids = _averaged(model, draws, fixtures, seed, with_grids=True)
    home, away = np.indices(grids.shape[1:])
    payouts = {
        f"over_{line}".replace(".", "_"): home + away + (home == away) > line for line in TOTALS
    }
    payouts |= {"home_minus_1_5": home - away > 1, "away_minus_1_5": away - home > 1}
    payouts |= {f"margin_{margin}": abs(home - away) == margin for margin in (1, 2, 3)}
    payouts |= {"home_expected_goals": home, "away_expected_goals": away}
    odds = pd.DataFrame(six, columns=OUTCOMES, index=fixtures.index).assign(
        home_win=six[:, :3].sum(axis=1)
    )
    return odds.assign(
        **{name: np.tensordot(grids, paid, axes=2) for name, paid in payouts.items()}
    )


def remaining_games(games: pd.DataFrame, draws: Draws) -> pd.DataFrame:
    """The rest of the regular season, or of the playoff series that are set, prepared."""
    morning = table.morning_of(games)
    playoffs = playoff_games_left(games)
    undated = table.tidy(playoffs.assign(date=morning.date, postponed=True))
    season = games[games.season == morning.season]
    listed = season[(season.game_type == "P") & (season.decided == "")]
    left = prepare(
        pd.concat([season.drop(listed.index), undated], ignore_index=True), draws.morning
    )
    left = left[left.decided == ""]
    dates = left[["game_id", "home"]].merge(listed[~listed.postponed], how="left").date
    return left.assign(
        date=left.date.where(~left.postponed, dates.to_numpy()),
        if_necessary=left.game_id.isin(playoffs.game_id[playoffs.if_necessary.astype(bool)]),
    )


def game_odds(games: pd.DataFrame, idata: "xr.DataTree", seed: int = SEED) -> pd.DataFrame:
    """Six-way, total and puck-line odds of every remaining game, with fair moneylines.

    In the playoffs these are the games of the series that are set. A game has no date if it is
    postponed, or if knowing the date would give away how a series went.
    """
    games = vetted(games, whole_schedule=True)
    model, draws = unpack(idata, games)
    left = remaining_games(games, draws)
    odds = markets(model, draws, left, seed).drop(columns=["margin_1", "margin_2", "margin_3"])
    odds = pd.concat([left[["game_id", "date", "home", "away"]], odds, left.if_necessary], axis=1)
    odds = odds.assign(
        home_moneyline=moneyline(odds.home_win), away_moneyline=moneyline(1 - odds.home_win)
    )
    return odds.sort_values(["date", "game_id"], ignore_index=True)


def _fixture(
    draws: Draws,
    home: str,
    away: str,
    *,
    neutral: bool = False,
    playoff: bool = False,
    home_rest: int = USUAL_REST,
    away_rest: int = USUAL_REST,
) -> pd.DataFrame:
    season, teams = draws.morning.season, teams_of(draws.morning.season)
    home, away = clubs.find(home, season), clubs.find(away, season)
    require_count(1, home_rest=home_rest, away_rest=away_rest)
    if home == away:
        raise ForecastError(f"The {clubs.name(home, season)} cannot play themselves.")
    game = {"game_id": 111, "game_type": "P" if playoff else "R", "home": home, "away": away}
    game |= {"home_idx": teams.index(home), "away_idx": teams.index(away), "days_ahead": 0}
    game |= {"home_rest": home_rest, "away_rest": away_rest}
    fixture = pd.DataFrame([game | {"home_ice": 1.0 - neutral, "playoff": 1.0 * playoff}])
    return fixture.assign(**rest_edges(fixture))


def matchup(idata: "xr.DataTree", home: str, away: str, **setting: Any) -> pd.DataFrame:
    """Chances and fair prices for any two clubs, were they to meet today.

    The setting: `neutral=`, `playoff=`, and `home_rest=` and `away_rest=`, the days since that
    club's last game. A club that played last night has 1.
    """
    model, draws = unpack(idata)
    fixture = _fixture(draws, home, away, **setting)
    odds, home, away = markets(model, draws, fixture).iloc[0], fixture.home[0], fixture.away[0]
    endings = {"reg": "regulation", "ot": "overtime", "so": "a shootout"}
    chances = {f"{home} win": odds.home_win, f"{away} win": 1 - odds.home_win}
    for side, team in ("home", home), ("away", away):
        chances |= {f"{team} in {words}": odds[f"{side}_{key}"] for key, words in endings.items()}
    for side, team, other in ("home", home, away), ("away", away, home):
        covers = odds[f"{side}_minus_1_5"]
        chances |= {f"{team} by 2 or more (-1.5)": covers, f"{other} within 1 (+1.5)": 1 - covers}
    for line in TOTALS:
        over = odds[f"over_{line}".replace(".", "_")]
        chances |= {f"over {line} goals": over, f"under {line} goals": 1 - over}
    chance = pd.Series(chances).rename_axis("result")[lambda chance: chance > 0]
    return pd.DataFrame({"chance": chance, "decimal": 1 / chance, "moneyline": moneyline(chance)})


def score_grid(idata: "xr.DataTree", home: str, away: str, **setting: Any) -> pd.DataFrame:
    """The chance of each score after sixty minutes: home goals down, away goals across."""
    model, draws = unpack(idata)
    fixture = _fixture(draws, home, away, **setting)
    grid = _averaged(model, draws, fixture, SEED, with_grids=True)[1][0]
    named = pd.DataFrame(grid).rename_axis(index=fixture.home[0], columns=fixture.away[0])
    return named
