"""A backbone's weights, identified without loading them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeAlias

from vistory.config import Torchvision
from vistory.corpus.tables import read_names
from vistory.errors import UserError
from vistory.files import LocalPath
from vistory.hashing import digest, digest_files
from vistory.streams.hub import HubModel, resolve_hub_model

# ImageNet's lists write `n01440764 tench, Tinca tinca`, and Places' `/a/art_studio/indoor 8`.
_SYNSET_LINE = re.compile(r"(n\d{8})\s+([^,]+).*")
_PLACES_LINE = re.compile(r"/[a-z]/(\S+)(?:\s+\d+)?")


@dataclass(frozen=True)
class TorchvisionNet:
    architecture: str
    layer: str
    #: Absolute paths. Without them, torchvision's own ImageNet weights and names are used.
    weights: str | None
    labels: str | None
    revision: str
    family: ClassVar[str] = "torchvision"

    @property
    def name(self) -> str:
        return self.weights or f"torchvision/{self.architecture}"

    def class_names(self) -> tuple[list[str], list[str]] | None:
        """The names and ids in the `labels` file."""
        if self.labels is None:
            return None
        lines = read_names(LocalPath(Path(self.labels)), role="backbone's labels file")
        return [listed_name(line) for line in lines], [line.split()[0] for line in lines]


Checkpoint: TypeAlias = HubModel | TorchvisionNet


def listed_name(line: str) -> str:
    """The readable name on a line of a list of objects or scenes."""
    if synset := _SYNSET_LINE.fullmatch(line):
        return synset[2]
    place = _PLACES_LINE.fullmatch(line)
    return re.sub("[_/]", " ", place[1]) if place else line


def resolve_checkpoint(backbone: str | Torchvision, pinned: Mapping[str, str]) -> Checkpoint:
    if isinstance(backbone, str):
        return resolve_hub_model(backbone, pinned)
    weights, labels = (it and _existing_file(it) for it in (backbone.weights, backbone.labels))
    contents = digest_files([Path(weights)]) if weights else None
    revision = digest(backbone.architecture, backbone.layer, contents)
    return TorchvisionNet(backbone.architecture, backbone.layer, weights, labels, revision)


def _existing_file(name: str) -> str:
    path = Path(name).expanduser().resolve()
    if not path.is_file():
        raise UserError(f"The backbone's file {path} does not exist.")
    return str(path)
