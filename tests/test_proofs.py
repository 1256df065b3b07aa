import itertools

import numpy as np
import pandas as pd
import pytest

import nhl
from nhl.forecast.certainty import settled
from nhl.games import table
from nhl.rules.counting import Groups
from nhl.rules.pairings import certain_series
from nhl.rules.proofs import Race
from nhl.rules.standings import games_left, rounds_reached
from tests.made_up import toy_fit


def test_the_clubs_that_were_in_on_7_april_2024():
    status = nhl.clinch(nhl.load_games(2024, "2024-04-07")).status
    assert (
        " ".join(sorted(status.index[status == "in"]))
        == "BOS CAR COL DAL EDM FLA NYR TBL TOR VAN WPG"
    )


@pytest.mark.parametrize("season", [2009, 2013, 2016, 2021, 2025])
def test_no_claim_is_contradicted_by_the_final_table(season):
    made_it = rounds_reached(nhl.load_games(season, "playoffs"))[1]
    last_day = table.regular_season(table.bundled_games(), season).date.max()
    for days in 0, 2, 5, 12:
        claims = settled(nhl.load_games(season, last_day - days * table.DAY)).playoffs.dropna()
        assert len(claims) > 3 and claims.equals(made_it[claims.index])


@pytest.mark.parametrize(("season", "bubble"), [(2010, ["NYR", "PHI"]), (2024, ["DET", "WSH"])])
def test_proofs_agree_with_playing_out_every_ending(season, bubble):
    games = table.regular_season(table.bundled_games(), season).copy()
    undone = [games[(games.home == team) | (games.away == team)].index[-1] for team in bubble]
    undone = list({*undone, games[games.home == bubble[0]].index[-2]})
    endings = [(*score, decided) for score in ((1, 0), (0, 1)) for decided in ("REG", "OT", "SO")]
    fields = []
    for results in itertools.product(endings, repeat=len(undone)):
        games.loc[undone, table.GOALS] = [result[:2] for result in results]
        games.loc[undone, "decided"] = [result[2] for result in results]
        fields.append(nhl.standings(games).seed != "")
    games.loc[undone, [*table.GOALS, "decided"]] = [np.nan, np.nan, ""]
    seen, race = pd.concat(fields, axis=1), Race(games)
    assert not seen.all(axis=1)[bubble].any()
    for club, team in enumerate(race.teams):
        assert (race.is_in(club), race.is_out(club)) == (
            seen.loc[team].all(),
            not seen.loc[team].any(),
        )


def test_a_magic_number_is_enough_in_the_worst_case():
    games = nhl.load_games(2024, "2024-04-07")
    assert nhl.clinch(games, "Golden Knights").magic_number["VGK"] == 4
    own = games_left(games).query("home == 'VGK' or away == 'VGK'").head(2)
    for won, status in (1, ""), (2, "in"):
        rows = own.head(won)
        after = games.copy()
        after.loc[rows.index, table.GOALS] = (
            np.column_stack([rows.home == "VGK", rows.away == "VGK"]) * 1.0
        )
        after.loc[rows.index, "decided"] = "SO"
        assert nhl.clinch(after, "VGK").status["VGK"] == status


def test_nothing_is_certain_early_and_everything_after_the_final():
    assert settled(nhl.load_games(2023, "2022-12-01")).isna().all(axis=None)
    facts = settled(nhl.load_games(2023, "2023-07-01"))
    assert facts.sum().tolist() == [16, 8, 4, 2, 1, 4, 2, 1] and facts.cup["VGK"] == 1


@pytest.mark.parametrize("seed", range(20))
def test_counting_agrees_with_playing_out_every_ending(seed):
    rng, club, outsider = np.random.default_rng(seed), 4, 5
    pairs = [rng.choice(5, 2, replace=False) for _ in range(6)] + [(club, outsider)] * (seed % 2)
    left, gains = np.zeros((6, 6), dtype=int), np.zeros((1, 6), dtype=int)
    for home, away in pairs:
        left[[home, away], [away, home]] += 1
        endings = np.array([[2, 0], [2, 1], [1, 2], [0, 2]]) @ np.eye(6, dtype=int)[[home, away]]
        gains = np.unique((gains[:, None] + endings).reshape(-1, 6), axis=0)
    groups = Groups(left[:4, :4], left[club, :4], left[club].sum())
    members = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(bool)
    for points in range(2 * left[club].sum() + 1):
        marks = rng.integers(0, 6, 4)
        for spare, side in (groups.spare_points, 1), (groups.spare_wins, -1):
            met = side * gains[side * gains[:, club] >= side * points, :4] >= side * marks
            possible = [met[:, group].all(axis=1).any() for group in members]
            assert list(spare(marks, points) >= 0) == possible


def test_clubs_with_like_schedules_start_with_the_same_numbers():
    numbers = nhl.clinch(nhl.load_games(2027, "preseason"))
    # Third place takes five clubs behind. They play each other 40 times and the club 20, so with
    # ten wins it can hold them to ten each, and with nine it cannot.
    assert set(numbers.points_left - numbers.tragic_number) == {19}
    assert numbers.magic_number.nunique() == 1


@pytest.mark.parametrize("season", [2014, 2017, 2019, 2023, 2025])
def test_a_certain_series_is_played_in_every_simulated_season_and_in_the_real_one(season):
    final = nhl.load_games(season, "playoffs")
    real = set(map(frozenset, nhl.series(final)[["home_ice", "other"]].to_numpy()))
    last_day, found = table.regular_season(final, season).date.max(), set()
    for days in 9, 5, 3, 2, 1, 0:
        games = table.cut(final, season, last_day - days * table.DAY)
        found = certain_series(games)
        assert found <= real
        opponents = nhl.simulate(games, toy_fit(games), 2000).opponents
        assert all(opponents.loc[*pair] == 1 for pair in found)
    assert found
