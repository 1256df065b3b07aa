"""The player model, on made-up box scores of four clubs."""

import numpy as np
import pandas as pd
import pytest

from nhl.games import table
from nhl.games.table import DAY, Morning
from nhl.models.fixtures import prepare, supposed
from nhl.players.history import follow
from nhl.players.lineups import Nights
from nhl.players.settings import COLUMNS, EXPECTED

TEAMS = ["BOS", "MTL", "OTT", "TOR"]
OPENING, NIGHTS, TONIGHT = pd.Timestamp("2015-10-07"), 90, 40
STAR, STARTER, BACKUP = 0, 18, 19  # Boston's; each club has a hundred ids
STATS = ["seconds", "goals", "assists", "shots", "plus_minus", "shots_against", "goals_against"]


def date_of(night):
    return OPENING + (2 * night - (night % 5 == 4)) * DAY  # every fifth is a back-to-back


MORNING = Morning(2016, date_of(TONIGHT))


@pytest.fixture(scope="module")
def games():
    rows = [
        (date_of(night), home, away)
        for night in range(NIGHTS)
        for home, away in [("BOS", "MTL"), ("OTT", "TOR")]
    ]
    games = pd.DataFrame(rows, columns=["date", "home", "away"])
    ids = 2015020001 + games.index
    result = {"home_goals": 3, "away_goals": 2, "decided": "REG"}
    return table.tidy(games.assign(game_id=ids, season=2016, game_type="R", **result))


@pytest.fixture(scope="module")
def players(games):
    rows = []
    for game in games.itertuples():
        for team in game.home, game.away:
            first = 100 * TEAMS.index(team)
            for slot in range(18):
                star = first + slot == STAR
                skater = {"position": "C" if slot < 12 else "D", "goals": star * 1, "assists": 0}
                skater |= {"seconds": 1100 - 20 * slot + 400 * star, "shots": 2, "plus_minus": 0}
                rows.append({"game_id": game.game_id, "team": team, "player_id": first + slot})
                rows[-1] |= skater
            rests = game.Index // 2 % 5 == 4
            rows.append({"game_id": game.game_id, "team": team, "position": "G", "started": 1})
            rows[-1] |= {"player_id": first + STARTER + rests, "seconds": 3600}
            rows[-1] |= {"shots_against": 30, "goals_against": 2 + 2 * rests}
    players = pd.DataFrame(rows)
    return players.assign(name="Some Player")


@pytest.fixture(scope="module")
def roster(games, players):
    return follow(games, players, [MORNING])[1][0]


@pytest.fixture(scope="module")
def fixtures(games):
    left = prepare(games, MORNING)[games.date >= MORNING.date]
    return left.set_axis(left.game_id.to_numpy())


@pytest.fixture(scope="module")
def boston(fixtures):
    return fixtures[fixtures.home == "BOS"]


def on_nights(players, first, last=NIGHTS):
    return ((players.game_id - 2015020001) // 2).between(first, last)


def told(player_id, status, **more):
    return {"player": player_id, "status": status, **more}


def expected(roster, fixtures, news=None):
    return pd.DataFrame(Nights(roster.told(news), fixtures).columns(), fixtures.index)


def starters(roster, fixtures, news=None):
    nights = Nights(roster.told(news), fixtures)
    return nights.chances_of(nights.start)


def test_nothing_from_a_morning_on_reaches_it(games, players, roster, fixtures):
    changed, later = players.copy(), on_nights(players, TONIGHT)
    changed.loc[later, STATS] = 7
    changed.loc[later & (players.player_id % 2 == 0), "player_id"] += 1000
    changed.loc[later, "name"] = "Renamed"
    tonight = fixtures.index[:2]
    columns, (other,) = follow(games, changed, [MORNING])
    pd.testing.assert_frame_equal(
        columns.loc[tonight, EXPECTED],
        follow(games, players)[0].loc[tonight, EXPECTED],
    )
    cut = follow(table.cut(games, *MORNING), players[~later], [MORNING])[1][0]
    for same in other, cut:
        pd.testing.assert_frame_equal(pd.DataFrame(same.roster), pd.DataFrame(roster.roster))


def test_puck_drop_knows_only_who_dressed_and_started(games, players, boston):
    game, columns = boston.index[0], follow(games, players)[0]
    in_game = players.game_id == game
    relief = players[in_game & (players.player_id == STARTER)].assign(player_id=BACKUP, started=0)
    changed = pd.concat([players, relief], ignore_index=True)
    changed.loc[changed.game_id == game, STATS] = 7
    assert np.allclose(follow(games, changed)[0].loc[game], columns.loc[game])
    without_star = follow(games, players[~(in_game & (players.player_id == STAR))])[0].loc[game]
    assert without_star.home_skater_rating < columns.home_skater_rating[game] - 0.5


def test_tonight_is_the_same_from_the_roster(games, players, roster, fixtures):
    tonight = fixtures.index[:2]
    assert np.allclose(
        expected(roster, fixtures).loc[tonight],
        follow(games, players)[0].loc[tonight, EXPECTED],
        atol=1e-6,
    )


def test_a_player_carries_his_value_to_a_new_club(games, players, boston):
    moved, later = players.copy(), on_nights(players, TONIGHT)
    moved.loc[later, "player_id"] = players.player_id.replace({STAR: 111, 111: STAR})
    columns, (after,) = follow(games, moved, [Morning(2016, date_of(TONIGHT + 1))])
    change = (columns - follow(games, players)[0]).loc[boston.index[0]]
    assert change.away_skater_rating > 0.5
    assert change.home_skater_rating == pytest.approx(-change.away_skater_rating)
    assert after.roster["team"][after.roster["player_id"] == STAR] == "MTL"


def test_an_absence_fades(games, players, roster, boston):
    hurt = players[~(on_nights(players, TONIGHT - 3) & (players.player_id == STAR))]
    without = follow(games, hurt, [MORNING])[1][0]
    cost = (expected(roster, boston) - expected(without, boston)).home_skater_rating.to_numpy()
    assert cost[0] > 0.7
    assert cost[0] > cost[5] > cost[20]
    assert cost[-1] < cost[0] / 4


def test_goalies_rotate(roster, boston):
    chance = starters(roster, boston).query("player_id == @STARTER").chance
    rested = (boston.home_rest > 1).to_numpy()
    assert chance[~rested].max() < chance[rested].min()
    assert (
        starters(roster, boston)
        .reset_index()
        .groupby(["index", "team"])
        .chance.sum()
        .between(0.8, 1)
        .all()
    )


def test_a_player_who_is_out_costs_as_long_as_he_is(roster, boston):
    def cost(**dates):
        news = told(STAR, "out", **dates)
        return (
            expected(roster, boston) - expected(roster, boston, news)
        ).home_skater_rating.to_numpy()

    assert cost().min() > 0.8 * cost().max() > 0.7
    spell = cost(**{"from": boston.date.iloc[2], "until": boston.date.iloc[5]})
    assert np.flatnonzero(spell > 1e-9).tolist() == [2, 3, 4, 5]


def test_a_backup_takes_over(roster, boston):
    left = starters(roster, boston, told(STARTER, "out")).query("team == 'BOS'")
    assert set(left.player_id) == {BACKUP}
    assert left.chance.iloc[0] > 0.9


@pytest.mark.parametrize("game", [0, 3])
def test_a_named_goalie_starts_that_game_only(roster, boston, game):
    news = told(BACKUP, "starts", **({"from": boston.date.iloc[game]} if game else {}))
    chance = starters(roster, boston, news).query("player_id == @BACKUP").chance
    assert np.flatnonzero(np.isclose(chance, 1)).tolist() == [game]


def test_a_player_joins(roster, boston):
    news = told(STAR, "joins", team="MTL", **{"from": boston.date.iloc[2]})
    change = expected(roster, boston, news) - expected(roster, boston)
    assert np.allclose(change[:2], 0)
    assert (change.home_skater_rating[2:] < -0.7).all()
    assert (change.away_skater_rating[2:] > 0.7).all()
    goalies = starters(roster, boston[:1], told(STARTER, "joins", team="MTL"))
    assert set(goalies.query("team == 'MTL'").player_id) == {STARTER, 100 + STARTER}


def test_undated_playoff_games(roster, boston):
    pair = supposed(
        MORNING,
        boston.home_idx[:1].tolist(),
        boston.away_idx[:1].tolist(),
        days_ahead=120,
        playoff=True,
    )
    usual = expected(roster, pair).home_skater_rating.item()
    for days, is_back in (60, True), (150, False):
        news = told(STAR, "out", until=MORNING.date + days * DAY)
        assert np.isclose(expected(roster, pair, news).home_skater_rating.item(), usual) == is_back


def test_an_unusual_line_up_is_less_certain(roster, boston):
    def goalie_error(news):
        matrix = Nights(roster.told(news), boston[:1]).errors(np.array([[0, 1]]), 2)[1]
        return np.linalg.norm(matrix.toarray(), axis=1)

    usual, out = goalie_error(None), goalie_error(told(STARTER, "out"))
    assert out[0] > 1.5 * usual[0] > 0 and out[1] == pytest.approx(usual[1])


def test_without_box_scores_nothing_is_known(games, players, boston):
    columns, (nobody,) = follow(games, players[:0], [MORNING])
    assert np.allclose(columns, 0)
    assert np.allclose(expected(nobody, boston), 0)


def test_a_missing_box_score_keeps_what_was_expected(games, players, boston):
    game = follow(games, players[players.game_id != boston.index[0]])[0].loc[boston.index[0]]
    assert np.allclose(game[COLUMNS], game[EXPECTED])


def test_no_games_and_no_fixtures(games, players, roster, fixtures):
    assert follow(table.cut(games, 2016, OPENING), players, [Morning(2016, OPENING)])[0].empty
    assert expected(roster, fixtures[:0]).empty
    assert starters(roster, fixtures[:0]).empty
