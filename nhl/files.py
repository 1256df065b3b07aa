"""Where things are kept, and how they are written."""

import hashlib
import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent
READ_BY_COMPILED_CODE = ("forecast/workspace", "games/ids", "rules/arrays", "rules/eras")


def project_root() -> Path:
    """The nearest folder with the notebooks and Makefile; without one, the working folder."""
    here = Path.cwd()
    projects = (p for p in (here, *here.parents) if (p / "notebooks/01_ingest.ipynb").exists())
    return next(projects, here)


def store_folder() -> Path:
    return Path(os.environ.get("NHL_DATA_DIR") or project_root() / "data") / "store"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text(encoding="utf-8") != text:
        write_text(path, text)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def digest_files(paths: Iterable[Path]) -> str:
    return digest(*(hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(paths)))


def compile_cache() -> Path | None:
    """The first folder for Numba that can be written to. Without one, each process compiles."""
    # Numba notices a change to a function's own file only, not to those that it calls. So the
    # folder is named after all the compiled source.
    sources = [path for path in PACKAGE.rglob("*.py") if b"\n@compiled" in path.read_bytes()]
    sources += [PACKAGE / f"{name}.py" for name in READ_BY_COMPILED_CODE]
    own = os.environ.get("NUMBA_CACHE_DIR") or PACKAGE / "__pycache__"
    for base in own, platformdirs.user_cache_dir("nhl-forecast"):
        folder = Path(base) / f"numba-{digest_files(sources)}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None
