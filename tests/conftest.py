from functools import cache
from pathlib import Path

import pytest

import nhl

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True, scope="session")
def no_network_and_an_empty_store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NHL_OFFLINE", "1")
        patch.setenv("NHL_API_URL", "http://127.0.0.1:9")
        patch.setenv("NHL_DATA_DIR", str(tmp_path_factory.mktemp("store")))
        patch.setenv("MPLBACKEND", "agg")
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
