"""Class names as words, and as embeddings from a text tower."""

import re
from collections.abc import Sequence

from vistory.arrays import Floats, unit_length
from vistory.streams.checkpoint import Checkpoint
from vistory.streams.heads import embed_texts

_PROMPTS = ("{}", "a photo of {}.", "a video of {}.", "a photo of a person {}.")
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def words_of(name: str) -> list[str]:
    """`ApplyEyeMakeup`, `riding_mule` and `sports/actions` all become lower-case words."""
    return re.findall(r"[^\W_]+(?:'[^\W_]+)?", _CAMEL_JOINT.sub(" ", name).lower())


def embed_names(checkpoint: Checkpoint, names: Sequence[str]) -> Floats:
    """(names, width), of unit length. Several prompts are steadier than any one."""
    phrases = [" ".join(words_of(name)) or name for name in names]
    texts = [prompt.format(phrase) for phrase in phrases for prompt in _PROMPTS]
    embeddings, _ = embed_texts(checkpoint, texts)
    return unit_length(embeddings.reshape(len(names), len(_PROMPTS), -1).mean(axis=1))
