"""Has Make run the graph of a run's steps.

Make decides what runs when. Its recipes only hand each step back to this process over a socket and
wait, so that papermill and the scientific libraries are imported once a run.
"""

import os
import select
import socketserver
import subprocess
import sys
import tempfile
import threading
from typing import Any

from nhl.compiled import CORES
from nhl.errors import ForecastError
from nhl.files import project_root
from nhl.pipeline.plan import Plan
from nhl.progress import say

MOST_KERNELS = 3


def _make(plan: Plan, targets: list[str], address: str) -> None:
    command = [os.environ.get("NHL_MAKE", "make"), "-s", f"-j{min(CORES, MOST_KERNELS)}", "GRAPH=1"]
    command += ["-f", str(project_root() / "Makefile"), *(f"{target}.done" for target in targets)]
    # The outer Make's flags and job slots mean nothing in the run's folder.
    environment = os.environ | {"MAKEFLAGS": "", "MFLAGS": "", "NHL_RUN_SOCKET": address}
    with subprocess.Popen(command, cwd=plan.folders.steps, env=environment) as graph:
        try:
            if graph.wait():
                raise SystemExit(1)
        finally:
            graph.terminate()  # if we were stopped, Make stops its recipes, and they their kernels


def run_graph(plan: Plan, todo: dict[str, dict[str, Any]]) -> None:
    # Papermill would spend a second on a URL grammar and on readers of cloud storage.
    sys.modules.update(dict.fromkeys(["rfc3987_syntax", "pyarrow.fs"]))  # type: ignore[arg-type]
    from nhl.pipeline.execute import execute

    class Recipe(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            try:
                execute(plan, todo[self.rfile.readline().decode().strip()], self.connection)
                self.wfile.write(b"done")
            except Exception as error:
                if select.select([self.connection], [], [], 0.1)[0]:
                    return  # the recipe has hung up, so the error is just the run being stopped
                if not isinstance(error, ForecastError | OSError):
                    raise
                if str(error):
                    say(str(error))

    with (
        tempfile.TemporaryDirectory() as scratch,
        socketserver.ThreadingUnixStreamServer(address := f"{scratch}/steps", Recipe) as server,
    ):
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            # The report comes last and alone, since it takes in whatever else was asked for.
            for targets in [t for t in todo if t != "report"], [t for t in todo if t == "report"]:
                if targets:
                    _make(plan, targets, address)
        finally:
            server.shutdown()
