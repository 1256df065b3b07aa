"""Made-up box scores for any games table."""

import zlib
from itertools import product

import numpy as np
import pandas as pd

from nhl.games import clubs, players, table

FORWARDS, DEFENCE = 16, 8  # on a roster, the best first; 12 and 6 of them dress
SKATERS = FORWARDS + DEFENCE
ROSTER = np.array([*("CLR" * 6)[:FORWARDS], *"D" * DEFENCE, "G", "G"])
SCORING = np.r_[4, np.linspace(2, 0.4, FORWARDS - 1), np.linspace(1, 0.2, DEFENCE)]  # one star
MINUTES = np.r_[np.linspace(20, 8, FORWARDS), np.linspace(24, 14, DEFENCE)]
SURNAMES = [a + b for a, b in product(["Ash", "Elm", "Fir", "Oak", "Yew", "Åsp"], "aeiou")]
INJURY, LONGEST_INJURY = 0.012, 20  # a chance a game; games
RELIEF = 0.06


def _draws(club, seed, stream, games, *shape):
    """A stream for each use, so that later games change no earlier box score."""
    return np.random.default_rng([seed, zlib.crc32(club.encode()), stream]).random((games, *shape))


def _dressed(chance, length):
    hurt = np.zeros(chance.shape, bool)
    for game, player in np.argwhere(chance < INJURY):
        hurt[game : game + 1 + int(LONGEST_INJURY * length[game, player]), player] = True
    order = np.argsort(hurt + 2 * (ROSTER[:SKATERS] == "D"), axis=1, kind="stable")
    return np.c_[order[:, :12], order[:, FORWARDS : FORWARDS + 6]]


def _takers(weights, draws):
    """For each draw of each game, the place in the line-up that it falls on."""
    edges = weights.cumsum(axis=1) / weights.sum(axis=1, keepdims=True)
    return (draws[:, :, None] > edges[:, None, :-1]).sum(axis=2)


def _counts(takers, totals):
    happened = np.arange(takers.shape[1]) < totals[:, None]
    return ((takers[:, :, None] == np.arange(18)) & happened[:, :, None]).sum(axis=1)


def _of_club(club, own, seed):
    def draws(stream, *shape):
        return _draws(club, seed, stream, len(own), *shape)

    scored, allowed = own.scored.to_numpy(), own.allowed.to_numpy()
    dressed = _dressed(draws(0, SKATERS), draws(1, SKATERS))
    scorers = _takers(SCORING[dressed], draws(2, table.MOST_GOALS))
    goals = _counts(scorers, scored)
    saved = _counts(_takers(SCORING[dressed] + 1, draws(3, 100)), own.shots.to_numpy() - scored)
    on_ice = draws(4, 18) < 5 / 18
    skaters = {
        "game": np.arange(len(own)).repeat(18),
        "place": dressed,
        "seconds": np.round(60 * MINUTES[dressed] * (0.9 + 0.2 * draws(5, 18))),
        "goals": goals,
        "assists": _counts((scorers + 1) % 18, scored) + _counts((scorers + 12) % 18, scored),
        "shots": goals + saved,
        "plus_minus": on_ice * (scored - allowed)[:, None],
    }
    # The backup takes most second nights of a back-to-back, and a few others.
    is_second_night = (own.date.diff() == table.DAY).to_numpy()
    backup = draws(6) < np.where(is_second_night, 0.85, 0.2)
    relieved = draws(7) < RELIEF
    beaten = allowed - own.into_empty_net.to_numpy()
    faced = own.faced.to_numpy() - own.into_empty_net.to_numpy()
    relief_shots = relieved * ((faced - beaten) // 3)
    starters = {"game": np.arange(len(own)), "place": SKATERS + backup, "started": 1}
    starters |= {"seconds": 3600 - 1200 * relieved, "goals_against": beaten}
    starters |= {"shots_against": faced - relief_shots}
    relief = starters | {"place": SKATERS + ~backup, "started": 0, "seconds": 1200}
    relief |= {"goals_against": 0, "shots_against": relief_shots}
    skaters = pd.DataFrame({name: np.ravel(values) for name, values in skaters.items()})
    rows = pd.concat([skaters, pd.DataFrame(starters), pd.DataFrame(relief)[relieved]])
    names = pd.Index([f"{club.title()} {surname}" for surname in SURNAMES])
    return rows.assign(
        game_id=own.game_id.to_numpy()[rows.game],
        team=own.team.to_numpy()[rows.game],
        player_id=100 * int(club[:3], 36) + 5_000_000 + rows.place,
        name=names[rows.place],
        position=ROSTER[rows.place],
    )


def box_scores_for(games, seed=0):
    """The players table of the played games. A club's star has its lowest player id.

    Players' names are like "Bos Asha". The results do not depend on who dressed.
    """
    games, sides = table.played(games), []
    if games.empty:
        return players.tidy(pd.DataFrame())
    for side, other in ("home", "away"), ("away", "home"):
        scored, allowed = (games[f"{one}_goals"] for one in (side, other))
        is_shootout = games.decided == "SO"
        scored, allowed = (
            goals.mask(is_shootout, np.minimum(scored, allowed)) for goals in (scored, allowed)
        )
        own = games[["game_id", "date"]].assign(team=games[side], scored=scored, allowed=allowed)
        own["club"] = clubs.franchises(games, side)
        own["shots"] = games[f"{side}_shots"].fillna(27 + scored)
        own["faced"] = games[f"{other}_shots"].fillna(27 + allowed)
        own["into_empty_net"] = games[f"{other}_empty_net_goals"].fillna(0)
        sides.append(own)
    by_club = pd.concat(sides).sort_values(["date", "game_id"]).groupby("club")
    return players.tidy(pd.concat([_of_club(club, own, seed) for club, own in by_club]))
