"""How did we get here? The odds of every morning, each as it would have been forecast that day."""

import itertools
from pathlib import Path

import pandas as pd

from nhl.compiled import in_parallel
from nhl.errors import ForecastError
from nhl.files import PACKAGE, digest, digest_files, write_text
from nhl.forecast.seasons import play_out, prepared_schedule
from nhl.games import table
from nhl.games.table import Morning
from nhl.games.vetting import vetted
from nhl.inference.frozen import freeze
from nhl.inference.posterior import model_of
from nhl.inference.refits import SEASON_DRAWS, SEASON_SIMS, posteriors
from nhl.inference.with_players import box_scores, players_for, with_lineups
from nhl.models import Draws, ModelChoice
from nhl.models.base import SEED, Covariates, code_digest
from nhl.players.lineups import Lineups
from nhl.progress import bar
from nhl.sources.box_scores import Players

MORNINGS_AT_ONCE = 20
STAGES = ("games", "rules", "players", "models", "inference", "forecast")


def _hashes_by_date(rows: pd.DataFrame | None, games: pd.DataFrame) -> pd.Series:
    if rows is None:
        return pd.Series([], pd.DatetimeIndex([]), "uint64")
    dates = rows.game_id.map(games.set_index("game_id").date)
    return pd.util.hash_pandas_object(rows, index=False).groupby(dates).sum()


def timeline(
    games: pd.DataFrame,
    model: ModelChoice = "dynamic",
    *,
    covariates: Covariates = None,
    players: Players = None,
    sims: int = SEASON_SIMS,
    seed: int = SEED,
    cache: str | Path | None = None,
) -> pd.DataFrame:
    """The columns of `Simulation.odds` for each morning from opening day to where `games` is cut.

    With a `cache` folder, a morning is worked out again only if its games, the settings or the code
    have changed.
    """
    players = players_for(model, players)
    games, cache = vetted(games, whole_schedule=True), Path(cache) if cache else None
    model, (season, last) = model_of(model).for_games(games, covariates), table.morning_of(games)
    own = games[games.season == season]
    opening = own.date.min()
    if own.decided.ne("").all():  # nothing moves after the last game
        last = min(last, own.date.max() + table.DAY)
    dates = pd.date_range(opening, max(opening, last), unit="s")
    code = digest_files(path for stage in STAGES for path in (PACKAGE / stage).glob("*.py"))
    settings = digest(
        code,
        code_digest(model),
        repr(model),
        freeze(model).get("model_code"),  # a model from a cell has no file
        sims,
        seed,
        table.fingerprint(games[games.season < season]),
    )
    rows = box_scores(model, games, players)
    cuts = {date: table.cut(own, season, date) for date in dates}
    odds: dict[pd.Timestamp, pd.DataFrame] = {}
    paths = {}
    if cache:
        boxes = _hashes_by_date(rows, games)
        for date, known in cuts.items():
            read = settings, table.fingerprint(known), int(boxes[boxes.index < date].sum())
            paths[date] = cache / f"{date:%Y-%m-%d}-{digest(read)}.csv"
            if paths[date].exists():
                odds[date] = pd.read_csv(paths[date], index_col="team")
    missing = [date for date in dates if date not in odds]
    games, lineups = with_lineups(model, games, rows, [Morning(season, date) for date in missing])
    refits = posteriors(model, games, season, missing, SEASON_DRAWS, seed)
    mornings = bar("Mornings", zip(missing, refits, lineups, strict=True), total=len(missing))
    schedule = prepared_schedule(own)

    def play(morning: tuple[pd.Timestamp, Draws, Lineups | None]) -> None:
        date, draws, its_lineups = morning
        draws = draws.knowing(its_lineups)
        odds[date] = play_out(cuts[date], model, draws, sims, seed, schedule=schedule).odds
        if cache:
            for outdated in cache.glob(f"{date:%Y-%m-%d}-*.csv"):
                outdated.unlink(missing_ok=True)
            write_text(paths[date], odds[date].to_csv())

    # Side by side, one morning's pandas overlaps with another's compiled code.
    for some in itertools.batched((one for one in mornings if one[1]), MORNINGS_AT_ONCE):
        list(in_parallel(play, some))
    if not odds:
        raise ForecastError(f"The {model.name} model has too few games on every morning so far.")
    return pd.concat(dict(sorted(odds.items())), names=["date"]).reset_index()
