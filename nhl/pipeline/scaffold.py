"""`python -m nhl init DIR`: the notebooks and Makefile, laid out for an installed package."""

import sys
from pathlib import Path

from nhl.files import PACKAGE

# A wheel carries copies; a checkout has the originals.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").exists() else PACKAGE.parent


def lay_out(folder: Path) -> None:
    sources = [TEMPLATE / "Makefile", *sorted((TEMPLATE / "notebooks").glob("*.ipynb"))]
    files = {path.relative_to(TEMPLATE): path.read_bytes() for path in sources}
    interpreter = sys.executable.replace("$", "$$").replace("#", r"\#")
    files[Path("local.mk")] = f"# The Python with nhl-forecast.\nPYTHON := {interpreter}\n".encode()
    for name, content in files.items():
        path = folder / name
        if not (is_kept := path.exists() or path.is_symlink()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        print("kept  " if is_kept else "wrote ", name)
    print(f"Now run `make season=2023` in {folder.resolve()}.")
