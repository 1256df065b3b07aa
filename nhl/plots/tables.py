"""Tables formatted for reading. They use no styles or scripts, which GitHub would strip."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from nhl.forecast.certainty import status
from nhl.games import clubs
from nhl.games.table import next_of_each_series
from nhl.models import Model
from nhl.rules.standings import ROUND_NAMES

HEADINGS = {
    **{"playoffs": "Playoffs", "round2": "Round 2", "round3": "Round 3", "final": "Final"},
    **{
        "cup": "Cup",
        "division": "Division",
        "conference": "Conference",
        "presidents": "Presidents'",
    },
    **{"rhat": "R-hat", "ess_bulk": "Bulk effective size", "meet": "Chance they meet"},
    **{name: name.upper() for name in ("gp", "w", "l", "otl", "pts", "rw", "row", "gf", "ga")},
}
CHANCE_NAMES = re.compile(
    r"chance|playoffs|qualifiers|round\d|final|cup|division|conference|presidents|overtime|meet"
    r"|(home|away)_(win|reg|ot|so|minus_1_5)|over[_ ].*|by 2 or more|in \d|first_pick|top_three"
)


class Table:
    """Shows every row, as text: whatever is in a cell, it cannot become markup."""

    def __init__(self, cells: pd.DataFrame) -> None:
        self.cells = cells.rename(columns=heading)

    def _repr_html_(self) -> str:
        return (
            str(self.cells.to_html(index=False, border=0, justify="right", na_rep=""))
            if len(self.cells)
            else ""
        )

    def __repr__(self) -> str:
        return str(self.cells.to_string(index=False, na_rep="")) if len(self.cells) else ""


def heading(name: object) -> str:
    text = str(name).replace("_", " ")
    return HEADINGS.get(str(name), text[:1].upper() + text[1:])


def percent(chance: float) -> str:
    """Never 0% or 100%: a simulation cannot show that something is impossible."""
    if pd.isna(chance):
        return ""
    return "<0.1%" if chance < 0.001 else ">99.9%" if chance > 0.999 else f"{chance:.1%}"


def change(difference: float) -> str:
    """In percentage points."""
    return "none" if abs(difference) < 0.0005 else f"{100 * difference:+.1f}"


def day(date: pd.Timestamp) -> str:
    return "to come" if pd.isna(date) else f"{date:%a} {date.day} {date:%b}"


def _usual_format(name: str, values: pd.Series) -> Callable[[Any], str]:
    if values.dtype.kind != "f":
        return day if values.dtype.kind == "M" else str
    if CHANCE_NAMES.fullmatch(name) and values.dropna().between(0, 1).all():
        return percent
    digits = 0 if (values.dropna() % 1 == 0).all() else 1 if values.abs().max() >= 10 else 3
    return lambda value: "" if pd.isna(value) else f"{value:.{digits}f}"


def table(frame: pd.DataFrame, **formats: str | Callable[[Any], str]) -> Table:
    """Any table. `formats` go by column; without one, only our own chances print as percentages."""
    frame = frame.reset_index(drop=frame.index.names == [None]).rename_axis(columns=None)
    for name, values in frame.items():
        usual = _usual_format(str(name), values)
        chosen = formats.get(str(name), usual)
        frame[name] = (
            values.map(chosen.format, na_action="ignore")
            if isinstance(chosen, str)
            else values.map(chosen)
        )
    return Table(frame)


def chance_cells(odds: pd.DataFrame, settled: pd.DataFrame | None) -> pd.DataFrame:
    """Percentages, but words for what is proved."""
    cells = odds.map(percent)
    if settled is not None:
        facts = settled.reindex_like(odds).where(odds.notna())
        cells = cells.mask(facts == 1, "yes").mask(facts == 0, "\N{EN DASH}")
        if "playoffs" in cells:
            words = status(settled.reindex(odds.index, columns=["playoffs", "cup"]))
            cells["playoffs"] = words.where(words != "", cells.playoffs)
    return cells


def team_odds(
    odds: pd.DataFrame, settled: pd.DataFrame, season: int, columns: list[str], **beside: pd.Series
) -> Table:
    """Projected points and some chances of each club; "90% range" can be one of the columns."""
    ranges = odds.points_low.astype(str) + "\N{EN DASH}" + odds.points_high.astype(str)
    cells = chance_cells(odds[list(settled)], settled).assign(
        points=odds.points.map("{:.0f}".format)
    )
    if (odds.points_low != odds.points_high).any():
        cells["90% range"] = ranges
    shown = cells.filter(["points", *columns]).assign(**beside)
    return table(shown.rename(index=lambda team: clubs.nickname(team, season)).rename_axis("club"))


def club_odds(odds: pd.DataFrame, settled: pd.DataFrame, season: int, team: str) -> Table:
    cells = team_odds(odds.loc[[team]], settled, season, ["90% range", *settled]).cells
    return table(
        cells.set_index("Club").T.loc[lambda rows: rows.iloc[:, 0] != ""].rename_axis("forecast")
    )


def standings(rows: pd.DataFrame, season: int) -> Table:
    columns = ["division", "gp", "w", "l", "otl", "pts", "rw", "row", "gf", "ga", "tie_break"]
    shown = rows[columns].rename(columns={"tie_break": "behind on"})
    shown.insert(0, "club", [clubs.name(team, season) for team in rows.index])
    return table(shown.set_axis(rows.league_rank.rename("rank")))


def game_odds(odds: pd.DataFrame, *, brief: bool = False) -> Table:
    game = (
        odds.away
        + " at "
        + odds.home
        + odds.if_necessary.map({True: " (if needed)", False: ""}).astype(str)
    )
    favourite = odds.home.where(odds.home_win >= 0.5, odds.away)
    shown = pd.DataFrame({"date": odds.date, "game": game, "favourite": favourite})
    shown["chance"] = odds.home_win.where(odds.home_win >= 0.5, 1 - odds.home_win)
    if not brief:
        shown["fair price"] = odds[["home_moneyline", "away_moneyline"]].min(axis=1)
        shown["by 2 or more"] = odds.home_minus_1_5.where(odds.home_win >= 0.5, odds.away_minus_1_5)
        shown["overtime"], shown["over 5.5"] = 1 - odds.home_reg - odds.away_reg, odds.over_5_5
    return table(shown, **{"fair price": "{:+.0f}"})


def next_games(odds: pd.DataFrame, fewest: int = 8) -> pd.DataFrame:
    """Whole days of games until there are enough; without dates, the next of each series."""
    dated = odds.dropna(subset="date")
    if dated.empty:
        return next_of_each_series(odds)
    return dated[dated.date <= dated.date.head(fewest).max()]


def priors(model: Model) -> Table:
    """A row for each sampled quantity, and a column for each part of its prior."""
    parts: dict[str, dict[str, str]] = {}
    for name, value in model.priors.items():
        stem, _, part = name.rpartition("_")
        label = f"..._{part}"
        if f"{stem}_step" not in model.priors:
            stem, label = name, "value"
        if name not in model.settings:
            parts.setdefault(stem, {})[label] = "flat" if value is None else str(value)
    return table(pd.DataFrame.from_dict(parts, orient="index").fillna("").rename_axis("prior"))


def settings(model: Model) -> Table:
    values = {name: str(model.priors[name]) for name in model.settings}
    return table(pd.Series(values, dtype=str).rename_axis("setting").to_frame("value"))


def likeliest(chances: pd.Series, most: int = 6) -> Table:
    return table(chances[chances > 0].nlargest(most).to_frame("chance"))


def what_if(
    compared: pd.DataFrame,
    team: str | None = None,
    most: int = 4,
    settled: pd.DataFrame | None = None,
) -> Table:
    """`team` and the most affected clubs, each cell as baseline and then scenario.

    What is `settled` prints as a word, since no scenario can change it.
    """
    rows = compared.loc[list(dict.fromkeys([*filter(None, [team]), *compared.index]))[:most]]
    formats: dict[str, Callable[[Any], str]] = {"points": "{:.1f}".format}
    cells = {
        name: rows[name].baseline.map(as_text)
        + " \N{RIGHTWARDS ARROW} "
        + rows[name].what_if.map(as_text)
        for name, as_text in (formats | dict.fromkeys(["playoffs", "cup"], percent)).items()
    }
    shown = pd.DataFrame(cells).drop(columns=[] if rows.points.change.any() else "points")
    if settled is not None:
        baseline = rows.xs("baseline", axis=1, level=1)[["playoffs", "cup"]]
        shown.update(chance_cells(baseline, settled).where(settled.notna()))
    return table(shown.rename_axis("club"))


def swings(games: pd.DataFrame, most: int = 10) -> Table:
    shown = games.head(most).assign(game=games.away + " at " + games.home)
    columns = [
        name
        for name in ("date", "game", "root_for", "playoffs_swing", "cup_swing")
        if name in shown
    ]
    return table(
        shown[columns], **dict.fromkeys(columns[-2:], lambda swing: change(abs(swing)).lstrip("+"))
    )


def lottery(draft: pd.DataFrame, *, is_final: bool, most: int = 10) -> Table:
    """Once the table `is_final`, the last club cannot fall out of the top three."""
    cells = draft[["first_pick", "top_three"]].head(most).map(percent).rename_axis("club")
    is_sure = is_final & (draft.last_place == 1)
    return table(cells.assign(top_three=cells.top_three.mask(is_sure, "yes")))


def _lengths(meetings: pd.DataFrame) -> pd.DataFrame:
    """A length that the score has ruled out is left blank."""
    lengths = meetings.filter(regex=r"^in_\d").rename(columns=lambda name: name.replace("_", " "))
    return lengths.where(lengths > 0).dropna(axis=1, how="all")


def series(meetings: pd.DataFrame) -> Table:
    """How each series ends, the favourite first. Both sides' rows of `Simulation.meetings`."""
    pair = meetings[["team", "opponent"]].apply(lambda both: " v ".join(sorted(both)), axis=1)
    rows = meetings.assign(series=pair if len(meetings) else "")
    rows = rows.assign(order=pd.factorize(rows.series)[0])
    rows = rows.sort_values(["order", "wins"], ascending=[True, False])
    is_first = ~rows.series.duplicated()
    shown = pd.DataFrame({"series": rows.series.where(is_first, ""), "winner": rows.team})
    if "chance" in rows:
        shown["meet"] = rows.chance.where(is_first)
    return table(shown.assign(wins=rows.wins).join(_lengths(rows)), wins=percent)


def path(paths: pd.DataFrame, most: int = 3) -> Table:
    """One club's rows of `nhl.paths`: each series that is set, or else the likeliest opponents."""
    rows = paths.groupby("round").head(most)
    score = rows.games_won.map("{:.0f}-".format) + rows.games_lost.map("{:.0f}".format)
    result = (rows.winner == rows.team).map({True: "won", False: "lost"})
    shown = {
        "round": rows["round"].map(ROUND_NAMES.__getitem__),
        "opponent": rows.opponent,
        "meet": rows.chance.map(percent).mask(rows.is_set, "set"),
        "score": score.where(rows.is_set, ""),
        "wins": rows.wins.map(percent).where(rows.winner == "", result),
    }
    return table(pd.DataFrame(shown))


def scores(scored: pd.DataFrame) -> Table:
    def with_error(name: str, digits: str) -> pd.Series:
        pairs = zip(scored[name], scored[f"{name}_se"], strict=True)
        return pd.Series(
            [
                f"{v:{digits}} \N{PLUS-MINUS SIGN} {e:{digits.lstrip('+')}}" if e > 0 else ""
                for v, e in pairs
            ],
            scored.index,
        )

    shown = scored[["games", "log_loss"]].assign(
        gap=with_error("log_loss_gap", "+.4f"), brier=scored.brier
    )
    shown = shown.assign(
        brier_gap=with_error("brier_gap", "+.4f"), calibration_slope=with_error("slope", ".2f")
    )
    return table(shown, games="{:,}", log_loss="{:.4f}", brier="{:.4f}")
