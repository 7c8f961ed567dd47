"""model/: a JSON file for each model, and the safetensors file that it names. Never a pickle."""

import hashlib
import re
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter, with_config
from safetensors.numpy import load, save

from vistory.errors import UserError
from vistory.files import Location
from vistory.fusion.classifier import Classifier
from vistory.head import Head
from vistory.store.formats import read_json, write_json
from vistory.story.teller import Teller

_TENSOR = "$tensor"


@with_config(ConfigDict(arbitrary_types_allowed=True))
@dataclass(frozen=True)
class Trained:
    #: Changes with anything that would change the trained weights.
    training_digest: str
    #: `Recipe.describe()` of the features that it takes.
    recipe: dict[str, Any]
    #: The whole configuration of the run.
    settings: dict[str, Any]
    #: Counts and validation scores.
    training: dict[str, Any]

    @property
    def revisions(self) -> dict[str, str]:
        backbones = self.recipe["backbones"].values()
        return {it["name"]: it["revision"] for it in backbones if "name" in it}


@dataclass(frozen=True)
class Model(Trained):
    classes: list[str]
    classifier: Classifier
    heads: dict[str, Head]


@dataclass(frozen=True)
class StoryModel(Trained):
    teller: Teller


_Trained = TypeVar("_Trained", bound=Trained)


def save_model(folder: Location, model: Model) -> None:
    _save(folder, "model", model)


def load_model(folder: Location) -> Model | None:
    return _load(folder, "model", Model)


def save_story(folder: Location, model: StoryModel) -> None:
    _save(folder, "story", model)


def load_story(folder: Location) -> StoryModel | None:
    return _load(folder, "story", StoryModel)


def _save(folder: Location, stem: str, model: Trained) -> None:
    """The JSON is replaced last, so a reader finds the old model or the new one, whole."""
    tensors: dict[str, Any] = {}
    document = _without_tensors(model, "", tensors)
    weights = save(tensors)
    name = _name_for(stem, weights)
    (folder / name).write(weights)
    write_json(folder / f"{stem}.json", {"weights": name, **document})
    for entry in list(folder.walk()):
        if re.fullmatch(rf"{stem}-[0-9a-f]{{16}}\.safetensors", entry.path) and entry.path != name:
            (folder / entry.path).delete()


def _load(folder: Location, stem: str, kind: type[_Trained]) -> _Trained | None:
    document = read_json(folder / f"{stem}.json")
    if document is None:
        return None
    file = folder / document["weights"]
    weights = file.read() if file.entry() else b""
    if _name_for(stem, weights) != document["weights"]:
        raise UserError(f"{file} is missing or damaged. Delete {folder} and run again.")
    return TypeAdapter(kind).validate_python(_with_tensors(document, load(weights)))


def _name_for(stem: str, weights: bytes) -> str:
    return f"{stem}-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"


def _without_tensors(value: Any, path: str, tensors: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        tensors[path] = np.ascontiguousarray(value)
        return {_TENSOR: path}
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        prefix = f"{path}." if path else ""
        return {key: _without_tensors(it, prefix + key, tensors) for key, it in value.items()}
    return value


def _with_tensors(value: Any, tensors: dict[str, Any]) -> Any:
    if not isinstance(value, dict):
        return value
    if isinstance(path := value.get(_TENSOR), str):
        return tensors[path]
    return {key: _with_tensors(it, tensors) for key, it in value.items()}
