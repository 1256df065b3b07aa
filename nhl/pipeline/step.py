"""What stands round each of Make's papermill calls, so that a step is whole or absent."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from filelock import FileLock

from nhl.errors import ForecastError
from nhl.files import project_root, write_text
from nhl.pipeline.folders import RENDERED, SUMMARIES, TREES, Folders, Json, copy, read_json

ERROR_LINES = 4
# Kernels that start side by side now and then pick the same port. No cell has run by then.
NEVER_STARTED, KERNEL_TRIES = b"Kernel died before replying to kernel_info", 3


def tidy(notebook: Json) -> str:
    """Leaves out progress bars, which the terminal has shown, and papermill's times and paths."""
    notebook["metadata"].pop("papermill", None)
    for number, cell in enumerate(notebook["cells"]):
        cell |= {"id": f"cell-{number}", "metadata": {"tags": cell["metadata"].get("tags", [])}}
        if cell["cell_type"] == "code":
            cell["outputs"] = [out for out in cell["outputs"] if out.get("name") != "stderr"]
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _withdraw(run: Folders, step: str) -> None:
    """Removes a step's files, and those of every step that was made from them."""
    receipt = run.receipt(step)
    for later, its_receipt in run.receipts().items():
        if step in its_receipt.get("needs", []):
            _withdraw(run, later)
    for tree, name in [*SUMMARIES, *reversed(receipt["files"])] if receipt else []:
        (run[tree] / name).unlink(missing_ok=True)
    (run.steps / f"{step}.done").unlink(missing_ok=True)


def _failure(draft: Path, failed: Path, printed: str) -> ForecastError:
    cells = read_json(draft).get("cells", []) if "PapermillExecutionError" in printed else []
    for cell in cells:
        for error in (out for out in cell.get("outputs", []) if out["output_type"] == "error"):
            cause = f"{error['ename']}: {error['evalue']}".removeprefix("ForecastError: ")
            lines = re.sub(r"\x1b\[[\d;]*m", "", cause).strip().splitlines()[:ERROR_LINES]
            copy(draft, failed)
            return ForecastError(
                f"{draft.name} failed in cell [{cell['execution_count']}]: "
                + "".join(f"{line[:400]}\n" for line in lines)
                + f"The traceback is in {os.path.relpath(failed)}."
            )
    last_line = printed.strip().rpartition("\n")[2]
    return ForecastError(f"{draft.name} was stopped: {last_line or 'papermill was killed'}")


def _execute(run: Folders, step: str, command: list[str]) -> Json:
    """Runs the notebook, which writes to the workshop. Returns what it wants `run.json` to say."""
    workshop, draft = run.workshop(step), run.steps / f"{step}.ipynb"
    python_path = [str(project_root()), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    environment = os.environ | {
        "NHL_STEP": json.dumps({"root": str(run.root), "name": run.name, "step": step}),
        "NHL_OFFLINE": "1",  # the plan has fetched whatever the run needs
        "JUPYTER_PREFER_ENV_PATH": "1",  # this Python's kernel, not one that the user registered
        "PYTHONPATH": os.pathsep.join(filter(None, python_path)),
    }
    failed = run[RENDERED] / f"{step}.failed.ipynb"
    failed.unlink(missing_ok=True)
    for _ in range(KERNEL_TRIES):
        done = subprocess.run(command, env=environment, stdout=sys.stderr, stderr=subprocess.PIPE)
        if not done.returncode or NEVER_STARTED not in done.stderr:
            break
    if done.returncode:
        raise _failure(draft, failed, done.stderr.decode(errors="replace"))
    write_text(workshop[RENDERED] / draft.name, tidy(read_json(draft)))
    return read_json(workshop.root / "facts.json")


def _make(run: Folders, step: str, receipt: Json, command: list[str], twin: Folders | None) -> None:
    workshop = run.workshop(step)
    shutil.rmtree(workshop.root, ignore_errors=True)
    _withdraw(run, step)
    try:
        if twin:
            for tree, name in twin.receipt(step)["files"]:
                copy(twin[tree] / name, workshop[tree] / name)
        facts = twin.receipt(step)["facts"] if twin else _execute(run, step, command)
        files = [
            (tree, str(path.relative_to(workshop[tree])))
            for tree in sorted(TREES, key=RENDERED.__eq__)  # Make's target comes last
            for path in sorted(workshop[tree].rglob("*"))
            if path.is_file()
        ]
        receipt |= {"files": files, "facts": facts}
        write_text(run.steps / f"{step}.done", json.dumps(receipt))
        for tree, name in files:
            (run[tree] / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(workshop[tree] / name, run[tree] / name)
    finally:
        shutil.rmtree(workshop.root, ignore_errors=True)
        (run.steps / f"{step}.ipynb").unlink(missing_ok=True)


def run_step(target: Path, inputs: Path, needs: list[Path], command: list[str]) -> None:
    folder, step = inputs.parents[1], target.stem
    run = Folders(folder.parents[2].resolve(), f"{folder.parent.name}/{folder.name}")
    earlier = [path.stem for path in needs if path.parent == target.parent]
    is_forced = re.search(r"(^| -)[a-z]*B", os.environ.get("MAKEFLAGS", ""))  # make -B
    label, started = step.partition("_")[2].replace("_", "-"), time.monotonic()
    with FileLock(run.steps / f"{step}.lock"):
        key = run.key(step, inputs.name, earlier)
        # The step may have been made from the same inputs: by another Make just now, or for the
        # morning that an experiment starts from.
        twins = [
            other
            for other in ([] if is_forced else run.neighbours())
            if other.receipt(step).get("key") == key and other.is_whole(other.receipt(step))
        ]
        if not twins:
            print(f"{label}: started\n", end="", file=sys.stderr)
        if run not in twins:
            receipt = {"key": key, "inputs": inputs.name, "needs": earlier}
            _make(run, step, receipt, command, twins[0] if twins else None)
        if key != run.key(step, inputs.name, earlier):
            _withdraw(run, step)
            raise ForecastError(f"The inputs of {label} changed while it ran; run it again.")
        os.utime(target)
    if not twins:
        print(f"{label}: done in {time.monotonic() - started:.1f} s\n", end="", file=sys.stderr)
