"""Stopwatches, which print a line as each measurement ends."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from typing import Any

import psutil

TURNS = int(os.environ.get("BENCH_TURNS", "3"))


def report(label: str, figure: str) -> None:
    print(f"  {label:<76} {figure}", flush=True)


def seconds_of(work: Callable[..., Any], *given: Any, **options: Any) -> float:
    started = time.perf_counter()
    work(*given, **options)
    return time.perf_counter() - started


def ratio(
    label: str, first: Callable[[], float], second: Callable[[], float], turns: int = TURNS
) -> None:
    """Each gives its seconds. They take turns, since a shared machine's speed drifts."""
    pairs = [(first(), second()) for _ in range(turns)]
    ratios, (over, under) = (
        [a / b for a, b in pairs],
        map(statistics.median, zip(*pairs, strict=True)),
    )
    spread = f"{min(ratios):.2f}-{max(ratios):.2f} in {turns} turns"
    report(f"* {label}", f"{statistics.median(ratios):.2f} ({spread}): {over:.1f} s, {under:.1f} s")


def spread(label: str, work: Callable[..., float], *given: Any) -> None:
    """`work` gives its seconds."""
    times = [work(*given) for _ in range(TURNS)]
    report(f"* {label}", f"{statistics.median(times):.1f} s ({min(times):.1f}-{max(times):.1f})")


def call(label: str, work: Callable[[], Any]) -> tuple[Any, float]:
    """Times the first call and a second one; a slow call is made only once."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < 8:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    report(label, ", then ".join(f"{seconds:.2f} s" for seconds in times))
    return result, times[-1]


def _memory(process: psutil.Process) -> int:
    try:
        return sum(one.memory_info().rss for one in [process, *process.children(recursive=True)])
    except psutil.Error:  # one of them has just ended
        return 0


def command(
    label: str, *words: object, cwd: object = None, **environment: str
) -> tuple[str, float]:
    """Times a whole process, and watches the summed memory of it and its children."""
    inherited = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        running = subprocess.Popen(
            list(map(str, words)), cwd=cwd, env=inherited | environment, stdout=out, stderr=errors
        )
        process = psutil.Process(running.pid)
        while True:
            try:
                running.wait(0.25)
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, _memory(process))
        seconds = time.perf_counter() - started
        for stream in out, errors:
            stream.seek(0)
        if running.returncode:
            raise SystemExit(f"{label} failed:\n{errors.read()}")
        if label:
            report(label, f"{seconds:.2f} s" + (f", {peak / 1e9:.2f} GB" if seconds > 2 else ""))
        return out.read(), seconds
