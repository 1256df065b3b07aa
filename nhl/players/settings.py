"""The player model's constants, chosen on the seasons 2010 to 2021."""

from typing import NamedTuple

from nhl.compiled import Array

# Equally long arrays, an entry a player; `pd.DataFrame(roster)` shows it. See `League.roster`.
type Roster = dict[str, Array]
# A side's line-up: its skaters' ratings, their pull on both clubs' shots, and its goalie's rating.
PARTS = ("skater_rating", "skater_pace", "goalie_rating")
COLUMNS = [f"{side}_{part}" for side in ("home", "away") for part in PARTS]
EXPECTED = [f"expected_{name}" for name in COLUMNS]  # as of that morning, and not of puck drop


class Average(NamedTuple):
    """A running average of a player's box scores, shrunk towards a newcomer's."""

    game_keep: float  # the share of his past that survives each game that he plays
    summer_keep: float
    prior: float
    prior_weight: float  # in games; for saves, in shots
    worth: float  # what one unit adds to a skater's rating
    # Team-mates share out a fixed amount, so the same share means more in better company.
    shared: bool


AVERAGES = {
    "minutes": Average(0.99, 0.5, -2.5, 5, 0.075, True),  # above team-mates of his position
    "points": Average(0.995, 0.9, -0.15, 30, 0.45, True),  # likewise
    "plus_minus": Average(0.999, 1.0, 0.0, 150, 2.8, False),  # above his part of the club's
    "shots": Average(0.985, 0.6, -0.4, 15, 0.0, False),  # above the usual for his position
    "saves": Average(0.995, 0.9, -0.05, 3000, 0.0, False),  # the share of expected goals stopped
}

# A skater's rating is on the scale of ten minutes of ice time, and the league's average is 0.
SETTINGS = {
    "youth": 0.35,  # the youngest skater over the oldest: averages lag both growth and decline
    "star_minutes": 2.0,  # each minute that he is above the league by more than these
    "star": 0.08,  # is worth this much more
    "trust": 0.07,  # to a goalie, for his share of the starts: a coach knows more than saves show
    "usual_starts": 0.5,
    "replacement_skater": -0.35,  # the average of those called up
    "replacement_goalie": -0.05,  # a newcomer
    "later_arrival": 0.08,  # over a replacement, in a place that opens up twenty games ahead
    "unseen_sd": 0.25,  # what no box score shows of a skater; a judgement, not a measurement
    "newcomer_sd": 0.3,  # and what his first games do show
    "goalie_sd": 0.06,  # before his first shot
    "forward_shots": 1.83,  # a game
    "defender_shots": 1.42,
    "recent_keep": 0.85,  # a club's game, for the two memories of who dresses or starts
    "usual_keep": 0.97,
    "newcomer_share": 0.3,  # where both begin
    "league_keep": 0.99,  # a day of games, for the league's save percentage
    "full_game": 0.85,  # of his usual ice time; with less, a skater may have been hurt
    "days_a_game": 2.1,
}

# Log odds of dressing, and of starting in goal against a goalie not yet seen, with this many of
# the club's games still to come first. Fitted by maximum likelihood; `chances` has the terms.
HORIZONS = (0, 1, 3, 8, 20, 50)
DRESSES: dict[str, tuple[float, ...]] = {
    "constant": (1.48, 0.83, 0.27, -0.07, -0.32, -0.43),
    "rating": (1.45, 1.36, 1.26, 1.12, 1.2, 1.45),
    "share": (2.35, 2.48, 2.62, 2.44, 2.29, 2.0),
    "left_early": (-5.34, -4.33, -3.24, -2.23, -1.59, -1.6),
    "absent": (-2.57, -1.79, -1.31, -1.04, -0.85, -0.52),
    "absent_rating": (-1.6, -1.24, -0.82, -0.32, 0.15, 0.47),
    "absent_share": (-1.03, -0.84, -0.49, 0.12, 0.46, 0.1),
    "log_missed": (-0.88, -0.75, -0.58, -0.39, -0.21, -0.09),
    "opening": (-2.64, -2.12, -1.72, -1.29, -0.97, -0.76),
    "opening_log_missed": (-0.18, -0.16, -0.11, -0.13, -0.11, -0.08),
    "unseen": (-1.12, -1.05, -1.07, -1.08, -1.11, -1.05),
    "rested": (2.23, 1.46, 0.89, 0.48, 0.06, -0.11),
}
STARTS: dict[str, tuple[float, ...]] = {
    "constant": (4.16, 3.7, 3.14, 2.48, 1.67, 1.02),
    "rating": (6.83, 5.87, 6.13, 6.89, 7.43, 7.92),
    "recent_share": (0.9, 0.8, 0.58, 0.27, -0.05, -0.17),
    "usual_share": (0.84, 0.89, 1.04, 1.35, 1.62, 1.55),
    "log_missed": (-0.93, -0.83, -0.65, -0.46, -0.27, -0.19),
    "opening": (-2.79, -2.5, -2.22, -1.88, -1.59, -1.16),
    "unseen": (-1.04, -1.02, -1.13, -1.23, -1.24, -1.14),
    "last": (-0.45, -0.44, -0.33, -0.28, -0.18, -0.12),
    "last_lost": (-0.51, -0.22, -0.11, -0.07, -0.03, -0.08),
    "last_back_to_back": (-1.3, -0.04, 0.03, 0.15, 0.05, 0.13),
    "share_back_to_back": (-1.32, -2.09, -1.89, -1.75, -1.29, -1.22),
    "share_playoff": (2.18, 1.77, 1.69, 1.73, 1.59, 1.54),
}
