"""Odds of single games: exact on each posterior draw, and then averaged."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError, require_count
from nhl.games import clubs, ids, store, table
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.inference.posterior import told, unpack
from nhl.inference.rates import checked_rates
from nhl.models import Draws, Model, scores
from nhl.models.base import SEED
from nhl.models.fixtures import USUAL_REST, prepare, supposed
from nhl.parallel import in_parallel
from nhl.rules.arrays import OUTCOMES
from nhl.rules.standings import playoff_games_left
from nhl.sources.news import News

if TYPE_CHECKING:
    import xarray as xr

DRAWS_AT_ONCE = 250
TOTALS, WHOLE_TOTALS = (5.5, 6.5), (5, 6, 7)
LIKELIEST_SCORES = 3
MARGINS = ["margin_1", "margin_2", "margin_3"]
SETTING = ("neutral", "playoff", "home_rest", "away_rest", "home_goalie", "away_goalie", "news")


def chances(model: Model, draws: Draws, fixtures: pd.DataFrame, seed: int) -> tuple[Array, Array]:
    """Each prepared fixture's six outcomes, and its grid of regulation scores."""
    readied = model.fixtures(draws, fixtures)
    sudden_death = (readied.playoff == 1) & ~ids.in_round_robin(readied.game_id)

    def part(start: int) -> tuple[Array, Array]:
        some = draws.take(slice(start, start + DRAWS_AT_ONCE))
        rates = checked_rates(model, some, readied, np.random.default_rng([seed, start]))
        six = scores.outcome_chances(rates, sudden_death).sum(axis=0).T
        return six, scores.score_grids(rates) * len(some)

    six, grids = np.zeros((len(fixtures), 6)), np.zeros((len(fixtures), 0, 0))
    for more_six, more_grids in in_parallel(part, range(0, len(draws), DRAWS_AT_ONCE)):
        six += more_six
        small, grids = sorted([grids, more_grids], key=lambda grid: grid.shape[1])
        grids[:, : small.shape[1], : small.shape[1]] += small
    return six / len(draws), grids / len(draws)


def moneyline(chance: Array) -> Array:
    """The fair American price."""
    with np.errstate(divide="ignore"):
        against = (1 - chance) / chance
        return np.asarray(np.where(chance > 0.5, -100 / against, 100 * against))


def _likeliest_scores(six: Array, grids: Array) -> dict[str, Any]:
    """Final scores, home club first. A tie's deciding goal goes to its winner."""
    finals, level = grids.copy(), np.arange(grids.shape[1] - 1)
    home_share = (six[:, 1:3].sum(axis=1) / six[:, 1:5].sum(axis=1).clip(1e-12))[:, None]
    finals[:, level + 1, level] += grids[:, level, level] * home_share
    finals[:, level, level + 1] += grids[:, level, level] * (1 - home_share)
    finals[:, level, level] = 0
    finals, columns = finals.reshape(len(grids), grids.shape[1] ** 2), {}
    for place, cells in enumerate(np.argsort(-finals).T[:LIKELIEST_SCORES], start=1):
        columns[f"score_{place}"] = ["{}-{}".format(*divmod(c, grids.shape[1])) for c in cells]
        columns[f"score_{place}_chance"] = finals[np.arange(len(cells)), cells]
    return columns


def markets(six: Array, grids: Array) -> pd.DataFrame:
    """Every chance that we quote, from `chances`. Totals count the deciding goal."""
    home, away = np.indices(grids.shape[1:])
    total = home + away + (home == away)
    payouts = {f"over_{line}".replace(".", "_"): total > line for line in TOTALS}
    payouts |= {"home_minus_1_5": home - away > 1, "away_minus_1_5": away - home > 1}
    payouts |= {name: abs(home - away) == margin for margin, name in enumerate(MARGINS, start=1)}
    payouts |= {"home_expected_goals": home, "away_expected_goals": away}
    for line in WHOLE_TOTALS:
        payouts |= {f"over_{line}": total > line, f"under_{line}": total < line}
    odds = dict(zip(OUTCOMES, six.T, strict=True)) | {"home_win": six[:, :3].sum(axis=1)}
    odds |= {name: np.tensordot(grids, paid, axes=2) for name, paid in payouts.items()}
    return pd.DataFrame(odds)


def _dated(coming: pd.DataFrame, morning: Morning) -> pd.DataFrame:
    """Playoff games to come, with a `date` for models and a `date_shown` that may be unknown.

    A past season's games have their dates if they were sure to be played. A game with none is
    taken to follow the one before it.
    """
    schedule = store.read(morning.season).games.query("game_type == 'P' and not postponed")
    later = coming[["game_id", "home", "away"]].merge(schedule, "left").date.set_axis(coming.index)
    shown = coming.date.fillna(later.mask(coming.if_necessary | (later < morning.date)))
    series = ids.series(coming.game_id)
    since = coming.groupby([series, shown.notna().groupby(series).cumsum()]).cumcount()
    guessed = shown.groupby(series).ffill().fillna(morning.date) + USUAL_REST * since * table.DAY
    return coming.assign(postponed=coming.date.isna(), date=guessed, date_shown=shown)


def remaining_games(games: pd.DataFrame, draws: Draws) -> pd.DataFrame:
    """The rest of the regular season, or of the playoff series that are set, prepared.

    The rules say which playoff games remain. Those that the league has listed have its dates.
    """
    morning, own = table.morning_of(games), table.own_columns(games)
    season = games[games.season == morning.season]
    listed = season[(season.game_type == "P") & (season.decided == "")]
    season = season.drop(listed.index)
    season = season.assign(if_necessary=False, date_shown=season.date.mask(season.postponed))
    if len(coming := playoff_games_left(games)):
        known = listed.loc[~listed.postponed, ["game_id", "home", "date", *own]]
        coming = _dated(coming.merge(known, "left"), morning)
        coming = table.tidy(coming, keep=[*own, "if_necessary", "date_shown"])
        season = pd.concat([season, coming], ignore_index=True)
    left = prepare(season, draws.morning)
    return left[left.decided == ""]


def game_odds(
    games: pd.DataFrame, idata: "xr.DataTree", seed: int = SEED, *, news: News | None = None
) -> pd.DataFrame:
    """Six-way, total and puck-line odds of every remaining game, with fair moneylines.

    In the playoffs these are the games of the series that are set. A game has no date if it is
    postponed, or if knowing the date would give away how a series went.
    """
    games = vetted(games, whole_schedule=True)
    model, draws = unpack(idata, games, news)
    left = remaining_games(games, draws)
    six, grids = chances(model, draws, left, seed)
    odds = markets(six, grids).drop(columns=MARGINS).assign(**_likeliest_scores(six, grids))
    listed = left[["game_id", "date", "home", "away"]].assign(date=left.date_shown)
    odds = pd.concat([listed, odds.set_axis(left.index), left.if_necessary], axis=1)
    odds = odds.assign(
        home_moneyline=moneyline(odds.home_win), away_moneyline=moneyline(1 - odds.home_win)
    )
    return odds.sort_values(["date", "game_id"], ignore_index=True)


def _supposing(
    idata: "xr.DataTree", home: str, away: str, **setting: Any
) -> tuple[Model, Draws, pd.DataFrame]:
    """A fit's model and draws, and one game between two clubs."""
    model, draws = unpack(idata, news=setting.pop("news", None))
    season, teams = draws.morning.season, clubs.teams_of(draws.morning.season)
    home, away = clubs.find(home, season), clubs.find(away, season)
    if odd := setting.keys() - {*SETTING}:
        raise ForecastError(f"A match-up has no {min(odd)}=; it has {'=, '.join(SETTING)}=.")
    require_count(1, **{name: days for name, days in setting.items() if name.endswith("_rest")})
    if home == away:
        raise ForecastError(f"The {clubs.name(home, season)} cannot play themselves.")
    goalies = {home: setting.pop("home_goalie", None), away: setting.pop("away_goalie", None)}
    starts = [
        {"player": name, "status": "starts", "team": team} for team, name in goalies.items() if name
    ]
    fixture = supposed(draws.morning, [teams.index(home)], [teams.index(away)], **setting)
    return model, told(draws, starts or None), fixture


def _meeting(
    idata: "xr.DataTree", home: str, away: str, **setting: Any
) -> tuple[str, str, Array, Array]:
    """The clubs' codes, and the `chances` of a game between them."""
    model, draws, fixture = _supposing(idata, home, away, **setting)
    return fixture.home[0], fixture.away[0], *chances(model, draws, fixture, SEED)


def matchup(idata: "xr.DataTree", home: str, away: str, **setting: Any) -> pd.DataFrame:
    """Chances and fair prices for any two clubs, were they to meet today.

    The setting: `neutral=`, `playoff=`, and `home_rest=` and `away_rest=`, the days since that
    club's last game. A club that played last night has 1. With box scores, also `home_goalie=`,
    `away_goalie=` and `news=`.
    """
    home, away, six, grids = _meeting(idata, home, away, **setting)
    odds = markets(six, grids).iloc[0]
    endings = {"reg": "regulation", "ot": "overtime", "so": "a shootout"}
    found = {f"{home} win": odds.home_win, f"{away} win": 1 - odds.home_win}
    for side, team in ("home", home), ("away", away):
        found |= {f"{team} in {words}": odds[f"{side}_{key}"] for key, words in endings.items()}
    for side, team, other in ("home", home, away), ("away", away, home):
        covers = odds[f"{side}_minus_1_5"]
        found |= {f"{team} by 2 or more (-1.5)": covers, f"{other} within 1 (+1.5)": 1 - covers}
    for line in TOTALS:
        over = odds[f"over_{line}".replace(".", "_")]
        found |= {f"over {line} goals": over, f"under {line} goals": 1 - over}
    chance = pd.Series(found).rename_axis("result")[lambda chance: chance > 0]
    return pd.DataFrame({"chance": chance, "decimal": 1 / chance, "moneyline": moneyline(chance)})


def score_grid(idata: "xr.DataTree", home: str, away: str, **setting: Any) -> pd.DataFrame:
    """The chance of each score after sixty minutes: home goals down, away goals across."""
    home, away, _, grids = _meeting(idata, home, away, **setting)
    return pd.DataFrame(grids[0]).rename_axis(index=home, columns=away)


def win_chances(idata: "xr.DataTree", home: str, away: str, **setting: Any) -> Array:
    """The home club's chance to win on each posterior draw. `matchup` gives their average."""
    model, draws, fixture = _supposing(idata, home, away, **setting)
    readied = model.fixtures(draws, fixture)
    rates = checked_rates(model, draws, readied, np.random.default_rng(SEED))
    return np.asarray(scores.outcome_chances(rates, readied.playoff == 1)[:, :3, 0].sum(axis=1))
