"""Figures of single games."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nhl.games import clubs, ids
from nhl.plots.style import BLUE, GREY, INK, ORANGE, as_percent, axes, styled, title
from nhl.plots.tables import day

GOALS_SHOWN, GAMES_SHOWN = 9, 20


def _game(grid: pd.DataFrame) -> str:
    return f"{grid.columns.name} at {grid.index.name}"


@styled
def goals(grid: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Each side's goals, from `nhl.score_grid`."""
    ax = axes(ax, 3.2)
    sides = (grid.sum(axis=1), -0.2, BLUE, ""), (grid.sum(axis=0), 0.2, ORANGE, "//")
    for chances, offset, colour, hatch in sides:
        label = f"{chances.index.name}: {chances @ chances.index:.1f} expected in sixty minutes"
        shown = chances.iloc[:GOALS_SHOWN]
        ax.bar(
            shown.index + offset,
            shown,
            0.4,
            color=colour,
            hatch=hatch,
            edgecolor="white",
            label=label,
        )
    ax.legend()
    ax.set(xlabel="goals in regulation", ylabel="chance", xticks=range(GOALS_SHOWN), ymargin=0.15)
    as_percent(ax.yaxis)
    return title(ax, f"{_game(grid)}: how many will each score?")


@styled
def scores(grid: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The chance of each score, from `nhl.score_grid`."""
    import seaborn as sns

    ax, shown = axes(ax, 5, 6.4), 100 * grid.iloc[: GOALS_SHOWN - 1, : GOALS_SHOWN - 1]
    cells = shown.map(lambda chance: "<0.1" if chance < 0.1 else f"{chance:.1f}")
    sns.heatmap(
        shown,
        annot=cells,
        fmt="",
        cmap="Blues",
        cbar=False,
        linewidths=1,
        annot_kws={"size": 9.5},
        ax=ax,
    )
    ax.invert_yaxis()
    ax.tick_params(length=0, rotation=0)
    ax.set(xlabel=f"{grid.columns.name} goals", ylabel=f"{grid.index.name} goals")
    return title(
        ax,
        f"{_game(grid)}: the score after sixty minutes",
        "Chances in percent; the diagonal goes to overtime.",
    )


def _club_name(odds: pd.DataFrame, team: str) -> str:
    season = int(ids.season(odds.game_id.max()))
    return clubs.name(clubs.find(team, season), season)


def club_view(odds: pd.DataFrame, team: str) -> pd.DataFrame:
    """One club's games in `nhl.game_odds`, from its own side."""
    team = clubs.find(team, int(ids.season(odds.game_id.max()))) if len(odds) else team
    own = odds[(odds.home == team) | (odds.away == team)]
    at_home = (own.home == team).to_numpy()
    four = np.column_stack(
        [own.home_reg, own.home_ot + own.home_so, own.away_ot + own.away_so, own.away_reg]
    )
    view = pd.DataFrame(
        np.where(at_home[:, None], four, four[:, ::-1]),
        own.index,
        ["win", "win later", "loss later", "loss"],
    )
    opponent = np.where(at_home, "v " + own.away, "at " + own.home)
    when = own.date.map(day).where(
        own.date.notna() | (ids.kind(own.game_id) == ids.REGULAR),
        "game " + ids.game_of_series(own.game_id).astype(str),
    )
    view = view.assign(
        date=own.date,
        when=when,
        opponent=opponent,
        at_home=at_home,
        chance=view.win + view["win later"],
    )
    return view


@styled
def remaining_games(odds: pd.DataFrame, team: str, ax: Axes | None = None) -> Axes:
    """A club's next games, each split four ways."""
    every = club_view(odds, team)
    view = every.head(GAMES_SHOWN)
    ax, left = axes(ax, 1.9 + 0.27 * len(view)), np.zeros(len(view))
    parts = {
        "win": (BLUE, "white"),
        "win later": ("#a9c8ea", INK),
        "loss later": ("#f6cfae", INK),
        "loss": (ORANGE, "white"),
    }
    for part, (colour, ink) in parts.items():
        label = part.replace("later", "in OT or SO") if "later" in part else f"regulation {part}"
        bars = ax.barh(
            range(len(view)),
            view[part],
            0.82,
            left=left,
            color=colour,
            edgecolor="white",
            label=label,
        )
        ax.bar_label(
            bars,
            [f"{share:.0%}" if share > 0.05 else "" for share in view[part]],
            label_type="center",
            color=ink,
            fontsize=9,
        )
        left += view[part].to_numpy()
    ax.set_yticks(range(len(view)), view.when + "  " + view.opponent, fontsize=9.5)
    ax.set(xlim=(0, 1), ylim=(len(view) - 0.5, -0.5), xticks=[], frame_on=False)
    ax.tick_params(length=0)
    ax.legend(ncols=4, loc="upper center", bbox_to_anchor=(0.5, 0), fontsize=9, columnspacing=1.2)
    which = (
        "remaining games" if len(view) == len(every) else f"next {len(view)} games of {len(every)}"
    )
    return title(ax, f"{_club_name(odds, team)}: {which}", "The chance of each result.")


@styled
def difficulty(odds: pd.DataFrame, team: str, ax: Axes | None = None) -> Axes:
    """A club's chance in every remaining game, in order."""
    ax, view = axes(ax, 3.4), club_view(odds, team).reset_index(drop=True)
    ax.axhline(0.5, color=GREY, linewidth=0.8)
    ax.vlines(view.index + 1, 0.5, view.chance, GREY, linewidth=0.6)
    for at_home, label, colour, marker in (
        (True, "at home", BLUE, "o"),
        (False, "away", ORANGE, "s"),
    ):
        games = view[view.at_home == at_home]
        ax.scatter(games.index + 1, games.chance, 22, colour, marker=marker, label=label, zorder=3)
    ax.legend(ncols=2, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0, handletextpad=0.1)
    ax.set(xlabel="games from now", ylabel="chance to win", ymargin=0.2)
    ax.locator_params(axis="x", integer=True)
    as_percent(ax.yaxis)
    return title(
        ax,
        f"{_club_name(odds, team)}: how hard is the rest?",
        f"Expected to win {view.chance.sum():.1f} of {len(view)}.",
    )
