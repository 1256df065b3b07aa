"""Prints the path of a Python that can run the project, building .venv if there is none.

Arguments name extras of pyproject.toml that are needed too. Any Python 3 can run this script.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV, TOOLS, LOCK = ROOT / ".venv", ROOT / ".tools", ROOT / "requirements.lock"
UV = "uv==0.14.0"


def has_everything(extras):
    """Whether the Python running this script meets every requirement."""
    try:
        import tomllib
        from importlib.metadata import version

        from packaging.requirements import Requirement
        from packaging.specifiers import SpecifierSet

        project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        optional = [line for extra in extras for line in project["optional-dependencies"][extra]]
        needs = map(Requirement, project["dependencies"] + optional)
        new_enough = ".".join(map(str, sys.version_info[:3])) in SpecifierSet(
            project["requires-python"]
        )
        return new_enough and all(
            need.specifier.contains(version(need.name), True) for need in needs
        )
    except ImportError:
        return False


def run(*command):
    if subprocess.call([str(part) for part in command], cwd=str(ROOT), stdout=sys.stderr):
        sys.exit("Could not build .venv. It needs pip or venv, and Python 3.12 to be installed.")


def find_uv():
    uv = TOOLS / "bin/uv"
    if not uv.exists():
        install = ["-m", "pip", "-qq", "install", "--disable-pip-version-check", UV]
        if subprocess.call([sys.executable, "-m", "pip", "-V"], stdout=subprocess.DEVNULL) == 0:
            run(sys.executable, *install, "--upgrade", "--target", TOOLS)
        else:
            run(sys.executable, "-m", "venv", TOOLS)
            run(TOOLS / "bin/python", *install)
    return uv


def build(extras):
    python = VENV / "bin/python"
    # A moved checkout needs its environment again, too.
    wanted = hashlib.sha256(
        LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    )
    receipts = [
        VENV / ("has-" + part + "-" + wanted.hexdigest()[:12]) for part in ["main", *extras]
    ]
    if not (python.exists() and all(receipt.exists() for receipt in receipts)):
        print("Setting up the pinned environment in .venv; this happens once.", file=sys.stderr)
        uv = shutil.which("uv") or find_uv()
        if not python.exists():
            run(
                uv,
                "venv",
                "-q",
                "--allow-existing",
                "--python",
                (ROOT / ".python-version").read_text().strip(),
                VENV,
            )
        project = ".[" + ",".join(extras) + "]" if extras else "."
        # Without bytecode, every notebook's imports would take three times as long.
        run(
            uv,
            "pip",
            "install",
            "-q",
            "--compile-bytecode",
            "--python",
            python,
            "-c",
            LOCK.name,
            "-e",
            project,
        )
        for receipt in receipts:
            receipt.touch()
    return python


if __name__ == "__main__":
    if has_everything(sys.argv[1:]):
        print(sys.executable)
    else:
        with Path(__file__).open() as script:
            fcntl.flock(script, fcntl.LOCK_EX)  # two runs at once must not both build it
            print(build(sys.argv[1:]))
