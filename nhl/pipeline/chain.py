"""What `make` does for its goals: plan a run, have Make run the graph in it, and publish it."""

import os
import subprocess

from filelock import Timeout

from nhl.files import project_root
from nhl.pipeline import publish, settings
from nhl.pipeline.plan import Plan, plan_backtest, plan_season
from nhl.pipeline.steps import MAIN_STEPS, STEPS
from nhl.progress import say
from nhl.sources.load import fetch


def _run_graph(plan: Plan, targets: list[str]) -> None:
    command = [
        os.environ.get("NHL_MAKE", "make"),
        "-s",
        "-j3",
        "-f",
        str(project_root() / "Makefile"),
    ]
    command += ["GRAPH=1", *(f"{target}.done" for target in targets)]
    # The outer Make's flags and job slots mean nothing in the run's folder.
    environment = os.environ | {"MAKEFLAGS": "", "MFLAGS": ""}
    with subprocess.Popen(command, cwd=plan.folders.steps, env=environment) as graph:
        try:
            if graph.wait():
                raise SystemExit(1)
        finally:
            graph.terminate()  # if we were stopped, Make stops its steps


def _carry_out(plan: Plan) -> None:
    for note in plan.notes:
        say(note)
    lock = publish.run_lock(plan.folders)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say(f"Waiting for another run of {plan.folders.name} to end.")
        lock.acquire()
    try:
        todo = plan.prepare()
        # The report comes last and alone, since it takes in whatever else was asked for.
        for targets in [t for t in todo if t != "report"], [t for t in todo if t == "report"]:
            if targets:
                _run_graph(plan, targets)
        publish.publish(plan)
        print(publish.summary(plan, did_something=bool(todo)))
    finally:
        lock.release()


def make(goals: list[str]) -> None:
    settings.refuse_unknown_variables()
    if settings.is_offline():
        os.environ["NHL_OFFLINE"] = "1"
    if "clean" in goals:
        publish.clean(settings.out_folder())
    if "fetch" in goals:
        fetch(settings.variable("season"))
    steps = [goal for goal in goals if goal in STEPS and goal != "backtest"]
    steps += MAIN_STEPS * (not goals or "all" in goals)
    if steps:
        _carry_out(plan_season(steps))
    if "backtest" in goals:
        _carry_out(plan_backtest())
