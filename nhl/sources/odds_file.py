"""Anyone's game forecasts: home-win chances, or bookmakers' prices."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

from nhl.errors import ForecastError, quoted
from nhl.sources import club_rows, fixtures, headings, matching, prices
from nhl.sources.cells import column, is_blank, naming, read_cells, refuse

# Parts of headings. One between underscores must be a whole word.
SIDES = {
    "away": r"away|visit(or|ing)?|_road_|_opp(onent)?_|_[av]_|^_(odds?_?)?2_$",
    "draw": r"draw|_tied?_|overtime|_ot_|^_(odds?_?)?x_$",
    "home": r"home|_host_|_h_|^_(odds?_?)?1_$",
}
PRICE = (
    r"money_?line|_ml_|(?<=home|away)ml_|_ml(?=home|away)|odds?|price|decimal|american|^_[1x2]_$"
)
FILLER = r"team|wins?|prob(ability)?|chance|pct|percent|_p_|_"
NOT_A_WIN = (
    r"spread|puck_?line|handicap|_pl_|total|_over_|_under_|_ou_|period|shoot_?out|_so_|_won_"
    r"|result|outcome|actual|loss|lose|favou?rite|_fav_|underdog|_dog_|margin|_vig_pct|_edge_"
    r"|save|corsi|fenwick|face_?off|_xg|share|rating|brier|playoff|_cup_"
)
GAME = {**headings.FIXTURE, **headings.ODDS}
OWN = "own_"  # before the name of a column that may hold forecasts
SAMPLE = 500  # rows that show whether a column is worth reading


def _search(pattern: str, name: str) -> bool:
    return bool(re.search(pattern, f"_{name}_"))


def _side(name: str) -> str:
    sides = [side for side, pattern in SIDES.items() if _search(pattern, name)]
    if sides == ["draw", "home"] and _search(r"_(incl?|including|with)_", name):
        return "home"
    return sides[0] if len(sides) == 1 else "other" if sides else ""


def _source(name: str) -> str:
    """What is left of a heading to tell one bookmaker or model from another."""
    name = f"_{name}_"
    for pattern in [PRICE, *SIDES.values()]:
        name = re.sub(pattern, "_", name)
    return re.sub(FILLER, "", name)


def _our_headings(header: list[str], unwanted: set[str]) -> list[str]:
    names = headings.our_names(header, GAME)
    for place, name in enumerate(header):
        useless = not name or _search(NOT_A_WIN, name) or OWN + name in unwanted
        if not (names[place] or useless or (name in header[:place] and not _side(name))):
            names[place] = OWN + name
    return names


def _read(path: Path) -> pd.DataFrame:
    """The columns that name the game, and those that may hold forecasts."""
    read = partial(_our_headings, unwanted=set())
    top = read_cells(path, read, *fixtures.LAYOUTS, first=SAMPLE)
    unwanted = {
        OWN + name
        for name, cells in _offered(top).items()
        if not (_side(name) or _search(PRICE, name))
        and not (is_blank(cells).all() or prices.are_chances(cells))
    }
    return read_cells(path, partial(_our_headings, unwanted=unwanted), *fixtures.LAYOUTS)


def _offered(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.filter(regex=f"^{OWN}").rename(columns=lambda name: name.removeprefix(OWN))


def _books(cells: pd.DataFrame) -> dict[tuple[str, ...], pd.Series]:
    """Each bookmaker's chance of a home win, by the columns that it was read from."""
    by_source: dict[str, dict[str, str]] = {}
    for name in cells:
        if _side(name) in SIDES and not (
            prices.is_outcome(cells[name]) or prices.are_chances(cells[name])
        ):
            by_source.setdefault(_source(name), {}).setdefault(_side(name), name)
            if _search(PRICE, name) and not _search(PRICE, by_source[_source(name)][_side(name)]):
                by_source[_source(name)][_side(name)] = name
    books = {}
    for sides in by_source.values():
        if {"home", "away"} <= set(sides):
            # Columns that are not called prices count only if they add up as prices do.
            called_prices = _search(PRICE, sides["home"])
            with suppress(*[] if called_prices else [ForecastError]):
                written = cells[list(sides.values())].set_axis(list(sides), axis=1)
                chance = prices.home_chance(prices.implied(written))
                books[tuple(sides.values())] = chance
    latest = {names: book for names, book in books.items() if "open" not in names[0]}
    return latest or books


def _models(cells: pd.DataFrame, named_only: bool) -> dict[tuple[str, ...], pd.Series]:
    """Each column of the home club's chances, by the columns that it was read from."""
    names = [name for name in cells if prices.are_chances(cells[name])]
    if "home_win" in cells and not prices.is_outcome(cells.home_win):
        homes = ["home_win"]
    elif named_only:
        homes = [name for name in names if _side(name) == "home" and not _source(name)]
    else:
        homes = [name for name in names if _side(name) in ("home", "")]
    models = {}
    for home in homes:
        sides = {_side(name): name for name in names if _source(name) == _source(home)}
        used = {"home": home} | {side: sides[side] for side in ("away", "draw") if side in sides}
        given = pd.DataFrame({side: prices.chances(cells[name]) for side, name in used.items()})
        if prices.is_three_way(given):
            models[tuple(used.values())] = prices.home_chance(given)
        elif not _search(r"_reg(ulation)?_", home):
            models[(home,)] = given.home
    return _without_mirrors(models)


def _without_mirrors(models: dict[tuple[str, ...], pd.Series]) -> dict[tuple[str, ...], pd.Series]:
    """Of two columns that add up to one, only the home club's is a forecast."""
    kept = dict(models)
    for names, chance in models.items():
        if _side(names[0]) or chance.std() < 0.001:
            continue
        for others, other in models.items():
            if others != names and (chance + other - 1).abs().max() < 0.002:
                if not _side(others[0]):
                    raise ForecastError(
                        f"{quoted(names[0])} and {quoted(others[0])} add up to 1;"
                        " call the home club's column home_win"
                    )
                kept.pop(names, None)
    return kept


def _game_ids(rows: pd.DataFrame, games: pd.DataFrame) -> pd.Series:
    """For the rows that are stored games. Several bookmakers' rows may name the same one."""
    distinct = rows[rows.season.isin(games.season)].dropna(subset="date").drop_duplicates()
    labels = matching.match(games, distinct)
    missed = matching.passed_over(games, distinct, labels)
    swapped = missed.index[missed.swapped]
    if len(swapped) > labels.drop(swapped).count():
        raise ForecastError(f"row {swapped[0]}: home and away are the wrong way round")
    labels = labels.drop(swapped).dropna()
    found = distinct.loc[labels.index].assign(found=games.game_id[labels].to_numpy())
    return rows.reset_index(names="row").merge(found).set_index("row").found


def read_odds(file: str | Path, games: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Each forecaster's home-win chances by game id, and a sentence on how they were read.

    Prices make one forecaster, "market": the mean of the bookmakers. A `home_win` column is
    "yours". Without either, every column of the home club's chances goes by its heading.
    """
    path = Path(file).expanduser()
    with naming(path):
        cells = _read(path)
        if by_club := club_rows.is_layout(cells):
            own = [name for name in _offered(cells) if not _side(name)]
            cells = club_rows.by_side(cells, {f"{OWN}{{}}_{n}": (OWN + n, "") for n in own})
        rows = fixtures.read_fixtures(cells, games, set(games.season))
        bookmaker = column(cells, "bookmaker")
        if by_club:
            cells = club_rows.joined(cells, rows.assign(bookmaker=bookmaker))
            rows = rows.loc[cells.index]
        offered = _offered(cells.loc[rows.index])
        books = _books(offered)
        forecasts = {"market": pd.concat(books.values(), axis=1).mean(axis=1)} if books else {}
        used = {"market": [name for names in books for name in names]} if books else {}
        for names, chance in _models(offered, named_only=bool(books)).items():
            name = "yours" if names[0] == "home_win" else names[0]
            forecasts[name], used[name] = chance, list(names)
        if not forecasts:
            raise ForecastError("it needs home_win (0 to 1), or home_odds and away_odds")
        found = _game_ids(rows, games)
        if found.empty:
            raise ForecastError("it has no forecast of a game in those seasons")
        repeated = pd.DataFrame({"game": found, "book": bookmaker[found.index]}).duplicated()
        refuse(repeated, "it repeats a game; for several bookmakers, add a `bookmaker` column")

    sources = "; ".join(
        name if names == [name] else f"{', '.join(names)} as {name}" for name, names in used.items()
    )
    count = bookmaker.nunique() * max(len(books), 1)
    mean = f" (the mean of {count} bookmakers)" if count > 1 else ""
    missed = rows.index[rows.season.isin(games.season)].difference(found.index)
    first = f"; row {missed[0]} is the first of these seasons that did not" if len(missed) else ""
    return (
        pd.DataFrame(forecasts).groupby(found).mean().rename(index=int).rename_axis("game_id"),
        f"From your odds file, the run used {sources}{mean}. {len(found):,} of its {len(rows):,} rows matched"
        f" a game{first}.",
    )
