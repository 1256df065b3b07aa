"""The manual's examples run as they are written, and its links lead somewhere."""

import re

import pytest

import nhl
from tests.conftest import ROOT
from tests.made_up import toy_fit

CALLS = (ROOT / "docs/calls.md").read_text("utf-8")
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# Each cell of code in the table of what-ifs, with its row's first argument.
WHAT_IFS = [
    (name, example)
    for name, cells in re.findall(
        r"^\| `(\w+)`.*? \| (.*)", CALLS.partition("## What-ifs")[2], re.M
    )
    for example in re.findall(r'`([{\["].*?)`', cells)
    if name != "news"  # which needs box scores
]


@pytest.mark.xdist_group("fits")
def test_the_first_example_runs():
    names = {}
    exec(re.search(r"```python\n(.*?)```", CALLS, re.S)[1], names)
    assert names["simulation"].odds.cup.sum() == pytest.approx(1)


@pytest.mark.parametrize(("name", "example"), WHAT_IFS)
def test_each_what_if_example_changes_the_odds(name, example):
    games = nhl.load_games(2023, "playoffs" if name in ("series", "picks") else None)
    scenario = nhl.what_if(games, toy_fit(games), sims=4000, **{name: eval(example)})
    assert scenario.xs("change", axis=1, level=1).abs().max(axis=None) > 0.002
    if name == "picks":
        assert scenario.loc["FLA", ("round3", "what_if")] == 1
        assert scenario.loc["TOR", ("round2", "what_if")] == 1


def test_every_call_is_in_the_manual():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert [name for name in nhl.__all__ if not re.search(rf"[`.]{name}\b", manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
