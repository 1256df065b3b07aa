"""`python -m nhl init DIR`: the notebooks and Makefile, laid out for an installed package."""

import sys
from pathlib import Path

from nhl.errors import ForecastError
from nhl.files import PACKAGE

# A wheel carries copies; a checkout has the originals.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").exists() else PACKAGE.parent


def lay_out(folder: Path) -> None:
    sources = [TEMPLATE / "Makefile", *sorted((TEMPLATE / "notebooks").glob("*.ipynb"))]
    files = {path.relative_to(TEMPLATE): path.read_bytes() for path in sources}
    interpreter = sys.executable.replace("$", "$$").replace("#", r"\#")
    files[Path("local.mk")] = (
        f"# The Python that has nhl-forecast installed.\nPYTHON := {interpreter}\n".encode()
    )
    for name, content in files.items():
        path = folder / name
        if path.exists() or path.is_symlink():
            print(f"kept   {name}")
            continue
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise ForecastError(f"Cannot write {path}: {error.strerror}.") from error
        print(f"wrote  {name}")
    print(f"Now run `make season=2023` in {folder}.")
