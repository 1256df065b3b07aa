"""One pass over the box scores, a day at a time, that rates every player from his earlier games."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.games import clubs, table
from nhl.games.players import COUNTS
from nhl.games.table import Morning
from nhl.players import chances
from nhl.players.chances import Candidates, Sides
from nhl.players.lineups import Lineups
from nhl.players.settings import AVERAGES, COLUMNS, EXPECTED, SETTINGS, Roster

MINUTES, SHOTS, SAVES = (list(AVERAGES).index(name) for name in ("minutes", "shots", "saves"))
SKATER_MINUTES = 297  # a club's total in a usual game
LEAGUE_IDS = (8_400_000, 9_000_000)  # handed out in order, so they tell who is younger


def _box_scores(games: pd.DataFrame, players: pd.DataFrame) -> dict[str, Array]:
    """The rows of these games, in their order, with what each says of the player."""
    game = pd.Index(games.game_id).get_indexer(pd.Index(players.game_id))
    order = np.flatnonzero(game >= 0)[np.argsort(game[game >= 0], kind="stable")]
    rows, game = players.iloc[order], game[order]
    count = {name: rows[name].to_numpy(float, na_value=0.0) for name in COUNTS}
    is_away = rows.team.array != games.home.array.take(game)
    side = 2 * game + np.asarray(is_away, int)
    goalie, defender = ((rows.position == position).to_numpy(bool) for position in "GD")
    unit = 3 * side + defender + 2 * goalie  # a side's forwards, defenders or goalies

    def above_unit(amount: Array) -> Array:
        return np.asarray(amount - np.bincount(unit, amount)[unit] / np.bincount(unit)[unit])

    ice = count["seconds"] * ~goalie
    ice /= np.maximum(np.bincount(side, ice)[side], 1)  # as a share, so overtime adds nothing
    plus_minus = count["plus_minus"] * ~goalie
    usual_shots = np.where(defender, SETTINGS["defender_shots"], SETTINGS["forward_shots"])
    evidence = {
        "minutes": above_unit(ice * SKATER_MINUTES),
        "points": above_unit(count["goals"] + count["assists"]),
        "plus_minus": plus_minus - ice * np.bincount(side, plus_minus)[side],
        "shots": count["shots"] - usual_shots,
        "saves": np.zeros(len(rows)),  # needs the league's rate as of that day
    }
    return {
        "row": order,
        "player_id": rows.player_id.to_numpy("int64"),
        "side": side,
        "unit": unit,
        "goalie": goalie,
        "lined_up": ~goalie | (count["started"] == 1),  # not a relief goalie
        "minutes": ice * SKATER_MINUTES,
        "evidence": np.column_stack([evidence[name] for name in AVERAGES]),
        "shots_against": count["shots_against"] * goalie,
        "goals_against": count["goals_against"] * goalie,
    }


class League:
    """What is known of each player. Players are in order of id; most are not yet seen."""

    def __init__(self, ids: Array, players: pd.DataFrame, franchises: pd.Index) -> None:
        self.ids, self.franchises, self.season = ids, franchises, 0
        self.name_idx, names = pd.factorize(players.name, use_na_sentinel=False)
        position_idx, positions = pd.factorize(players.position, use_na_sentinel=False)
        self.names = np.array(list(names), str)
        self.positions = np.array(positions, "U1")[position_idx]
        settings = np.array(list(AVERAGES.values())).T
        self.game_keep, self.summer_keep, self.prior, self.prior_weight = settings[:4]
        self.worth, self.shared = settings[4:]
        self.total, self.weight = np.zeros((2, len(ids), len(AVERAGES)))
        self.club, self.last_row, self.last_season, self.missed = np.zeros((4, len(ids)), int)
        self.goalie, self.started_last = np.zeros((2, len(ids)), bool)
        self.left_early, self.share_at_club = np.zeros((2, len(ids)))
        self.recent_share, self.usual_share = np.full((2, len(ids)), SETTINGS["newcomer_share"])
        self.opening, self.lost_last, self.in_playoffs = np.zeros((3, len(franchises)), bool)
        self.goals_and_shots = np.zeros(2)
        self.has_age = (ids >= LEAGUE_IDS[0]) & (ids < LEAGUE_IDS[1])

    def begin(self, season: int) -> None:
        kept = self.summer_keep ** (season - self.season)
        self.total *= kept
        self.weight *= kept
        self.season, self.opening[:] = season, True
        codes = {clubs.franchise(team, season): team for team in clubs.teams_of(season)}
        self.codes = np.array([codes.get(club, "") for club in self.franchises], str)
        self.rate()

    def rate(self) -> None:
        """Everyone's ratings, against those of the players who have been dressing."""
        self.current = self.last_season >= self.season - 1
        playing = self.recent_share * self.current
        skating, in_goal = playing * ~self.goalie, playing * self.goalie
        above_prior = (self.total - self.weight * self.prior) / (self.weight + self.prior_weight)
        league = skating @ above_prior / max(skating.sum(), 1)
        league[SAVES] = in_goal @ above_prior[:, SAVES] / max(in_goal.sum(), 1)
        self.averages = above_prior - league
        aged = skating * self.has_age
        youth = (aged.cumsum() - aged / 2 - aged.sum() / 2) / max(aged.sum(), 1)
        as_star = np.maximum(self.averages[:, MINUTES] - SETTINGS["star_minutes"], 0)
        self.skating = self.averages @ self.worth + SETTINGS["star"] * as_star
        self.skating += SETTINGS["youth"] * youth * self.has_age
        self.skating -= skating @ self.skating / max(skating.sum(), 1)
        trust = SETTINGS["trust"] * (self.usual_share - SETTINGS["usual_starts"])
        self.saving = self.averages[:, SAVES] + trust

    def state(self) -> tuple[Array, Roster]:
        """Who has played this season or last, and the part of the roster that forecasts read."""
        who = np.flatnonzero(self.current & (self.codes != "")[self.club])
        club = self.club[who]
        return who, {
            "team": club,
            "position": self.positions[self.last_row[who]],
            "rating": np.where(self.goalie, self.saving, self.skating)[who],
            "pace": (self.averages[:, SHOTS] * ~self.goalie)[who],
            "missed": self.missed[who],  # his club's games since he last played
            "left_early": self.left_early[who],
            "recent_share": self.recent_share[who],  # of games dressed for, or started in goal
            "usual_share": self.usual_share[who],
            "started_last": self.started_last[who],
            "seen_this_season": self.last_season[who] == self.season,
            "opening": self.opening[club],  # his club has yet to play this season
            "lost_last": self.lost_last[club],
            "in_playoffs": self.in_playoffs[club],
        }

    def roster(self) -> Roster:
        who, roster = self.state()
        unknown = self.prior_weight / (self.prior_weight + self.weight[who])
        skater_sd = np.sqrt(
            SETTINGS["unseen_sd"] ** 2 + SETTINGS["newcomer_sd"] ** 2 * unknown[:, MINUTES]
        )
        goalie_sd = SETTINGS["goalie_sd"] * np.sqrt(unknown[:, SAVES])
        return {
            "player_id": self.ids[who],
            "name": self.names[self.name_idx[self.last_row[who]]],
            **roster,
            "team": self.codes[roster["team"]],
            "rating_sd": np.where(self.goalie[who], goalie_sd, skater_sd),
            "share_at_club": self.share_at_club[who],  # how much of him its results reflect
        }

    def at_puck_drop(self, box: dict[str, Array], sides: int) -> Array:
        """Reads only who dressed and who started."""
        who, goalie = box["player"], box["goalie"]
        dressed = {
            "rating": np.where(goalie, self.saving[who], self.skating[who]),
            "pace": self.averages[who, SHOTS],
        }
        dress, start = (
            Candidates(box["side"][rows], rows, np.ones(len(rows)))
            for rows in map(np.flatnonzero, (~goalie, goalie & box["lined_up"]))
        )
        return chances.strengths(dressed, dress, start, np.zeros(sides))

    def learn(self, box: dict[str, Array], club: Array, lost: Array, playoff: Array) -> None:
        """All but `box` are by side."""
        self._learn_averages(box)
        who, side = box["player"], box["side"]
        self.share_at_club[who] *= self.club[who] == club[side]
        self.club[who], self.last_row[who], self.goalie[who] = club[side], box["row"], box["goalie"]
        self.last_season[who] = self.season
        self.opening[club[side]], self.lost_last[club[side]] = False, lost[side]
        self.in_playoffs[club[side]] = playoff[side]
        played = np.zeros(len(self.franchises), bool)
        played[club[side]] = True
        members = np.flatnonzero(played[self.club] & (self.last_season > 0))
        self.missed[members] += 1
        self.missed[who] = 0
        self.started_last[members] = False
        self.started_last[who] = box["lined_up"]
        for share, keep in (
            (self.recent_share, SETTINGS["recent_keep"]),
            (self.usual_share, SETTINGS["usual_keep"]),
            (self.share_at_club, SETTINGS["usual_keep"]),
        ):
            share[members] = keep * share[members] + (1 - keep) * self.started_last[members]
        self.rate()

    def _learn_averages(self, box: dict[str, Array]) -> None:
        who, unit, before = box["player"], box["unit"], self.averages[box["player"]]
        evidence, size = box["evidence"].copy(), np.bincount(unit)[unit]
        for column in np.flatnonzero(self.shared):
            evidence[:, column] += np.bincount(unit, before[:, column])[unit] / size
        usual = box["minutes"] + before[:, MINUTES] - evidence[:, MINUTES]
        self.left_early[who] = np.maximum(
            SETTINGS["full_game"] - box["minutes"] / np.maximum(usual, 1), 0
        )
        goals, shots = box["goals_against"], box["shots_against"]
        self.goals_and_shots *= SETTINGS["league_keep"]
        self.goals_and_shots += goals.sum(), shots.sum()
        league_goals, league_shots = np.maximum(self.goals_and_shots, 1)
        evidence[:, SAVES] = shots - goals * league_shots / league_goals
        weight = np.ones_like(evidence)
        weight[:, SAVES] = shots
        self.total[who] = self.total[who] * self.game_keep + evidence
        self.weight[who] = self.weight[who] * self.game_keep + weight


def follow(
    games: pd.DataFrame, players: pd.DataFrame, mornings: Sequence[Morning] = ()
) -> tuple[pd.DataFrame, list[Lineups]]:
    """`COLUMNS` and `EXPECTED` of the played games, by id, and what is known on each morning.

    A side with no box score keeps what was expected of it, which is 0 for a club never seen.
    """
    games = table.played(table.with_rest(games)).sort_values("date", kind="stable")
    box = _box_scores(games, players)
    ids, box["player"] = np.unique(box["player_id"], return_inverse=True)
    names = np.column_stack([clubs.franchises(games, side) for side in ("home", "away")])
    club, franchises = pd.factorize(pd.Index(names.ravel()))
    back_to_back = games[["home_rest", "away_rest"]].to_numpy().ravel() == 1
    playoff = np.repeat((games.game_type == "P").to_numpy(), 2)
    goals = games[table.GOALS].to_numpy()
    lost = (goals < goals[:, ::-1]).ravel()

    starts = np.unique(games.date, return_index=True)[1]
    days = map(Morning, games.season.iloc[starts], games.date.iloc[starts])
    side_edges = 2 * np.append(starts, len(games))
    row_edges = np.searchsorted(box["side"] // 2, side_edges // 2)
    # A morning sorts before the games of its day.
    events = [(morning, False, place) for place, morning in enumerate(mornings)]
    events += [(day, True, place) for place, day in enumerate(days)]

    league, rosters = League(ids, players, franchises), {}
    real, expected = np.zeros((2, len(club), 3))
    for now, has_games, place in sorted(events):
        if now.season != league.season:
            league.begin(now.season)
        if not has_games:
            rosters[place] = Lineups(league.roster(), now)
            continue
        today = slice(*side_edges[place : place + 2])
        count, roster = today.stop - today.start, league.state()[1]
        sides = Sides(club[today], np.zeros(count), back_to_back[today], playoff[today])
        dress, start = chances.skaters(roster, sides), chances.goalies(roster, sides)
        arriving = chances.arrivals(roster, dress, sides)
        expected[today] = chances.strengths(roster, dress, start, arriving)
        rows = {name: column[slice(*row_edges[place : place + 2])] for name, column in box.items()}
        rows |= {"side": rows["side"] - today.start, "unit": rows["unit"] - 3 * today.start}
        has_rows = np.bincount(rows["side"], minlength=count)[:, None] > 0
        real[today] = np.where(has_rows, league.at_puck_drop(rows, count), expected[today])
        league.learn(rows, club[today], lost[today], playoff[today])
    columns = pd.DataFrame(
        # Players yet to be seen change the order of sums, and so would change the last digits.
        np.hstack([sides.reshape(-1, len(COLUMNS)) for sides in (real, expected)]).round(6),
        pd.Index(games.game_id),
        COLUMNS + EXPECTED,
    )
    return columns, [rosters[place] for place in range(len(mornings))]
