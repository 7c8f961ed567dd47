"""Class names as words, and as embeddings from a text tower."""

import re
from collections.abc import Sequence

from vistory.arrays import Floats
from vistory.streams.heads import embed_texts
from vistory.streams.hub import HubModel

_PROMPTS = (
    "{}",
    "a photo of {}.",
    "a video of {}.",
    "a photo of a person {}.",
    "a video of a person {}.",
    "a photo of people {}.",
    "someone is {}.",
    "a demonstration of {}.",
    "a blurry video frame of {}.",
    "youtube video: {}",
    "a man {}.",
    "a woman {}.",
)
#: The prompts that serve, each alone, as baselines.
PLAIN_PROMPTS = _PROMPTS[:3]
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def words_of(name: str) -> list[str]:
    """`ApplyEyeMakeup`, `riding_mule` and `sports/actions` all become lower-case words."""
    return re.findall(r"[^\W_]+(?:'[^\W_]+)?", _CAMEL_JOINT.sub(" ", name).lower())


def embed_names(checkpoint: HubModel, names: Sequence[str]) -> Floats:
    """(names, prompts, width), of unit length."""
    phrases = [" ".join(words_of(name)) or name for name in names]
    texts = [prompt.format(phrase) for phrase in phrases for prompt in _PROMPTS]
    embeddings, _ = embed_texts(checkpoint, texts)
    return embeddings.reshape(len(names), len(_PROMPTS), -1)
