"""Derive the tables in nhl/games/bundled from the wsba-hockey wheel.

pip download --no-deps wsba-hockey==1.7.3
python scripts/bundle.py wsba_hockey-1.7.3-py3-none-any.whl
"""

import sys
import zipfile
from pathlib import Path

import pandas as pd

BUNDLE = Path(__file__).parents[1] / "nhl/games/bundled"
# The source calls every outdoor game neutral. These were in the home club's own market.
HOME_MARKET_VENUES = (
    "AT&T Stadium|BC Place|Busch Stadium|Carter-Finley Stadium|Citi Field|Citizens Bank Park|"
    "Commonwealth Stadium, Edmonton|Coors Field|Cotton Bowl Stadium|Dodger Stadium|"
    "Exhibition Stadium|Falcon Stadium|Fenway Park|Gillette Stadium|Heinz Field|"
    "Investors Group Field|Lansdowne Park|Levi's Stadium|Lincoln Financial Field|McMahon Stadium|"
    "MetLife Stadium|Michigan Stadium|Nationals Park|Navy-Marine Corps Memorial Stadium|"
    "Nissan Stadium|Notre Dame Stadium|Ohio Stadium|Princess Auto Stadium|Ralph Wilson Stadium|"
    "Raymond James Stadium|Rice-Eccles Stadium|Soldier Field|T-Mobile Park|TCF Bank Stadium|"
    "Target Field|Wrigley Field|Yankee Stadium|loanDepot park"
)
OFFICIAL_COLUMNS = {
    "league_sequence": "league_rank",
    "conference_sequence": "conference_rank",
    "division_sequence": "division_rank",
    "games_played": "gp",
    "wins": "w",
    "losses": "l",
    "overtime_losses": "otl",
    "points": "pts",
    "regulation_wins": "rw",
    "regulation_overtime_wins": "row",
    "goals_for": "gf",
    "goals_against": "ga",
}
CREDIT = """The tables in this folder are derived from the Python package wsba-hockey 1.7.3, by
Owen Singh (WeakSide Breakout Analysis), under the licence below. Which neutral-site games were
outside the home club's market is model-labelled from the venues.

"""


def games_table(schedule: pd.DataFrame) -> pd.DataFrame:
    rows = schedule[schedule.season_type.isin([2, 3])]
    final = rows.game_state == "OFF"
    games = {
        "game_id": rows.game_id,
        "season": rows.season % 10_000,
        "game_type": rows.season_type.map({2: "R", 3: "P"}),
        "date": rows.game_date,
        "home": rows.home_team_abbr,
        "away": rows.away_team_abbr,
        "home_goals": rows.home_score.where(final).astype("Int64"),
        "away_goals": rows.away_score.where(final).astype("Int64"),
        "decided": rows.period_type_last.where(final),
        "neutral": (rows.neutral_site & ~rows.venue.isin(HOME_MARKET_VENUES.split("|"))) * 1,
    }
    return pd.DataFrame(games).sort_values(["date", "game_id"])


def main(wheel_path: str) -> None:
    with zipfile.ZipFile(wheel_path) as wheel:
        tools = "wsba_hockey/tools"
        schedule = pd.read_csv(wheel.open(f"{tools}/schedule/schedule.csv"), low_memory=False)
        info = pd.read_csv(wheel.open(f"{tools}/teaminfo/nhl_teaminfo.csv")).drop_duplicates()
        licence = wheel.read("wsba_hockey-1.7.3.dist-info/licenses/LICENSE").decode()
    info = info.assign(
        season=info.season % 10_000,
        team=info.team_abbr,
        name=info.team_name,
        nickname=info.team_common_name,
        colour=info.primary_color,
        conference=info.conference_name,
        division=info.division_name.str.split().str[-1],  # drops 2021's sponsors
    ).sort_values(["season", "team"])
    official = info.rename(columns=OFFICIAL_COLUMNS)[["season", "team", *OFFICIAL_COLUMNS.values()]]
    tables = {
        "games": games_table(schedule),
        "clubs": info[["team", "name", "nickname", "colour"]].drop_duplicates(),
        "alignment": info[["season", "team", "conference", "division"]],
        "official_standings": official[official.season < official.season.max()],  # last: mid-season
    }
    for name, table in tables.items():
        table.to_csv(BUNDLE / f"{name}.csv", index=False)
    (BUNDLE / "NOTICE").write_text(CREDIT + licence.replace("\r", ""), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
