"""The real table and the real bracket, from the games alone."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.errors import require_count
from nhl.games import clubs, ids
from nhl.games import table as games_table
from nhl.games.vetting import vetted
from nhl.rules import bracket, tiebreak
from nhl.rules.arrays import CLUB, Count, League, Table, count
from nhl.rules.eras import SEED_NAMES, TIE_STEPS, Format, rules_of
from nhl.rules.league import league_of

SERIES_COLUMNS = ["round", "slot", "home_ice", "other", "home_ice_wins", "other_wins", "winner"]
MOST_MISSING = 2  # results that are tried every way, to find the real bracket
ROUND_NAMES = ["Qualifiers", "Round 1", "Round 2", "Round 3", "Final"]


class Ranked(NamedTuple):
    league: League
    alignment: pd.DataFrame
    table: Table
    field: bracket.Field
    decided_by: Array


def _rank(games: pd.DataFrame, seed: int) -> Ranked:
    require_count(0, seed=seed)
    league, alignment = league_of(games, played_out=False)
    table, field = tiebreak.new_table(league, seed), bracket.new_field(league)
    largest_tie = tiebreak.rank_league(league, table)
    decided_by = table.decided_by.copy()
    bracket.seed_field(league, table, largest_tie, field)
    return Ranked(league, alignment, table, field, decided_by)


def _tie_breaks(ranked: Ranked) -> list[str]:
    """For each place, the step that put it behind the one above, if they are level on points."""
    league, order = ranked.league, ranked.table.order
    values = [
        [tiebreak.own_value(s, league.record[c], league.games_counted[c]) for s in league.key_steps]
        for c in order
    ]
    labels = [""]
    for place, (above, own) in enumerate(itertools.pairwise(values), start=1):
        differing = league.key_steps[np.not_equal(above, own)]
        if not len(differing):
            name = TIE_STEPS[ranked.decided_by[place]].__name__
        else:
            name = Count(differing[0]).name if above[0] == own[0] else ""
        labels.append(name.lower().replace("_", " "))
    return labels


def _places(rows: Array, sizes: Array) -> Array:
    places = np.zeros(rows.shape[1], dtype=int)
    for row, size in zip(rows, sizes, strict=True):
        places[row[:size]] = np.arange(1, size + 1)
    return places


def standings(games: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """The table of the latest season in `games`, best club first.

    `tie_break` names the step that put a club behind the one above it, `seed` is its playoff place
    if the season ended now, and the `seed` argument settles a tie that nothing else does.
    """
    ranked = _rank(vetted(games), seed)
    league, alignment, table, field, _ = ranked
    wins, points = count(league.record, Count.WINS), count(league.record, Count.POINTS)
    seed_names = np.array([*SEED_NAMES[Format(league.playoffs)], ""])
    by_club = alignment.assign(
        league_rank=np.argsort(table.order) + 1,
        gp=league.games_counted,
        w=wins,
        l=league.games_counted + wins - points,
        otl=points - 2 * wins,
        pts=points,
        rw=count(league.record, Count.REGULATION_WINS),
        row=count(league.record, Count.REGULATION_AND_OVERTIME_WINS),
        gf=league.goals[:, 0],
        ga=league.goals[:, 1],
        conference_rank=_places(field.conferences, field.conference_sizes),
        division_rank=_places(field.divisions, field.division_sizes),
        seed=seed_names[field.seed],
    )
    if league.playoffs == Format.RESEEDED:  # division winners led their conference's table
        by_club.loc[field.seed >= 0, "conference_rank"] = field.seed[field.seed >= 0] + 1
    columns = [*by_club.columns[2:], *alignment.columns]
    return by_club.iloc[table.order][columns].assign(tie_break=_tie_breaks(ranked))


def games_left(games: pd.DataFrame) -> pd.DataFrame:
    """The regular-season games still to be played."""
    schedule = games_table.regular_season(games, games_table.last_season(games))
    return schedule[schedule.decided == ""]


def _with_endings(games: pd.DataFrame, left: pd.Index, endings: tuple[int, ...]) -> pd.DataFrame:
    """For trying out only: those games, ended by one goal in the given `OUTCOMES`."""
    tried, at_home = games.copy(), np.array(endings) < 3
    tried.loc[left, "home_goals"], tried.loc[left, "away_goals"] = at_home * 1.0, ~at_home * 1.0
    tried.loc[left, "decided"] = np.take(["REG", "OT", "SO", "SO", "OT", "REG"], endings)
    return tried


def _fitting_endings(games: pd.DataFrame) -> list[tuple[int, ...]]:
    """Once the playoffs have begun: the ways to end the missing games that lead to those series."""
    if not games.postponed.any():
        return []
    left, season = games_left(games), games_table.last_season(games)
    opening = games[(games.season == season) & (games_table.playoff_round(games) == 1)]
    if opening.empty or not 0 < len(left) <= MOST_MISSING or not left.postponed.all():
        return []
    real = {frozenset(pair) for pair in zip(opening.home, opening.away, strict=True)}

    def fits(endings: tuple[int, ...]) -> bool:
        ranked = _rank(_with_endings(games, left.index, endings), 0)
        drawn = _pairs(ranked, 1, ranked.field.entrants)
        return real <= {frozenset(ranked.alignment.index[list(pair)]) for pair in drawn}

    return list(filter(fits, itertools.product(range(6), repeat=len(left))))


def endings_that_fit_the_bracket(games: pd.DataFrame, left: int) -> Array:
    """Six outcomes by the games `left`. A missing result cannot undo series that are under way."""
    fitting = _fitting_endings(games)
    if not fitting:
        return np.ones((6, left), dtype=bool)
    allowed = np.eye(6, dtype=bool)[fitting]
    are_independent = allowed.any(axis=0).sum(axis=1).prod() == len(fitting)
    return np.asarray(allowed.any(axis=0) if are_independent else allowed[0]).T


def _as_drawn(games: pd.DataFrame) -> pd.DataFrame:
    """The games that the bracket is read from."""
    fitting = _fitting_endings(games)
    return _with_endings(games, games_left(games).index, fitting[0]) if fitting else games


def _pairs(ranked: Ranked, round_number: int, alive: Array) -> list[tuple[int, int]]:
    alive, pairs = alive.astype(CLUB), np.empty(len(alive), CLUB)
    bracket.pair_round(ranked.league, ranked.table, ranked.field, round_number, alive, pairs)
    return list(zip(pairs[::2].tolist(), pairs[1::2].tolist(), strict=True))


def series(games: pd.DataFrame, seed: int = 0, *, wins: Array | None = None) -> pd.DataFrame:
    """Every playoff series whose two clubs are known, with its score; none until the field is set.

    A series is known when it is drawn whoever wins the unfinished ones before it. `wins`, club by
    club, stands in for the real scores.
    """
    games = _as_drawn(vetted(games, whole_schedule=True))
    ranked = _rank(games, seed)
    # In 2021 the playoffs began while clubs that had missed them were still playing.
    if not (games_left(games).empty or ranked.league.series_wins.any()):
        return pd.DataFrame(columns=SERIES_COLUMNS)
    league, teams = ranked.league, ranked.alignment.index
    wins = league.series_wins if wins is None else wins
    rows, possible = [], [ranked.field.entrants]
    for round_number in range(league.playoffs != Format.BUBBLE, 5):
        needed = ids.wins_needed(round_number)
        draws = [_pairs(ranked, round_number, alive) for alive in possible]
        known = [pair for pair in draws[0] if all(pair in draw for draw in draws)]
        for host, other in known:
            score = wins[host, other], wins[other, host]
            winner = teams[(host, other)[np.argmax(score)]] if max(score) >= needed else ""
            slot = draws[0].index((host, other))
            rows.append((round_number, slot, teams[host], teams[other], *score, winner))
        if not any(row[-1] for row in rows if row[0] == round_number):
            break
        possible = [
            np.array(survivors)
            for draw in draws
            for survivors in itertools.product(
                *(
                    [club for club, rival in (pair, pair[::-1]) if wins[rival, club] < needed]
                    for pair in draw
                )
            )
        ]
        if round_number == 0:
            if _round_robin_left(ranked):
                break
            possible = [_after_round_robin(ranked, qualified) for qualified in possible]
    return pd.DataFrame(rows, columns=SERIES_COLUMNS)


def _after_round_robin(ranked: Ranked, qualified: Array) -> Array:
    entrants, points = np.empty(16, CLUB), ranked.league.round_robin.clip(0).sum(axis=1)
    bracket.join_round_robin(ranked.field, points, qualified.astype(CLUB), entrants)
    return entrants


def _round_robin_left(ranked: Ranked) -> list[tuple[int, int, int]]:
    """The number and the clubs of each unplayed game of 2020's round robin."""
    if ranked.league.playoffs != Format.BUBBLE:
        return []
    pairings = (  # east and west, as the league numbered them
        [(0, 3), (1, 2), (0, 1), (3, 2), (2, 0), (1, 3)],
        [(1, 0), (2, 3), (3, 1), (0, 2), (1, 2), (0, 3)],
    )
    return [
        (10 * side + game, top[first], top[second])
        for side, top in enumerate(ranked.field.conferences[:2])
        for game, (first, second) in enumerate(pairings[side], start=1)
        if ranked.league.round_robin[top[first], top[second]] < 0
    ]


def playoff_games_left(games: pd.DataFrame) -> pd.DataFrame:
    """The games that the rules give each unfinished series, some of them only if it lasts.

    They carry the league's game ids, but no dates.
    """
    season, is_over = games_table.last_season(games), games_left(games).empty
    teams, bubble = clubs.teams_of(season), rules_of(season).playoffs == Format.BUBBLE
    robin = _round_robin_left(_rank(games, 0)) if is_over else []
    rows = [(number, teams[home], teams[away], False) for number, home, away in robin]
    may_be_set = is_over or (games.game_type[games.season == season] == "P").any()
    for live in series(games).query("winner == ''").itertuples() if may_be_set else []:
        needed, score = ids.wins_needed(live.round), (live.home_ice_wins, live.other_wins)
        first_game = 100 * live.round + 10 * (live.slot + 1 + (live.round == 0)) + 1
        for game in range(sum(score), 2 * needed - 1):
            home, away = (live.home_ice, live.other)[:: 1 if bracket.HOSTS[game] else -1]
            rows.append((first_game + game, home, away, game >= min(score) + needed))
    left = pd.DataFrame(rows, columns=["game_id", "home", "away", "if_necessary"])
    game_id = ids.game_id(season, ids.PLAYOFF, left.game_id.astype("int64"))
    return left.assign(game_id=game_id, season=season, game_type="P", neutral=bubble)


def rounds_reached(games: pd.DataFrame) -> pd.DataFrame:
    """By club, for rounds 1 to 4 and the Cup (5): 1 if reached, 0 if it cannot be, else NaN."""
    table, played = standings(_as_drawn(games)), series(games)
    reached = pd.DataFrame(np.nan, index=table.index, columns=range(1, 6))
    if not played.empty:
        reached[table.seed == ""] = 0.0
        in_qualifiers = played.loc[played["round"] == 0, ["home_ice", "other"]].to_numpy().ravel()
        reached.loc[(table.seed != "") & ~table.index.isin(in_qualifiers), 1] = 1.0
    for over in played[played.winner != ""].itertuples():
        reached.loc[over.winner, over.round + 1] = 1.0
        reached.loc[
            over.other if over.winner == over.home_ice else over.home_ice, over.round + 1 :
        ] = 0.0
    return reached
