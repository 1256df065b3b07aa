"""The tables behind the site, against real seasons and against each other."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import nhl
from nhl.forecast.certainty import status
from nhl.plots import story, tables
from tests.made_up import toy_fit

pytestmark = pytest.mark.xdist_group("races")
MARCH, APRIL, SUMMER = "2023-03-29", "2023-04-29", "2023-07-01"


@cache
def morning(as_of):
    games = nhl.load_games(int(as_of[:4]), as_of)
    idata = toy_fit(games)
    return SimpleNamespace(
        games=games,
        idata=idata,
        simulation=nhl.simulate(games, idata, 20_000),
        odds=nhl.game_odds(games, idata),
        races=nhl.races(games, nhl.ratings(idata)),
    )


def test_races_are_in_the_leagues_printed_order():
    west = morning(MARCH).races.query("race == 'Western'")
    assert " ".join(west.index[:10]) == "MIN COL DAL VGK LAK EDM SEA WPG CGY NSH"
    assert list(west.group[:7]) == ["Central"] * 3 + ["Pacific"] * 3 + ["Wild card"]
    assert list(west.place[5:10]) == [3, 1, 2, 3, 4]
    calgary = west.loc["CGY"]
    assert (calgary.pts, calgary.games_left, calgary.home_left) == (83, 7, 4)
    assert calgary.pace == pytest.approx(83 / 75 * 82)


@pytest.mark.parametrize(("as_of", "races", "places"), [("2012-04-20", 2, 8), ("2021-05-17", 4, 4)])
def test_other_formats_have_their_own_races(as_of, races, places):
    rows = morning(as_of).races
    assert rows.race.nunique() == races and rows.group.equals(rows.race.rename("group"))
    assert ((rows.place <= places) == (rows.seed != "")).all()


def test_schedule_strength_is_the_mean_of_the_remaining_opponents():
    ratings = pd.DataFrame({"strength": 0.0}, morning(MARCH).races.index)
    ratings.loc["VAN"] = 0.7  # two of Calgary's last seven
    schedule = nhl.schedule_strength(morning(MARCH).games, ratings)
    assert schedule.opponents["CGY"] == pytest.approx(0.2) and schedule.opponents["BOS"] == 0
    assert schedule.schedule_rank[schedule.opponents.idxmax()] == 1


def test_the_cut_line_is_where_points_become_enough():
    now = morning(MARCH)
    needed, cut = nhl.points_needed(now.simulation, now.races), nhl.cut_line(now.simulation)
    for race, own in needed.groupby(needed.team.map(now.races.race)):
        made_it = (own.playoffs * own.seasons).groupby(own.points).sum()
        enough = made_it / own.groupby("points").seasons.sum()
        for line, chance in (cut.even[race], 0.5), (cut.safe[race], 0.9):
            assert enough[line - 1] < chance <= enough[line]
    proved = needed.groupby("status").playoffs
    assert proved.min()["in"] == 1 and proved.max()["out"] == 0


def test_stakes_average_to_the_headline():
    now = morning(MARCH)
    stakes = nhl.stakes(now.games, now.simulation, now.races)
    averaged = (stakes.chance * stakes.playoffs).groupby([stakes.team, stakes.game_id]).sum()
    headline = now.simulation.odds.playoffs[averaged.index.get_level_values("team")]
    assert np.allclose(averaged, headline)
    calgary = stakes.query("team == 'CGY'").groupby("result").playoffs.mean()
    assert calgary.win > calgary.overtime_loss > calgary.loss
    vegas = stakes.query("team == 'VGK'").groupby("result").status.first()  # magic number 2
    assert vegas.to_dict() == {"win": "in", "overtime_loss": "", "loss": ""}


def test_a_last_defeat_is_no_chance_but_a_fact():
    def ends(as_of):
        now = morning(as_of)
        stakes = nhl.stakes(now.games, now.simulation, now.races).query("status != ''")
        return {(row.team, row.result): row.status for row in stakes.itertuples()}

    facing_it = ["BOS", "FLA", "TBL", "NYR", "COL", "SEA", "LAK"]
    assert ends(APRIL) == {(team, "loss"): "knocked out" for team in facing_it}
    assert ends("2023-06-13") == {("VGK", "win"): "champion", ("FLA", "loss"): "knocked out"}


def test_the_week_has_seven_days_and_fair_three_way_prices():
    week = nhl.coming_week(morning(MARCH).odds)
    assert (week.date.min(), week.date.max()) == (pd.Timestamp(MARCH), pd.Timestamp("2023-04-04"))
    prices = week[["home_reg_price", "overtime_price", "away_reg_price"]]
    implied = (100 / (prices + 100)).where(prices > 0, prices / (prices - 100))
    assert np.allclose(implied.sum(axis=1), 1)


def test_the_rooting_guide_looks_past_the_week():
    now = morning(MARCH)
    whole = nhl.simulate(now.games, now.idata, 20_000, days=None)
    guide = nhl.rooting_guide(now.simulation, whole)
    biggest = guide.query("team == 'CGY'").iloc[0]
    assert (biggest.away, biggest.home, biggest.root_for) == ("CGY", "WPG", "CGY")
    assert biggest.is_later and not guide.duplicated(["team", "game_id"]).any()


def test_a_meeting_is_not_split_by_home_ice():
    simulation = morning(MARCH).simulation
    halves = simulation.series.query("round == 1 and home_ice + other in ['EDMLAK', 'LAKEDM']")
    meetings = simulation.meetings.set_index(["round", "team", "opponent"])
    assert len(halves) == 2
    assert meetings.chance[1, "EDM", "LAK"] == pytest.approx(halves.chance.sum())
    won = (meetings.chance * meetings.wins)[1].groupby("team").sum()
    assert np.allclose(won, simulation.odds.round2[won.index])
    shown = tables.series(story.series_to_watch(simulation, nhl.series(morning(MARCH).games)))
    assert list(shown.cells.Series).count("EDM v LAK") == 1


@pytest.mark.parametrize("as_of", [APRIL, SUMMER, "2012-04-20", "2020-08-05", "2021-05-17"])
def test_a_bracket_fills_each_place_once(as_of):
    now = morning(as_of)
    bracket, real = nhl.bracket(now.games, now.simulation, now.odds), nhl.series(now.games)
    assert list(bracket.groupby("round").size()[-4:]) == [8, 4, 2, 1]
    assert not bracket.melt("round", ["team", "opponent"]).duplicated(["round", "value"]).any()
    is_set = bracket[bracket.is_set]
    assert {*zip(is_set.team, is_set.games_won, strict=True)} == {
        *zip(real.home_ice, real.home_ice_wins, strict=True)
    }
    live = is_set[is_set.winner == ""]
    assert (live.game == live.games_won + live.games_lost + 1).all()


def test_notebooks_print_facts_as_words():
    now = morning(APRIL)
    settled = nhl.settled(now.games)
    cells = tables.chance_cells(now.simulation.odds[list(settled)], settled)
    assert list(cells.playoffs[["BOS", "WPG", "CGY"]]) == ["in", "knocked out", "out"]
    path = tables.path(nhl.paths(now.games, now.simulation).query("team == 'VGK'")).cells
    assert list(path.iloc[0]) == ["Round 1", "WPG", "set", "4-1", "won"]
    lottery = tables.lottery(nhl.draft_odds(now.simulation), is_final=True).cells
    assert list(lottery["Top three"][:2]) == ["yes", "58.3%"]
    compared = nhl.what_if(now.games, now.idata, picks="BOS", simulation=now.simulation, sims=500)
    shown = tables.what_if(compared, "BOS", settled=settled).cells.iloc[0]
    assert shown.Playoffs == "in" and shown.Cup.startswith(cells.cup["BOS"])
    assert status(nhl.settled(morning(SUMMER).games))["VGK"] == "champion"


def test_a_title_is_settled_on_points_and_never_wrongly():
    titles = ["division", "conference", "presidents"]
    then, end = (nhl.settled(morning(day).games)[titles] for day in (MARCH, SUMMER))
    assert then.division["BOS"] == 1 and then.division["TOR"] == 0 and pd.isna(then.division["NJD"])
    assert then.fillna(end).eq(end).all(axis=None)


def test_the_history_ends_on_the_headline():
    simulation = morning(MARCH).simulation
    days = pd.date_range("2023-03-27", "2023-06-01")
    timeline = pd.DataFrame({"date": days, "team": "CGY", "points": 1, "playoffs": 1, "cup": 1})
    history = nhl.odds_history(simulation, timeline).query("team == 'CGY'")
    assert list(history.playoffs) == [1, 1, simulation.odds.playoffs["CGY"]]


def test_moves_come_with_the_games_behind_them():
    before, now = morning("2023-03-28"), morning(MARCH)
    timeline = nhl.odds_history(now.simulation, nhl.odds_history(before.simulation))
    moves = nhl.moves(timeline, now.games)
    change = now.simulation.odds.playoffs - before.simulation.odds.playoffs
    assert np.allclose(moves.playoffs, change[moves.index])
    behind = nhl.games_behind_moves(now.games, moves, nhl.rooting_guide(before.simulation))
    calgary = behind.query("team == 'CGY'").set_index("away")
    assert list(calgary.index[calgary.is_own]) == ["LAK"] and calgary.playoffs_effect["LAK"] > 0
    # Winnipeg lost in San Jose, and Nashville won in Boston.
    assert calgary.playoffs_effect["WPG"] > 0 > calgary.playoffs_effect["NSH"]


def test_the_track_record_takes_the_favourites_side():
    rows = pd.DataFrame({"model": "a", "home_win": [0.52, 0.28, 0.74], "home_won": [0, 0, 1]})
    record = nhl.track_record(pd.concat([rows, rows.assign(model="b")], ignore_index=True))
    assert record.games.to_dict() == {"50-55%": 1, "70% or more": 2, "All": 3}
    assert list(record.won) == pytest.approx([0, 1, 2 / 3])
    assert record.forecast["70% or more"] == pytest.approx(0.73)
