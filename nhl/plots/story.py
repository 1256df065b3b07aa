"""The notebooks' computed sentences, and their choices of what to show."""

import html
import re
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import Markdown

from nhl.forecast.simulation import CHANCES, ROUNDS, Simulation
from nhl.games import clubs, table
from nhl.inference import checks
from nhl.inference.posterior import model_of
from nhl.plots.tables import percent
from nhl.rules import standings

EXITS = ["missed", "lost round 1", "lost round 2", "lost round 3", "lost the Final", "won the Cup"]
STATUSES = {
    "in": "They have **clinched** a playoff place.",
    "out": "They are **eliminated**.",
    "knocked out": "They made the playoffs, and have been **knocked out**.",
    "champion": "They have **won the Cup**.",
}
STAR_GOALS = 0.3  # of differential a game


def prose(text: str) -> Markdown:
    """A computed sentence. Only **bold** and `code` are markup in it."""
    escaped = html.escape(text, quote=False)
    return Markdown(re.sub(r"([\[\]$\\])", lambda mark: f"&#{ord(mark[0])};", escaped))


def which_fit(idata: Any, by_hand: bool) -> str:
    """Where a fit comes from, and how it differs from the default."""
    model = model_of(idata)
    changed = [f"`{n}` = {v}" for n, v in model.priors.items() if v != model.defaults.get(n)]
    changed += [f"the covariate `{covariate.name}`" for covariate in model.covariates]
    changed += ["your news"] * ("roster" in idata and "news" in idata["roster"].attrs)
    how = f"**with {', '.join(changed)}**" if changed else "at its defaults"
    whose = "**your own model** " * ("model_code" in idata.attrs)
    text = f"The fit {'is the latest made by hand' if by_hand else 'was made by Make'}: {whose}"
    text += f"`{model.name}`, {how}."
    text += " It knows who has been playing." * ("roster" in idata)
    if failures := checks.problems(idata["checks"]):
        return f"{text} **It failed its checks, and gives no odds**: {failures}."
    return text + " **It has few draws, so its odds are rough.**" * bool(idata.attrs.get("rough"))


def ordinal(number: int) -> str:
    suffix = (
        "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    )
    return f"{number}{suffix}"


def _points(number: float) -> str:
    return f"{number:.0f} point" + ("" if number == 1 else "s")


def what_was_fitted(idata: Any) -> str:
    facts, sizes, had = idata.attrs, idata.posterior.sizes, "results only, with no shots"
    if shots := facts["games_with_shots"]:
        had = f"shots for {shots:,}, empty-net goals for {facts['games_with_empty_net_goals']:,}"
    had += "; and line-ups" * ("roster" in idata)
    chains = f"{sizes['chain']} chains of {sizes['draw']:,} draws"
    return f"The fit learned from **{facts['games']:,} games** ({had}), in {chains}."


def featured_game(
    odds: pd.DataFrame, best: pd.Index, season: int, home: str | None, away: str | None
) -> tuple[str, str]:
    """The clubs asked for; for any that is not, those of the next game, or else the best."""
    asked = [name and clubs.find(name, season) for name in (home, away)]
    others = (
        team
        for team in [*odds[["home", "away"]].head(1).to_numpy().ravel(), *best]
        if team not in asked
    )
    return asked[0] or next(others), asked[1] or next(others)


def favourites(odds: pd.DataFrame, settled: pd.DataFrame, season: int) -> str:
    first, second = odds.index[:2]
    if settled.cup[first] == 1:
        return f"The **{clubs.name(first, season)}** have won the Cup."
    return (
        f"The **{clubs.name(first, season)}** are the likeliest champions,"
        f" at **{percent(odds.cup[first])}**,"
        f" ahead of the {clubs.name(second, season)} at {percent(odds.cup[second])}."
    )


def monte_carlo_error(simulation: Simulation) -> str:
    text, errors = f"These come from {simulation.sims:,} simulated seasons", simulation.error
    if errors.isna().all(axis=None):
        return f"{text}, too few to estimate their Monte Carlo error."
    return (
        f"{text}. The Monte Carlo standard error, which counts the finite posterior draws too,"
        f" is at most {100 * errors[CHANCES].max(axis=None):.2f} percentage points in a chance and"
        f" {errors.points.max():.2f} in projected points."
    )


def outcomes(afterwards: pd.DataFrame) -> pd.Series:
    """Each club's final points, and how far it went."""
    rounds = standings.rounds_reached(afterwards).sum(axis=1).astype(int)
    return standings.standings(afterwards).pts.astype(str) + ", " + rounds.map(EXITS.__getitem__)


def series_to_watch(simulation: Simulation, real: pd.DataFrame) -> pd.DataFrame:
    """The unfinished series, or before the playoffs the likeliest of round one."""
    meetings = simulation.meetings
    if real.empty:
        return meetings.query("round == 1").head(16)
    live = real[real.winner == ""].melt("round", ["home_ice", "other"], value_name="team")
    return live[["round", "team"]].merge(meetings).drop(columns="chance")


def halves(timeline: pd.DataFrame, games: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The mornings of the regular season, and of the playoffs. They share the one between."""
    eve = table.regular_season(games, table.last_season(games)).date.max() + table.DAY
    return timeline[timeline.date <= eve], timeline[timeline.date >= eve]


def surprises(timeline: pd.DataFrame, each_way: int = 3) -> pd.DataFrame:
    by_club = timeline.groupby("team").agg(
        first=("points", "first"),
        latest=("points", "last"),
        playoffs_at_first=("playoffs", "first"),
    )
    by_club.insert(2, "change", by_club.latest - by_club["first"])
    ranked = by_club.sort_values("change", ascending=False).rename_axis("club")
    return (
        pd.concat([ranked.head(each_way), ranked.tail(each_way)])
        if ranked.change.any()
        else ranked[:0]
    )


def rounds_so_far(
    mornings: pd.DataFrame, games: pd.DataFrame
) -> list[tuple[str, pd.DataFrame, list[str]]]:
    """For each round begun: the column of its winners, its mornings, and its clubs by series."""
    own = table.played(games[games.season == table.last_season(games)])
    rounds = []
    for number, its_games in own.groupby(table.playoff_round(own)):
        days = mornings[
            mornings.date.between(its_games.date.min(), its_games.date.max() + table.DAY)
        ]
        if days.date.nunique() > 1 and not table.is_round_robin(its_games).all():
            by_series = its_games[~table.is_round_robin(its_games)].sort_values("game_id")
            teams = list(pd.unique(by_series[["home", "away"]].to_numpy().ravel()))
            rounds.append((ROUNDS[int(number)], days, teams))
    return rounds


def club_standing(games: pd.DataFrame, team: str) -> str:
    row, name = standings.standings(games).loc[team], clubs.name(team, table.last_season(games))
    if not row.gp:
        return f"The **{name}** have yet to play this season."
    return (
        f"The **{name}** are {row.w}-{row.l}-{row.otl}, with {_points(row.pts)}:"
        f" {ordinal(row.division_rank)} in the {row.division}"
        f" and {ordinal(row.league_rank)} in the league."
    )


def club_strength(ratings: pd.DataFrame, team: str) -> str:
    place = ratings.rank(ascending=False).loc[team].astype(int).map(ordinal)
    return (
        f"They rate **{place.strength}** of {len(ratings)}:"
        f" {place.attack} in attack and {place.defence} in defence."
    )


def club_proof(proof: pd.Series, status: str) -> str:
    """From the club's row of `nhl.clinch`, and its `certainty.status`."""
    if status:
        return STATUSES[status]
    if not proof.points_left:
        return "Their place now depends on games still to be played."
    offer = f"There are {_points(proof.points_left)} left to play for. "
    magic = (
        f"Their magic number is **{proof.magic_number:.0f}**:"
        " that many more puts them in, whatever else happens."
    )
    helped = "Even winning them all is not proved to be enough: they could need help."
    tragic = (
        ""
        if np.isnan(proof.tragic_number)
        else f" Dropping {proof.tragic_number:.0f} of them puts them out."
    )
    return offer + (helped if np.isnan(proof.magic_number) else magic) + tragic


def scenarios(games: pd.DataFrame, team: str) -> dict[str, dict[str, Any]]:
    """Questions that make sense for a club today, with the arguments of `what_if` for each."""
    regular = standings.games_left(games)
    left = regular if len(regular) else standings.playoff_games_left(games)
    own = left[((left.home == team) | (left.away == team)) & ~table.is_round_robin(left)]
    if own.empty:
        return {}
    streak = own.game_id.head(5 if len(regular) else 1)
    winning = (
        f"They win their next {len(streak)} games"
        if len(streak) > 1
        else "They win their next game"
    )
    return {
        winning: {"results": dict.fromkeys(streak, team)},
        f"They lose a star worth {STAR_GOALS} goals a game": {"shift": {team: -STAR_GOALS}},
    }
