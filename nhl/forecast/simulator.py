"""The compiled simulator: it plays out seasons on posterior draws, and counts what happens.

Regular seasons are played many at a time, side by side in lanes, which lets the processor use its
vector instructions. Each is then ranked, seeded and played to the Cup by the rules.
"""

import numpy as np

from nhl.compiled import Array, compiled, compiled_in_place, compiled_part, random_bits, uniform
from nhl.forecast.workspace import AWAY_WIN, LANES, Odds, Plan, Scratch, Tally
from nhl.games.ids import QUALIFIER_WINS, SERIES_WINS
from nhl.models.drawing import draw_margin, draw_score, fill_ladders
from nhl.rules.arrays import AWAY_RECORD, HOME_GETS, HOME_RECORD, SCORES, Count, League, Table
from nhl.rules.bracket import (
    HOSTS,
    Field,
    join_round_robin,
    pair_round,
    seed_field,
)
from nhl.rules.eras import Format
from nhl.rules.tiebreak import lacks_goals, rank_league

# Where each use of luck sits in a season's stream; regular-season games come first.
_SCORES, _SERIES, _ROUND_ROBIN, _DRAW = 10_000, 20_000, 30_000, 40_000
_HOME_POINTS = np.array(HOME_GETS[Count.POINTS][:6])
# With a win's second point left for later, no count of a record gains more than one. So each
# count's byte can hold a bit for every outcome, and a shift picks out that outcome's gains.
_HOME_GAINS, _AWAY_GAINS = (
    np.uint32((record[:6] - ((record[:6] & 255) << 24)) @ (1 << np.arange(6)))
    for record in (HOME_RECORD, AWAY_RECORD)
)
_EACH_BYTE = np.uint32(0x01010101)
# By outcome, the sign of the home club's margin: after sixty minutes, and from a deciding goal.
_IN_REGULATION, _BEYOND_REGULATION = np.array([[1, 0, 0, 0, 0, -1], [0, 1, 1, -1, -1, 0]])
_LUCK = 1 << 15  # each draw rounds a chance its own way, so this leaves no bias
_GAME_LUCK = 1 << 21  # three playoff games share one random number


def _endings() -> Array:
    """By length, score so far and the games that home ice would win: as `Tally.series` has it."""
    endings = np.zeros((2, 5, 5, 128), dtype=np.uint8)
    wins, losses, won = np.indices(endings.shape[1:])
    for length, needed in enumerate((QUALIFIER_WINS, SERIES_WINS)):
        first, second = wins.copy(), losses.copy()
        for _ in range(7):
            live, won_it = np.maximum(first, second) < needed, (won >> (first + second)) & 1
            first, second = first + live * won_it, second + live * (1 - won_it)
        endings[length] = np.minimum(first, second).clip(max=3) + 4 * (second > first)
    return endings


_ENDINGS = _endings()


@compiled_part
def _draw_outcomes(chances: Array, lucks: Array, outcomes: Array) -> None:
    """One game in every lane."""
    a = np.int32(chances[0] * _LUCK + 0.5)
    b = np.int32((chances[0] + chances[1]) * _LUCK + 0.5)
    c = np.int32((chances[0] + chances[1] + chances[2]) * _LUCK + 0.5)
    # Counting down from the top leaves an impossible outcome no sliver from rounding.
    d = np.int32((1 - chances[5] - chances[4]) * _LUCK + 0.5)
    e = np.int32((1 - chances[5]) * _LUCK + 0.5)
    for lane in range(len(lucks)):
        luck, outcome = np.uint16(lucks[lane] >> 1), np.uint8(0)
        for edge in a, b, c, d, e:
            outcome = np.uint8(outcome + (luck >= np.uint16(edge)))
        outcomes[lane] = outcome


@compiled_part
def _add_game(outcomes: Array, home: Array, away: Array) -> None:
    for lane in range(len(outcomes)):
        home[lane] += np.uint32(_HOME_GAINS >> outcomes[lane]) & _EACH_BYTE
        away[lane] += np.uint32(_AWAY_GAINS >> outcomes[lane]) & _EACH_BYTE


@compiled_part
def _play_games(
    league: League, plan: Plan, odds: Odds, table: Table, work: Scratch, lanes: int
) -> None:
    """The rest of the regular season, in every lane."""
    work.gains[:] = 0
    words, lucks = work.luck_words[: lanes // 4], work.luck[:lanes]
    for fixture, game in enumerate(plan.left):
        for word in range(len(words)):  # one random number serves four lanes
            words[word] = random_bits(work.streams[word], game)
        outcomes = table.outcome[game, :lanes]
        _draw_outcomes(odds.chances[:, fixture], lucks, outcomes)
        _add_game(outcomes, work.gains[league.home[game]], work.gains[league.away[game]])


@compiled_in_place
def _fill_ladders(odds: Odds, work: Scratch) -> None:
    for side in range(2):
        rates = odds.home_rate, odds.away_rate
        winner, loser, ladders = rates[side], rates[1 - side], work.ladders[side]
        fill_ladders(winner, loser, odds.grid, side, odds.late, work.ladder_room, ladders)
    work.has_ladders[0] = True


@compiled_part
def _draw_wanted_goals(
    league: League, plan: Plan, odds: Odds, table: Table, work: Scratch, stream: int
) -> None:
    """Draws margins or scores for the games of clubs whose tie needs them.

    A game's score depends only on the season's stream, so both its clubs get the same one.
    """
    if not work.has_ladders[0]:
        _fill_ladders(odds, work)
    for club in range(len(table.goals_used)):
        wanted = table.goals_used[club]
        if wanted <= table.goals_known[club]:
            continue
        table.goals_known[club] = wanted
        scored, ahead = league.goals[club, 0], league.goals[club, 0] - league.goals[club, 1]
        for fixture in plan.club_games[club]:
            if fixture < 0:
                break
            game = plan.left[fixture]
            outcome, luck = table.outcome[game, table.lane[0]], random_bits(stream, _SCORES + game)
            ladders = work.ladders[int(outcome > 2)]
            margin = _IN_REGULATION[outcome] * draw_margin(ladders, fixture, luck)
            at_home = league.home[game] == club
            ahead += (2 * at_home - 1) * (margin + _BEYOND_REGULATION[outcome])
            if wanted == SCORES:
                rates = odds.home_rate[fixture], odds.away_rate[fixture]
                home, away = draw_score(*rates, odds.grid[fixture], odds.late, luck, margin)
                scored += home + (1 <= outcome <= 2) if at_home else away + (3 <= outcome <= 4)
        table.goals[club, 0], table.goals[club, 1] = scored, scored - ahead


@compiled_part
def _home_win(odds: Odds, fixture: int) -> int:
    return int((odds.chances[0, fixture] + odds.chances[1, fixture]) * _GAME_LUCK + 0.5)


@compiled_part
def _play_round(
    league: League, plan: Plan, odds: Odds, work: Scratch, stream: int, round_number: int, size: int
) -> None:
    """Plays each series on from its real score, and leaves the winners in `work.alive`."""
    clubs, first = len(league.record), plan.pairs_start[round_number]
    for series in range(size):
        host, other = work.pairs[round_number, 2 * series], work.pairs[round_number, 2 * series + 1]
        at_home = _home_win(odds, first + host * clubs + other)
        on_road = _GAME_LUCK - _home_win(odds, first + other * clubs + host)
        won = 0  # a bit for each of the seven games, needed or not
        for game in range(7):
            bits = random_bits(stream, _SERIES + 24 * round_number + 3 * series + game // 3)
            luck = (bits >> 21 * (game % 3)) & (_GAME_LUCK - 1)
            chance = at_home if HOSTS[game] else on_road
            if len(plan.series_games) and plan.series_games[host, other, game] >= 0:
                chance = _home_win(odds, plan.series_games[host, other, game])
                chance = chance if HOSTS[game] else _GAME_LUCK - chance
            won |= (luck < chance) << game
        wins, losses = league.series_wins[host, other], league.series_wins[other, host]
        result = _ENDINGS[min(round_number, 1), min(wins, 4), min(losses, 4), won]
        work.alive[series] = host if result < 4 else other
        work.results[round_number, series] = result
        wins_next = (won >> (wins + losses)) & 1
        work.next_game[host, other] = AWAY_WIN * (1 - wins_next)
        work.next_game[other, host] = AWAY_WIN * wins_next


@compiled_part
def _play_round_robin(
    league: League, plan: Plan, odds: Odds, field: Field, work: Scratch, stream: int
) -> None:
    work.robin_points[:] = 0
    for side, first, second in np.ndindex(2, 4, 4):
        if first < second:
            home, away = field.conferences[side, first], field.conferences[side, second]
            points = league.round_robin[home, away]
            other_points = league.round_robin[away, home]
            if points < 0:
                pair = home * len(league.record) + away
                luck, outcome, total = uniform(stream, _ROUND_ROBIN + pair), 0, 0.0
                for earlier in range(5):
                    total += odds.chances[earlier, plan.round_robin_start + pair]
                    outcome += luck >= total
                points, other_points = _HOME_POINTS[outcome], _HOME_POINTS[5 - outcome]
                work.next_game[home, away] = AWAY_WIN * (outcome > 2)
                work.next_game[away, home] = AWAY_WIN * (outcome <= 2)
            work.robin_points[home] += points
            work.robin_points[away] += other_points


@compiled_in_place
def _play_playoffs(
    league: League, plan: Plan, odds: Odds, table: Table, field: Field, work: Scratch, stream: int
) -> None:
    for slot in range(16):
        work.alive[slot] = field.entrants[slot]
    for round_number in range(league.playoffs != Format.BUBBLE, 5):
        size = 16 >> max(round_number, 1)
        pair_round(
            league, table, field, round_number, work.alive[: 2 * size], work.pairs[round_number]
        )
        _play_round(league, plan, odds, work, stream, round_number, size)
        if round_number == 0:
            for slot in range(8):
                work.qualified[slot] = work.alive[slot]
            _play_round_robin(league, plan, odds, field, work, stream)
            join_round_robin(field, work.robin_points, work.qualified, work.alive)


@compiled_part
def _count_playoffs(league: League, work: Scratch, tally: Tally) -> None:
    for round_number in range(league.playoffs != Format.BUBBLE, 5):
        for series in range(16 >> max(round_number, 1)):
            host, other = (
                work.pairs[round_number, 2 * series],
                work.pairs[round_number, 2 * series + 1],
            )
            tally.series[round_number, host, other, work.results[round_number, series]] += 1
            tally.reach[host, round_number] += 1
            tally.reach[other, round_number] += 1
    tally.reach[work.alive[0], 5] += 1
    work.made_it[:] = 0
    for club in work.pairs[1]:
        work.made_it[club] = 1


@compiled_part
def _count_table(table: Table, field: Field, work: Scratch, tally: Tally) -> None:
    from_bottom = len(table.order) - 16
    for place, club in enumerate(table.order):
        points, made_it = table.record[club] >> 24, 1 * (work.made_it[club] > 0)
        tally.points[club, points] += 1
        tally.points_and_in[club, points] += made_it
        tally.rank[club, place] += 1
        tally.seed[club, max(field.seed[club], 0)] += field.seed[club] >= 0
        from_bottom -= 1 - made_it
        tally.lottery[club, from_bottom - made_it] += 1 - made_it
    for division in field.divisions[:-1]:
        tally.honours[division[0], 0] += 1
    for conference in field.conferences[:-1]:
        tally.honours[conference[0], 1] += 1
    tally.honours[table.order[0], 2] += 1


@compiled_part
def _count_watched(plan: Plan, table: Table, work: Scratch, tally: Tally) -> None:
    for row in range(len(plan.watched)):
        game, home, away = plan.watched[row, 0], plan.watched[row, 1], plan.watched[row, 2]
        outcome = table.outcome[game, table.lane[0]] if game >= 0 else work.next_game[home, away]
        tally.watched_cup[row, outcome, work.alive[0]] += 1
        work.cells[row] = 6 * row + outcome
    for word, made_it in enumerate(work.made_it_words):
        counts = work.in_given_words[word]
        for cell in work.cells:
            counts[cell] += made_it


@compiled_part
def _bank_watched(work: Scratch, tally: Tally) -> None:
    for row, outcome in np.ndindex(tally.watched.shape):
        tally.watched[row, outcome] = 0
        for club in range(len(tally.rank)):
            made_it = work.in_given[club // 8, 6 * row + outcome, club % 8]
            tally.watched_playoffs[row, outcome, club] += made_it
            tally.watched[row, outcome] += tally.watched_cup[row, outcome, club]
    work.in_given_words[:], work.unbanked[0] = 0, 0


@compiled_in_place
def _finish_season(
    league: League, plan: Plan, odds: Odds, table: Table, field: Field, work: Scratch, stream: int
) -> None:
    table.luck[0] = random_bits(stream, _DRAW) if len(plan.left) else plan.seed
    table.goals_known[:], table.goals_used[:] = 0, 0
    while True:
        largest_tie = rank_league(league, table)
        if largest_tie == 1 or not lacks_goals(table):
            seed_field(league, table, largest_tie, field)
            _play_playoffs(league, plan, odds, table, field, work, stream)
            # Part of a larger tie, met again in a division or a series, can go a step further.
            if largest_tie <= 2 or not lacks_goals(table):
                return
        _draw_wanted_goals(league, plan, odds, table, work, stream)


@compiled_in_place
def _play_draw(
    league: League,
    plan: Plan,
    odds: Odds,
    table: Table,
    field: Field,
    work: Scratch,
    tally: Tally,
    first: int,
    last: int,
) -> None:
    """Plays the seasons numbered from `first` up to `last`, all on one posterior draw."""
    work.has_ladders[0] = False
    for start in range(first, last, LANES):
        lanes = min(LANES, last - start)
        streams = work.streams[: (lanes + 31) // 32 * 32]  # whole vectors are faster than a rest
        for lane in range(len(streams)):
            streams[lane] = random_bits(random_bits(plan.seed, 0), start + lane)
        _play_games(league, plan, odds, table, work, len(streams))
        if work.unbanked[0] + lanes > 255:
            _bank_watched(work, tally)
        work.unbanked[0] += lanes
        for lane in range(lanes):
            table.lane[0] = lane
            for club in range(len(league.record)):
                gains = work.gains[club, lane]
                table.record[club] = league.record[club] + gains + ((gains & 255) << 24)
            _finish_season(league, plan, odds, table, field, work, streams[lane])
            _count_playoffs(league, work, tally)
            _count_table(table, field, work, tally)
            _count_watched(plan, table, work, tally)


@compiled
def play_seasons(
    league: League,
    plan: Plan,
    draws: Odds,
    table: Table,
    field: Field,
    work: Scratch,
    tally: Tally,
    first_seasons: Array,
) -> None:
    """Each draw plays the seasons from its own first one up to the next draw's."""
    for draw in range(len(draws.chances)):
        odds = Odds(
            draws.chances[draw],
            draws.home_rate[draw],
            draws.away_rate[draw],
            draws.grid[draw],
            draws.late[draw],
        )
        _play_draw(
            league,
            plan,
            odds,
            table,
            field,
            work,
            tally,
            first_seasons[draw],
            first_seasons[draw + 1],
        )
    _bank_watched(work, tally)
