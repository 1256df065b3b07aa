"""python -m bench [release] [make] [mornings] [calls] [fits]    all by default"""

import os
import sys
import tempfile
from pathlib import Path

from bench.calls import calls
from bench.commands import fits, make, mornings, release

if __name__ == "__main__":
    parts = {part.__name__: part for part in (release, make, mornings, calls, fits)}
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(NHL_OFFLINE="1", NHL_DATA_DIR=folder)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
