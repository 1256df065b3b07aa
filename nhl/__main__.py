"""python -m nhl init DIR    lay out the notebooks and Makefile in DIR, overwriting nothing"""

import gc
import os
import signal
import socket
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
            from nhl.pipeline.forks import importing_ahead

            with importing_ahead():
                from nhl.pipeline.chain import make

                gc.freeze()  # spares a search of every import for garbage, now and at exit
                make(goals)
        case ["step", target]:
            with socket.socket(socket.AF_UNIX) as run:  # see nhl.pipeline.graph
                run.connect(os.environ["NHL_RUN_SOCKET"])
                run.sendall(f"{target}\n".encode())
                sys.exit(0 if run.recv(4) else 1)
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
