import numpy as np
import pandas as pd
import pytest

import nhl
from nhl.games import table
from nhl.sources.odds_file import read_odds

GAMES = table.bundled_games()
FIRST, SECOND = 2023020001, 2023020002  # NSH at TBL and CHI at PIT, on 10 October 2023


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, games=GAMES):
        (path := tmp_path / "odds.csv").write_text(text)
        return read_odds(path, games)

    return write_and_read


def two_games(header, first, second):
    return f"game_id,{header}\n{FIRST},{first}\n{SECOND},{second}"


@pytest.mark.parametrize(
    ("header", "first", "second", "name"),
    [
        ("home_win", '"0,6"', "25%", "yours"),
        ("mine", "6.0E-01", ".25", "mine"),
        ("away_win,home_chance", "0.4,0.6", "0.75,0.25", "home_chance"),
        ("home_win,home_win_prob", "1,0.6", "0,0.25", "home_win_prob"),
        ("home_win,mine", "1.0,0.6", "0.0,0.25", "mine"),
        ("elo,overtime_prob,pAway,p_OT", "0.6,0.2,0.4,0.2", "0.25,0.2,0.75,0.2", "elo"),
        ("home_prob,theirs,home_save_pct", "0.6,0.4,0.91", "0.25,0.75,0.9", "home_prob"),
        ("p_home,p_draw,p_away", "0.5,0.2,0.3", "0.15,0.2,0.65", "p_home"),
        ("model_a,xgoals_share", "0.6,0.5", "0.25,0.4", "model_a"),
        ("home_ml_close,away_ml_close", "\N{MINUS SIGN}150,150", "300,(300)", "market"),
        ("Home ML,Away ML", "-150,+150", "+300,-300", "market"),
        ("homeMoneyLine,awayMoneyLine", "-150,150", "300,-300", "market"),
        ("odds_away,odds_home", "2.4,1.6", "1.25,3.75", "market"),
        ("home_odds,away_odds", "2/3,6/4", "3/1,1/3", "market"),
        ("1,X,2", "1.8,4.5,3", "6.5,4.875,1.5", "market"),
        ("home_odds,draw_odds,away_odds", "100,400,233.33", "566.67,400,-185.71", "market"),
        (
            "acme_home,acme_away,home_elo,away_elo",
            "1.6,2.4,1510,1490",
            "3.75,1.25,1400,1600",
            "market",
        ),
        (
            "home_spread_price,away_spread_price,home_ml_open,away_ml_open,home_ml,away_ml",
            "150,-170,-110,-110,-150,150",
            "150,-170,-110,-110,300,-300",
            "market",
        ),
        (
            "acme_home_ml,acme_away_ml,zenith_home_odds,zenith_away_odds",
            "100,100,1.4285714,3.333333",
            "300,-300,,",
            "market",
        ),
    ],
)
def test_only_the_home_clubs_chance_is_read(read, header, first, second, name):
    odds, _ = read(two_games(header, first, second))
    assert odds.to_dict() == {name: pytest.approx({FIRST: 0.6, SECOND: 0.25}, abs=1e-5)}


@pytest.mark.parametrize(
    ("header", "first", "second", "message"),
    [
        ("home_win", "60", "25", "row 2: '60' is not a chance"),
        ("away_win", "0.4", "0.7", "it needs home_win"),
        ("home_win", "1", "0", "it needs home_win"),
        ("prob1,prob2", "0.6,0.4", "0.3,0.7", "add up to 1; call the home club's column"),
        ("home_odds,away_odds", "2.2,3.0", "2.5,2.6", "row 2: .* a draw column missing"),
        ("home_ml,away_ml", "-150,130", "-15,120", "row 3: '-15' is not an American price"),
        ("home_win", f"0.6\n{FIRST},0.5", "0.4", "row 3: it repeats a game"),
        ("home_win,note", "0.6,a\n,0.5,b", "0.4,c", "row 3: it has no game id"),
    ],
)
def test_doubtful_odds_are_refused(read, header, first, second, message):
    with pytest.raises(nhl.ForecastError, match=message):
        read(two_games(header, first, second))


BY_DATE = """commence_time,home_team,away_team,bookmaker,home_price,away_price
2023-10-10T21:30:00Z,Tampa Bay Lightning,Nashville Predators,a,-150,150
2023-10-10T21:30:00Z,Tampa Bay Lightning,Nashville Predators,b,100,100
2023-10-11T00:00:00Z,Pittsburgh Penguins,Chicago Blackhawks,a,-300,300
2023-12-25T20:00:00Z,Pittsburgh Penguins,Chicago Blackhawks,a,-300,300
2024-04-21T00:00:00Z,Boston Bruins,Toronto Maple Leafs,a,100,100
"""


def test_bookmakers_rows_are_matched_by_date_and_clubs(read):
    odds, summary = read(BY_DATE)
    assert odds.market.to_dict() == pytest.approx({FIRST: 0.55, SECOND: 0.75, 2023030121: 0.5})
    assert summary == (
        "From your odds file, the run used home_price, away_price as market (the mean of 2"
        " bookmakers). 4 of its 5 rows matched a game; row 5 is the first of these seasons that"
        " did not."
    )


def test_odds_of_other_games_are_refused(read):
    with pytest.raises(nhl.ForecastError, match="row 2: home and away are the wrong way round"):
        read(BY_DATE.replace("home_team,away_team", "away_team,home_team"))
    with pytest.raises(nhl.ForecastError, match="no forecast of a game in those seasons"):
        read(BY_DATE, GAMES[GAMES.season == 2020])


def test_a_row_a_club(read):
    rows = "date,team,opponent,vh,moneyline\n2023-10-10,NSH,TB,V,150\n2023-10-10,TB,NSH,H,-150"
    assert read(rows)[0].to_dict() == {"market": {FIRST: pytest.approx(0.6)}}


def test_a_row_a_club_with_the_opponents_price(read):
    rows = "date,team,opponent,vh,ml,opp_ml\n2023-10-10,NSH,TB,V,150,-150"
    assert read(rows)[0].to_dict() == {"market": {FIRST: pytest.approx(0.6)}}


def test_the_games_unmask_a_column_that_names_no_side(read):
    season = GAMES[GAMES.season == 2024].set_index("game_id")
    home = 0.45 + 0.2 * (season.home_goals > season.away_goals)
    assert list(read(pd.DataFrame({"mine": home, "extra": 0.23}).to_csv())[0]) == ["mine"]
    with pytest.raises(nhl.ForecastError, match="'mine' is highest when the home club loses"):
        read((1 - home).rename("mine").to_csv())


def test_a_whole_season_by_start_time(read):
    season = GAMES[GAMES.season == 2021].set_index("game_id")  # many games on successive days
    chances = pd.Series(np.linspace(0.3, 0.7, len(season)).round(5), season.index)
    rows = season[["home", "away"]].assign(
        date=season.date + pd.Timedelta(hours=25), home_win=chances
    )
    assert read(rows.to_csv(index=False))[0].yours.to_dict() == chances.to_dict()


@pytest.mark.parametrize(
    ("name", "games", "log_loss", "within"),
    [
        ("both_sides", 28, 0.6284, 1e-4),
        ("outcome_column", 28, 0.6284, 1e-4),
        ("prices_by_date", 28, 0.6284, 1e-3),
        ("elo_layout", 25, 0.6004, 1e-4),
    ],
)
def test_public_layouts(shared, name, games, log_loss, within):
    odds, _ = read_odds(shared / f"cases/{name}.csv", GAMES)
    assert odds.shape == (games, 1)
    final, chance = GAMES.set_index("game_id").loc[odds.index], odds.iloc[:, 0]
    given = chance.where(final.home_goals > final.away_goals, 1 - chance)
    assert -np.log(given).mean() == pytest.approx(log_loss, abs=within)


def test_several_forecasters_go_by_their_headings(shared):
    odds, _ = read_odds(shared / "data/forecasts.csv", GAMES)
    written = pd.read_csv(shared / "data/forecasts.csv", index_col="game_id").sort_index()
    pd.testing.assert_frame_equal(odds, written[["market", "fivethirtyeight"]])
