"""The sampler and its caches, on posteriors that are known exactly."""

import arviz as az
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import nhl
from nhl.inference import checks, compiling
from nhl.inference.density import Density
from nhl.inference.one_step import nearest_gaussian, sample_around

SHAPES = np.array([6.0, 10.0, 30.0])


@pytest.fixture(scope="module")
def skewed():
    with pm.Model() as model:
        pm.Gamma("rate", SHAPES, 1)
    return Density(model)


@pytest.mark.parametrize("off_by", [0, 0.15])
def test_draws_follow_the_posterior_and_not_the_gaussian_that_guides_them(skewed, off_by):
    mean, root = nearest_gaussian(skewed)
    points, _ = sample_around(
        skewed, mean + off_by, root * (1 + off_by), draws=10_000, tune=200, chains=2, seed=1
    )
    levels = stats.gamma(SHAPES).cdf(np.exp(points.reshape(-1, 3)))
    for level in 0.03, 0.5, 0.97:  # the Gaussian itself misses the outer two by 0.01 or more
        error = np.sqrt(level * (1 - level) / len(levels))
        assert (levels < level).mean(axis=0) == pytest.approx(level, abs=6 * error)


def test_a_fit_that_is_far_from_gaussian_falls_back_on_plain_nuts():
    class Lopsided(nhl.Model):
        nearly_gaussian = True

        def rates(self, draws, fixtures, rng):
            return nhl.models.Rates(draws["rate"][:, :1], draws["rate"][:, 1:2])

        def build(self, games, morning):
            with pm.Model() as model:
                pm.Gamma("rate", 2, 1, shape=100)
            return model

    idata = nhl.fit(nhl.load_games(2013), Lopsided, retry=False)
    assert idata.sample_stats["n_steps"].mean() > 2 and nhl.diagnose(idata).passed.all()
    assert float(idata.posterior["rate"].mean()) == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize("length", [200, 201])
def test_the_checks_give_the_figures_of_arviz(length):
    rng = np.random.default_rng(length)
    draws = rng.standard_t(3, (3, length, 4)).cumsum(axis=1) * [0.01, 1, 1, 1]
    draws[..., 0] += rng.normal(size=(3, length)) * [[1], [1], [3]]  # chains differ in their tails
    draws[..., 1] = draws[..., 1].round()  # ties
    posterior = az.from_dict({"posterior": {"x": draws}})
    expected = [az.rhat(posterior)["x"], az.ess(posterior)["x"]]
    assert checks._convergence(np.moveaxis(draws, -1, 0)) == pytest.approx(
        np.array(expected), rel=1e-9
    )


def test_other_data_reuse_a_compiled_function_and_another_graph_does_not(monkeypatch):
    calls, compile_it = [], compiling._compile
    monkeypatch.setattr(compiling, "_compile", lambda *given: calls.append(1) or compile_it(*given))

    def gradient(data, power):
        x = pt.dvector("x")
        output = (x**power * pt.log(pytensor.shared(np.array(data)))).sum()
        return compiling.with_gradient([x], output)(np.array([1.0, 2.0]))[1]

    assert gradient([2.0, 3.0], 2) == pytest.approx([2 * np.log(2), 4 * np.log(3)])
    assert gradient([5.0, 7.0], 2) == pytest.approx([2 * np.log(5), 4 * np.log(7)])
    assert len(calls) == 1
    assert gradient([5.0, 7.0], 3) == pytest.approx([3 * np.log(5), 12 * np.log(7)])


@pytest.mark.filterwarnings("ignore:The `pymc.dims` module is experimental")
def test_a_fit_of_unusual_variables_is_saved_and_read_back(monkeypatch, tmp_path):
    import pymc.dims as pmd

    class Unusual(nhl.Model):
        def rates(self, draws, fixtures, rng):
            return nhl.models.Rates(*np.exp(draws["attack"].T[..., None] / 9))

        def build(self, games, morning):
            with pm.Model(coords={"team": ["A", "B"]}) as model:
                attack = pmd.Normal("attack", 0, 1, dims="team").values
                pm.Deterministic(r"$\lambda$ > 0", attack > 0, dims="team")
            return model

    monkeypatch.chdir(tmp_path)
    run = nhl.Run(2013, model=Unusual)
    run.save_posterior(nhl.fit(run.games, Unusual))
    assert float(run.posterior().posterior[r"$\lambda$ > 0"].mean()) == pytest.approx(0.5, abs=0.03)
