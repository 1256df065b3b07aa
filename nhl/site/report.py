"""Writes the site: templates over a run's tables. It needs no server, network or scripts."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nhl.errors import ForecastError, quoted
from nhl.files import write_text
from nhl.games import calendar, clubs
from nhl.rules.standings import ROUND_NAMES
from nhl.site.formats import FILTERS
from nhl.site.notebooks import chapters
from nhl.site.preview import write_preview
from nhl.site.rows import Tables, to_csv

HERE = Path(__file__).parent
TEMPLATES = HERE / "templates"
WARNINGS = {
    "stale": "Not today's odds",
    "rough": "A rough forecast",
    "experiment": "An experiment",
}


class Page(NamedTuple):
    """templates/pages/20_games.html.j2 is games.html. A number puts it in the menu, in order."""

    template: str
    file: str
    label: str
    in_menu: bool


def _pages() -> list[Page]:
    pages = []
    for path in sorted(TEMPLATES.glob("pages/*.html.j2")):
        file = re.sub(r"^\d+_", "", path.stem)
        label = "Odds" if file == "index.html" else Path(file).stem.replace("-", " ").capitalize()
        pages.append(Page(f"pages/{path.name}", file, label, in_menu=file != path.stem))
    return pages


def _stage(tables: Tables) -> str:
    if tables.team_odds.where(status="champion"):
        return "over"
    if tables.bracket:
        return "playoffs"
    return "season" if any(club.gp for club in tables.races) else "preseason"


def _address(url: str) -> str:
    if url and not re.fullmatch(r"https?://[^\s?#]+", url):
        raise ForecastError(
            f"Cannot read NHL_SITE_URL {quoted(url)}. Write it as https://example.org/nhl/."
        )
    return url and url.rstrip("/") + "/"


def _context(frames: dict[str, pd.DataFrame], facts: Mapping[str, Any]) -> dict[str, Any]:
    tables, season = Tables(frames), facts["season"]
    flags = {**facts, "experiment": not facts.get("morning", True)}
    return {
        "tables": tables,
        "facts": facts,
        "date": pd.Timestamp(facts["as_of"]),
        "season": calendar.season_name(season),
        "stage": _stage(tables),
        "warnings": {name: words for name, words in WARNINGS.items() if flags.get(name)},
        "address": _address(os.environ.get("NHL_SITE_URL", "").strip()),
        "clubs": {
            team: SimpleNamespace(
                name=clubs.name(team, season),
                nickname=clubs.nickname(team, season),
                colour=clubs.colour(team),
            )
            for team in clubs.alignment(season).index
        },
        "round_names": ROUND_NAMES,
        "downloads": sorted(frames),
        "pages": _pages(),
    }


def write_site(
    folder: Path,
    tables: Mapping[str, pd.DataFrame],
    facts: Mapping[str, Any],
    notebooks: list[Path],
    *,
    is_replay: bool = False,
) -> None:
    """`tables` go by the names of their CSVs, and `facts` are those of `run.json`."""
    frames = {name: one.reset_index(drop=not one.index.name) for name, one in tables.items()}
    frames["accuracy"] = pd.read_csv(HERE / "accuracy.csv")
    context = _context(frames, facts)
    context["chapters"] = list(chapters(notebooks, is_replay=is_replay))
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= FILTERS
    environment.globals |= context

    def write(template: str, file: str, **own: Any) -> None:
        page = environment.get_template(template)
        write_text(folder / file, page.render(file=file, root="../" * file.count("/"), **own))

    for page in context["pages"]:
        write(page.template, page.file)
    for team in context["clubs"]:
        write("club.html.j2", f"teams/{team}.html", team=team)
    for chapter in context["chapters"]:
        write("notebook.html.j2", chapter.file, chapter=chapter)
    write("embed.html.j2", "embed.html")
    for name, frame in frames.items():
        write_text(folder / f"{name}.csv", to_csv(frame))
    for name in "site.css", "sort.js":
        shutil.copy(HERE / name, folder)
    alive = [club for club in context["tables"].team_odds if club.status in ("", "in", "champion")]
    write_preview(
        folder / "preview.png",
        [(context["clubs"][club.team].name, club.cup) for club in alive],
        f"NHL {context['season']}, as of {calendar.long_date(context['date'])}",
        ". ".join(context["warnings"].values()),
    )
