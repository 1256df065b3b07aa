"""How each game of a results file ended: what the file says, and else what is stored."""

import re

import numpy as np
import pandas as pd

from nhl.games.table import GOALS, RESULT
from nhl.sources.cells import TRUTHS, column, convert, is_blank, refuse

# Beside REG, OT and SO, a row may say:
UNPLAYED, POSTPONED = "unplayed", "postponed"
PAST_REGULATION = "OT or SO"
UNMARKED = "unmarked"  # blank, in a column for endings that marks none
UNSAID = "unsaid"
SPELLINGS = {
    POSTPONED: "postponed ppd",
    UNPLAYED: "scheduled unplayed notplayed notstarted upcoming preview pre pregame fut future tbd"
    " live inprogress crit suspended cancelled canceled",
    "SO": "so shootout shootouts pen penalties",
    "OT": "ot overtime aot aet",
    PAST_REGULATION: "otso",
    "REG": "reg regulation regular regulationtime rt",
    UNSAID: "post off ft over played finished complete completed closed official",
}  # of two columns that differ, the one whose word comes first here is believed
WORDS = {word: ending for ending, text in SPELLINGS.items() for word in text.split()} | {"": UNSAID}
YES_OR_NO = {"overtime": (PAST_REGULATION, "REG"), "shootout": ("SO", UNSAID)}
# Columns that hold endings in some files, and something else in others.
PERHAPS = ("status", "outcome", "result", "unnamed")
BESIDE_GOALS = "unnamed_beside_goals"  # where Hockey-Reference keeps them
# About half of one-goal games go past regulation, so this many in a row is no accident.
MOST_UNMARKED = 12


def _word(cell: str) -> str:
    """`Final/2OT` is "ot", and `Final` is ""."""
    return re.sub(r"^(status_)?(final|f\b)|\d(?=ot)|(?<=ot)\d|[\W_]", "", cell)


def not_played(cell: str) -> str:
    """Reads a word that stands in place of a score."""
    if WORDS[_word(cell.lower())] not in (UNPLAYED, POSTPONED):
        raise ValueError(cell)
    return cell


def _said(cells: pd.Series, name: str) -> pd.Series:
    """What one column says of each row."""
    text = cells.str.lower()
    if name.startswith(PERHAPS):
        known = [WORDS.get(_word(cell)) for cell in text[~is_blank(text)].unique()]
        if not any(known):
            return pd.Series(UNSAID, cells.index)
    yes, no = YES_OR_NO.get(name, ("", ""))

    def read(cell: str) -> str:
        if yes and cell.lower() in TRUTHS:
            return yes if TRUTHS[cell.lower()] else no
        return WORDS[_word(cell.lower())]

    return convert(cells, read, "REG, OT or SO").astype("str").fillna(UNSAID)


def read_endings(cells: pd.DataFrame, games: pd.DataFrame) -> pd.Series:
    """What the file says of each row. `games` has its goals, and those in regulation if given."""
    names = [name for name in cells if name.startswith(("decided", *YES_OR_NO, *PERHAPS))]
    said = pd.DataFrame({name: _said(cells[name], name) for name in names}, cells.index)
    level = games.home_regulation == games.away_regulation
    said["regulation"] = np.select(
        [level, games.home_regulation.notna()], [PAST_REGULATION, "REG"], UNSAID
    )
    said["notes"] = np.where(
        column(cells, "notes").str.contains("postponed", case=False)
        & ~(games[GOALS] > 0).any(axis=1),
        POSTPONED,
        UNSAID,
    )
    says = [(said == ending).any(axis=1) for ending in SPELLINGS]
    endings = pd.Series(np.select(says, list(SPELLINGS), UNSAID), cells.index)
    if "shootout" in cells:
        endings = endings.replace(PAST_REGULATION, "OT")
    if (endings == "REG").any():  # a file that names regulation does not mean it by a blank
        return endings
    marks_overtime = said.drop(columns="shootout", errors="ignore").isin(
        ["OT", "SO", PAST_REGULATION]
    )
    if marks_overtime.any(axis=None):
        return endings.replace(UNSAID, "REG")
    has_column = {"decided", "overtime", BESIDE_GOALS} & set(cells)
    return endings.replace(UNSAID, UNMARKED) if has_column else endings


def settled(rows: pd.DataFrame, stored: pd.DataFrame) -> pd.DataFrame:
    """The rows with final scores and endings. `stored` has each row's stored game, or NaN."""
    said, rows = rows.decided, rows.copy()
    went_on = stored.decided.isin(["OT", "SO"])
    vague = said.isin([UNSAID, UNMARKED]) | (said == PAST_REGULATION) & went_on
    same_score = (rows[GOALS] == stored[GOALS]).all(axis=1)
    level = rows.home_goals == rows.away_goals
    # Some sources leave out the goal that a shootout's winner is given.
    short_a_goal = (
        level & (said != "REG") & went_on & (rows.home_goals == stored[GOALS].min(axis=1))
    )
    as_stored = vague & same_score | short_a_goal
    rows.loc[as_stored, RESULT] = stored.loc[as_stored, RESULT]
    refuse(level & ~as_stored, "a final score is tied; give the winner the deciding goal")

    one_goal = (rows.home_goals - rows.away_goals).abs() == 1
    unmarked = one_goal & (rows.decided == UNMARKED)
    playoff = rows.game_type.fillna(stored.game_type) == "P"
    either = (rows.decided == PAST_REGULATION) & ~playoff
    refuse(
        one_goal & ((rows.decided == UNSAID) | either)
        | unmarked & (unmarked.sum() > MOST_UNMARKED),
        "how the game ended is neither given nor stored; put REG, OT or SO in a `decided` column",
    )
    plain = {UNSAID: "REG", UNMARKED: "REG", PAST_REGULATION: "OT"}
    return rows.assign(decided=rows.decided.replace(plain))
