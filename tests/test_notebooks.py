import ast
import json
import re

import numpy as np
import pandas as pd
import pytest

import nhl
from nhl.inference.compiling import interpreted
from nhl.models.static import HALF_CENTRED_GAMES, USUAL_SPREAD
from tests.conftest import ROOT
from tests.made_up import toy_fit

NOTEBOOKS = {path.stem: path for path in sorted((ROOT / "notebooks").glob("*.ipynb"))}
DOCUMENTED = {
    "nhl",
    "nhl.models",
    "nhl.models.league",
    "nhl.plots",
    "nhl.plots.tables",
    "nhl.plots.story",
}


def cells(name, kind):
    found = json.loads(NOTEBOOKS[name].read_text("utf-8"))["cells"]
    return ["".join(cell["source"]) for cell in found if cell["cell_type"] == kind]


def run_until_sampling(name):
    import matplotlib.pyplot as plt

    names = {}
    with plt.rc_context():
        for source in cells(name, "code"):
            if "pm.sample(" in source:
                return names
            exec(source, names)
    raise AssertionError(f"{name} never samples")


def log_density(model):
    """As a function of the variables themselves, with none of the sampler's transforms."""
    natural = {rv: rv.type(rv.name) for rv in model.free_RVs}
    sampled = [
        transform.forward(value) if (transform := model.rvs_to_transforms[rv]) else value
        for rv, value in natural.items()
    ]
    to_sampled = interpreted(list(natural.values()), sampled)
    logp = interpreted([model.rvs_to_values[rv] for rv in natural], [model.logp(jacobian=False)])
    return lambda point: float(logp(*to_sampled(*(point[rv.name] for rv in natural)))[0])


def some_strengths(rng, clubs, games):
    """A point in both parametrisations, and the log Jacobian from the package's to the cells'."""
    point, jacobian = {"intercept": rng.normal(1, 0.2), "home_ice": rng.normal(0, 0.2)}, 0
    for part in "attack", "defence":
        spread, values = rng.uniform(0.05, 0.5), rng.normal(0, 0.1, clubs)
        stretch = (spread / USUAL_SPREAD) ** (games / (games + HALF_CENTRED_GAMES)) / spread
        values -= values.mean()
        point |= {part: values, f"{part}_z": values * stretch, f"{part}_spread": spread}
        jacobian += (clubs - 1) * np.log(stretch)
    return point, jacobian


def test_robinsons_cells_are_the_pairwise_model():
    names, games = run_until_sampling("11_robinson"), nhl.load_games(2018, "2018-03-24")
    in_cells, in_package = log_density(names["model"]), log_density(nhl.build(games, "pairwise"))
    for seed in range(4):
        point, jacobian = some_strengths(np.random.default_rng(seed), 31, 2379)
        assert in_cells(point) == pytest.approx(in_package(point) + jacobian, abs=1e-5)

    pairwise = nhl.get_model("pairwise")
    counted = pairwise.summaries(*pairwise.training_games(games))["pair_wins"]
    np.testing.assert_array_equal(names["wins"], counted)


def test_burchs_cells_are_the_shootout_model():
    """The package samples sums of two standard normals. The cells also have their differences."""
    from scipy.stats import norm

    in_cells = log_density(run_until_sampling("12_burch")["model"])
    in_package = log_density(nhl.build(nhl.load_games(2023, "playoffs"), "shootout"))
    for seed in range(4):
        rng = np.random.default_rng(seed)
        point, jacobian = some_strengths(rng, 32, 1312)
        first, second = rng.normal(size=(2, 33))
        point |= {"shootout_intercept": first[0], "scoring": first[1:]}
        point |= {"shootout_hosting": second[0], "stopping": second[1:]}
        point |= {"shootout_home": (first + second)[0], "shootout_skill": (first + second)[1:]}
        differences = (norm.logpdf(first - second, scale=np.sqrt(2)) + np.log(2)).sum()
        expected = in_package(point) + jacobian + differences
        assert in_cells(point) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("playoff", [False, True])
def test_win_chances_differ_by_draw_and_average_to_the_matchup(playoff):
    idata = toy_fit(nhl.load_games(2023))
    chances = nhl.win_chances(idata, "Flames", "EDM", playoff=playoff)
    assert chances.shape == (idata.posterior["intercept"].size,) and np.ptp(chances) > 0
    average = nhl.matchup(idata, "Flames", "EDM", playoff=playoff).chance["CGY win"]
    assert chances.mean() == pytest.approx(average, abs=1e-6)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_uses_only_documented_modules(name):
    used = set()
    for node in ast.walk(ast.parse("\n".join(cells(name, "code")))):
        if isinstance(node, ast.Import):
            used |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            inner = {f"{node.module}.{alias.name}" for alias in node.names}
            used |= {node.module, *filter(is_module, inner)}
    assert {module for module in used if module.split(".")[0] == "nhl"} <= DOCUMENTED


def is_module(name):
    path = ROOT.joinpath(*name.split("."))
    return path.parent.is_dir() and path.name in {one.stem for one in path.parent.iterdir()}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_ends_with_things_to_try(name):
    last = "".join(json.loads(NOTEBOOKS[name].read_text("utf-8"))["cells"][-1]["source"])
    assert len(re.findall(r"^- ", last.partition("## Things to try")[2], re.M)) in (2, 3)


def test_a_figure_is_dated_by_the_last_morning_that_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = nhl.Run(2023, "2023-03-29")
    for through, date in (None, "29 March 2023"), (pd.Timestamp("2023-06-14"), "14 June 2023"):
        figure = nhl.plots.panels(1)[0].figure
        run.show(figure, "mine", through)
        assert figure.get_supxlabel().endswith(f"as of {date}")
