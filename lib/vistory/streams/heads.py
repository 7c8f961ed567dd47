"""The heads of the object and scene streams, and embeddings of text."""

import re
from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from vistory.arrays import Floats
from vistory.errors import UserError
from vistory.head import Head
from vistory.streams.cache import Derived, cached
from vistory.streams.checkpoint import Checkpoint
from vistory.streams.hidden_names import is_harmless
from vistory.streams.recipe import Recipe

_SCENE_PROMPT = "a photo of a {}."
# Places365 writes `/a/apartment_building/outdoor 8`.
_PLACES_LINE = re.compile(r"/[a-z]/(\S+)(?:\s+\d+)?")


def load_heads(recipe: Recipe, scenes: Sequence[str], *, show_people: bool) -> dict[str, Head]:
    """`scenes` are scored by a scene backbone with a text tower; a classifier has its own."""
    scene = recipe.backbones["scene"]
    return {
        "object": _last_layer(recipe.backbones["object"], show_people),
        "scene": (
            _text_head(scene, scenes) if scene.family == "clip" else _last_layer(scene, show_people)
        ),
    }


def scene_names(lines: Sequence[str] | None) -> list[str]:
    """The names in a user's list, or else the built-in ones."""
    if lines is None:
        return files(__package__).joinpath("scenes.txt").read_text("utf-8").splitlines()
    places = (_PLACES_LINE.fullmatch(line) for line in lines)
    names = [
        re.sub("[_/]", " ", place[1]) if place else line
        for line, place in zip(lines, places, strict=True)
    ]
    if len(set(names)) < 2:
        raise UserError("The scene list needs at least two names, one on each line.")
    return list(dict.fromkeys(names))


def embed_texts(checkpoint: Checkpoint, texts: Sequence[str]) -> tuple[Floats, float]:
    """Unit-length embeddings, (texts, width), and the scale that turns cosines into logits."""

    def embed() -> Derived:
        from vistory.streams import clip

        embeddings, scale = clip.embed_texts(checkpoint.folder(), texts)
        return {"embeddings": embeddings}, scale

    arrays, scale = cached(("texts", checkpoint.revision, list(texts)), embed)
    return arrays["embeddings"], scale


def _text_head(checkpoint: Checkpoint, names: Sequence[str]) -> Head:
    embeddings, scale = embed_texts(checkpoint, [_SCENE_PROMPT.format(name) for name in names])
    zeros = np.zeros(len(names), np.float32)
    return Head(scale * embeddings, zeros, list(names), np.ones(len(names), bool))


def _last_layer(checkpoint: Checkpoint, show_people: bool) -> Head:
    def read() -> Derived:
        from vistory.streams import classifier

        weight, bias, names, ids = classifier.load_last_layer(checkpoint.folder())
        return {"weight": weight, "bias": bias}, (names, ids)

    arrays, (names, ids) = cached(("last layer", checkpoint.revision), read)
    return Head(arrays["weight"], arrays["bias"], names, is_harmless(ids) | show_people)
