"""The line-ups of games to come, given a morning's roster and the user's news."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nhl.compiled import Array
from nhl.games.ids import SUPPOSED_ID
from nhl.games.table import Morning
from nhl.players import chances
from nhl.players.chances import Candidates, Sides
from nhl.players.settings import COLUMNS, SETTINGS, Roster
from nhl.sources.news import News, read_news

type Item = dict[Any, Any]
STATUSES = ("joins", "out", "starts")  # moves come first, so other news finds him at his new club


@dataclass(frozen=True)
class Lineups:
    """What is known of the players on one morning."""

    roster: Roster
    morning: Morning
    news: pd.DataFrame | None = None  # as `read_news` gives it

    def told(self, news: News | None) -> "Lineups":
        """With more news. It takes the place of older news of the same player or the same net."""
        if news is None:
            return self
        known, old = pd.DataFrame(self.roster), self.news
        if old is not None:
            for move in old[old.status == "joins"].itertuples():
                known.loc[known.player_id == move.player_id, "team"] = move.team
        new = read_news(news, known, self.morning.season)
        if old is not None:
            same_net = (old.status == "starts") & old.team.isin(new.team[new.status == "starts"])
            same_player = old.player_id.isin(new.player_id) & (old.status != "joins")
            new = pd.concat([old[~same_net & ~same_player], new], ignore_index=True)
        return replace(self, news=new)

    def items(self) -> list[Item]:
        items: list[Item] = [] if self.news is None else self.news.to_dict("records")
        for item in items:
            item |= {end: pd.Timestamp(item[end]).to_datetime64() for end in ("from", "until")}
            item["row"] = np.flatnonzero(self.roster["player_id"] == item["player_id"])[0]
        return sorted(items, key=lambda item: STATUSES.index(item["status"]))


def _sides(fixtures: pd.DataFrame) -> tuple[Sides, Array, Array]:
    """The distinct sides of prepared fixtures, their dates, and which each game has."""

    def each_side(values: Any) -> Array:
        return np.repeat(np.asarray(values), 2)

    team_idx = np.column_stack([fixtures.home_idx, fixtures.away_idx]).ravel()
    second_night = np.column_stack([fixtures.home_rest, fixtures.away_rest]).ravel() == 1
    playoff, dates = each_side(fixtures.playoff == 1), each_side(fixtures.date).astype("M8[D]")
    # A club's real games are counted in order, and those put off come last.
    is_real = each_side(fixtures.game_id != SUPPOSED_ID)
    order = np.lexsort(
        [each_side(fixtures.game_id), dates, each_side(fixtures.postponed), ~is_real]
    )
    counted = pd.Series(team_idx[order], order).groupby(team_idx[order]).cumcount().sort_index()
    guessed = each_side(fixtures.days_ahead) // SETTINGS["days_a_game"]
    games_before = np.where(is_real, counted, guessed).astype(int)
    day = dates.astype(int)
    key = np.ravel_multi_index(
        [team_idx, games_before, second_night, playoff, day], (99, 999, 2, 2, 99_999)
    )
    _, first, side_idx = np.unique(key, return_index=True, return_inverse=True)
    teams = np.column_stack([fixtures.home, fixtures.away]).ravel()[first].astype(str)
    sides = Sides(teams, games_before[first], second_night[first], playoff[first])
    return sides, dates[first], side_idx.reshape(-1, 2)


def _displaced(roster: Roster, item: Item, taken: list[int]) -> int:
    """The worst of the new club's regulars at his position; -1 if it has room."""
    position = str(roster["position"][item["row"]])
    unit, places = {"G": (["G"], 2), "D": (["D"], 6)}.get(position, (["C", "L", "R", "F"], 12))
    rivals = np.flatnonzero((roster["team"] == item["team"]) & np.isin(roster["position"], unit))
    regulars = rivals[np.argsort(-roster["recent_share"][rivals], kind="stable")[:places]]
    regulars = np.setdiff1d(regulars, taken)
    if len(rivals) < places or not len(regulars) or item["row"] in rivals:
        return -1
    return int(regulars[roster["rating"][regulars].argmin()])


def _with_news(roster: Roster, items: list[Item], today: np.datetime64) -> Roster:
    """Gives a player who moves a second row, and one whose return is known a clean bill."""
    moves = [item for item in items if item["status"] == "joins"]
    size = len(roster["team"])
    rows = np.append(np.arange(size), [item["row"] for item in moves]).astype(int)
    told = {name: column[rows] for name, column in roster.items()}
    told["team"] = np.append(roster["team"], np.array([item["team"] for item in moves], str))
    fit = list(range(size, len(rows)))
    taken: list[int] = []
    for new_row, item in zip(fit, moves, strict=True):
        taken.append(_displaced(roster, item, taken))
        item |= {"new_row": new_row, "displaced": taken[-1]}
        told["started_last"][new_row] = told["share_at_club"][new_row] = 0
        # He is sure of his place, but a goalie must meet his rivals on their terms.
        is_opening = roster["opening"][roster["team"] == item["team"]].any()
        told["opening"][new_row] = is_opening and told["position"][new_row] == "G"
    for item in items:
        is_out_now = item["status"] == "out" and not item["from"] > today
        if item["status"] == "starts" or (is_out_now and item["until"] >= today):
            fit.append(item["row"])
    for name, value in {"missed": 0, "left_early": 0, "seen_this_season": True}.items():
        told[name][fit] = value
    return told


class Nights:
    """Who may dress and who may start in goal, for each side of some prepared fixtures."""

    def __init__(self, lineups: Lineups, fixtures: pd.DataFrame) -> None:
        self._known, items = lineups.roster, lineups.items()
        self._sides, self._dates, self._side_idx = _sides(fixtures)
        today = lineups.morning.date.to_datetime64()
        self.roster = _with_news(self._known, items, today) if items else self._known
        self.dress = chances.skaters(self.roster, self._sides)
        self.start = chances.goalies(self.roster, self._sides)
        # A place that news opens goes to a replacement, so arrivals are counted without the news.
        usual = chances.skaters(self._known, self._sides) if items else self.dress
        self._arriving = chances.arrivals(self._known, usual, self._sides)
        if items:
            self._apply(items)

    def _apply(self, items: list[Item]) -> None:
        start, dates, roster = self.start, self._dates, self.roster
        stranger = 1 - np.bincount(start.side, start.chance, len(dates))
        for item in items:
            is_him = roster["player_id"] == item["player_id"]
            side, player, chance = start if roster["position"][item["row"]] == "G" else self.dress
            during = ~(dates < item["from"]) & ~(dates > item["until"])  # NaT leaves an end open
            if item["status"] == "out":
                chance[is_him[player] & during[side]] = 0
            elif item["status"] == "joins":
                leaves = is_him & (np.arange(len(is_him)) < item["new_row"])
                leaves |= np.arange(len(is_him)) == item["displaced"]
                chance[np.where(during[side], leaves[player], player == item["new_row"])] = 0
            else:
                if np.isnat(item["until"]):  # one game: that day's, or else his club's next
                    is_next = self._sides.games_before == 0
                    during = is_next if np.isnat(item["from"]) else dates == item["from"]
                his = is_him[player] & during[side] & (chance > 0)
                chance[np.isin(side, side[his]) & ~his] = stranger[side[his]] = 0
        # Whoever is left shares the starts of a goalie who is ruled out.
        start.chance[:] /= (stranger + np.bincount(start.side, start.chance, len(dates)))[
            start.side
        ]

    def columns(self) -> dict[str, Array]:
        """What each fixture's `COLUMNS` are expected to be."""
        by_side = chances.strengths(self.roster, self.dress, self.start, self._arriving)
        return dict(zip(COLUMNS, by_side[self._side_idx].reshape(-1, len(COLUMNS)).T, strict=True))

    def chances_of(self, among: Candidates) -> pd.DataFrame:
        """A row for each fixture's place and each of its players who may play."""
        fixtures = pd.DataFrame({"side": self._side_idx.ravel()}).rename(lambda row: row // 2)
        players = {name: self.roster[name][among.player] for name in ("team", "player_id", "name")}
        found = pd.DataFrame(players | {"chance": among.chance}, among.side)[among.chance > 0]
        return fixtures.join(found, on="side", how="inner").drop(columns="side")

    def errors(self, groups: Array, size: int) -> list[Any]:
        """For skaters and for goalies, a matrix from each player's standard error to a group's.

        `groups` numbers each home and away side. A club's traits already hold the errors in the
        ratings of its usual line-up, so a player counts as far as his chance is not his usual one.
        """
        from scipy.sparse import csr_array

        group = np.zeros(len(self._dates), int)
        group[self._side_idx] = groups
        members, matrices = np.bincount(group, minlength=size), []
        known_as = pd.Index(self._known["player_id"]).get_indexer(
            pd.Index(self.roster["player_id"])
        )
        for side, player, chance in self.dress, self.start:
            unusual = (chance - self.roster["share_at_club"][player]) / members[group[side]]
            entries = unusual * self.roster["rating_sd"][player], (group[side], known_as[player])
            matrices.append(csr_array(entries, shape=(size, len(self._known["player_id"]))))
        return matrices
