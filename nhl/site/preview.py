"""The picture that a link to the site shows in a chat or a feed."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from nhl.plots.tables import percent

WIDTH, HEIGHT = 1200, 630
NIGHT, WHITE, PALE, ICE, AMBER = "#0f1d33", "#ffffff", "#b6c4d8", "#6db3f2", "#ffc55c"
CLUBS_SHOWN = 6


def write_preview(path: Path, clubs: list[tuple[str, float]], when: str, warning: str) -> None:
    """`clubs` are those still alive, by name with their Cup chance, likeliest first."""
    figure = Figure(figsize=(WIDTH / 100, HEIGHT / 100), facecolor=NIGHT)
    figure.set_layout_engine("none")
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(HEIGHT, 0))
    ax.axis("off")

    def write(x: float, y: float, text: str, size: int, colour: str, **style: Any) -> None:
        ax.text(x, y, text, size=size, color=colour, va="center", parse_math=False, **style)

    write(70, 80, "Stanley Cup " + ("odds" if clubs[1:] else "champions"), 38, WHITE, weight="bold")
    write(70, 140, when, 20, PALE)
    write(70, 585, warning, 17, AMBER, weight="bold")
    write(WIDTH - 70, 585, "nhl-forecast", 17, PALE, ha="right")
    if not clubs[1:]:
        write(70, 350, clubs[0][0], 52, ICE, weight="bold")
    for place, (name, chance) in enumerate(clubs[:CLUBS_SHOWN] if clubs[1:] else []):
        y, length = 220 + 60 * place, 520 * chance / clubs[0][1]
        write(70, y, name, 22, WHITE)
        ax.barh(y, length, 36, left=480, color=ICE)
        write(495 + length, y, percent(chance), 22, WHITE, weight="bold")
    figure.savefig(path, dpi=100, metadata={"Software": None})
