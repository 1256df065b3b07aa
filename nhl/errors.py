"""The one error that the package raises on purpose."""

from numbers import Integral

LARGEST_COUNT = 10**10
UPGRADE = (
    "This folder's Makefile and notebooks are from an earlier nhl-forecast. Set them aside and lay"
    " out the new ones; your data stays where it is:\n"
    "  mkdir old && mv Makefile notebooks/0[1-9]_*.ipynb notebooks/10_*.ipynb old"
    " && python -m nhl init ."
)


class ForecastError(ValueError):
    """A problem that the user can fix, told in one line."""

    def _render_traceback_(self) -> list[str]:
        # IPython shows this in place of a traceback through the package.
        return [f"{type(self).__name__}: {self}"]


def quoted(text: object) -> str:
    """Outside text made fit for a message: short, on one line, with no control characters."""
    shown = str(text)
    return repr(shown if len(shown) <= 80 else shown[:40] + "..." + shown[-37:])


def require_count(least: int, **values: object) -> None:
    for name, value in values.items():
        if (
            isinstance(value, bool)
            or not isinstance(value, Integral)
            or not least <= int(value) <= LARGEST_COUNT
        ):
            raise ForecastError(
                f"{name} must be a whole number from {least} to {LARGEST_COUNT:,},"
                f" not {quoted(value)}."
            )


def require_kind(value: object, kind: type, wanted: str) -> None:
    if not isinstance(value, kind):
        raise ForecastError(f"Expected {wanted}, not a {type(value).__name__}.")
