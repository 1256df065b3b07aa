"""How did we get here? The odds of every morning, each as it would have been forecast that day."""

from collections import deque
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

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
from nhl.models import OURS, Draws, Model, ModelChoice
from nhl.models.base import SEED, Covariates, code_digest
from nhl.parallel import CORES, workers
from nhl.progress import bar
from nhl.sources.box_scores import Players

MORNINGS_AT_ONCE, MORNINGS_WORTH_A_PROCESS = 32, 25
STAGES = ("games", "rules", "players", "models", "inference", "forecast")


def _hashes_by_date(rows: pd.DataFrame | None, games: pd.DataFrame) -> pd.Series:
    if rows is None:
        return pd.Series([], pd.DatetimeIndex([]), "uint64")
    dates = rows.game_id.map(games.set_index("game_id").date)
    return pd.util.hash_pandas_object(rows, index=False).groupby(dates).sum()


def _odds_of(games: pd.DataFrame, model: Model, draws: Draws, **options: Any) -> pd.DataFrame:
    return play_out(games, model, draws, **options).odds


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
    options = {"sims": sims, "seed": seed, "schedule": prepared_schedule(own)}
    playing: deque[tuple[pd.Timestamp, Future[pd.DataFrame]]] = deque()

    def keep_all_but(newest: int) -> None:
        while len(playing) > newest:
            date, played = playing.popleft()
            odds[date] = played.result()
            if cache:
                for outdated in cache.glob(f"{date:%Y-%m-%d}-*.csv"):
                    outdated.unlink(missing_ok=True)
                write_text(paths[date], odds[date].to_csv())

    # Half of a morning is Python, which threads cannot share out. A user's model stays here, with
    # whatever it reads from its notebook.
    processes = min(CORES, len(missing) // MORNINGS_WORTH_A_PROCESS)
    apart = processes > 1 and type(model) in OURS.values()
    count = processes if apart else CORES
    with threadpool_limits(1), closing(refits), workers(count, apart=apart) as pool:
        for date, draws, its_lineups in mornings:
            if draws:
                known = cuts[date], model, draws.knowing(its_lineups).single()
                playing.append((date, pool.submit(_odds_of, *known, **options)))
            keep_all_but(MORNINGS_AT_ONCE)
        keep_all_but(0)
    if not odds:
        raise ForecastError(f"The {model.name} model has too few games on every morning so far.")
    return pd.concat(dict(sorted(odds.items())), names=["date"]).reset_index()
