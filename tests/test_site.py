"""What the site says. test_site_browser.py has how it looks."""

import json
import re
import shutil
from types import SimpleNamespace

import nbformat
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib.image import imread
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import nhl
from nhl.pipeline import reporting
from nhl.pipeline.folders import Folders
from nhl.site import report
from tests.conftest import ROOT
from tests.sites import FORMULA, MARKUP, build, read, site_of

pytestmark = pytest.mark.xdist_group("site")
FACTS = {"season": 2023, "as_of": "2023-07-15", "model": "toy", "sims": 1, "notes": []}


def page(site, name):
    return BeautifulSoup((site / f"{name}.html").read_text("utf-8"), "lxml")


def words(site, name, selector="main"):
    text = " ".join(part.text for part in page(site, name).select(selector))
    return " ".join(text.replace("\N{EN DASH}", "-").split())


@pytest.fixture
def rewrite(tmp_path, tmp_path_factory):
    """The summer's site again, from its own CSVs."""
    made = site_of("summer", tmp_path_factory)
    texts = dict.fromkeys(["status", "winner", "seed"], str)
    tables = {path.stem: pd.read_csv(path, converters=texts) for path in made.glob("*.csv")}

    def write(notebooks=(), is_replay=False, **facts):
        report.write_site(tmp_path, tables, FACTS | facts, notebooks, is_replay=is_replay)
        return tmp_path

    return write


def test_every_club_has_a_page_of_the_one_date(tmp_path_factory):
    site = site_of("season", tmp_path_factory)
    assert {path.stem for path in site.glob("teams/*")} == {*read(site, "team_odds").team}
    for path in site.rglob("*.html"):
        assert re.findall(r'datetime="(.*?)"', path.read_text("utf-8")) == ["2023-03-29"]
    assert (site / "index.html").stat().st_size < 250_000
    assert imread(site / "preview.png").shape[:2] == (630, 1200)


@pytest.mark.parametrize("state", ["season", "playoffs", "summer"])
def test_a_clubs_name_is_always_a_link(tmp_path_factory, state):
    site = site_of(state, tmp_path_factory)
    nicknames = "|".join(link.text for link in page(site, "embed").select("a.club"))
    for name in "index", "games", "races", "playoffs", "clubs", "teams/BOS", "teams/CGY":
        main = page(site, name).main
        for part in main.select("a.club, h1"):
            part.decompose()
        assert not re.findall(nicknames, main.text.replace("Wild card", "")), name


def test_a_clubs_page_follows_its_playoffs(tmp_path_factory):
    april, summer = (site_of(state, tmp_path_factory) for state in ("playoffs", "summer"))
    for site, team, sentence in [
        (april, "TBL", "They trail 2-3 against the Maple Leafs in round 1."),
        (april, "DAL", "They beat the Wild 4-2 in round 1, and await their next opponent."),
        (april, "WPG", "They lost to the Golden Knights 4-1 in round 1."),
        (april, "CGY", "They missed the playoffs."),
        (summer, "VGK", "They won the Stanley Cup. They beat the Panthers 4-1 in the Final."),
    ]:
        assert words(site, f"teams/{team}", ".lead").endswith(sentence)
    assert "Game 7, Sun 30 Apr" in words(april, "playoffs", ".series")
    for name in "index", "playoffs", "embed":
        assert "%" not in words(summer, name, "body")


def test_text_that_looks_like_a_formula_stays_text(tmp_path_factory):
    missing = read(site_of("season", tmp_path_factory), "missing")
    assert list(missing.name) == [MARKUP, f"'{FORMULA}"] and missing.value.min() < 0


def test_every_page_carries_the_runs_warnings(rewrite):
    assert not page(rewrite(), "index").select(".warning")
    site = rewrite(
        stale=True,
        notes=["Not today's odds.", MARKUP],
        rough=True,
        morning=False,
        given={"seed": 1},
    )
    for name in "index", "teams/BOS", "embed":
        said = words(site, name, ".warning")
        assert all(part in said for part in ("Not today's", MARKUP, "rough", "its own seed"))


def test_a_stale_forecast_does_not_say_tonight(tmp_path):
    stale = {"stale": True, "notes": ["Old."]}
    site = build(tmp_path, 2012, "2012-04-20", facts=stale, sims=500)
    assert words(site, "games", "h2").startswith("Friday 20 April")


def test_the_address_must_be_one(rewrite, monkeypatch):
    monkeypatch.setenv("NHL_SITE_URL", "example.org")
    with pytest.raises(nhl.ForecastError, match="NHL_SITE_URL"):
        rewrite()


def test_a_new_page_is_one_template(rewrite, monkeypatch, tmp_path_factory):
    templates = shutil.copytree(report.TEMPLATES, tmp_path_factory.mktemp("own") / "templates")
    (templates / "pages/70_best.html.j2").write_text(
        '{% extends "base.html.j2" %}{% set title = "Best" %}'
        "{% block content %}<p id='best'>{{ tables.races[0].pts }}</p>{% endblock %}"
    )
    monkeypatch.setattr(report, "TEMPLATES", templates)
    site = rewrite()
    assert words(site, "best", "#best") == "135"
    assert page(site, "teams/BOS").select("header a[href='../best.html']")


def test_a_replay_leaves_out_hindsight(rewrite, tmp_path_factory):
    later = [new_output("stream", text="Vegas won")]
    cells = [new_markdown_cell("# Who wins?"), new_code_cell("1", outputs=later)]
    cells[1].metadata.tags = ["hindsight"]
    path = tmp_path_factory.mktemp("rendered") / "05_playoffs.ipynb"
    nbformat.write(new_notebook(cells=cells), path)
    for is_replay in False, True:
        assert ("Vegas won" in words(rewrite([path], is_replay), "how/05_playoffs")) != is_replay


def test_every_cell_that_reads_later_results_is_tagged():
    paths = [path for path in ROOT.glob("notebooks/*.ipynb") if path.stem != "09_report"]
    cells = [cell for path in paths for cell in nbformat.read(path, 4).cells]
    reading = [cell for cell in cells if "run.afterwards" in cell.source]
    assert reading and all("hindsight" in cell.metadata.get("tags", []) for cell in reading)


def test_a_timeline_stops_at_the_reports_date(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "timeline.csv").write_text("date\n2023-03-29\n2023-03-30\n")
    made = {"data": "timeline.csv", "notebooks/rendered": "06_timeline.ipynb"}
    monkeypatch.setattr(nhl.Run, "files", lambda run, tree: [tmp_path / made[tree]])
    to_june, to_march = nhl.Run(2023), nhl.Run(2023, "2023-03-29")
    assert list(reporting.made_tables(to_june)["timeline"].date) == [to_june.date]
    assert not reporting.rendered_notebooks(to_june) and reporting.rendered_notebooks(to_march)


def test_moves_are_since_the_last_morning_that_was_run(tmp_path, tmp_path_factory):
    march = site_of("season", tmp_path_factory)
    facts = {"model": "toy", "morning": True, "as_of": "2023-03-29", "games_played": 1}
    facts["own_results"] = False
    first, second = (Folders(tmp_path, f"2023/{name}") for name in ("first", "second"))
    shutil.copytree(march, first["data"])
    (first["data"] / "run.json").write_text(json.dumps(facts))
    second["data"].mkdir()
    odds = read(march, "team_odds", "team")
    odds.loc["CGY", "playoffs"] += 0.05
    odds.to_csv(second["data"] / "team_odds.csv")
    facts |= {"as_of": "2023-03-31", "games_played": 2}
    before = reporting.last_morning(SimpleNamespace(made=second, facts=facts))
    assert before["odds_history"].date.max() == pd.Timestamp("2023-03-29")
    site = build(tmp_path, 2023, "2023-03-31", before=before, sims=500)
    assert "What moved since Wednesday 29 March" in words(site, "index", "h2")
    said = words(site, "index", "#moves li")
    assert "▲ 5.0" in said and "Did not play. Penguins beat the Predators 2-0, which helped" in said


def test_a_known_opponent_is_not_a_chance_and_an_idle_club_has_its_reason(tmp_path):
    # Toronto and Tampa Bay were locked in, and the Islanders, idle, gained from Pittsburgh's loss.
    moves = {"points": 0.0, "playoffs": [0.05, -0.1, 0.004], "cup": 0.0, "since": "2023-04-04"}
    moved = pd.DataFrame(moves, pd.Index(["NYI", "PIT", "WPG"], name="team"))
    site = build(tmp_path, 2023, "2023-04-05", before={"moves": moved})
    assert "Lightning certain" in words(site, "teams/TOR", "#opponents tbody th, #opponents td")
    assert ">99.9%" not in words(site, "playoffs", "#meetings-1")
    assert "Did not play. Devils beat the Penguins 5-1." in words(site, "index", "#moves")
    assert "Jets" not in words(site, "index", "#moves")
