"""A backtest in a fan's terms: how often did the favourite win?"""

import numpy as np
import pandas as pd

BANDS = {"50-55%": 0.55, "55-60%": 0.6, "60-65%": 0.65, "65-70%": 0.7, "70% or more": np.inf}


def track_record(rows: pd.DataFrame) -> pd.DataFrame:
    """For the first model of a backtest, by the favourite's chance and then for "All" games.

    `forecast` is that chance on average, and `won` the share that did win. If the forecasts are
    right, `won` falls between `low` and `high` about nineteen times in twenty.
    """
    own = rows[rows.model == rows.model.iloc[0]]
    at_home = own.home_win >= 0.5
    chance = own.home_win.where(at_home, 1 - own.home_win)
    games = pd.DataFrame(
        {"forecast": chance, "won": own.home_won == at_home, "variance": chance * (1 - chance)}
    )
    band = pd.cut(chance, [0.5, *BANDS.values()], right=False, labels=list(BANDS))
    record = pd.concat(
        games.groupby(key).agg("mean").assign(games=games.groupby(key).size())
        for key in (band, pd.Series("All", games.index))
    ).rename_axis("favourite")
    luck = 1.96 * np.sqrt(record.variance / record.games)
    return record[["games", "forecast", "won"]].assign(
        low=(record.forecast - luck).clip(0), high=(record.forecast + luck).clip(upper=1)
    )
