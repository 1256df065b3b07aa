import numpy as np
import pandas as pd
import pytest

import nhl
from nhl.games import table
from nhl.scoring import backtests, metrics, replay
from tests.made_up import with_results


@pytest.fixture(scope="module")
def rows():
    return nhl.backtest("2022-2026", "dynamic elo constant")


@pytest.mark.xdist_group("backtest")
def test_the_baselines_score_as_measured_elsewhere(rows):
    assert nhl.score(rows).log_loss[["elo", "constant"]].to_numpy() == pytest.approx(
        [0.6683, 0.6904], abs=1e-4
    )


@pytest.mark.xdist_group("backtest")
def test_the_default_model_is_sharp_and_calibrated(rows):
    scores, margins = nhl.score(rows).loc["dynamic"], metrics.margins(rows)
    assert scores.games == 6560 and scores.log_loss <= 0.6645 and 0.8 < scores.slope < 1.2
    assert (margins.loc["dynamic"] - margins.loc["real"]).abs().max() < 0.02


def test_with_shots_it_is_close_to_the_market(shared):
    rows = nhl.backtest(
        "2022-2024",
        "dynamic",
        results=shared / "data/games.csv",
        odds=shared / "data/forecasts.csv",
    )
    assert nhl.score(rows).log_loss["dynamic"] <= 0.6515
    assert nhl.score(rows, "market").log_loss["market"] == pytest.approx(0.6502, abs=1e-4)


def test_ranges_of_final_points_hold():
    held = metrics.season_scores(backtests.season_forecasts("2019-2023"))
    assert list(held.clubs) == [126, 95] and held.range_held.between(0.8, 0.97).all()


@pytest.mark.xdist_group("fits")
@pytest.mark.parametrize("model", ["dynamic", "pairwise", "shootout"])
def test_no_later_game_reaches_an_earlier_forecast(model):
    season, day = (2018, "2017-11-01") if model == "pairwise" else (2023, "2022-11-01")
    games = nhl.load_games(season, pd.Timestamp(day) + 10 * table.DAY)
    later, rng = (games.date >= day) & (games.decided != ""), np.random.default_rng(0)
    changed = games.copy()
    changed[later] = with_results(games[later], rng.poisson([8, 1], (later.sum(), 2)), rng).assign(
        home_shots=60.0, away_shots=9.0
    )
    before, after = (
        replay.replay_season(nhl.get_model(model), one, season).home_win for one in (games, changed)
    )
    known = games.set_index("game_id").date[before.index] <= day
    assert known.sum() > 50 and before[known].to_numpy() == pytest.approx(
        after[known].to_numpy(), abs=1e-9
    )
    assert (before - after)[~known].abs().mean() > 0.01


def test_a_model_replayed_in_a_process_of_its_own_says_the_same(monkeypatch):
    def rows(seasons_worth_a_process):
        monkeypatch.setattr(replay, "SEASONS_WORTH_A_PROCESS", seasons_worth_a_process)
        return nhl.backtest(2013, "dynamic shootout", games=nhl.load_games(2013, "2013-02-10"))

    pd.testing.assert_frame_equal(rows(1), rows(2))


def test_the_calibration_slope_finds_overconfidence():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 0.5, 20_000)
    rows = pd.DataFrame(
        {"game_id": range(20_000), "model": "loud", "home_win": 1 / (1 + np.exp(-2 * log_odds))}
    )
    scores = nhl.score(rows.assign(home_won=(rng.logistic(size=20_000) < log_odds) * 1)).iloc[0]
    assert abs(scores.slope - 0.5) < 3 * scores.slope_se < 0.06


def test_an_odds_file_is_scored_on_its_own_games(tmp_path):
    (tmp_path / "odds.csv").write_text(
        "game_id,home_win\n2022020001,0.5\n2022020002,0.5\n2010020001,0.9\n"
    )
    scores = nhl.score(nhl.backtest(2023, "elo", odds=tmp_path / "odds.csv"), against="yours")
    assert list(scores.games) == [2, 2] and scores.log_loss["yours"] == pytest.approx(np.log(2))


def test_seasons():
    assert backtests.parse_seasons("2019, 2021-2023 2023-24") == [2019, 2021, 2022, 2023, 2024]
    with pytest.raises(nhl.ForecastError, match="no season"):
        backtests.parse_seasons("2026-2022")


def test_a_new_day_adds_one_morning_to_a_timeline(tmp_path):
    before = nhl.timeline(nhl.load_games(2023, "2022-10-15"), sims=2000, cache=tmp_path)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    games = nhl.load_games(2023, "2022-10-16")
    after = nhl.timeline(games, sims=2000, cache=tmp_path)
    assert len(list(tmp_path.iterdir())) == len(written) + 1 == 10
    assert all(path.stat().st_mtime_ns == time for path, time in written.items())
    pd.testing.assert_frame_equal(after[: len(before)], before)
    pd.testing.assert_frame_equal(after, nhl.timeline(games, sims=2000), atol=0.01)


@pytest.mark.xdist_group("fits")
def test_the_timeline_agrees_with_the_full_run(fitted):
    from nhl.forecast.seasons import play_out
    from nhl.inference.refits import SEASON_DRAWS, SEASON_SIMS, posteriors

    games, idata = fitted(2023, None, "dynamic")
    model = nhl.get_model()
    draws = next(posteriors(model, games, 2023, [table.morning_of(games).date], SEASON_DRAWS, 1))
    gaps = (
        (
            play_out(games, model, draws, SEASON_SIMS, 1).odds
            - nhl.simulate(games, idata, 200_000).odds
        )
        .abs()
        .max()
    )
    assert gaps.points < 1 and gaps["playoffs":].max() < 0.03


def test_playoff_games_and_series_are_scored_too():
    regular, playoffs, series = nhl.backtest_everything(2023, "dynamic constant")
    assert [len(rows) // 2 for rows in (regular, playoffs, series)] == [1312, 88, 15]
    ours = series[series.model == "dynamic"].set_index(["home_ice", "other"])
    assert ours.home_ice_won["BOS", "FLA"] == 0 and ours.home_ice_won["VGK", "FLA"] == 1
    games = nhl.load_games(2023, "playoffs")
    over = nhl.score(regular, event="over_5_5").loc["dynamic"]
    totals = table.regular_season(games, 2023)[table.GOALS].sum(axis=1)
    assert over.happened == (totals > 5.5).mean() and abs(over.forecast - over.happened) < 0.04
    assert 0.6 < ours.home_ice_wins["BOS", "FLA"] < 0.85


def test_a_series_chance_is_the_exact_sum():
    assert replay.series_chance(0.6, 0.6, 4) == pytest.approx(0.710208)
    assert replay.series_chance(1.0, 0.0, 4) == replay.series_chance(1.0, 0.0, 3) == 1
