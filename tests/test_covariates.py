import numpy as np
import pandas as pd
import pytest

import nhl
from nhl.forecast.odds import chances, remaining_games
from nhl.games import table
from nhl.inference.posterior import unpack
from nhl.inference.refits import posteriors
from nhl.models import covariates
from tests.made_up import with_results

pytestmark = pytest.mark.xdist_group("covariates")
ATTACK, EDGE = 0.2, 0.15


@pytest.fixture(scope="module")
def games():
    """`boost` helps a side's attack, `crowd` the home edge, and `noise` nothing."""
    games, rng = nhl.load_games(2023, "2023-02-15"), np.random.default_rng(0)
    names = ["home_boost", "away_boost", "crowd", "noise"]
    games[names] = rng.integers(2, size=(len(games), 4))
    known = table.played(games)
    edge = EDGE * known.crowd.to_numpy()[:, None] * [1, -1]
    log_rates = 0.95 + ATTACK * known[["home_boost", "away_boost"]].to_numpy() + edge
    teams = sorted({*games.home})
    attack, defence = (pd.Series(rng.normal(0, 0.1, len(teams)), teams) for _ in range(2))
    sides = known[["home", "away"]]
    log_rates += sides.map(attack.get).to_numpy() - sides.map(defence.get).to_numpy()[:, ::-1]
    return pd.concat(
        [with_results(known, rng.poisson(np.exp(log_rates)), rng), games.drop(known.index)]
    ).sort_index()


@pytest.fixture(scope="module")
def idata(games):
    return nhl.fit(games, "pairwise", covariates=["boost", "crowd", "noise"], draws=500)


def test_planted_covariates_are_recovered_and_move_games_to_come(games, idata):
    effects = nhl.effects(idata).head(6)
    assert list(effects.index[:3]) == ["boost: attack", "boost: defence", "crowd: home edge"]
    truth, error = [ATTACK, 0, EDGE, 0, 0, 0], (effects.high - effects.low) / 3.3
    assert ((effects["mean"] - truth).abs() < 3 * error).all() and error.max() < 0.03

    def home_goals(**columns):
        return nhl.game_odds(games.assign(**columns), idata).home_expected_goals

    for column, effect in ("home_boost", ATTACK), ("crowd", EDGE), ("noise", 0):
        ratio = home_goals(**{column: 1}) / home_goals(**{column: 0})
        assert np.log(ratio).to_numpy() == pytest.approx(effect, abs=0.05)


def test_they_reach_seasons_and_what_ifs(games, idata):
    def boosted(team):
        return games.assign(
            home_boost=(games.home == team) * 1, away_boost=(games.away == team) * 1
        )

    for points in (
        lambda games: nhl.simulate(games, idata, 5000).odds.points,
        lambda games: nhl.what_if(games, idata, sims=5000)["points", "baseline"],
    ):
        assert 3 < points(boosted("CGY"))["CGY"] - points(boosted("nobody"))["CGY"] < 8


@pytest.mark.parametrize("model", ["dynamic", "pairwise"])
def test_the_fast_refits_learn_them_too(games, idata, model):
    chosen = nhl.get_model(model).for_games(games, ["boost", "crowd", "noise"])
    draws = next(posteriors(chosen, games, 2023, [table.morning_of(games).date], 200, 1))
    left = remaining_games(games, draws)
    fast, full = (
        chances(*pair, left, 1)[0][:, :3].sum(axis=1) for pair in ((chosen, draws), unpack(idata))
    )
    assert np.corrcoef(fast, full)[0, 1] > 0.8 and fast.std() > 0.06


def test_the_backtest_says_whether_they_paid_and_the_timeline_uses_them(games):
    scores = nhl.score(
        nhl.backtest("2022-2023", "dynamic", games=games, covariates=["boost", "crowd"])
    )
    without = scores.loc["dynamic without boost, crowd"]
    assert without.log_loss_gap > 2 * without.log_loss_gap_se
    early = table.cut(games, 2023, pd.Timestamp("2022-10-08"))
    early.loc[early.season == 2023, "home_boost"] = (early.home == "CGY") * 1
    with_it, plain = (
        nhl.timeline(early, covariates=names, sims=2000).query("team == 'CGY'").points
        for names in (["boost"], None)
    )
    assert (with_it.to_numpy() - plain.to_numpy()).min() > 3


def test_bad_covariates_are_refused_by_name(games, idata):
    last = games.game_id.max()
    with pytest.raises(nhl.ForecastError, match=f"'crowd' has no value for .*game {last}"):
        nhl.simulate(games.assign(crowd=games.crowd.mask(games.game_id == last)), idata, 100)
    for name, reason in {
        "absent": "neither",
        "goals": "not known before",
        "decided": "not known",
    }.items():
        with pytest.raises(nhl.ForecastError, match=reason):
            nhl.build(games, covariates=[name])


def test_a_supposed_game_has_its_rinks_value_or_else_the_mean(games):
    usual = covariates.usual_values(games.assign(height=(games.home == "COL") * 1600, day="Tue"))
    pair = pd.DataFrame({"home": ["COL", "BOS"], "away": ["BOS", "COL"], "scheduled": False})
    filled = covariates.with_usual_values(pair, usual)
    assert list(filled.height) == [1600, 0] and list(filled.day) == ["Tue"] * 2
    assert filled.crowd.to_numpy() == pytest.approx(0.5, abs=0.05)


def test_a_played_game_with_no_value_and_an_opener_with_no_rest_count_as_average(games):
    gappy = games.assign(noise=games.noise.mask(games.game_id == 2022020100))
    idata = nhl.fit(gappy, "pairwise", covariates=["noise", "rest"], draws=200, retry=False)
    assert "prior_predictive" in idata and "rest: attack" in nhl.effects(idata).index
    rows = nhl.backtest(2023, "dynamic", games=gappy, covariates=["noise", "rest"])
    forecasts = rows.pivot(index="game_id", columns="model", values="home_win")
    assert forecasts.loc[[2022020001, 2022020100]].diff(axis=1).abs().max(axis=None) < 0.05
    assert forecasts.loc[2022020100, "dynamic"] != forecasts.loc[2022020101, "dynamic"]
