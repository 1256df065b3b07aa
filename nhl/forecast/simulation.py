"""What the simulated seasons showed, as tables."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import ForecastError, require_kind
from nhl.files import replacing
from nhl.forecast.workspace import AWAY_WIN, HOME_WIN, Tally
from nhl.games import clubs
from nhl.games.table import Morning
from nhl.rules import lottery
from nhl.rules.arrays import OUTCOMES
from nhl.rules.eras import SEED_NAMES, Format, rules_of

ROUNDS = ["playoffs", "round2", "round3", "final", "cup"]
CHANCES = [*ROUNDS, "division", "conference", "presidents"]
CLEAR_SWING = 3.5  # standard errors; thousands of swings are judged at once


def _shares(tally: Tally) -> Array:
    """Each club's mean points and `CHANCES`."""
    points = tally.points @ np.arange(tally.points.shape[1])
    return np.asarray(
        np.column_stack([points, tally.reach[:, 1:], tally.honours]) / tally.rank[0].sum()
    )


def _given_winner(tally: Tally) -> Array:
    """Playoffs and Cup, by home and away win, by watched game, by club."""
    by_winner = [
        [counts[:, :3].sum(axis=1), counts[:, 3:].sum(axis=1)]
        for counts in (tally.watched_playoffs, tally.watched_cup)
    ]
    return np.asarray(by_winner / np.add.reduceat(tally.watched.T, [0, 3]).clip(1)[..., None])


def estimates(tally: Tally) -> tuple[int, Array, Array]:
    """The number of seasons in a tally, and the figures whose Monte Carlo error is wanted."""
    given = _given_winner(tally)
    return int(tally.rank[0].sum()), _shares(tally), given[:, 0] - given[:, 1]


def batch_errors(batches: list[tuple[int, Array, Array]]) -> list[Array]:
    """Batches differ in posterior draws as well as in luck, so their scatter holds both."""
    sizes, *figures = map(np.array, zip(*batches, strict=True))
    per_batch = 1 / (len(sizes) - 1) if len(sizes) > 1 else np.nan
    means = [np.tensordot(sizes / sizes.sum(), values, axes=1) for values in figures]
    return [
        np.sqrt(np.tensordot(sizes / sizes.sum(), (values - mean) ** 2, axes=1) * per_batch)
        for values, mean in zip(figures, means, strict=True)
    ]


@dataclass(frozen=True, repr=False)
class Simulation:
    """Every table is a DataFrame of chances from 0 to 1, by club unless it says otherwise."""

    morning: Morning
    teams: pd.Index
    tally: Tally
    watched: pd.DataFrame
    errors: Array
    swing_errors: Array

    @property
    def sims(self) -> int:
        return int(self.tally.rank[0].sum())

    def __repr__(self) -> str:
        return f"<{self.sims:,} seasons from {self.morning.date:%Y-%m-%d}; start with .odds>"

    def _by_club(self, counts: Array, name: str, labels: list[str] | range) -> pd.DataFrame:
        return pd.DataFrame(
            counts / self.sims, index=self.teams, columns=pd.Index(labels, name=name)
        )

    @cached_property
    def odds(self) -> pd.DataFrame:
        """Mean points and their 90% range, the chance of each round, and of finishing first."""
        odds = pd.DataFrame(_shares(self.tally), index=self.teams, columns=["points", *CHANCES])
        below = self.tally.points.cumsum(axis=1) / self.sims
        odds.insert(1, "points_low", (below < 0.05).sum(axis=1))
        odds.insert(2, "points_high", (below < 0.95).sum(axis=1))
        odds = odds[[*odds.columns.drop("conference"), "conference"]]
        playoffs = rules_of(self.morning.season).playoffs
        if playoffs == Format.BUBBLE:
            odds["qualifiers"] = self.tally.reach[:, 0] / self.sims
        if playoffs == Format.DIVISIONS:
            odds["conference"] = np.nan  # there were none
        return odds.sort_values(["cup", "playoffs", "points"], ascending=False)

    @property
    def error(self) -> pd.DataFrame:
        """Monte Carlo standard errors of `odds`, from the finite seasons and posterior draws."""
        return pd.DataFrame(self.errors, index=self.teams, columns=["points", *CHANCES])

    @property
    def points(self) -> pd.DataFrame:
        """The chance of each final points total."""
        seen = np.flatnonzero(self.tally.points.any(axis=0))
        return self._by_club(
            self.tally.points[:, seen[0] : seen[-1] + 1], "points", range(seen[0], seen[-1] + 1)
        )

    @property
    def ranks(self) -> pd.DataFrame:
        return self._by_club(self.tally.rank, "league_rank", range(1, len(self.teams) + 1))

    @property
    def seeds(self) -> pd.DataFrame:
        names = SEED_NAMES[rules_of(self.morning.season).playoffs]
        return self._by_club(self.tally.seed[:, : len(names)], "seed", names)

    @property
    def opponents(self) -> pd.DataFrame:
        """The chance of meeting each other club in round one."""
        hosted = self.tally.series[1].sum(axis=-1)
        return self._by_club(hosted + hosted.T, "opponent", list(self.teams))

    @cached_property
    def series(self) -> pd.DataFrame:
        """By possible series and home ice: its chance, and if it is played, each ending's."""
        rounds, hosts, others = np.nonzero(self.tally.series.any(axis=-1))
        counts = self.tally.series[rounds, hosts, others]
        endings = (counts / counts.sum(axis=1, keepdims=True)).reshape(-1, 2, 4)
        series = pd.DataFrame(
            {"round": rounds, "home_ice": self.teams[hosts], "other": self.teams[others]}
        )
        series = series.assign(
            chance=counts.sum(axis=1) / self.sims, home_ice_wins=endings[:, 0].sum(axis=1)
        )
        shortest = np.where(rounds == 0, 3, 4)[:, None]  # 2020's qualifiers were best of five
        for side, name in enumerate(("home_ice", "other")):
            for games in range(shortest.min(), 8):
                series[f"{name}_in_{games}"] = (
                    endings[:, side] * (shortest + np.arange(4) == games)
                ).sum(axis=1)
        return series.sort_values(["round", "chance"], ascending=[True, False], ignore_index=True)

    @cached_property
    def meetings(self) -> pd.DataFrame:
        """By round, club and opponent: the chance that they meet, whoever has home ice.

        If they do, `wins` is the club's chance, and `in_4` to `in_7` split that by length.
        """
        series, sides = self.series, []
        for own, rival in ("home_ice", "other"), ("other", "home_ice"):
            lengths = series.filter(like=f"{own}_in_").rename(columns=lambda name: name[-4:])
            pair = {"round": series["round"], "team": series[own], "opponent": series[rival]}
            shares = pd.concat([lengths.sum(axis=1).rename("wins"), lengths], axis=1)
            sides.append(shares.mul(series.chance, axis=0).assign(**pair, chance=series.chance))
        totals = pd.concat(sides).groupby(["round", "team", "opponent"]).sum()
        chance = totals.pop("chance")
        meetings = pd.concat([chance, totals.div(chance, axis=0)], axis=1).reset_index()
        return meetings.sort_values(["round", "chance"], ascending=[True, False], ignore_index=True)

    def points_needed(self, team: str) -> pd.DataFrame:
        """By a club's final points: their chance, and the chance that they are enough."""
        club = self.teams.get_loc(clubs.find(team, self.morning.season))
        seen = np.flatnonzero(self.tally.points[club])
        seasons, made_it = self.tally.points[club, seen], self.tally.points_and_in[club, seen]
        needed = {"chance": seasons / self.sims, "playoffs": made_it / seasons, "seasons": seasons}
        return pd.DataFrame(needed, index=pd.Index(seen, name="points"))

    @property
    def conditional(self) -> pd.DataFrame:
        """By coming game, result and club: the result's chance, and the club's odds given it."""
        rows, outcomes = np.nonzero(self.tally.watched)
        seasons, size = self.tally.watched[rows, outcomes], len(self.teams)
        games = self.watched.iloc[rows]
        winner_only = pd.Series(outcomes).map({HOME_WIN: "home_win", AWAY_WIN: "away_win"})
        results = np.where(games.game_type == "P", winner_only, np.take(OUTCOMES, outcomes))
        listed = games.drop(columns="game_type").assign(result=results, chance=seasons / self.sims)
        return (
            listed.iloc[np.repeat(np.arange(len(rows)), size)]
            .assign(
                team=np.tile(self.teams, len(rows)),
                playoffs=(self.tally.watched_playoffs[rows, outcomes] / seasons[:, None]).ravel(),
                cup=(self.tally.watched_cup[rows, outcomes] / seasons[:, None]).ravel(),
            )
            .reset_index(drop=True)
        )

    def save(self, path: Path) -> None:
        labels = {"season": self.morning.season, "as_of": f"{self.morning.date:%Y-%m-%d}"}
        rest = {
            "teams": list(self.teams),
            "errors": self.errors,
            "swing_errors": self.swing_errors,
            "watched_games": self.watched.to_csv(index=False),
        }
        with replacing(path) as draft:
            np.savez_compressed(draft, **self.tally._asdict(), **labels, **rest)  # type: ignore[arg-type]

    @classmethod
    def read(cls, path: Path) -> "Simulation":
        with np.load(path) as saved:
            morning = Morning(int(saved["season"]), pd.Timestamp(str(saved["as_of"])))
            watched = pd.read_csv(io.StringIO(str(saved["watched_games"])), parse_dates=["date"])
            tally = Tally(*(saved[name] for name in Tally._fields))
            return cls(
                morning,
                pd.Index(saved["teams"], name="team"),
                tally,
                watched,
                saved["errors"],
                saved["swing_errors"],
            )


def _watched(simulation: Simulation) -> pd.DataFrame:
    home_wins = simulation.tally.watched[:, :3].sum(axis=1)
    return simulation.watched.drop(columns="game_type").assign(home_win=home_wins / simulation.sims)


def swings(simulation: Simulation) -> pd.DataFrame:
    """By watched game and club, the biggest `swing` first: see `games_that_matter`."""
    games, teams = _watched(simulation), simulation.teams
    rows = games.loc[games.index.repeat(len(teams))].reset_index(drop=True)
    rows["team"] = np.tile(teams, len(games))
    seasons = np.add.reduceat(simulation.tally.watched.T, [0, 3]).clip(1)[..., None]
    for name, (if_home, if_away), error in zip(
        ("playoffs", "cup"), _given_winner(simulation.tally), simulation.swing_errors, strict=True
    ):
        # A few batches can agree by chance, so the error is at least that of independent seasons.
        variances = if_home * (1 - if_home) / seasons[0] + if_away * (1 - if_away) / seasons[1]
        error = np.maximum(error, np.sqrt(variances))
        # A swing seen in only a handful of seasons has no usable error.
        clear = np.abs(if_home - if_away) > np.maximum(CLEAR_SWING * error, 50 / simulation.sims)
        rows[f"{name}_if_home"], rows[f"{name}_if_away"] = if_home.ravel(), if_away.ravel()
        rows[f"{name}_swing"] = np.where(clear, if_home - if_away, 0.0).ravel()
    # The Cup decides once a playoff place no longer hangs on a game.
    for_a_place = rows.playoffs_swing.abs() >= rows.cup_swing.abs()
    swing = rows.playoffs_swing.where(for_a_place, rows.cup_swing)
    rows = rows.assign(
        root_for=np.select([swing > 0, swing < 0], [rows.home, rows.away], ""),
        at_stake=np.where(for_a_place, "playoffs", "cup"),
        swing=swing.abs(),
    )
    return rows.sort_values("swing", ascending=False, kind="stable", ignore_index=True)


def games_that_matter(simulation: Simulation, team: str | None = None) -> pd.DataFrame:
    """How far each of the coming days' games moves playoff and Cup odds, biggest first.

    A swing is the chance after a home win less that after an away win, and is 0 when it is within
    Monte Carlo error. The league's is the sum over the clubs that a home win helps.
    For one `team`, `root_for` names the side that its fans should want, and `at_stake` says
    whether "playoffs" or "cup" has the larger `swing`.
    """
    require_kind(simulation, Simulation, "the result of nhl.simulate")
    rows = swings(simulation)
    if team is not None:
        own = rows[rows.team == clubs.find(team, simulation.morning.season)]
        return own.drop(columns="team").reset_index(drop=True)
    games = _watched(simulation)
    for name in "playoffs", "cup":
        # What some clubs gain, others lose. Swings too small to tell apart still add up.
        moved = (rows[f"{name}_if_home"] - rows[f"{name}_if_away"]).abs().groupby(rows.game_id)
        is_clear = rows[f"{name}_swing"].ne(0).groupby(rows.game_id).any()
        games[f"{name}_swing"] = games.game_id.map(moved.sum() / 2 * is_clear).astype(float)
    return games.sort_values(["playoffs_swing", "cup_swing"], ascending=False, ignore_index=True)


def draft_odds(simulation: Simulation) -> pd.DataFrame:
    """Each club's chance of the first pick and of a top-three pick, by lottery order.

    Traded picks and the limit of two lottery wins in five years are left out.
    """
    require_kind(simulation, Simulation, "the result of nhl.simulate")
    if not rules_of(simulation.morning.season).present_lottery:
        raise ForecastError("The present draft lottery applies from season 2022 on.")
    if len(simulation.teams) - 16 != len(lottery.FIRST_DRAW):
        raise ForecastError("The draft lottery's odds are known for a league of 32 clubs only.")
    places = simulation.tally.lottery / simulation.sims
    picks = places @ lottery.pick_chances()
    odds = {"lottery": places.sum(axis=1), "last_place": places[:, 0]}
    odds |= {"first_pick": picks[:, 0], "top_three": picks[:, :3].sum(axis=1)}
    return pd.DataFrame(odds, index=simulation.teams).sort_values("first_pick", ascending=False)
