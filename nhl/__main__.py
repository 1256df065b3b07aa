"""python -m nhl init DIR    lay out the notebooks and Makefile in DIR, overwriting nothing"""

import signal
import sys
from pathlib import Path

from nhl.errors import ForecastError


def main(arguments: list[str]) -> None:
    # Each command imports only what it needs; `make` and `step` are the Makefile's.
    match arguments:
        case ["init", folder] if not folder.startswith("-"):
            from nhl.pipeline.scaffold import lay_out

            lay_out(Path(folder).expanduser())
        case ["make", *goals]:
            from nhl.pipeline.chain import make

            make(goals)
        case ["step", target]:
            from nhl.pipeline.execute import execute

            execute(target)
        case ["-h" | "--help"]:
            print(__doc__)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clear up as after Ctrl-C
    try:
        main(sys.argv[1:])
    except (ForecastError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
