"""A fit carries its model, so that nothing done later changes it, and any notebook can use it."""

import base64
import io
import json
import pickle
import sys
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import cloudpickle
import pandas as pd

from nhl.errors import ForecastError
from nhl.games.table import Morning
from nhl.models import Model, get_model
from nhl.models.covariates import Covariate
from nhl.players.lineups import Lineups

if TYPE_CHECKING:
    import xarray as xr

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


def _is_users(thing: object) -> bool:
    is_model = isinstance(thing, type) and issubclass(thing, Model)
    return is_model and not thing.__module__.startswith("nhl.")


def _fill(cls: type, members: dict[str, Any]) -> None:
    for name, member in members.items():
        setattr(cls, name, member)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        """A user's class comes back as a new one. Cloudpickle would reuse the one in the cell."""
        if not _is_users(thing):
            return super().reducer_override(thing)
        members = {n: v for n, v in vars(thing).items() if n not in ("__dict__", "__weakref__")}
        return type, (thing.__name__, thing.__bases__, {}), members, None, None, _fill


def _pickled(model: Model, graph_games: pd.DataFrame | None) -> str:
    homes = {sys.modules.get(cls.__module__) for cls in type(model).__mro__ if _is_users(cls)}
    modules, stream = homes - {None}, io.BytesIO()
    try:
        for module in modules:  # or a function would be stored as its name alone
            cloudpickle.register_pickle_by_value(module)
        _Pickler(stream).dump((model, graph_games))
    except (pickle.PicklingError, TypeError) as error:
        raise ForecastError(
            f"The {model.name} model cannot be kept with its fit: {error}"
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return base64.b64encode(stream.getvalue()).decode()


@lru_cache(maxsize=8)
def _unpickled(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))


def freeze(model: Model, graph_games: pd.DataFrame | None = None) -> dict[str, str]:
    """The attributes of a fit that `thaw` reads. Our own models go by name."""
    attrs = {"model": model.name, "priors": json.dumps(model.priors)}
    attrs |= {"covariates": json.dumps(model.covariates), "usual": json.dumps({**model.usual})}
    if _is_users(type(model)):
        attrs |= {"model_code": _pickled(model, graph_games), "python": PYTHON}
    return attrs


def _defined(name: str, parent: type[Model] = Model) -> list[type[Model]]:
    deeper = [cls for child in parent.__subclasses__() for cls in _defined(name, child)]
    return [parent] if parent.name == name else deeper


def thaw(attrs: dict[Any, Any]) -> tuple[Model, pd.DataFrame | None]:
    if "model_code" in attrs:
        if attrs["python"] != PYTHON:
            raise ForecastError(
                f"This fit holds a model of your own, made under Python {attrs['python']}. Use"
                " that version, or pass its draws to nhl.adopt(idata, games, model)."
            )
        model, graph_games = _unpickled(attrs["model_code"])
        return model, graph_games
    # A posterior stored by 0.2.0 only names a user's model.
    found = _defined(attrs["model"])
    if not found:
        raise ForecastError(f"Define the model {attrs['model']} first, or load it with get_model.")
    model = get_model(found[-1], json.loads(attrs["priors"]))
    model.covariates = tuple(Covariate(*one) for one in json.loads(attrs.get("covariates", "[]")))
    model.usual = json.loads(attrs.get("usual", "{}"))
    return model, None


def freeze_lineups(lineups: Lineups) -> "xr.Dataset":
    """The group `roster`. Its attribute `news` is a CSV table."""
    roster: xr.Dataset = pd.DataFrame(lineups.roster).set_index("player_id").to_xarray()
    return roster.assign_attrs({} if lineups.news is None else {"news": lineups.news.to_csv()})


def thaw_lineups(idata: "xr.DataTree", morning: Morning) -> Lineups:
    group, news = idata["roster"].to_dataset(), None
    roster = {str(name): values.to_numpy() for name, values in group.variables.items()}
    roster |= {name: roster[name].astype(str) for name in ("name", "team", "position")}
    if "news" in group.attrs:
        news = pd.read_csv(io.StringIO(group.attrs["news"]), index_col=0)
    return Lineups(roster, morning, news)
