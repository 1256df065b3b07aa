"""python -m nhl init DIR    lay out the notebooks and Makefile in DIR, overwriting nothing"""

import signal
import sys
from pathlib import Path

from nhl.errors import UPGRADE, ForecastError
from nhl.garbage import hurry_this_process


def main(arguments: list[str]) -> None:
    # Each command imports only what it needs. All but `init` are the Makefile's.
    match arguments:
        case ["init", folder] if not folder.startswith("-"):
            from nhl.pipeline.scaffold import lay_out

            lay_out(Path(folder).expanduser())
        case ["plan" | "chore" as command, kind, *words]:
            from nhl.pipeline import plan

            (plan.plan if command == "plan" else plan.chore)(kind, words)
        case ["step", target, inputs, *rest]:
            from nhl.pipeline.step import run_step

            split = rest.index("--")
            run_step(Path(target), Path(inputs), [*map(Path, rest[:split])], rest[split + 1 :])
        case ["publish", root, name]:
            from nhl.pipeline.folders import Folders
            from nhl.pipeline.publish import publish

            publish(Folders(Path(root).resolve(), name))
        case ["compile"]:
            from nhl.files import compile_cache

            # An empty file says that this is done; importing the simulator to ask takes a second.
            if (cache := compile_cache()) and not (cache / "done").exists():
                from nhl.forecast import seasons
                from nhl.inference import compiling

                compiling.warm_up()  # first, since the fit is on its way
                seasons.warm_up()
                (cache / "done").touch()
        case ["make", *_]:
            sys.exit(UPGRADE)
        case ["-h" | "--help"]:
            print(__doc__)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clear up as after Ctrl-C
    hurry_this_process()
    try:
        main(sys.argv[1:])
    except (ForecastError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
