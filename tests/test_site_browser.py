"""The site as a fan meets it: in Chromium, on a phone and at a desk."""

import os
import re
import subprocess
import sys
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from tests import browser as chromium
from tests.browser import DESKTOP, PHONE, served, set_screen
from tests.conftest import ROOT
from tests.sites import MARKUP, MORNINGS, read, site_of

pytestmark = [
    pytest.mark.xdist_group("site"),
    pytest.mark.skipif(
        not chromium.programs(),
        reason="the site's browser tests were skipped: install chromium and chromium-driver",
    ),
]
LAYOUT_FAULTS = """
document.querySelectorAll("details").forEach(one => one.open = true);
const faults = new Set(), page = document.documentElement;
if (page.scrollWidth > page.clientWidth) faults.add(`scrolls sideways to ${page.scrollWidth}`);
const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
while (texts.nextNode()) {
  const text = texts.currentNode, size = parseFloat(getComputedStyle(text.parentElement).fontSize);
  if (text.data.trim() && size < 12) faults.add(`${size}px: ${text.data}`);
}
for (const table of document.querySelectorAll("table:not(.scrolls *)"))
  if (table.offsetWidth > table.parentElement.clientWidth) faults.add("a table spills over");
return [...faults];
"""
LINKS = """
return [...document.querySelectorAll("[href], [src]")].map(one => one.href || one.src);
"""
TABLE_ROWS = """
return [...document.querySelectorAll(arguments[0])].flatMap(table => {
  const names = [...table.tHead.rows[0].cells].map(cell => cell.textContent.trim());
  return [...table.querySelectorAll("tbody tr:not(.group)")].map(row => ({
    ...Object.fromEntries([...row.cells].map((cell, n) => [names[n], cell.textContent.trim()])),
    team: row.querySelector("a.club")?.href.slice(-8, -5),
    game: row.closest(".game")?.id.slice(5),
    first: row.cells[0].textContent.trim(),
  }));
});
"""
ODDS_COLUMNS = {
    "Playoffs": "playoffs",
    "Round 2": "round2",
    "Round 3": "round3",
    "Final": "final",
    "Cup": "cup",
    "Division": "division",
}


@pytest.fixture(scope="module")
def browser():
    with chromium.start() as driver:
        yield driver


def rows_of(browser, site, page, tables):
    browser.get((site / page).as_uri())
    return browser.execute_script(TABLE_ROWS, tables)


def texts_of(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(one => one.textContent)"
    return [" ".join(text.split()) for text in browser.execute_script(script, selector)]


def assert_reads_as(text, chance):
    """To the digits that are printed."""
    bound, number = re.fullmatch(r"([<>]?)([\d.]+)%", text).groups()
    gap = 100 * chance - float(number)
    if bound:
        assert gap > 0 if bound == ">" else gap < 0, (text, chance)
    else:
        assert abs(gap) <= (0.05 if "." in number else 0.5) + 1e-9, (text, chance)


def check_layout_and_links(browser, site):
    """Every page is opened, but of the clubs only the first and last of each status."""
    odds = read(site, "team_odds").groupby("status", dropna=False).team
    teams = {*odds.first(), *odds.last()}
    pages = [page for page in site.rglob("*.html") if page.parent.name != "teams"]
    links = set()
    for page in pages + [site / f"teams/{team}.html" for team in teams]:
        browser.get(page.as_uri())
        for width in PHONE, DESKTOP:
            set_screen(browser, width)
            assert browser.execute_script(LAYOUT_FAULTS) == [], (page.name, width)
        links |= {link for link in browser.execute_script(LINKS) if not link.startswith("data:")}
    assert browser.get_log("browser") == []
    for link in map(urlparse, links):
        target = site / url2pathname(link.path)
        assert link.scheme == "file" and target.is_relative_to(site) and target.is_file(), link
        assert not link.fragment or f'id="{link.fragment}"' in target.read_text("utf-8"), link
    assert sum("/teams/" in link and "#" not in link for link in links) == 32


def check_odds(browser, site):
    odds, settled = read(site, "team_odds", "team"), read(site, "settled", "team")
    pages = {"embed.html": "table", "races.html": "table.race"}
    if "champion" not in {*odds.status}:
        pages |= {"index.html": "table.odds, #odds", "playoffs.html": "#rounds"}
    for page, tables in pages.items():
        rows = rows_of(browser, site, page, tables)
        assert {row["team"] for row in rows} >= {*odds.index[odds.cup > 0]}
        for row in rows:
            for heading in row.keys() & ODDS_COLUMNS:
                cell = row["team"], ODDS_COLUMNS[heading]
                if pd.isna(settled.at[cell]):
                    assert_reads_as(row[heading], odds.at[cell])
                else:
                    assert row[heading] in (
                        ("in", "made it", "yes", "won")
                        if settled.at[cell]
                        else ("out", "\N{EN DASH}")
                    )
            if "Proj. pts" in row:
                assert abs(int(row["Proj. pts"]) - odds.points[row["team"]]) <= 0.5
    for team in odds.index[odds.status.isna()][:2]:
        browser.get((site / f"teams/{team}.html").as_uri())
        tiles = dict(
            zip(*(texts_of(browser, f"#outlook {tag}") for tag in ("dt", "b")), strict=False)
        )
        assert_reads_as(tiles["Make the playoffs"], odds.playoffs[team])
        needed = read(site, "points_needed", ["team", "points"]).loc[team]
        rows = browser.execute_script(TABLE_ROWS, "#needed")
        for row in rows:
            assert_reads_as(row["Finish there"], needed.chance[int(row["Final points"])])
        assert rows


def check_races(browser, site):
    races = read(site, "races", "team")
    rows = rows_of(browser, site, "races.html", "table.race")
    if races.gp.any():
        assert [row["team"] for row in rows] == list(races.index)
    numbers = {"Pts": "pts", "Left": "games_left", "Magic": "magic_number", "Pace": "pace"}
    for row in rows:
        for heading in row.keys() & numbers:
            value = races.at[row["team"], numbers[heading]]
            if row[heading].isdigit():
                assert abs(int(row[heading]) - value) <= 0.5
            else:
                assert not value > 0


def check_games(browser, site):
    week, settled = read(site, "week", "game_id"), read(site, "settled", "team")
    stakes = read(site, "stakes", ["game_id", "team", "result"])
    rows = rows_of(browser, site, "games.html", "table.stakes")
    assert bool(rows) == bool(len(week))
    for row in rows:
        for heading, result in {"Win": "win", "OT loss": "overtime_loss", "Loss": "loss"}.items():
            if row.get(heading, "").endswith("%"):
                after = stakes.loc[int(row["game"]), row["team"], result]
                is_for_the_cup = "Cup, now" in row["first"]
                assert is_for_the_cup or settled.playoffs[row["team"]] != 1
                assert after.playoffs > 0.999 or not is_for_the_cup
                assert_reads_as(row[heading], after.cup if is_for_the_cup else after.playoffs)
    chances = week[["away_win", "home_win"]].to_numpy().ravel()
    for text, chance in zip(texts_of(browser, ".game .chances b"), chances, strict=True):
        assert_reads_as(text, chance)
    for row in browser.execute_script(TABLE_ROWS, "table.totals"):
        over = "over_" + row["first"].replace(".", "_")
        assert_reads_as(row["Over"], week.at[int(row["game"]), over])


def check_bracket(browser, site):
    browser.get((site / "playoffs.html").as_uri())
    bracket, sides = read(site, "bracket"), texts_of(browser, ".series .side")
    for series, first, second in zip(bracket.itertuples(), sides[::2], sides[1::2], strict=True):
        if series.is_set:
            score = [re.search(r"\d", side)[0] for side in (first, second)]
            assert score == [f"{series.games_won:.0f}", f"{series.games_lost:.0f}"]
        if pd.isna(series.winner):
            assert_reads_as(first.split()[-1], series.wins)
            assert_reads_as(second.split()[-1], 1 - series.wins)
        else:
            assert first.endswith("won" if series.winner == series.team else "out")


CHECKS = [check_layout_and_links, check_odds, check_races, check_games, check_bracket]


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("state", MORNINGS)
def test_each_state_of_a_season(browser, tmp_path_factory, state, check):
    check(browser, site_of(state, tmp_path_factory))


def test_a_running_season_through_make(browser, league, tmp_path):
    environment = {n: v for n, v in os.environ.items() if not re.match("MAKE|MFLAGS", n)}
    command = ["make", "timeline", "report", "sims=20000", "publish=1", f"out={tmp_path}"]
    environment |= {"PYTHON": sys.executable, "NHL_SITE_URL": "https://example.org/nhl"}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    site = tmp_path / "report/2027/latest"
    for check in CHECKS:
        check(browser, site)
    for name in "team_odds", "game_odds", "races", "week":
        saved = read(tmp_path / "data/2027/latest", name)
        pd.testing.assert_frame_equal(read(site, name), saved, check_dtype=False)
    browser.get((site / "index.html").as_uri())
    headings = texts_of(browser, "h2")
    assert {"What moved since Monday 19 October", "Tonight, Tuesday 20 October"} <= {*headings}
    picture = browser.find_element(By.CSS_SELECTOR, "[property='og:image']")
    assert picture.get_attribute("content").startswith("https://example.org/nhl/preview.png")
    everything = rows_of(browser, site, "accuracy.html", "#record")[-1]
    assert int(everything["Games"]) == (league.games.decided != "").sum()
    assert "<math" in (site / "how/02_fit.html").read_text("utf-8")


def test_the_site_works_from_a_sub_path(browser, tmp_path_factory):
    set_screen(browser, PHONE)
    with served(site_of("season", tmp_path_factory)) as (address, lost):
        browser.get(address)
        browser.find_element(By.LINK_TEXT, "Flames").click()
        assert browser.current_url == f"{address}teams/CGY.html"
        for label in "Games", "Races", "Playoffs", "Clubs", "Accuracy", "Data", "How it works":
            browser.find_element(By.LINK_TEXT, label).click()
            assert texts_of(browser, "[aria-current]") == [label]
            links = [unquote(link) for link in browser.execute_script(LINKS)]
            assert all(link.startswith((address, "data:")) for link in links)
        assert lost == []


def test_a_keyboard_is_enough(browser, tmp_path_factory):
    site = site_of("season", tmp_path_factory)
    set_screen(browser, PHONE)
    browser.get((site / "index.html").as_uri())
    ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER, Keys.TAB).perform()
    in_content = "return !!document.activeElement.closest('main')"
    assert browser.execute_script(in_content)
    browser.find_element(By.XPATH, "//button[.='Pts']").send_keys(Keys.ENTER)
    points = [int(row["Pts"]) for row in browser.execute_script(TABLE_ROWS, "table.odds")[:16]]
    assert points == sorted(points, reverse=True)

    browser.get((site / "races.html").as_uri())
    box = browser.find_element(By.CSS_SELECTOR, ".scrolls[tabindex='0']")
    club, number = (box.find_element(By.CSS_SELECTOR, part) for part in ("a.club", "td"))
    before = club.location["x"], number.location["x"]
    browser.execute_script("arguments[0].scrollLeft = 200", box)
    assert (club.location["x"], number.location["x"]) == (before[0], before[1] - 200)


def test_a_players_name_stays_text(browser, tmp_path_factory):
    site = site_of("season", tmp_path_factory)
    for page in "games.html", f"teams/{read(site, 'missing').team[0]}.html":
        browser.get((site / page).as_uri())
        assert MARKUP in browser.find_element(By.TAG_NAME, "main").text
        assert browser.find_elements(By.TAG_NAME, "img") == []
