from functools import cache
from pathlib import Path

import pytest

import nhl
from nhl.games import table
from nhl.garbage import hurry_this_process
from nhl.sources import api
from tests.fake_api import FakeApi
from tests.made_up import season_until

ROOT = Path(__file__).parents[1]
hurry_this_process()


@pytest.fixture(autouse=True, scope="session")
def no_network_and_an_empty_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NHL_OFFLINE", "1")
        patch.setenv("NHL_API_URL", "http://127.0.0.1:9")
        patch.setenv("NHL_DATA_DIR", str(tmp_path_factory.mktemp("store")))
        patch.setenv("MPLBACKEND", "agg")
        patch.delenv("NHL_NOW", raising=False)
        yield


@pytest.fixture
def shared():
    folder = ROOT.parent / "shared"
    if not (folder / "data/games.csv").exists():
        pytest.skip("the reference data is not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def fitted():
    """Real games and their fit, each made once."""

    @cache
    def games_and_fit(season, as_of, model):
        games = nhl.load_games(season, as_of)
        return games, nhl.fit(games, model)

    return games_and_fit


def morning(games):
    return f"{table.morning_of(games).date:%Y-%m-%d}"


@pytest.fixture
def league(monkeypatch, tmp_path):
    """The fake API in October 2026, with an empty store."""
    server = FakeApi(season_until("2026-10-20"))

    def go_to(moment, results_until=None):
        monkeypatch.setenv("NHL_NOW", moment)
        server.games = season_until(results_until) if results_until else server.games
        server.requests.clear()

    server.go_to = go_to
    go_to("2026-10-20 08:00")
    monkeypatch.setenv("NHL_OFFLINE", "0")
    monkeypatch.setenv("NHL_API_URL", server.url)
    monkeypatch.setenv("NHL_DATA_DIR", str(tmp_path))
    monkeypatch.setattr(api, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(api, "BACKOFF_SECONDS", 0)
    yield server
    server.server.shutdown()
    server.server.server_close()
