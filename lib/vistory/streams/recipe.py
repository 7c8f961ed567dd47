"""Everything that decides what a video's embeddings are."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from vistory.config import Config, Sampling
from vistory.errors import UserError
from vistory.hashing import digest
from vistory.streams.checkpoint import Checkpoint, resolve_checkpoint

# Raise this when a change to decoding or resizing makes stored embeddings incomparable.
_PREPROCESSING = 1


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
    def text_stream(self) -> str | None:
        """A stream whose embeddings can be compared with text."""
        return next((name for name, it in self.backbones.items() if it.family == "clip"), None)

    def describe(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "preprocessing": _PREPROCESSING,
            "backbones": {stream: asdict(it) for stream, it in self.backbones.items()},
            "sampling": self.sampling.model_dump(),
        }


def resolve_recipe(config: Config, pinned: Mapping[str, str]) -> Recipe:
    names = {stream: getattr(config.backbones, stream) for stream in ("object", "generic", "scene")}
    checkpoints = {name: resolve_checkpoint(name, pinned) for name in dict.fromkeys(names.values())}
    backbones = {stream: checkpoints[name] for stream, name in names.items()}
    if backbones["object"].family != "classifier":
        raise UserError(f"backbones.object must be a timm classifier; '{names['object']}' is not.")
    return Recipe(backbones, config.sampling)
