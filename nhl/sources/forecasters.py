"""Which columns of an odds file forecast the home club's win, and whose forecasts they are."""

import re
from typing import NamedTuple

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.sources import prices

# Parts of headings. One between underscores must be a whole word.
_LETTER = r"^_((p|prob|odds?|ml)_)?{}_((win|prob|odds?|ml)_)?$"
SIDES = {
    "away": r"away|visit(or|ing)?|_road_|_opp(onent)?_|^_(odds?_?)?2_$|" + _LETTER.format("[av]"),
    "draw": r"draw|_tied?_|overtime|_ot_|^_(odds?_?)?x_$|" + _LETTER.format("d"),
    "home": r"home|_host_|^_(odds?_?)?1_$|" + _LETTER.format("h"),
}
PRICE = r"money_?line|_ml_|homeml|awayml|_ml(?=home|away)|odds?|price|decimal|american|^_[1x2]_$"
FILLER = r"team|wins?|prob(ability)?|chance|pct|percent|_p_"
NOT_A_WIN = (
    r"spread|puck_?line|handicap|_pl_|total|_over_|_under_|_ou_|period|shoot_?out|_so_|_won_"
    r"|result|outcome|actual|_los[se]_|favou?rite|_fav_|underdog|_dog_|margin|_edge_|_save|corsi"
    r"|fenwick|face_?off|_xg[fa]?_|xgoals|_share_|_brier_|playoff|_cup_"
)
# Over enough games, a column that names no side and averages outside this is some other chance.
ENOUGH, LEAST_MEAN, MOST_MEAN = 20, 0.3, 0.8


class Forecast(NamedTuple):
    columns: list[str]  # that it was read from, the home club's first
    chance: pd.Series


def says(pattern: str, heading: str) -> bool:
    return bool(re.search(pattern, f"_{heading}_"))


def side(heading: str) -> str:
    """One of `SIDES`; "" for none, and "mixed" for such as a home win in overtime."""
    sides = [name for name, pattern in SIDES.items() if says(pattern, heading)]
    if sides == ["draw", "home"] and says(r"_(incl?|including|with)_", heading):
        return "home"
    return "mixed" if len(sides) > 1 else "".join(sides)


def source(heading: str) -> str:
    """What is left of a heading to tell one bookmaker or model from another."""
    rest = f"_{heading}_"
    for pattern in [*SIDES.values(), PRICE, FILLER]:
        rest = re.sub(pattern, "_", rest)
    return rest.replace("_", "")


def _books(cells: pd.DataFrame) -> list[Forecast]:
    """A forecast for each bookmaker's prices. Opening prices count only if there are no others."""
    by_source: dict[str, dict[str, str]] = {}
    for name in sorted(cells, key=lambda name: not says(PRICE, name)):
        written = cells[name]
        if side(name) in SIDES and not (prices.is_outcome(written) or prices.are_chances(written)):
            by_source.setdefault(source(name), {}).setdefault(side(name), name)
    books = []
    for sides in by_source.values():
        if {"home", "away"} <= set(sides):
            used = {one: sides[one] for one in ("home", "draw", "away") if one in sides}
            try:
                implied = prices.implied(cells[list(used.values())].set_axis(list(used), axis=1))
                books.append(Forecast(list(used.values()), prices.home_chance(implied)))
            except ForecastError:
                # Columns that are not called prices count only if they add up as prices do.
                if says(PRICE, used["home"]):
                    raise
    return [book for book in books if "open" not in book.columns[0]] or books


def _model(cells: pd.DataFrame, home: str, chances: list[str]) -> Forecast:
    """A column of chances, made whole if it is one of three: home, draw and away."""
    sides = {side(name): name for name in chances if source(name) == source(home)}
    used = {"home": home} | {one: sides[one] for one in ("draw", "away") if one in sides}
    given = pd.DataFrame({one: prices.chances(cells[name]) for one, name in used.items()})
    if prices.is_three_way(given):
        return Forecast(list(used.values()), prices.home_chance(given))
    return Forecast([home], given.home)


def _is_the_home_clubs(model: Forecast, models: list[Forecast]) -> bool:
    name, chance = model.columns[0], model.chance
    if model.columns == [name] and says(r"_reg(ulation)?_", name):
        return False
    if side(name):
        return True
    for other in models:
        if chance.std() > 0 and (chance + other.chance - 1).abs().max() < 0.002:
            if side(other.columns[0]):
                return False
            raise ForecastError(
                f"{quoted(name)} and {quoted(other.columns[0])} add up to 1;"
                " call the home club's column home_win"
            )
    return bool(chance.count() < ENOUGH or LEAST_MEAN < chance.mean() < MOST_MEAN)


def forecasters(cells: pd.DataFrame) -> dict[str, Forecast]:
    """By name, among columns that go by their headings."""
    books, found = _books(cells), {}
    if books:
        mean = pd.concat([book.chance for book in books], axis=1).mean(axis=1)
        found["market"] = Forecast([name for book in books for name in book.columns], mean)
    chances = [name for name in cells if prices.are_chances(cells[name])]
    if "home_win" in cells and not prices.is_outcome(cells.home_win):
        return found | {"yours": _model(cells, "home_win", chances)}
    if books:
        homes = [name for name in chances if side(name) == "home" and not source(name)]
    else:
        homes = [name for name in chances if side(name) in ("home", "")]
    models = [_model(cells, home, chances) for home in homes]
    return found | {one.columns[0]: one for one in models if _is_the_home_clubs(one, models)}
