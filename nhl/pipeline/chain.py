"""What `make` does for its goals: plan a run, have Make run the graph in it, and publish it."""

import os

from filelock import Timeout

from nhl.pipeline import publish, settings
from nhl.pipeline.plan import Plan, plan_backtest, plan_season
from nhl.pipeline.steps import MAIN_STEPS, STEPS
from nhl.progress import say
from nhl.sources.load import fetch, is_yes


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
        if todo:
            from nhl.pipeline.graph import run_graph  # slow to import, and a repeat needs none

            run_graph(plan, todo)
        publish.publish(plan)
        print(publish.summary(plan, did_something=bool(todo)))
    finally:
        lock.release()


def make(goals: list[str]) -> None:
    settings.refuse_unknown_variables()
    steps = [goal for goal in goals if goal in STEPS and goal != "backtest"]
    steps += MAIN_STEPS * (not goals or "all" in goals)
    settings.refuse_unread_variables(bool(steps), "backtest" in goals, "fetch" in goals)
    if is_yes(settings.variable("offline")):
        os.environ["NHL_OFFLINE"] = "1"
    if "clean" in goals:
        publish.clean(settings.out_folder())
    if "fetch" in goals:
        fetch(settings.variable("season"))
    if steps:
        _carry_out(plan_season(steps))
    if "backtest" in goals:
        _carry_out(plan_backtest())
