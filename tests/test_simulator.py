import signal
import threading
from collections import defaultdict
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import nhl
from nhl import parallel
from nhl.forecast.seasons import Constraints, play_out
from nhl.forecast.simulation import ROUNDS, Simulation
from nhl.games import clubs, table
from nhl.rules.standings import games_left, rounds_reached
from tests.made_up import Toy, games_from, toy_draws, toy_fit

MORNINGS = [
    (2008, "preseason"),
    (2013, "2013-03-01"),
    (2012, "2012-04-20"),
    (2018, "preseason"),
    (2020, "2020-02-01"),
    (2020, "2020-08-05"),
    (2021, "2021-03-01"),
    (2021, "2021-05-17"),
    (2023, "2023-04-14"),
    (2023, "2023-05-05"),
    (2027, "preseason"),
]


@pytest.mark.parametrize(("season", "as_of"), MORNINGS)
def test_every_season_has_one_bracket(season, as_of):
    games = nhl.load_games(season, as_of)
    simulation = nhl.simulate(games, toy_fit(games, seed=season), 3001)
    odds = simulation.odds
    assert odds[ROUNDS].sum().to_numpy() == pytest.approx([16, 8, 4, 2, 1])
    assert (odds[ROUNDS].diff(axis=1).iloc[:, 1:] <= 0).all(axis=None)
    assert odds.division.sum() == pytest.approx(clubs.alignment(season).division.nunique())
    assert simulation.ranks.sum().to_numpy() == pytest.approx(1)
    assert simulation.opponents.sum(axis=1)[odds.index].to_numpy() == pytest.approx(odds.playoffs)
    facts = rounds_reached(games).set_axis(ROUNDS, axis=1)
    assert not (facts - odds[ROUNDS]).abs().gt(0).any(axis=None)

    given = simulation.conditional
    added = (
        given[["playoffs", "cup"]]
        .mul(given.chance, axis=0)
        .groupby([given.team, given.game_id])
        .sum()
    )
    assert len(added) and added.to_numpy() == pytest.approx(
        odds.loc[added.index.get_level_values(0), ["playoffs", "cup"]].to_numpy()
    )


@pytest.mark.parametrize("season", [2008, 2020, 2021, 2026])
def test_after_the_final_the_real_champion_always_wins(season):
    games = nhl.load_games(season, f"{season}-09-30")
    odds = nhl.simulate(games, toy_fit(games), 100).odds
    assert odds.cup[table.winners(games).iloc[-1]] == 1
    assert (odds.points == nhl.standings(games).pts[odds.index]).all()


def test_mean_points_are_those_of_the_exact_game_odds():
    games = nhl.load_games(2023, "2023-02-01")
    idata = toy_fit(games)
    odds, points = nhl.game_odds(games, idata), nhl.standings(games).pts * 1.0
    points += (odds.home_win + 1 - odds.away_reg).groupby(odds.home).sum() + (
        2 - odds.home_win - odds.home_reg
    ).groupby(odds.away).sum()
    assert nhl.simulate(games, idata, 100_000).odds.points[
        points.index
    ].to_numpy() == pytest.approx(points, abs=0.07)


def exact_round_odds(games, draws):
    """For a fixed bracket and one draw, by recursion and with SciPy's Skellam."""
    teams, standings, real = (
        list(clubs.alignment(2023).index),
        nhl.standings(games),
        nhl.series(games),
    )
    score = {(s.home_ice, s.other): (s.home_ice_wins, s.other_wins) for s in real.itertuples()}

    @cache
    def game(home, away):
        h, a = teams.index(home), teams.index(away)
        rates = np.exp(
            1
            + np.array(
                [
                    0.1 + draws["attack"][0, h] - draws["defence"][0, a],
                    draws["attack"][0, a] - draws["defence"][0, h],
                ]
            )
        )
        return stats.skellam.sf(0, *rates) + stats.skellam.pmf(0, *rates) * rates[0] / rates.sum()

    @cache
    def series(host, other, wins, losses):
        if 4 in (wins, losses):
            return wins == 4
        chance = game(host, other) if wins + losses + 1 in (1, 2, 5, 7) else 1 - game(other, host)
        return chance * series(host, other, wins + 1, losses) + (1 - chance) * series(
            host, other, wins, losses + 1
        )

    slots, reached = (
        [
            {team: 1.0}
            for team in real.query("round == 1")[["home_ice", "other"]].to_numpy().ravel()
        ],
        {},
    )
    for number, name in enumerate(ROUNDS[1:], start=1):
        priority, winners = standings.seed if number <= 2 else standings.league_rank, []
        for top, bottom in zip(slots[::2], slots[1::2], strict=True):
            winners.append(defaultdict(float))
            for first, second in ((a, b) for a in top for b in bottom):
                host, other = sorted((first, second), key=priority.get)
                chance = series(host, other, *score.get((host, other), (0, 0)))
                winners[-1][host] += top[first] * bottom[second] * chance
                winners[-1][other] += top[first] * bottom[second] * (1 - chance)
        slots, reached[name] = (
            winners,
            {team: chance for slot in winners for team, chance in slot.items()},
        )
    return pd.DataFrame(reached)


@pytest.mark.parametrize("as_of", ["playoffs", "2023-04-24", "2023-05-08"])
def test_round_odds_agree_with_an_exact_recursion(as_of):
    games = nhl.load_games(2023, as_of)
    draws = toy_draws(games, size=1)
    exact, odds = exact_round_odds(games, draws), play_out(games, Toy(), draws, 400_000, 1).odds
    error = np.sqrt((exact * (1 - exact)).clip(0) / 400_000)
    assert ((odds.loc[exact.index, exact.columns] - exact).abs() <= 4.5 * error + 1e-5).all(
        axis=None
    )


def test_simulated_ties_go_on_to_simulated_goals():
    # Both are made to win in regulation, and BOS starts one ahead in differential and in goals for.
    games = games_from("BOS 2 ANA 0", "TOR 1 LAK 0", "BOS SJS", "TOR SEA")
    home_wins = Constraints(
        np.eye(6, 1, dtype=bool).repeat(2, axis=1), np.zeros((32, 32), dtype=int)
    )
    simulation = play_out(
        games, Toy(), toy_draws(games, size=1, spread=0), 100_000, 1, constraints=home_wins
    )
    home, away = np.tril_indices(16, -1)
    chance = stats.poisson.pmf(home, np.exp(1.1)) * stats.poisson.pmf(away, np.e)
    key = 100 * (home - away) + home
    ahead = (np.sign(key[:, None] + 101 - key) + 1) / 2  # a full tie is a fair draw
    assert simulation.odds.presidents["BOS"] == pytest.approx(
        chance @ ahead @ chance / chance.sum() ** 2, abs=0.005
    )


def test_simulated_ties_go_by_simulated_meetings():
    # TOR ends level with BOS, far behind on goals, but wins both their meetings.
    games = games_from(
        "BOS 30 ANA 0", "BOS 30 LAK 0", "SJS 30 TOR 0", "SEA 30 TOR 0", "TOR BOS", "BOS TOR"
    )
    swept = Constraints(np.eye(6, dtype=bool)[:, [0, 5]], np.zeros((32, 32), dtype=int))
    assert (
        play_out(games, Toy(), toy_draws(games), 500, 1, constraints=swept).odds.presidents["TOR"]
        == 1
    )


def test_the_same_seed_gives_the_same_seasons_on_any_number_of_cores(monkeypatch):
    games = nhl.load_games(2015, "2015-03-01")
    idata, tallies = toy_fit(games, size=300), []
    for cores, seed in (1, 5), (3, 5), (3, 6):
        monkeypatch.setattr(parallel, "CORES", cores)
        tallies.append(
            np.concatenate(
                [counts.ravel() for counts in nhl.simulate(games, idata, 5000, seed).tally]
            )
        )
    assert (tallies[0] == tallies[1]).all() and (tallies[0] != tallies[2]).any()


def test_renaming_clubs_changes_nothing():
    games, swap = nhl.load_games(2023), {"BOS": "TOR", "TOR": "BOS", "ANA": "VGK", "VGK": "ANA"}
    draws, teams = toy_draws(games), clubs.alignment(2023).index
    moved = teams.get_indexer([swap.get(team, team) for team in teams])
    renamed = replace(
        draws, values={name: v[:, moved] if v.ndim == 2 else v for name, v in draws.values.items()}
    )
    before = play_out(games, Toy(), draws, 20_000, 1).odds
    after = play_out(games.replace({"home": swap, "away": swap}), Toy(), renamed, 20_000, 1).odds
    pd.testing.assert_frame_equal(
        after.rename(index=swap).sort_index(), before.sort_index(), atol=2e-4
    )


def test_the_stated_error_covers_the_scatter_between_runs():
    games = nhl.load_games(2023, "2023-02-01")
    draws = toy_draws(games, size=8 * 1280)
    runs = [play_out(games, Toy(), draws.take(slice(n, None, 8)), 12_800, n) for n in range(8)]
    scatter = pd.concat([run.odds.points for run in runs], axis=1).std(axis=1).mean()
    assert scatter == pytest.approx(runs[0].error.points.mean(), rel=0.25)


def test_a_saved_simulation_opens_the_same(tmp_path):
    games = nhl.load_games(2023)
    simulation = nhl.simulate(games, toy_fit(games), 2000)
    simulation.save(tmp_path / "simulation.npz")
    opened = Simulation.read(tmp_path / "simulation.npz")
    assert opened.odds.equals(simulation.odds)
    pd.testing.assert_frame_equal(
        nhl.games_that_matter(opened), nhl.games_that_matter(simulation), check_dtype=False
    )


def test_games_that_matter_and_the_draft():
    games = nhl.load_games(2023)
    simulation = nhl.simulate(games, toy_fit(games, size=2000), 100_000)
    own = nhl.games_that_matter(simulation, "Flames")
    assert set(own.query("home == 'CGY' or away == 'CGY'").root_for) == {"CGY"}
    assert "WPG" not in set(own.root_for)
    eastern = clubs.alignment(2023).query("conference == 'Eastern'").index
    assert not own[own.home.isin(eastern) & own.away.isin(eastern)].playoffs_swing.any()
    assert nhl.draft_odds(simulation).sum().to_numpy() == pytest.approx([16, 1, 1, 3])
    games = nhl.load_games(2023, "playoffs")
    assert nhl.draft_odds(nhl.simulate(games, toy_fit(games), 10)).first_pick[
        "ANA"
    ] == pytest.approx(0.255)


def test_no_club_swings_more_than_the_league():
    games = nhl.load_games(2024, "2024-01-15")
    simulation = nhl.simulate(games, toy_fit(games, size=2000), 100_000)
    league = nhl.games_that_matter(simulation).set_index("game_id")
    for team in simulation.teams:
        own = nhl.games_that_matter(simulation, team).set_index("game_id")
        for swing in "playoffs_swing", "cup_swing":
            assert (own[swing].abs() <= league[swing][own.index] + 1e-12).all()


def test_ctrl_c_stops_a_very_long_simulation():
    games = nhl.load_games(2023)
    nhl.simulate(games, idata := toy_fit(games), 10)
    threading.Timer(1, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1]).start()
    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        nhl.simulate(games, idata, 10**10)  # hours, if it were not stopped


def test_what_if():
    games = nhl.load_games(2023)
    idata, left = toy_fit(games), games_left(games).query("home == 'CGY' or away == 'CGY'")
    points = nhl.standings(games).pts["CGY"]

    def asked(**scenario):
        return nhl.what_if(games, idata, sims=5000, **scenario)

    assert not asked().xs("change", axis=1, level=1).any(axis=None)
    assert asked(wins_out="Calgary")["points"].what_if["CGY"] == points + 2 * len(left)
    lost_late = {
        game.game_id: (game.away if game.home == "CGY" else game.home, "SO")
        for game in left.itertuples()
    }
    assert asked(results=lost_late)["points"].what_if["CGY"] == points + len(left)
    weaker = asked(shift={"CGY": -0.5})
    assert (
        weaker["playoffs"].change["CGY"] < 0 and weaker["points"].change["BOS"] == 0
    )  # the same luck
    for bad, message in [
        ({"wins_out": ["CGY", "WPG"]}, "No result of CGY at WPG"),
        ({"shift": -0.3}, "Write shift="),
        ({"shift": {"CGY": "a lot"}}, "A shift is up to 3 goals"),
        ({"series": {"BOS": (3, 1)}}, "Name both clubs"),
        ({"results": {left.game_id.iloc[0]: ("CGY", "OT", 3)}}, "A winner is"),
        ({"wins_out": 3}, "Unknown club '3'"),
        ({"results": {1: "CGY"}}, "not one still to play"),
        ({"results": {left.game_id.iloc[0]: "BOS"}}, "BOS is not in it"),
        ({"series": {("BOS", "FLA"): (1, 0)}}, "not in an unfinished series"),
    ]:
        with pytest.raises(nhl.ForecastError, match=message):
            asked(**bad)


def test_what_if_in_the_playoffs():
    games = nhl.load_games(2023, "2023-04-25")  # BOS leads FLA 3-1
    idata = toy_fit(games)
    assert (
        nhl.what_if(games, idata, series={("FLA", "BOS"): (4, 3)}, sims=500)["round2"].what_if[
            "FLA"
        ]
        == 1
    )
    assert (
        nhl.what_if(games, idata, results={2022030115: "BOS"}, sims=500)["round2"].what_if["BOS"]
        == 1
    )


def test_a_fit_from_the_future_and_absurd_rates_are_refused():
    games = nhl.load_games(2023)
    with pytest.raises(nhl.ForecastError, match="fit those games again"):
        nhl.simulate(nhl.load_games(2023, "2023-01-01"), toy_fit(games))
    for spread, reason in (3, "scoring rate"), (np.nan, "no forecast for FLA at TOR"):
        with pytest.raises(nhl.ForecastError, match=reason):
            nhl.simulate(games, toy_fit(games, spread=spread))


def test_a_shift_with_a_last_day_counts_in_the_playoff_games_up_to_it():
    games = nhl.load_games(2023, "2023-04-17")
    idata = toy_fit(games)

    def cost(last_day):
        change = nhl.what_if(games, idata, shift={"BOS": (-1, last_day)}, sims=20_000)
        return -change.loc["BOS", [("round2", "change"), ("cup", "change")]].to_numpy()

    two_games, one_round, all_rounds = map(cost, ["2023-04-19", "2023-04-30", "2023-06-30"])
    assert 0.15 < two_games[0] / one_round[0] < 0.4
    assert one_round[0] == pytest.approx(all_rounds[0], abs=0.001)
    assert 0.2 < one_round[1] / all_rounds[1] < 0.7


def test_a_shift_from_the_regular_season_can_end_with_round_one():
    games = nhl.load_games(2023, "2023-04-10")
    shift = {"BOS": (-1, "2023-04-30")}
    odds = nhl.what_if(games, toy_fit(games), shift=shift, sims=40_000).loc["BOS"].unstack()
    next_round = odds.loc["round3"] / odds.loc["round2"]
    assert odds.change["round2"] < -0.15
    assert next_round.what_if == pytest.approx(next_round.baseline, abs=0.04)
