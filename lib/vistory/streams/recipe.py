"""Everything that decides what a video's embeddings are."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from vistory.config import Config, Sampling, Torchvision
from vistory.errors import UserError
from vistory.hashing import digest
from vistory.streams.checkpoint import Checkpoint, resolve_checkpoint
from vistory.streams.hub import HubModel

# Raise this when a change to decoding or resizing makes stored embeddings incomparable.
_PREPROCESSING = 1
# Streams that share a backbone are stored under the first one's name.
_STREAMS = ("object", "generic", "scene", "story")


@dataclass(frozen=True)
class Recipe:
    """Weights, preprocessing and sampling. Device, precision and the scene list are not part."""

    #: By stream name.
    backbones: dict[str, Checkpoint]
    sampling: Sampling

    @property
    def id(self) -> str:
        revisions = {stream: backbone.revision for stream, backbone in self.backbones.items()}
        sampling = self.sampling
        spacing = sampling.frames or (
            sampling.min_frames,
            sampling.max_frames,
            sampling.seconds_per_frame,
        )
        return digest(_PREPROCESSING, revisions, spacing, sampling.keyframe_tolerance)

    def column_of(self, stream: str) -> str:
        """The name that a stream's embeddings are stored under. Streams may share one."""
        revision = self.backbones[stream].revision
        return next(name for name, other in self.backbones.items() if other.revision == revision)

    @property
    def columns(self) -> dict[str, Checkpoint]:
        """The backbones that have to run, by the name of their embeddings."""
        return {name: it for name, it in self.backbones.items() if self.column_of(name) == name}

    @property
    def text_tower(self) -> tuple[str, HubModel] | None:
        """A stream whose embeddings can be compared with text, and its backbone."""
        for stream, backbone in self.backbones.items():
            if isinstance(backbone, HubModel) and backbone.family == "clip":
                return stream, backbone
        return None

    @property
    def story_stream(self) -> str:
        return "story" if "story" in self.backbones else "object"

    def describe(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "preprocessing": _PREPROCESSING,
            "backbones": {stream: asdict(it) for stream, it in self.backbones.items()},
            "sampling": self.sampling.model_dump(),
        }


def resolve_recipe(config: Config, pinned: Mapping[str, str]) -> Recipe:
    chosen = {stream: it for stream in _STREAMS if (it := getattr(config.backbones, stream))}
    checkpoints = {it: resolve_checkpoint(it, pinned) for it in dict.fromkeys(chosen.values())}
    for stream, backbone in chosen.items():
        if stream != "generic":
            _check_has_names(stream, backbone, checkpoints[backbone])
    return Recipe({stream: checkpoints[it] for stream, it in chosen.items()}, config.sampling)


def _check_has_names(stream: str, backbone: str | Torchvision, checkpoint: Checkpoint) -> None:
    setting = f"backbones.{stream}"
    if isinstance(backbone, str):
        if stream != "scene" and checkpoint.family == "clip":
            raise UserError(f"{setting} must be a classifier, and '{backbone}' is not.")
    elif backbone.layer != "fc8":
        raise UserError(f"{setting}.layer must be fc8, the layer whose outputs have names.")
    elif stream == "scene" and not (backbone.weights and backbone.labels):
        raise UserError(
            f"torchvision has no {backbone.architecture} for scenes: set {setting}.weights and "
            f"{setting}.labels. preset=paper-methods runs the papers' formulas without them."
        )
    elif backbone.weights and not backbone.labels:
        raise UserError(f"Set {setting}.labels to a file with a name for each of its classes.")
