"""Box scores and news, from the calls that users make to the odds."""

import arviz_base as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import nhl
from nhl.games import table
from nhl.games.players import GOALTENDING, SKATING
from nhl.inference.density import Density
from tests.made_up_players import box_scores_for
from tests.test_own_models import nearby

pytestmark = pytest.mark.xdist_group("line-ups")
DAY = pd.Timestamp("2022-11-20")
OUT = {"player": "Bos Asha", "status": "out"}


@pytest.fixture(scope="module")
def games():
    return nhl.load_games(2023, DAY, earlier=1)


@pytest.fixture(scope="module")
def players():
    return box_scores_for(nhl.load_games(2023, DAY + 5 * table.DAY, earlier=1))


def stand_in_fit(games, players, news=None):
    """Draws about the priors' means stand in for a fit, which would have to be compiled."""
    density, rng = Density(nhl.build(games, players=players)), np.random.default_rng(0)
    drawn = density.expand(density.start + rng.normal(0, 0.002, (600, len(density.start))))
    posterior = {name: values.reshape(2, 300, *values.shape[1:]) for name, values in drawn.items()}
    drawn = az.from_dict({"posterior": posterior})
    return nhl.adopt(drawn, games, "dynamic", players=players, news=news)


@pytest.fixture(scope="module")
def idata(games, players, tmp_path_factory):
    news = {"player": "Tor Asha", "status": "out", "until": "2022-12-01"}
    stand_in_fit(games, players, news).to_netcdf(path := tmp_path_factory.mktemp("fit") / "fit.nc")
    return xr.load_datatree(path)


def test_the_fast_rates_agree_with_the_likelihood(games, players):
    assert nearby(games, "dynamic", players=players)[1].graph_games is None


def test_stars_are_worth_most_and_news_stays_with_a_fit(idata):
    values = nhl.player_values(idata)
    assert list(values)[:4] == ["player_id", "name", "team", "position"]
    assert (
        values.query("position in ['C', 'L', 'R']").name.head(10).str.endswith("Asha").mean() > 0.6
    )
    assert (values.value_low < values.value).all() and (values.value < values.value_high).all()
    assert nhl.missing_players(idata).set_index("name").chance["Tor Asha"] == 0


def test_a_star_costs_what_he_is_worth_for_as_long_as_he_is_out(games, idata):
    value = nhl.player_values(idata).set_index("name").value["Bos Asha"]

    def cost(**scenario):
        return -nhl.what_if(games, idata, sims=5000, **scenario).loc["BOS", ("points", "change")]

    season, month = cost(news=OUT), cost(news=OUT | {"until": "2022-12-20"})
    assert season == pytest.approx(cost(shift={"BOS": -value}), rel=0.3)
    assert 0.1 * season < month < 0.3 * season
    assert 0.1 < cost(shift={"BOS": (-0.5, "2022-12-20")}) / cost(shift={"BOS": -0.5}) < 0.3


def test_goalies_can_be_named(games, idata):
    pairs = nhl.by_goalie(games, idata)
    game = pairs[pairs.game_id == pairs.game_id.iloc[0]]
    odds = nhl.game_odds(games, idata).set_index("game_id").loc[game.game_id.iloc[0]]
    assert np.average(game.home_win, weights=game.chance) == pytest.approx(odds.home_win, abs=0.005)
    named = [
        nhl.matchup(
            idata, one.home, one.away, home_goalie=one.home_goalie, away_goalie=one.away_goalie
        )
        for one in game.itertuples()
    ]
    wins = np.array([odds.chance.iloc[0] for odds in named])
    assert np.ptp(wins) > 0.002 and np.ptp(wins - game.home_win) < 0.002
    with pytest.raises(nhl.ForecastError, match="is with"):
        nhl.matchup(
            idata,
            "ANA",
            "VAN",
            home_goalie=nhl.starters(games, idata).query("team == 'BOS'").name.iloc[0],
        )


def test_news_reaches_a_series_as_it_reaches_its_games():
    games = nhl.load_games(2023, "2023-04-30", earlier=0)  # game 7 of Florida at Boston
    idata = stand_in_fit(games, box_scores_for(games))
    backup = nhl.starters(games, idata).query("team == 'BOS'").nsmallest(1, "chance").name.iloc[0]

    def home_win(news=None):
        return nhl.game_odds(games, idata, news=news).query("home == 'BOS'").home_win.item()

    for news in OUT | {"until": "2023-04-30"}, {"player": backup, "status": "starts"}:
        in_series = nhl.what_if(games, idata, news=news).loc["BOS", ("round2", "change")]
        assert abs(in_series) > 0.002
        assert in_series == pytest.approx(home_win(news) - home_win(), abs=0.002)


def test_ratings_count_the_players(games, players, idata):
    without = nhl.ratings(idata)
    hurt = idata.copy()
    hurt["roster"] = idata["roster"].to_dataset().drop_attrs()
    assert nhl.ratings(hurt).strength["TOR"] > without.strength["TOR"] + 0.01
    latest = nhl.rating_history(idata).groupby("team").strength.last()
    assert latest[without.index].to_numpy() == pytest.approx(without.strength.to_numpy(), abs=0.005)


def test_no_box_score_reaches_its_own_morning_or_more_than_the_line_up_puck_drop(players):
    games = nhl.load_games(2023, DAY + 5 * table.DAY, earlier=1)
    dates = players.game_id.map(games.set_index("game_id").date)

    def forecasts(rows):
        found = nhl.backtest(2023, "dynamic", games=games, players=rows).set_index("date")
        return found.loc[DAY, ["home_win", "home_win_at_puck_drop"]].to_numpy()

    played_otherwise = players[(dates < DAY) | (players.started != 0)].copy()
    counts = ["seconds", *SKATING, *GOALTENDING[1:]]
    played_otherwise.loc[dates >= DAY, counts] = played_otherwise[counts] * 0 + 2
    others = players.assign(player_id=players.player_id + 50 * (dates >= DAY))
    real = forecasts(players)
    assert forecasts(played_otherwise) == pytest.approx(real, abs=1e-12)
    assert forecasts(others)[:, 0] == pytest.approx(real[:, 0], abs=1e-12)
    assert np.abs(forecasts(others)[:, 1] - real[:, 1]).max() > 0.005


def test_the_timeline_reads_box_scores_and_redoes_only_what_they_change(players, tmp_path):
    games = nhl.load_games(2023, "2022-10-13", earlier=1)
    options = {"sims": 2000, "cache": tmp_path}
    plain = nhl.timeline(games, **options).set_index(["date", "team"]).points
    known = nhl.timeline(games, players=players, **options).set_index(["date", "team"]).points
    assert (plain - known).abs().max() > 0.5
    before = {*tmp_path.iterdir()}
    last_night = players.game_id.isin(games.game_id[games.date == "2022-10-12"])
    nhl.timeline(games, players=players.assign(shots=players.shots + last_night), **options)
    assert [path.name[:10] for path in {*tmp_path.iterdir()} - before] == ["2022-10-13"]


def test_mornings_played_in_other_processes_say_the_same(players, monkeypatch):
    games = nhl.load_games(2023, "2022-10-13", earlier=1)
    here = nhl.timeline(games, players=players, sims=2000)
    monkeypatch.setattr("nhl.forecast.timeline.MORNINGS_WORTH_A_PROCESS", 1)
    monkeypatch.setattr("nhl.forecast.timeline.CORES", 2)
    pd.testing.assert_frame_equal(here, nhl.timeline(games, players=players, sims=2000))


def test_news_and_box_scores_that_would_do_nothing_are_refused(games, players):
    with pytest.raises(nhl.ForecastError, match="would not use those box scores"):
        nhl.build(games, "pairwise", players=players)
    with pytest.raises(nhl.ForecastError, match="make lineups"):
        nhl.fit(games, news=OUT)


def test_real_stars_are_valued_as_the_voters_valued_them(shared):
    games = nhl.load_games(2016, "playoffs", results=shared / "data/games.csv")
    idata = nhl.fit(games, players=shared / "data/players", draws=500)
    values = nhl.player_values(idata)
    skaters, goalies = (
        values[rows].name for rows in (values.position != "G", values.position == "G")
    )
    assert {"Sidney Crosby", "Patrick Kane", "Drew Doughty"} <= {*skaters.head(25)}
    assert {"Braden Holtby", "Carey Price"} <= {*goalies.head(12)}
