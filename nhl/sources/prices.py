"""Chances and bookmakers' prices, as written, and the home club's chance that they give."""

import re

import pandas as pd

from nhl.sources.cells import TRUTHS, convert, is_blank, number, refuse

# What the chances of all outcomes can add up to: with the best prices, and with a greedy margin.
LEAST_BOOK, MOST_BOOK = 0.9, 1.3
TWO_WAY = 0.95  # home and away add up to less than this only when a draw is priced too
EVENS = ("even", "evens", "ev", "evs", "pk")
_CHANCE = r"0?[.,]\d+|[\d.,]+ ?%|[\d.,]+[eE]-0?\d"
_AMERICAN = r"[-+(\N{MINUS SIGN}].*|\d{3,}([.,]0+)?"


def is_outcome(cells: pd.Series) -> bool:
    """Yes or no all through, or blank."""
    return bool(cells[~is_blank(cells)].str.lower().isin([*TRUTHS, "w", "l", "0.00", "1.00"]).all())


def are_chances(cells: pd.Series) -> bool:
    return not is_outcome(cells) and cells[~is_blank(cells)].str.fullmatch(_CHANCE).mean() > 0.5


def _chance(cell: str) -> float:
    chance = number(cell.rstrip("% ")) / (100 if cell.endswith("%") else 1)
    if not 0 < chance < 1:
        raise ValueError(cell)
    return chance


def chances(cells: pd.Series) -> pd.Series:
    return convert(cells, _chance, "a chance between 0 and 1").astype(float)


def _american(cell: str) -> float:
    text = re.sub(r"^\((.*)\)$", r"-\1", re.sub(r"[, ](?=\d{3}\b)", "", cell))
    price = 100 if cell.lower() in EVENS else number(text)
    if abs(price) < 100:
        raise ValueError(cell)
    return price / (price - 100) if price < 0 else 100 / (price + 100)


def _decimal(cell: str) -> float:
    won, slash, staked = ("1/1" if cell.lower() in EVENS else cell).partition("/")
    price = 1 + number(won) / number(staked) if slash else number(cell)
    if price <= 1:
        raise ValueError(cell)
    return 1 / price


def implied(prices: pd.DataFrame) -> pd.DataFrame:
    """The chances in one bookmaker's columns, with the margin still in them."""
    written = pd.Series(prices.to_numpy().ravel(), dtype="str").drop_duplicates()
    american = written[~is_blank(written)].str.fullmatch(re.compile(_AMERICAN)).mean() > 0.5
    read, what = (_american, "an American price") if american else (_decimal, "a decimal price")
    return prices.apply(convert, args=(read, what)).astype(float)


def is_three_way(sides: pd.DataFrame) -> bool:
    return "away" in sides and bool((sides.home + sides.away).median() < TWO_WAY)


def home_chance(sides: pd.DataFrame) -> pd.Series:
    """With the margin removed in proportion. A draw after sixty minutes is half a win."""
    draw = sides.draw if "draw" in sides and is_three_way(sides) else 0
    book = sides.home + sides.away + draw
    refuse(book < LEAST_BOOK, "home and away add up to well under 100%; is a draw column missing?")
    refuse(book > MOST_BOOK, "home and away add up to far over 100%")
    return (sides.home + draw / 2) / book
