"""What an analyst changes must reach the odds, or be refused with the reason."""

import ast
import json
import runpy
import subprocess
import sys

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest
import xarray as xr
from scipy import stats

import nhl
from nhl.games import table
from nhl.inference import sampling
from nhl.inference.compiling import INTERPRETED, interpreted
from nhl.inference.density import Density
from nhl.inference.guard import guarded
from nhl.inference.posterior import unpack
from nhl.inference.rates import checked_rates
from nhl.models import Draws, Dynamic, Rates, Shootout, is_edited, scores, teams_of
from nhl.models.drawing import draw_scores
from nhl.models.fixtures import supposed
from tests.conftest import ROOT
from tests.made_up import with_results

pytestmark = pytest.mark.xdist_group("own models")


@pytest.fixture(scope="module")
def games():
    return nhl.load_games(2023, "2023-01-15")


def cell(*edits):
    """The class in the fit notebook's model cell, in a namespace that has only `nhl`."""
    cells = json.loads((ROOT / "notebooks/02_fit.ipynb").read_bytes())["cells"]
    source = next("".join(c["source"]) for c in cells if "model" in c["metadata"].get("tags", []))
    for old, new in edits:
        assert old in source
        source = source.replace(old, new, 1)
    names = {"nhl": nhl, "__name__": "__main__"}
    exec(source, names)
    return names["Edited"], source


def nearby(games, model, size=30, priors=None, covariates=None, players=None, **fixed):
    """Draws scattered about the starting point and put through the guard, with no sampling."""
    model, training, morning, built, *_ = sampling.set_up(games, model, priors, covariates, players)
    density, rng = Density(built), np.random.default_rng(0)
    points = density.start + rng.normal(0, 0.03, (size, len(density.start)))
    for name, value in fixed.items():
        points[:, density.owners == name] = value
    draws = Draws(density.expand(points), model.summaries(training, morning), morning)
    return model, guarded(model, draws, training, built)


def rates(model, draws, home=0, away=1, **columns):
    fixture = supposed(draws.morning, [home], [away]).assign(**columns)
    return checked_rates(model, draws, model.fixtures(draws, fixture), np.random.default_rng(0))


class Plain(nhl.Model):
    def extra(self, games):
        return 0

    def observe(self, name, rate, goals):
        pm.Poisson(name, rate, observed=goals, dims="game")

    def build(self, games, morning):
        home, away = games.home_idx.to_numpy(), games.away_idx.to_numpy()
        with pm.Model(coords={"team": teams_of(morning.season), "game": games.game_id}) as model:
            level = pm.Normal("intercept", 1, 0.5) + self.extra(games)
            edge = pm.Normal("home_ice", 0, 0.2) * games.home_ice.to_numpy()
            attack, defence = (pm.ZeroSumNormal(n, 0.1, dims="team") for n in ("attack", "defence"))
            rate = pm.math.exp(level + edge + attack[home] - defence[away])
            self.observe("home_goals", rate, games.home_regulation)
            rate = pm.math.exp(level + attack[away] - defence[home])
            self.observe("away_goals", rate, games.away_regulation)
        return model


class Saturdays(Plain):
    def extra(self, games):
        return pm.Normal("saturday", 0, 0.5) * (games.date.dt.day_of_week == 5).to_numpy()


class Spread(Plain):
    def observe(self, name, rate, goals):
        pm.NegativeBinomial(name, mu=rate, alpha=2, observed=goals, dims="game")


def test_the_cell_holds_the_default_model_and_runs_by_itself(games):
    edited, source = cell()
    assert not is_edited(ast.parse(source))
    assert nearby(games, edited)[1].graph_games is None


@pytest.mark.parametrize(
    ("old", "new", "is_chosen"),
    [
        ("# The two rates.", "# My notes.", False),
        ("level - rest", "level", True),
        ("    def build", "    target_accept = 0.9\n\n    def build", True),
        ("        return model", "        return model\nEdited.target_accept = 0.9", True),
    ],
)
def test_a_run_takes_the_cell_when_the_plan_calls_it_edited(
    monkeypatch, tmp_path, old, new, is_chosen
):
    monkeypatch.chdir(tmp_path)
    source = cell((old, new))[1]
    (path := tmp_path / "cell.py").write_text(source)
    in_cell = runpy.run_path(str(path), {"nhl": nhl})["Edited"]
    assert is_edited(ast.parse(source)) == is_chosen
    assert (nhl.Run(2013).choose(in_cell) is in_cell) == is_chosen
    assert nhl.Run(2013, model="pairwise").choose(in_cell) is not in_cell


@pytest.mark.parametrize("model", ["dynamic", "pairwise", "shootout"])
def test_our_fast_rates_agree_with_our_likelihoods(games, model):
    games = games.assign(x=games.game_id % 3, home_y=games.game_id % 5, away_y=games.game_id % 7)
    priors = {"fatigue_step": 0.01} if model == "dynamic" else None
    assert nearby(games, model, priors=priors, covariates=["x", "y"])[1].graph_games is None


def test_a_term_and_a_likelihood_edited_in_the_cell_reach_the_rates(games):
    saturday = 'pm.Normal("saturday", 0, 1) * (games.date.dt.day_of_week == 5).to_numpy()'
    edited, _ = cell(
        ("level = intercept", f"level = {saturday} + intercept"),
        ("pm.Poisson,", "pm.NegativeBinomial, alpha=4,"),
    )
    model, draws = nearby(games, edited, saturday=0.2)
    friday, saturday = (rates(model, draws, date=pd.Timestamp(2023, 1, day)) for day in (20, 21))
    usual = rates(Dynamic(), Draws(draws.values, draws.known, draws.morning))
    assert friday.home == pytest.approx(usual.home, rel=1e-3)
    assert saturday.away == pytest.approx(usual.away * np.exp(0.2), rel=1e-3)
    for name in *scores.TIES, "late":
        assert getattr(friday, name) == pytest.approx(getattr(usual, name))
    mean = usual.home[0, 0]
    expected = stats.nbinom(4, 4 / (4 + mean)).pmf(np.arange(10))
    assert friday.grid[0, 0].sum(axis=1)[:10] == pytest.approx(expected, rel=1e-3)


def test_a_rink_term_reaches_the_rates(games):
    class Rinks(Plain):
        def extra(self, games):
            return pm.Normal("rink", 0, 0.2, dims="team")[games.home_idx.to_numpy()]

    model, draws = nearby(games, Rinks, rink=np.linspace(-0.3, 0.3, 32))
    plain = Draws(draws.values, {}, draws.morning)
    for home, effect in (0, -0.3), (31, 0.3):
        ratio = rates(model, draws, home).away / rates(Plain(), plain, home).away
        assert ratio == pytest.approx(np.exp(effect))


def test_a_planted_saturday_term_is_fitted_forecast_and_kept(games, tmp_path):
    known, rng = table.played(games), np.random.default_rng(0)
    goals = rng.poisson(2.5 * np.exp(0.4 * (known.date.dt.day_of_week == 5)), (2, len(known))).T
    games = pd.concat([with_results(known, goals, rng), games.drop(known.index)])
    idata = nhl.fit(games, Saturdays, draws=300)
    odds = nhl.game_odds(games, idata)
    by_day = odds.groupby(odds.date.dt.day_of_week == 5).away_expected_goals.mean()
    assert np.log(by_day[True] / by_day[False]) == pytest.approx(0.4, abs=0.1)
    assert nhl.simulate(games, idata, 2000).odds.cup.sum() == pytest.approx(1)

    # Neither a change to the class, nor a kernel that has never seen it, changes the fit.
    idata.to_netcdf(tmp_path / "fit.nc")
    before = nhl.matchup(idata, "CGY", "EDM").chance
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Plain, "build", None)
        nhl.inference.frozen._unpickled.cache_clear()
        assert nhl.matchup(idata, "CGY", "EDM").chance.equals(before)
        assert Plain.build is None
    code = "import nhl, xarray; fit = xarray.load_datatree('fit.nc')\n"
    code += "print(nhl.matchup(fit, 'CGY', 'EDM').chance.iloc[0])"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)
    assert float(printed) == pytest.approx(before.iloc[0])


def test_negative_binomial_goals_are_simulated_as_such(games):
    from nhl.forecast.seasons import play_out

    strengths = np.r_[0.8, np.zeros(30)]
    model, draws = nearby(games, Spread, 64, intercept=np.log(3), attack=strengths)
    goals = draw_scores(
        rates(model, draws.take(np.zeros(20_000, int)), 5, 6), np.random.default_rng(0)
    )
    mean = goals[..., 1].mean()
    assert goals[..., 1].var() == pytest.approx(mean + mean**2 / 2, rel=0.08)
    spread, plain = (
        play_out(games, one, its, 20_000, 1).odds.cup["ANA"]
        for one, its in ((model, draws), (Plain(), Draws(draws.values, {}, draws.morning)))
    )
    assert spread < plain - 0.03  # more luck helps the weaker clubs


class OwnRates(Saturdays):
    def rates(self, draws, fixtures, rng):
        goals, day = super().rates(draws, fixtures, rng), fixtures.games.date.dt.day_of_week
        more = np.exp(draws["saturday"][:, None] * (day == self.day).to_numpy())
        return Rates(goals.home * more, goals.away * more)


class Weighted(Saturdays):
    def observe(self, name, rate, goals):
        pm.Potential(name, 0.9 * pm.logp(pm.Poisson.dist(rate), goals.to_numpy()))


class ByGame(Plain):
    def extra(self, games):
        return pm.Normal("noise", 0, 0.1, dims="game")


class Peeking(Plain):
    def extra(self, games):
        return pm.Normal("winning", 0, 0.1) * games.home_won.to_numpy()


class AddedOn(Dynamic):
    def build(self, games, morning):
        with super().build(games, morning) as model:
            rate = pm.math.exp(1 + Saturdays().extra(games))
            pm.Poisson("again", rate, observed=games.home_regulation)
        return model


class OwnTies(Shootout):
    def rates(self, draws, fixtures, rng):
        return nhl.Model.rates(self, draws, fixtures, rng)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (type("Sundays", (OwnRates,), {"day": 6}), "`rates` of sundays disagree .* scores of"),
        (OwnTies, "disagree .* in tied games"),
        (Weighted, "fits saturday, which no forecast would use"),
        (AddedOn, "fits saturday, which no forecast would use"),
        (ByGame, "noise has a value for each fitted game"),
        (Peeking, "Does a term read results"),
    ],
)
def test_a_term_that_cannot_reach_the_odds_is_refused(games, model, reason):
    with pytest.raises(nhl.ForecastError, match=reason):
        nearby(games, model)


def test_rates_that_agree_and_weighted_games_keep_the_fast_path(games):
    weighted = type("Recent", (Weighted,), {"extra": Plain.extra})
    for model in type("Right", (OwnRates,), {"day": 5}), weighted:
        assert nearby(games, model)[1].graph_games is None


def test_the_score_distribution_sums_to_one_after_set_data(games):
    built = nhl.build(games[(games.season == 2023) & (games.date < "2022-11-10")])
    size = len(built["scores_seen"].get_value())
    logp, point = built.logp(built["score"], sum=False)[0], built.initial_point()
    evaluate, total = interpreted(built.value_vars, [logp]), 0
    for score in np.ndindex(16, 16):
        pm.set_data({"scores_seen": np.tile(score, (size, 1))}, built)
        total += np.exp(evaluate(*point.values())[0])
    assert total == pytest.approx(np.ones(size), abs=1e-4)


def test_a_quick_look_is_rough_and_a_failed_fit_gives_no_odds(games):
    idata = nhl.fit(games, draws=500)
    assert idata.attrs["rough"] and idata.sample_stats["n_steps"].max() == 1
    assert nhl.diagnose(idata).passed.all() and "1.04" in nhl.diagnose(idata).wanted.iloc[0]
    idata["checks"]["rhat"] = idata["checks"]["rhat"].clip(2.1)
    assert len(nhl.ratings(idata)) == 32
    for call in nhl.game_odds, nhl.simulate, nhl.what_if:
        with pytest.raises(nhl.ForecastError, match="failed its checks: largest R-hat 2"):
            call(games, idata)


def test_ctrl_c_during_the_first_import_leaves_pymc_whole():
    code = """
import os, signal, sys, threading, time, nhl
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
def press():
    while "pytensor.tensor" not in sys.modules:
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=press).start()
try:
    nhl.fit
except KeyboardInterrupt:
    print(len(nhl.build(nhl.load_games(2013), "shootout").free_RVs))
"""
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"8"


@pytest.fixture(scope="module")
def plain_draws(games):
    """As a user's own sampler might give them: clubs by name, and in another order."""
    rng, teams = np.random.default_rng(0), teams_of(2023)[::-1]
    season = table.played(games[games.season == 2023])
    against = pd.concat(
        [season.groupby("home").away_goals.mean(), season.groupby("away").home_goals.mean()], axis=1
    ).mean(axis=1)
    values = {"intercept": 1.1, "home_ice": 0.05, "attack": np.linspace(-0.1, 0.1, 32)}
    values["defence"] = np.log(against.mean() / against[teams]).to_numpy()
    values = {n: v + rng.normal(0, 0.01, (2, 500, *np.shape(v))) for n, v in values.items()}
    names = [nhl.games.clubs.name(team, 2023) for team in teams]
    return az.from_dict(
        {"posterior": values},
        dims={"attack": ["team"], "defence": ["team"]},
        coords={"team": names},
    )


def test_plain_draws_are_adopted(games, plain_draws):
    fit = nhl.adopt(plain_draws, games)
    assert nhl.ratings(fit).attack["ANA"] == pytest.approx(0.1, abs=0.002)
    draws, grid = unpack(fit)[1], nhl.score_grid(fit, "ANA", "ARI", neutral=True)
    mean = np.exp(1.1 + 0.1 - draws["defence"][:, 1].mean())
    assert grid.sum(axis=1) @ grid.index == pytest.approx(mean, rel=0.002)


def test_draws_that_would_mislead_are_not_adopted(games, plain_draws):
    def changed(posterior, **groups):
        return xr.DataTree.from_dict({"posterior": posterior} | groups)

    posterior = plain_draws["posterior"].to_dataset()
    fitted = nhl.Model().training_games(games)[0]
    seen = {side: ("game", fitted[f"{side}_regulation"]) for side in ("home", "away")}
    terms = dict.fromkeys(seen, (("chain", "draw", "game"), np.full((2, 500, len(fitted)), -2.0)))
    other = {"observed_data": xr.Dataset(seen), "log_likelihood": xr.Dataset(terms)}
    for idata, options, reason in [
        (changed(posterior.assign(defence=-posterior.defence)), {}, "change its sign"),
        (changed(posterior.drop_vars("home_ice")), {}, "lack that for home_ice"),
        (changed(posterior.isel(team=slice(31))), {}, "32 clubs once"),
        (changed(posterior, **other), {}, "disagree with the draws' likelihood"),
        (changed(posterior), {"model": "shootout"}, "Only one of the draws and the shootout"),
        (posterior, {}, "Expected draws"),
    ]:
        with pytest.raises(nhl.ForecastError, match=reason):
            nhl.adopt(idata, games, **options)


def test_pymc_draws_from_the_built_model(games):
    few = games[(games.season == 2023) & (games.date < "2022-10-20")]
    with nhl.build(few), pytensor.config.change_flags(cxx=""):
        drawn = pm.sample_prior_predictive(20, compile_kwargs={"mode": INTERPRETED}, random_seed=1)
    assert float(drawn.prior_predictive["score"].mean()) == pytest.approx(2.9, abs=0.3)


def test_a_model_with_no_fast_refit_is_backtested_from_its_graph():
    games = nhl.load_games(2023, "2022-11-10")
    rows = nhl.backtest(2023, Saturdays, games=games)
    fitted = rows.dropna(subset="over_5_5")  # the constant stands in for the first games
    assert 0 < len(rows) - len(fitted) < 50 and fitted.home_win.std() > 0.01
