import numpy as np
import pytest
from scipy import special, stats

from nhl.models import drawing, scores
from nhl.models.drawing import draw_scores

LATE = scores.late_table(np.array([0.2, 0.3, 0.15, 0.4, 0.55, 0.25, 0.08]))


def rates(home, away, size=1, **others):
    return scores.Rates(np.full((size, 1), home), np.full((size, 1), away), **others)


def six(one, sudden_death=False):
    return scores.outcome_chances(one.arrays((1, 1)), np.array([sudden_death]))[0, :, 0]


@pytest.mark.parametrize(("home", "away"), [(3.2, 2.7), (0.3, 9.0), (25.0, 20.0)])
def test_plain_poisson_is_skellam(home, away):
    margin = stats.skellam(home, away)
    late = margin.pmf(0) * np.array([0.6 * 0.7, 0.4 * 0.2, 0.4 * 0.8, 0.6 * 0.3])
    one = rates(home, away, overtime_goal=0.6, home_overtime=0.7, home_shootout=0.2)
    assert six(one) == pytest.approx([margin.sf(0), *late, margin.cdf(-1)], abs=2e-6)
    assert six(one, sudden_death=True)[1:5] == pytest.approx(
        margin.pmf(0) * np.array([0.7, 0, 0, 0.3]), abs=2e-6
    )


def likelihood(goals, empty_net):
    cell, count = scores.routes(goals, empty_net)
    factor, terms = scores.poisson_routes(goals.T, np.log([3.1, 2.4]), LATE[cell] * count)
    return sum(terms) * np.exp(factor - special.gammaln(goals + 1).sum(axis=1))


def test_a_grid_of_poisson_goals_is_the_same_distribution():
    home, away = (stats.poisson(mean).pmf(np.arange(25)) for mean in (3.1, 2.4))
    gridded = scores.Rates.of_grid(np.outer(home, away)[None, None], late=LATE)
    plain, goals = rates(3.1, 2.4, late=LATE), np.indices((9, 9)).reshape(2, -1).T
    assert six(gridded) == pytest.approx(six(plain), abs=1e-5)
    for one in gridded, plain:
        chances = np.exp(scores.log_chance_of_scores(one.arrays((1, 81)), goals))[0]
        assert chances == pytest.approx(likelihood(goals, None), rel=1e-5)
        assert scores.score_grids(one.arrays((1, 1)))[0, :9, :9].ravel() == pytest.approx(
            chances, rel=1e-5
        )
    drawn = draw_scores(gridded.arrays((50_000, 1)), np.random.default_rng(0))[:, 0]
    shares = np.histogram2d(*drawn.T, np.arange(10) - 0.5)[0] / len(drawn)
    assert shares.ravel() == pytest.approx(chances, abs=0.004)


def test_likelihood_grid_odds_and_draws_are_one_distribution():
    one = rates(3.1, 2.4, late=LATE)
    grid = scores.score_grids(one.arrays((1, 1)))[0]
    goals = np.indices((13, 13)).reshape(2, -1).T
    assert grid.sum() == pytest.approx(1, abs=1e-5)
    assert likelihood(goals, np.full(goals.shape, np.nan)) == pytest.approx(grid[:13, :13].ravel())
    assert six(one)[[0, 5]] == pytest.approx(
        [np.tril(grid, -1).sum(), np.triu(grid, 1).sum()], abs=1e-5
    )
    drawn = draw_scores(one.arrays((200_000, 1)), np.random.default_rng(0))[:, 0]
    shares = np.histogram2d(*drawn.T, np.arange(14))[0] / len(drawn)
    assert shares == pytest.approx(grid[:13, :13], abs=0.002)


def test_known_empty_net_goals_split_the_same_chance():
    goals = np.array([[5, 2], [1, 4]])
    parts = [
        likelihood(goals, np.array([[count, 0], [0, count]], dtype=float)) for count in range(3)
    ]
    assert sum(parts) == pytest.approx(likelihood(goals, np.full((2, 2), np.nan)))


def test_no_real_count_of_empty_net_goals_is_impossible():
    cases = np.indices((10, 10, 4, 3)).reshape(4, -1).T
    assert (likelihood(cases[:, :2], cases[:, 2:] * 1.0) > 0).all()


@pytest.mark.parametrize("side", [0, 1])
def test_a_ladder_of_margins_is_the_same_distribution(side):
    grid = scores.score_grids(rates(4.5, 2.4, late=LATE).arrays((1, 1)))[0]
    by_margin = np.array([grid.trace((2 * side - 1) * margin) for margin in range(1, 17)])
    before = np.outer(*(stats.poisson(mean).pmf(np.arange(25)) for mean in (4.5, 2.4)))
    for given in np.zeros((0, 0), np.float32), before.astype(np.float32):
        ladder, means = np.zeros((drawing.RUNGS, 1), np.uint16), np.array([[4.5], [2.4]])
        late, room = LATE.reshape(scores.LATE_SHAPE), np.zeros((*drawing.LADDER_ROOM, 1))
        drawing.fill_ladders(*means[:: 1 - 2 * side], given[None], side, late, room, ladder)
        drawn = np.bincount([drawing.draw_margin(ladder, 0, n) for n in range(2**16)], None, 17)
        assert drawn[1:] / 2**16 == pytest.approx(by_margin / by_margin.sum(), abs=1e-4)
