"""The walks of a club's traits, written as a few shapes that are quick to sample."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.games.clubs import teams_of
from nhl.games.table import Morning
from nhl.models.drift import TRAITS, Drift
from nhl.models.effects import has_lineups
from nhl.players.settings import COLUMNS, PARTS

CLUB_SHAPES = 16
DAYS_APART, EARLIER_DAYS_APART = 8, 16
# Roughly what one game tells of a club's attack or defence. It steers only the choice of shapes.
GOAL_INFORMATION = 2.4


class PathBasis(NamedTuple):
    days: Array  # where the paths are evaluated, counted from today, which is the last
    seasons: Array  # by day
    day_idx: Array  # by game: the nearest of them
    traits: Array  # trait by day by shape
    strengths: Array  # attack, defence and shots by day, flattened, by shape


def shapes(root: Array, information: Array, today: Array, size: int) -> Array:
    """The `size` shapes that best stand for a Gaussian whose covariance is `root @ root.T`.

    They keep the prior of the rows marked `today` exactly, and their posterior too if the data
    carry just that `information`. The other shapes are those that the data say most about. All are
    then turned so that their weights are nearly uncorrelated, which is what makes sampling fast.
    """
    known, latest = root.T @ information @ root, root[today].T
    wanted = [
        latest,
        np.linalg.solve(np.eye(len(known)) + known, latest),
        np.linalg.eigh(known)[1][:, ::-1],
    ]
    kept = root @ np.linalg.qr(np.hstack(wanted)[:, :size])[0]
    turned = kept @ np.linalg.eigh(kept.T @ information @ kept)[1]
    turned *= np.sign(turned[np.abs(turned).argmax(axis=0), np.arange(turned.shape[1])])
    return np.pad(turned, ((0, 0), (size - turned.shape[1], 0)))


def _grid(games: pd.DataFrame, season: int) -> tuple[Array, Array]:
    spans = games.groupby("season").days_ahead.agg(["min", "max"])
    spans.loc[season] = min(spans["min"].get(season, 0), 0), 0
    days, seasons = [], []
    for year, (first, last) in spans.iterrows():
        gaps = int(np.ceil((last - first) / (DAYS_APART if year == season else EARLIER_DAYS_APART)))
        days += list(np.linspace(first, last, gaps + 1))
        seasons += [year] * (gaps + 1)
    return np.array(days), np.array(seasons)


def _club_shapes(
    games: pd.DataFrame, days: Array, seasons: Array, day_idx: Array, priors: dict[str, Any]
) -> Array:
    drift, size = Drift(priors, has_lineups(games)), len(days)
    roots = np.linalg.cholesky(drift.covariance(days, seasons))
    root = np.einsum("ab,aij->aibj", np.eye(len(TRAITS)), roots).reshape(len(TRAITS) * size, -1)
    goals, shots = drift.loadings[:2], drift.loadings[2:]

    def information(loadings: Array, per_game: Array) -> Array:
        games_a_club = np.bincount(day_idx, per_game, size) / 16
        return np.kron(loadings.T @ loadings, np.diag(games_a_club))

    known = information(goals, np.full(len(games), GOAL_INFORMATION))
    known += information(shots, games.home_shots.notna().to_numpy() / priors["shots_sd"] ** 2)
    today = np.tile(days == 0, len(TRAITS))
    return shapes(root, known, today, CLUB_SHAPES).reshape(len(TRAITS), size, -1)


def path_basis(games: pd.DataFrame, morning: Morning, priors: dict[str, Any]) -> PathBasis:
    days, seasons = _grid(games, morning.season)
    day_idx = np.abs(games.days_ahead.to_numpy()[:, None] - days).argmin(axis=1)
    clubs = _club_shapes(games, days, seasons, day_idx, priors)
    strengths = np.tensordot(Drift(priors).loadings, clubs, axes=1).reshape(-1, CLUB_SHAPES)
    return PathBasis(days, seasons, day_idx, clubs, strengths)


def lineups_by_day(games: pd.DataFrame, morning: Morning, basis: PathBasis) -> Array:
    """The parts of a line-up, by days by clubs: the mean of the club's games around that day."""
    sides = pd.DataFrame(games[COLUMNS].to_numpy(float).reshape(-1, len(PARTS)))
    club_idx = games[["home_idx", "away_idx"]].to_numpy().ravel()
    days, clubs = range(len(basis.days)), range(len(teams_of(morning.season)))
    means = sides.groupby([club_idx, basis.day_idx.repeat(2)]).mean()
    means = means.reindex(pd.MultiIndex.from_product([clubs, days])).groupby(level=0).ffill()
    return np.asarray(means.fillna(0)).reshape(len(clubs), len(days), -1).T
