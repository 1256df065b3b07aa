"""Which player a user means by a name or an id."""

import difflib
import re
from collections import defaultdict
from typing import Any

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.games.clubs import plain_letters
from nhl.sources.players_file import POSITIONS

MOST_NAMED = 6
# These are letters of their own, not accented ones.
_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "ł": "l", "đ": "d"})
type Player = Any  # a row with player_id, name, team and position


def _words(name: str) -> list[str]:
    """First names first."""
    last, _, first = name.casefold().translate(_LETTERS).partition(",")
    return [word for word in map(plain_letters, re.split(r"[\s.]", f"{first} {last}")) if word]


def _listed(found: list[Player]) -> str:
    named = [f"{one.name} ({one.team}, {one.position}, {one.player_id})" for one in found]
    return " or ".join(named[:MOST_NAMED]) + " or another" * (len(named) > MOST_NAMED)


def _fits(one: Player, hint: str) -> bool:
    if hint in ("f", "forward"):
        return one.position not in ("D", "G")
    return hint in (one.team.lower(), str(one.player_id)) or POSITIONS.get(hint) == one.position


class Names:
    def __init__(self, known: pd.DataFrame) -> None:
        self.by_spelling: dict[str, list[Player]] = defaultdict(list)
        self.by_initial: dict[str, list[Player]] = defaultdict(list)
        for one in known.itertuples():
            words = _words(one.name) or [""]
            for spelling in ["".join(words[start:]) for start in range(len(words))]:
                self.by_spelling[spelling].append(one)  # the whole name, and each surname
            self.by_spelling[str(one.player_id)].append(one)
            self.by_initial[words[0][:1] + "".join(words[1:])].append(one)

    def _called(self, name: str) -> list[Player]:
        if name[:1].isdigit():  # an id, perhaps as a spreadsheet writes numbers
            return self.by_spelling.get(re.sub(r"[.,]0{1,2}$|[ ,.']", "", name), [])
        words = _words(name) or ["?"]
        if found := self.by_spelling.get("".join(words)):
            return found
        # Either the user or the box score may give only an initial.
        alike = self.by_initial.get(words[0][0] + "".join(words[1:]), [])
        return [one for one in alike if 1 in (len(words[0]), len(_words(one.name)[0]))]

    def _suggestion(self, name: str) -> str:
        words = _words(name[:60]) or [""]
        close = difflib.get_close_matches("".join(words), self.by_spelling, n=1, cutoff=0.75)
        likely = self.by_spelling.get(close[0] if close else words[-1])
        if likely and not name.isdigit():
            return f"Did you mean {_listed(likely)}?"
        return "Only players with a box score in these seasons are known."

    def is_in(self, line: str) -> bool:
        """Whether a line of text ends in a known surname or id, or in one and another word."""
        return any(word in self.by_spelling for word in _words(line.replace(",", " "))[-2:])

    def candidates(self, text: str) -> list[Player]:
        """All who fit a name, and any position, club code or id in brackets after it."""
        name, _, bracket = map(str.strip, text.replace("[", "(").partition("("))
        if not (found := self._called(name)):
            raise ForecastError(f"Unknown player {quoted(text)}. {self._suggestion(name)}")
        hints = [plain_letters(hint) for hint in bracket.split(",") if bracket]
        if not (fitting := [one for one in found if all(_fits(one, hint) for hint in hints)]):
            raise ForecastError(f"Unknown player {quoted(text)}. Did you mean {_listed(found)}?")
        return fitting


def only(found: list[Player], text: str) -> Player:
    if len(found) > 1:
        raise ForecastError(
            f"Is {quoted(text)} {_listed(found)}? Give his id, or his position in brackets."
        )
    return found[0]
