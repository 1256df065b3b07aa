import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

import nhl
from nhl.forecast.odds import chances, remaining_games
from nhl.games import table
from nhl.inference import checks, refits
from nhl.inference import filter as kalman
from nhl.inference.compiling import INTERPRETED, interpreted, observed
from nhl.inference.density import Density
from nhl.inference.posterior import read, unpack
from nhl.inference.refits import posteriors
from nhl.models import Dynamic, Fixtures, Pairwise, effects, scores, teams_of
from nhl.models.drawing import draw_scores
from nhl.models.drift import Drift
from nhl.models.fixtures import prepare
from tests.made_up import with_results

pytestmark = pytest.mark.xdist_group("fits")
RUNS = [(2018, "2018-03-24", "pairwise"), (2023, "playoffs", "shootout"), (2023, None, "dynamic")]
# Robinson's: home in regulation, home later, away in regulation, away later.
ROBINSON = {
    ("SJS", "CGY"): [0.5025, 0.1015, 0.3230, 0.0730],
    ("LAK", "CGY"): [0.4605, 0.0725, 0.3535, 0.1135],
    ("CGY", "CBJ"): [0.4245, 0.0715, 0.4045, 0.0995],
    ("CGY", "EDM"): [0.4375, 0.0345, 0.3880, 0.1400],
    ("CGY", "ARI"): [0.5215, 0.1185, 0.3165, 0.0435],
    ("WPG", "CGY"): [0.5205, 0.0705, 0.3080, 0.1010],
    ("CGY", "VGK"): [0.3920, 0.0340, 0.4330, 0.1410],
}


def test_pairwise_meets_the_published_odds(fitted):
    games, idata = fitted(*RUNS[0])
    odds = nhl.game_odds(games, idata).set_index(["home", "away"])
    assert (idata.attrs["games"], len(odds)) == (2379, 122)
    four = pd.concat(
        [odds.home_reg, odds.home_ot + odds.home_so, odds.away_reg, odds.away_ot + odds.away_so],
        axis=1,
    )
    assert four.loc[list(ROBINSON)].to_numpy() == pytest.approx(
        np.array(list(ROBINSON.values())), abs=0.025
    )


def test_shootout_meets_an_independent_fit(fitted):
    games, idata = fitted(*RUNS[1])
    attack = nhl.ratings(idata).attack[["EDM", "BOS", "BUF", "ANA", "CHI"]]
    assert attack.to_numpy() == pytest.approx([0.171, 0.109, 0.103, -0.146, -0.154], abs=0.015)
    odds = nhl.simulate(games, idata, 200_000).odds.loc[
        ["BOS", "DAL", "VGK", "FLA"], "round2":"cup"
    ]
    expected = [
        [0.851, 0.649, 0.473, 0.360],
        [0.638, 0.366, 0.212, 0.087],
        [0.568, 0.292, 0.144, 0.050],
        [0.149, 0.059, 0.021, 0.009],
    ]
    assert odds.to_numpy() == pytest.approx(np.array(expected), abs=0.015)


@pytest.mark.filterwarnings("ignore:The following trace variables")
@pytest.mark.parametrize("run", RUNS)
def test_every_fit_is_healthy_and_works_with_arviz_and_pymc(fitted, run, tmp_path):
    games, idata = fitted(*run)
    assert nhl.diagnose(idata).passed.all()
    idata.to_netcdf(tmp_path / "posterior.nc")
    opened = az.from_netcdf(tmp_path / "posterior.nc")
    assert (tmp_path / "posterior.nc").stat().st_size < 30e6
    assert -4.3 < az.loo(opened).elpd / opened.log_likelihood.sizes["game_id"] < -3.8
    for group in "prior_predictive", "posterior_predictive":
        az.plot_ppc_dist(opened, group=group, kind="ecdf", num_samples=3)
    az.plot_ppc_rootogram(opened)
    built = nhl.build(games, run[2])
    name = built.observed_RVs[0].name
    replayed = pm.sample_posterior_predictive(
        opened["posterior"].to_dataset().isel(draw=slice(20)),
        built,
        var_names=[name],
        progressbar=False,
        random_seed=1,
        compile_kwargs={"mode": INTERPRETED},
    )
    assert replayed.posterior_predictive[name].mean() == pytest.approx(
        observed(built, built[name]).mean(), abs=0.06
    )


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")  # few draws, to be quick
def test_arviz_compares_our_models_on_the_same_results(fitted):
    games, dynamic = fitted(*RUNS[2])
    fits = {name: nhl.fit(games, name, draws=300) for name in ("pairwise", "shootout")}
    compared = az.compare(fits | {"dynamic": dynamic})
    assert compared.index[0] == "dynamic" and np.ptp(compared.elpd) < 0.15 * 1183
    assert {fit.log_likelihood.sizes["game_id"] for fit in (*fits.values(), dynamic)} == {1183}


@pytest.mark.parametrize("run", RUNS)
def test_the_fast_refit_agrees_with_the_full_fit(fitted, run):
    games, idata = fitted(*run)
    model, draws = unpack(idata)
    fast = next(posteriors(model, games, run[0], [draws.morning.date], 2000, 1))
    left = remaining_games(games, draws)
    gaps = (chances(model, draws, left, 1)[0] - chances(model, fast, left, 1)[0])[:, :3].sum(axis=1)
    assert np.abs(gaps).mean() < 0.005
    assert fast["attack"].std(axis=0).mean() == pytest.approx(
        draws["attack"].std(axis=0).mean(), rel=0.1
    )


def test_only_the_late_game_gets_the_margins_right(fitted):
    def worst_miss(run):
        idata = fitted(*run)[1]
        replayed, real = idata.posterior_predictive["margin"], idata.observed_data["margin"]
        return max(abs((replayed == size).mean() - (real == size).mean()) for size in range(5))

    assert worst_miss(RUNS[2]) < 0.025 < 0.1 < worst_miss(RUNS[1])


@pytest.mark.parametrize("run", [RUNS[0], RUNS[2]])
def test_the_same_seed_gives_the_same_fit(fitted, run):
    games, idata = fitted(*run)
    xr.testing.assert_equal(nhl.fit(games, run[2]).posterior, idata.posterior)


def test_one_step_a_draw_finds_the_posterior_that_plain_nuts_does(fitted):
    games, idata = fitted(*RUNS[2])
    plain = type("Plain", (Dynamic,), {"nearly_gaussian": False})
    ours, theirs = unpack(idata)[1], unpack(nhl.fit(games, plain, draws=1000, retry=False))[1]
    assert idata.sample_stats["n_steps"].max() == 1
    for name in "attack", "defence", *(name for name in effects.LEAGUE if name in ours.values):
        spread = theirs[name].std(axis=0)
        assert np.abs((ours[name].mean(axis=0) - theirs[name].mean(axis=0)) / spread).max() < 0.15
        assert ours[name].std(axis=0) == pytest.approx(spread, rel=0.12)


def test_a_matchup_is_one_distribution(fitted):
    _, idata = fitted(*RUNS[2])
    odds, grid = nhl.matchup(idata, "Flames", "edm"), nhl.score_grid(idata, "CGY", "EDM").to_numpy()
    assert odds.chance["CGY in regulation"] == pytest.approx(np.tril(grid, -1).sum(), abs=1e-5)
    assert odds.chance["EDM by 2 or more (-1.5)"] == pytest.approx(np.triu(grid, 2).sum())
    assert odds.chance["under 5.5 goals"] == pytest.approx(
        grid[np.add(*np.indices(grid.shape)) <= 5].sum(), abs=1e-5
    )
    assert odds.moneyline["CGY win"] == pytest.approx(-odds.moneyline["EDM win"])
    there, back = (
        nhl.matchup(idata, *pair, neutral=True).chance["CGY win"]
        for pair in (("CGY", "EDM"), ("EDM", "CGY"))
    )
    assert there == pytest.approx(back, abs=1e-5) and there < odds.chance["CGY win"]


def assert_recovers(idata, truth):
    """True values should be as far from the posterior means as the posterior says."""
    _, draws = read(idata)
    for name, value in truth.items():
        misses = (value - draws[name].mean(axis=0)) / draws[name].std(axis=0)
        assert np.abs(misses).max() < 3.7, name
        if np.size(value) > 1:
            assert (
                0.6 < misses.std() < 1.4
                and np.corrcoef(value, draws[name].mean(axis=0))[0, 1] > 0.6
            ), name


@pytest.mark.parametrize("run", RUNS[:2])
def test_static_models_recover_known_parameters(run):
    games, rng = nhl.load_games(run[0], "playoffs", earlier=1), np.random.default_rng(3)
    attack, defence = (
        values - values.mean() for values in rng.normal(0, 0.12, (2, len(teams_of(run[0]))))
    )
    ready = prepare(games, table.morning_of(games))
    home = 1.05 + 0.15 * ready.home_ice + attack[ready.home_idx] - defence[ready.away_idx]
    rates = np.exp(np.column_stack([home, 1.05 + attack[ready.away_idx] - defence[ready.home_idx]]))
    made_up = with_results(
        games,
        rng.poisson(rates),
        rng,
        1 - np.exp(-rates.sum(axis=1) / 12),
        rates[:, 0] / rates.sum(axis=1),
    )
    truth = {
        "attack": attack,
        "defence": defence,
        "intercept": 1.05,
        "home_ice": 0.15,
        "attack_spread": 0.12,
    }
    assert_recovers(nhl.fit(made_up, run[2], draws=500, retry=False), truth)


@pytest.fixture(scope="module")
def made_up_league():
    """Three seasons played by the dynamic model's own story, day by day, with shots."""
    games, rng, priors = (
        nhl.load_games(2024, "playoffs"),
        np.random.default_rng(1),
        Dynamic().priors,
    )
    ready, drift = prepare(games, table.morning_of(games)), Drift(priors)
    seen = effects.observations(ready, 2024)
    league = {name: mean for name, (mean, *_) in effects.LEAGUE.items()} | {
        "intercept": 1.05,
        "fatigue": 0.05,
        "overtime": -0.5,
    }
    late = scores.late_table(scores.sigmoid(np.array([league[name] for name in scores.LATE_GAME])))
    traits, before, parts = np.zeros((4, 32)), None, []
    for (season, date), day in ready.groupby(["season", "date"]):
        step = (
            drift.over_summer()
            if before and season != before[0]
            else drift.over_days((date - before[1]).days)
            if before
            else (np.ones(4), drift.opening_variance())
        )
        traits, before = (
            step[0][:, None] * traits + np.sqrt(step[1])[:, None] * rng.normal(size=traits.shape),
            (season, date),
        )
        traits -= traits.mean(axis=1, keepdims=True)
        game, strengths = (
            {name: values[..., day.index] for name, values in seen.items()},
            drift.loadings @ traits,
        )
        sides = strengths[:, day.home_idx], strengths[:, day.away_idx]
        log_home, log_away = effects.log_rates(*sides, league, game)
        goals = draw_scores(
            scores.Rates(np.exp(log_home)[None], np.exp(log_away)[None], late=late).arrays(
                (1, len(day))
            ),
            rng,
        )[0]
        game |= {
            "lead": (goals[:, 0] - goals[:, 1]).clip(-3, 3),
            "leading": np.sign(goals[:, 0] - goals[:, 1]),
        }
        ratio = rng.normal(
            effects.expected_shot_ratio(sides[0][2] - sides[1][2], league, game), priors["shots_sd"]
        )
        day = with_results(
            games.loc[day.index],
            goals,
            rng,
            scores.sigmoid(0.4),
            scores.sigmoid(log_home - log_away),
        )
        parts.append(
            day.assign(
                home_shots=np.round(30 * np.exp(ratio / 2)),
                away_shots=np.round(30 * np.exp(-ratio / 2)),
            )
        )
    fitted = {
        n: v for n, v in league.items() if n not in [*effects.LINEUP_EFFECTS, "shots_skaters"]
    }
    return pd.concat(parts), {"attack": strengths[0], "defence": strengths[1]} | fitted


def test_the_dynamic_model_recovers_a_made_up_league(made_up_league):
    games, truth = made_up_league
    assert_recovers(nhl.fit(games, draws=400, retry=False), truth)


def test_the_filter_and_pymc_have_one_likelihood(made_up_league):
    games, model, rng = (
        made_up_league[0].query("season == 2024").head(8),
        Dynamic(),
        np.random.default_rng(0),
    )
    games = games.assign(
        date=games.date.min(), home_empty_net_goals=[1, 0, np.nan, 0] * 2, away_empty_net_goals=0.0
    )
    games.iloc[:2, games.columns.get_indexer([*table.GOALS, "decided"])] = [
        [3, 2, "OT"],
        [1, 2, "SO"],
    ]
    training, morning = model.training_games(games)
    built, state = model.build(training, morning), kalman.State(32, model.priors)
    seen, density = kalman.observations(model, training, 2024), Density(built)
    evaluate, gaps = interpreted(built.value_vars, [built.observedlogp]), []
    # With club weights at zero, the league's effects alone set every predictor.
    for _ in range(3):
        point = {
            name: start + rng.normal(0, 0.1, np.shape(start)) * ("path_weights" not in name)
            for name, start in built.initial_point().items()
        }
        values = density.expand(np.concatenate([*map(np.ravel, point.values())])[None])
        league = [values.get(name, [0])[0] for name in effects.LEAGUE]
        predictors = state.design(seen) @ np.r_[np.zeros(state.size), league]
        theirs = kalman.log_likelihood(predictors, seen, model.priors).sum()
        gaps.append(evaluate(*point.values())[0] - theirs)
    assert np.ptp(gaps) < 1e-8


def test_drift_to_come_widens_the_future(fitted):
    games, idata = fitted(*RUNS[2])
    model, draws = unpack(idata)
    left = remaining_games(games, draws)

    def spread(days):
        later = Fixtures(left.assign(days_ahead=days))
        return np.log(model.rates(draws, later, np.random.default_rng(0)).home).std(axis=0).mean()

    assert spread(150) > 1.15 * spread(0)


def test_a_new_club_starts_below_average_and_least_known():
    games = nhl.load_games(2022, "preseason")
    draws = next(posteriors(Dynamic(), games, 2022, [table.morning_of(games).date], 2000, 1))
    strength, seattle = draws["attack"] + draws["defence"], teams_of(2022).index("SEA")
    assert strength[:, seattle].mean() < -0.05 and strength.std(axis=0).argmax() == seattle


def test_bad_choices_are_refused_in_a_line():
    games = nhl.load_games(2023, "preseason")
    for options, message in [
        ({"model": "shootout"}, "needs 30 games to learn from, and has 0"),
        ({"model": "elo"}, "Use .*dynamic"),
        ({"model": "absent.py"}, "no model file"),
        ({"priors": {"home_ise_sd": 1}}, "has no prior 'home_ise_sd'"),
        ({"priors": {"home_ice_sd": -1}}, "above zero"),
        ({"draws": 1.5}, "whole number"),
    ]:
        with pytest.raises(nhl.ForecastError, match=message):
            nhl.fit(games, **options)


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda x, stats: x[0].__iadd__(1), "R-hat"),
        (lambda x, stats: np.copyto(x, x[:, :100].repeat(10, axis=1)), "effective size"),
        (lambda x, stats: np.cumsum(stats["energy"], axis=1, out=stats["energy"]), "BFMI"),
        (lambda x, stats: stats["diverging"][0, :5].fill(True), "divergences"),
    ],
)
def test_each_check_can_fail(spoil, problem):
    rng = np.random.default_rng(0)
    x, stats = (
        rng.normal(size=(2, 1000)),
        {"energy": rng.normal(size=(2, 1000)), "diverging": np.zeros((2, 1000), bool)},
    )

    def problems():
        idata = az.from_dict({"posterior": {"x": x}, "sample_stats": stats})
        return checks.problems(checks.measure(idata))

    assert problems() == ""
    spoil(x, stats)
    assert problem in problems()


def test_subclasses_change_priors_and_lose_fast_refits_that_would_be_wrong():
    class Forgetful(Dynamic):
        control_keep = 0.1

        def select(self, games, morning):
            return table.played(games).tail(300)

    class Rebuilt(Pairwise):
        def build(self, games, morning):
            return super().build(games, morning)

    assert Forgetful().priors == Dynamic().priors | {"control_keep": 0.1}
    for model in Forgetful(), Rebuilt():
        assert refits._fast_refits(model, None, [], 10, 0) is None


def test_a_long_memory_needs_its_seasons():
    model = type("Longer", (Pairwise,), {"earlier_seasons": 5})()
    for call in nhl.fit, nhl.timeline:
        with pytest.raises(nhl.ForecastError, match="earlier=5"):
            call(nhl.load_games(2023), model)
    for season, first in (2023, 2018), (2011, 2008):
        assert model.training_games(nhl.load_games(season, earlier=5))[0].season.min() == first


def test_a_model_cannot_pass_for_a_baseline():
    assert type("Elo", (nhl.Model,), {}).name == "my_elo"


def test_a_posterior_in_the_form_that_the_last_release_stored_gives_the_same_odds(fitted):
    games, idata = fitted(*RUNS[2])
    kept = ["club_z", "traits", "attack", "defence"]
    posterior = idata["posterior"].to_dataset().rename(path_weights="club_z")
    posterior = posterior[kept + [name for name in effects.LEAGUE if name in posterior]]
    summaries = idata["summaries"].to_dataset().drop_vars("seasons")
    old = xr.DataTree.from_dict({"posterior": posterior, "summaries": summaries})
    old.attrs = {name: idata.attrs[name] for name in ("model", "season", "as_of")} | {
        "priors": "{}"
    }
    pd.testing.assert_frame_equal(nhl.game_odds(games, old), nhl.game_odds(games, idata))
    pd.testing.assert_frame_equal(nhl.rating_history(old), nhl.rating_history(idata))
