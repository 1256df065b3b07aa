"""What other people call our columns.

Each name has its spellings, the surest first. Case, spaces and punctuation do not count, and `*`
stands for a word for that side.
"""

import re
from collections.abc import Mapping

SIDES = {"home": ["home", "host", "h"], "away": ["away", "visitor", "visiting", "road", "a", "v"]}
type Spellings = Mapping[str, list[str]]


def _spellings(table: Mapping[str, str]) -> Spellings:
    spellings = {}
    for name, text in table.items():
        for side, words in SIDES.items():
            spelled = (one.replace("*", word) for one in text.split() for word in words)
            spellings[name.replace("*", side)] = [one for one in spelled if len(one) > 1]
    return spellings


FIXTURE = _spellings(
    {
        "game_id": "gameid gamepk nhlgameid id",
        "date": "date gamedate matchdate dateutc datetime commencetime starttimeutc starttime"
        " datetimegmt gamedatetime start",
        "*": "* *team team* *teamname *name *club *teamabbr *teamabbrev *abbr *abbrev *teamcode"
        " *neutral",
        "game_type": "gametype",
        "playoff": "playoff playoffs playoffgame isplayoff",
        # A row a club.
        "team": "team club teamabbrev teamname",
        "opponent": "opponent opposingteam opp opponentteamabbrev",
        "venue": "homeoraway homeaway homeroad hoa ha vh ishome side",
        "situation": "situation",
    }
)
RESULTS = _spellings(
    {
        "*_goals": "*goals *teamfinscore *score *teamscore *teamgoals *final *finalscore goals*"
        " score* *g *pts",
        "*_regulation": "*regulation *teamregscore",
        "*_shots": "*shots *shotsongoal *sog *teamshots shots*",
        "*_empty_net_goals": "*emptynetgoals",
        "result": "result score finalscore",
        "decided": "decided decidedin ending endedin finalot otso lastperiodtype periodtype"
        " gameoutcomelastperiodtype",
        "overtime": "ot overtime wenttoovertime isot extratime",
        "shootout": "wenttoshootout shootout so isso",
        "status": "status gamestatus gamestate state",
        "outcome": "outcome finish final",
        "notes": "notes note",
        "neutral": "neutral neutralsite",
        "no_point": "nopoint",
        "postponed": "postponed",
        # A row a club.
        "own_goals": "goalsfor gf goals",
        "other_goals": "goalsagainst ga",
        "own_shots": "shotsongoalfor shotsfor shotsforpergame sf shots",
        "other_shots": "shotsongoalagainst shotsagainst shotsagainstpergame sa",
    }
)
ODDS = _spellings({"bookmaker": "bookmaker book sportsbook bookie bookmakerkey provider"})


def is_unnamed(heading: str) -> bool:
    """Blank, or what pandas, R or Excel writes for a blank."""
    return bool(re.fullmatch(r"|unnamed_\d+|x_?\d*|column_?\d+", heading))


def our_names(header: list[str], spellings: Spellings) -> list[str]:
    """Our name for each heading, or "" if it is unknown or another column has a surer one."""
    squeezed = [heading.replace("_", "") for heading in header]
    present = set(squeezed)
    chosen = {
        next((one for one in known if one in present), None): name
        for name, known in spellings.items()
    }
    names = [chosen.get(heading, "") for heading in squeezed]
    if "team" in names and "away" not in names and "venue" not in names:
        return ["venue" if name == "home" else name for name in names]  # a yes or no
    return names
