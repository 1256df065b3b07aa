import datetime as dt

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from nhl.errors import ForecastError
from nhl.sources.news import COLUMNS, MOST_ROWS, read_news

KNOWN = pd.DataFrame(
    [
        (8000001, "Émile van Dörn", "MTL", "C"),
        (8000002, "J.T. O'Hare", "BOS", "R"),
        (8000003, "Sam Twin", "CAR", "C"),
        (8000004, "Sam Twin", "NYI", "D"),
        (8000005, "Mads Sovik", "TOR", "G"),
        (8000006, "Gus Keeper", "TOR", "G"),
        (8000007, "W. Short", "ARI", "L"),
        (8000008, "Al Keeper", "BOS", "D"),
    ],
    columns=["player_id", "name", "team", "position"],
)


def read(*lines):
    """Each is "player|status|team|from|until", or the start of that."""
    keys = ["player", "status", "team", "from", "until"]
    items = [dict(zip(keys, line.split("|"), strict=False)) for line in lines]
    return read_news(items, KNOWN, 2025)


@pytest.mark.parametrize(
    ("line", "number", "team"),
    [
        ("EMILE VAN DORN|Injured", 1, "MTL"),
        ("van Dörn, Émile|out", 1, "MTL"),
        ("dorn|IR", 1, "MTL"),
        ("E. van Dorn|out", 1, "MTL"),
        ("jt ohare|out|Bruins", 2, "BOS"),
        ("8000004.0|out", 4, "NYI"),
        ("Sam Twin|out|Islanders", 4, "NYI"),
        ("Sam Twin (F)|traded|NYI", 3, "NYI"),
        ("Sam Twin (NYI, D, 8000004)|joins|car", 4, "CAR"),
        ("Mads Søvik|Starting", 5, "TOR"),
        ("Keeper|starts", 6, "TOR"),
        ("Walter Short|out", 7, "UTA"),
    ],
)
def test_a_player_goes_by_any_usual_name(line, number, team):
    assert read(line)[["player_id", "team"]].to_numpy().tolist() == [[8000000 + number, team]]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["Emil van Doorn|out"], r"row 1: Unknown player .* Did you mean Émile van Dörn \(MTL"),
        (["Bob Sovik|out"], "Did you mean Mads Sovik"),
        (["8000009|out"], "Only players with a box score"),
        (["Sam Twin|out"], r"\(CAR, C, 8000003\) or Sam Twin \(NYI, D, 8000004\)\?"),
        (["Sam Twin|joins|CAR"], "Give his id"),
        (["Dorn|out|BOS"], "is with MTL"),
        (["Dorn|starts"], "not a goalie"),
        (["Dorn|joins"], "needs the new club"),
        (["Dorn|out", "Sovik|day-to-day"], "row 2: 'day-to-day' is not a status"),
        (["Dorn"], "status is missing"),
        (["Dorn|out||2025-01-02|2025-01-01"], "until is before from"),
        (["Dorn|out|||01/02/2025"], "write YYYY-MM-DD"),
        (["Dorn|out|||soon"], "'soon' is not a date"),
        (["Sovik|starts|||season"], "starts on a day"),
        (["Sovik|starts", "Keeper|starts"], "rows 1 and 2: .* both start for TOR"),
        (["Sovik|out", "Sovik|starts||2025-03-01"], "both out and starting"),
        (["Dorn|joins|BOS", "Dorn|joins|TOR"], "joins both BOS and TOR"),
        (["Dorn|out"] * (MOST_ROWS + 1), "which is the limit"),
    ],
)
def test_doubtful_news_is_refused(lines, message):
    with pytest.raises(ForecastError, match=message):
        read(*lines)


def test_items_follow_a_move_and_days_keep_them_apart():
    news = read(
        "Sovik|starts||2025-01-12",
        "Sovik|joins|BOS|2025-01-10",
        "Sovik|starts||2025-01-09",
        "Keeper|starts||2025-01-12",
        "Sovik|out|||2025-01-08",
        "Sovik|out|||2025-01-08",
    )
    assert list(news.team) == ["BOS", "BOS", "TOR", "TOR", "BOS"]


def test_files_tables_and_dicts_agree(tmp_path):
    expected = read("Dorn|out|||2025-02-15", "O'Hare|out|||Season")
    assert list(expected["until"]) == [pd.Timestamp("2025-02-15"), pd.NaT]
    frame = pd.DataFrame({"Player": [8000001, "O'Hare"], "Status": "out", "Note": "knee"})
    frame["Until"] = [dt.date(2025, 2, 15), None]
    frame.to_excel(tmp_path / "a.xlsx")
    text = "My news\nplayer;status;until\nDörn;out;15.02.2025\n\nO'Hare;out\nFrom the radio\n"
    (tmp_path / "a.csv").write_text(text, "cp1252")
    for news in frame, expected, tmp_path / "a.xlsx", str(tmp_path / "a.csv"):
        assert_frame_equal(read_news(news, KNOWN, 2025), expected)
    assert_frame_equal(read_news(frame.iloc[0].to_dict(), KNOWN, 2025), expected[:1])


def test_a_header_alone_is_no_news(tmp_path):
    (tmp_path / "a.csv").write_text("player,status\n")
    for news in tmp_path / "a.csv", [], pd.DataFrame():
        found = read_news(news, KNOWN, 2025)
        assert list(found) == COLUMNS and found.dtypes.equals(read("Dorn|out").dtypes)
        assert found.empty


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("player,status\nSovik,out\nvan Dorn,\n", "row 3: the status is missing"),
        ("player,status\nSovik out\n", "row 2: the status is missing"),
        ("player,status,untill\nSovik,out,2025-01-01\n", "'untill'. Did you mean until"),
        ("player,status\nSovik,out,2025-01-01\n", "row 2: .* no heading"),
    ],
)
def test_nothing_in_a_file_is_passed_over(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ForecastError, match=message):
        read_news(tmp_path / "a.csv", KNOWN, 2025)


def test_no_key_of_a_dict_is_passed_over():
    out = {"player": "Dorn", "status": "out"}
    news = read_news([out | {"until": "2025-01-01"}, out | {"To": "2025-02-01"}], KNOWN, 2025)
    assert list(news["until"].dt.month) == [1, 2]
    for item, message in ({"who": "Dorn"}, "needs a player"), (out | {"weeks": 2}, "mean until"):
        with pytest.raises(ForecastError, match=message):
            read_news(item, KNOWN, 2025)
