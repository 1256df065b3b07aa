"""`nhl.fit` on the data of plain_fit.py, printing the same two figures."""

import time

import nhl

games, fit = nhl.load_games(2018, "2018-03-24"), nhl.fit
started = time.perf_counter()
idata = fit(games, "pairwise", draws=2000)
print(time.perf_counter() - started, float(idata["checks"]["ess_bulk"].min()))
