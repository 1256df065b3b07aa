"""A loopback server that answers like the NHL's API, from a games table that tests can change."""

import json
import re
import threading
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlparse

import pandas as pd

from nhl.games import clubs
from tests.made_up_players import box_scores_for

IDS = {team: number for number, team in enumerate(clubs.alignment(2026).index, start=100)}


def game_row(game, ids=IDS):
    final = game.decided != ""
    return {
        "id": game.game_id,
        "season": (game.season - 1) * 10_000 + game.season,
        "gameType": 2 if game.game_type == "R" else 3,
        "gameDate": f"{game.date:%Y-%m-%d}",
        "gameStateId": 7 if final else 1,
        "gameScheduleStateId": 1,
        "period": {"": 1, "REG": 3, "OT": 4, "SO": 5}[game.decided],
        "homeTeamId": ids[game.home],
        "visitingTeamId": ids[game.away],
        "homeScore": int(game.home_goals) if final else 0,
        "visitingScore": int(game.away_goals) if final else 0,
    }


def player_rows(players, kind):
    fields = {"game_id": "gameId", "player_id": "playerId", "team": "teamAbbrev"}
    fields |= {"name": f"{kind}FullName"}
    if kind == "goalie":
        fields |= {"seconds": "timeOnIce", "started": "gamesStarted"}
        fields |= {"shots_against": "shotsAgainst", "goals_against": "goalsAgainst"}
    else:
        fields |= {"seconds": "timeOnIcePerGame", "position": "positionCode", "goals": "goals"}
        fields |= {"assists": "assists", "shots": "shots", "plus_minus": "plusMinus"}
    own = players[(players.position == "G") == (kind == "goalie")]
    return json.loads(own[list(fields)].rename(columns=fields).to_json(orient="records"))


class FakeApi:
    def __init__(self, games):
        self.games, self.requests = games, []
        self.changes = {}  # by game id: fields of its row
        self.faults = {}  # by request number: a status, or "cut"
        self.tamper = lambda path, query, reply: reply
        self.divisions = clubs.alignment(2026).copy()
        self.new_clubs = []  # rows of the team list, each with the season that it `began`
        self.counts = {}  # by season: the league's count of its games
        self.edit_players = lambda players: players
        self._box_scores = None, None  # the games that they were made for, and their rows
        self._listed = {}  # each list as it stood at its first page
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def ids_in(self, season):
        return IDS | {c["triCode"]: c["id"] for c in self.new_clubs if c["began"] <= season}

    @property
    def players(self):
        if self._box_scores[0] is not self.games:
            self._box_scores = self.games, box_scores_for(self.games)
        return self.edit_players(self._box_scores[1])

    def _standings(self, day):
        games = self.games[(self.games.date <= day) & (self.games.game_type == "R")]
        if games.empty:
            return []
        season = int(games.season.max())
        totals = defaultdict(Counter)
        for game in games[(games.decided != "") & (games.season == season)].itertuples():
            score = game.home_goals, game.away_goals
            for team, (scored, allowed) in (game.home, score), (game.away, score[::-1]):
                won = scored > allowed
                point = not won and game.decided != "REG" and not game.no_point
                totals[team].update(
                    gamesPlayed=1, wins=won, otLosses=point, losses=not (won or point)
                )
                totals[team].update(points=2 * won + point, goalFor=scored, goalAgainst=allowed)
                totals[team].update(regulationWins=won and game.decided == "REG")
                totals[team].update(regulationPlusOtWins=won and game.decided != "SO")
        return [
            {"seasonId": season, "teamAbbrev": {"default": team}, **totals[team]}
            | {"conferenceName": club.conference, "divisionName": club.division}
            for team, club in self.divisions.iterrows()
        ]

    def _answer(self, path, query):
        name, wanted = path.removeprefix("/stats/rest/en/"), query.get("cayenneExp", "")
        if "standings" in path:
            return {"standings": self._standings(pd.Timestamp(path[-10:]))}
        if "club-schedule" in path:
            team, season = path.split("/")[-2], int(path[-4:])
            own = self.games[self.games.season == season]
            own = own[(own.home == team) | (own.away == team)]
            return {
                "games": [{"id": g.game_id, "neutralSite": g.neutral} for g in own.itertuples()]
            }
        if (start := int(query["start"])) == 0:
            self._listed[name, wanted] = self._list(name, wanted, json.loads(query["sort"]))
        rows = self._listed[name, wanted]
        return {"data": [*map(dict, rows[start : start + 100])], "total": len(rows)}

    def _list(self, name, wanted, orders):
        if name == "team":
            rows = [{"id": n, "triCode": team, "franchiseId": n} for team, n in IDS.items()]
            rows += [{"id": 59, "triCode": "UTA", "franchiseId": IDS["UTA"]}, *self.new_clubs]
            rows += [{"id": 11, "triCode": "ATL", "franchiseId": IDS["WPG"]}]
        elif name == "season":
            count = self.counts.get(int(wanted[-4:]))
            rows = [{"id": 1, "totalRegularSeasonGames": count}] * bool(count)
        else:
            games = self.games[self.games.season == int(re.search(r"\d{4}(\d{4})", wanted)[1])]
            since = re.search(r'gameDate>="(.*?)"', wanted)
            games = games[games.date >= since[1]] if since else games
            until = re.search(r'gameDate<="(.*?)"', wanted)
            games = games[games.date <= until[1]] if until else games
            if name in ("skater/summary", "goalie/summary"):
                players = self.players
                rows = player_rows(players[players.game_id.isin(games.game_id)], name[:6])
            elif name == "game":
                rows = [
                    game_row(g, self.ids_in(g.season)) | self.changes.get(g.game_id, {})
                    for g in games.itertuples()
                ]
            else:
                field, column = (
                    ("shotsForPerGame", "shots")
                    if "summary" in name
                    else ("emptyNetGoals", "empty_net_goals")
                )
                rows = [
                    {
                        "gameId": g["game_id"],
                        "teamId": self.ids_in(g["season"])[g[side]],
                        "homeRoad": letter,
                        field: None if pd.isna(count := g[f"{side}_{column}"]) else count,
                    }
                    for g in games.dropna(subset="home_shots").to_dict("records")
                    for side, letter in (("home", "H"), ("away", "R"))
                ]
        return sorted(rows, key=lambda row: [row[order["property"]] for order in orders])

    def _handler(api):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url = urlparse(self.path)
                query = dict(parse_qsl(url.query))
                api.requests.append((url.path, query, self.headers["User-Agent"]))
                reply = api.faults.get(len(api.requests))
                is_cut = reply == "cut"
                if reply is None or is_cut:
                    reply = api.tamper(url.path, query, api._answer(url.path, query))
                status, body = (
                    (reply, b"<html>")
                    if isinstance(reply, int)
                    else (200, json.dumps(reply).encode())
                )
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                if status == 429:
                    self.send_header("Retry-After", "1")
                self.end_headers()
                self.wfile.write(body[: len(body) // 2] if is_cut else body)

            def log_message(self, *_):
                pass

        return Handler
