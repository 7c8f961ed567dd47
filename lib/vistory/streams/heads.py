"""The heads of the object and scene streams, and embeddings of text."""

from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from vistory.arrays import Floats
from vistory.errors import UserError
from vistory.head import Head
from vistory.streams.cache import Derived, cached
from vistory.streams.checkpoint import Checkpoint, TorchvisionNet, listed_name
from vistory.streams.hidden_names import is_harmless
from vistory.streams.hub import HubModel
from vistory.streams.recipe import Recipe

_SCENE_PROMPT = "a photo of a {}."


def load_heads(recipe: Recipe, scenes: Sequence[str], *, show_people: bool) -> dict[str, Head]:
    """`scenes` are scored by a scene backbone with a text tower; a classifier has its own."""
    heads = {}
    for stream, backbone in recipe.backbones.items():
        if stream == "scene" and isinstance(backbone, HubModel) and backbone.family == "clip":
            heads[stream] = _text_head(backbone, scenes)
        elif stream != "generic":
            heads[stream] = _last_layer(backbone, show_people)
    return heads


def scene_names(lines: Sequence[str] | None) -> list[str]:
    """The names in a user's list, or else the built-in ones."""
    if lines is None:
        return files(__package__).joinpath("scenes.txt").read_text("utf-8").splitlines()
    names = [listed_name(line) for line in lines]
    if len(set(names)) < 2:
        raise UserError("The scene list needs at least two names, one on each line.")
    return list(dict.fromkeys(names))


def embed_texts(checkpoint: HubModel, texts: Sequence[str]) -> tuple[Floats, float]:
    """Unit-length embeddings, (texts, width), and the scale that turns cosines into logits."""

    def embed() -> Derived:
        from vistory.streams import clip

        embeddings, scale = clip.embed_texts(checkpoint.folder(), texts)
        return {"embeddings": embeddings}, scale

    arrays, scale = cached(("texts", checkpoint.revision, list(texts)), embed)
    return arrays["embeddings"], scale


def _text_head(checkpoint: HubModel, names: Sequence[str]) -> Head:
    embeddings, scale = embed_texts(checkpoint, [_SCENE_PROMPT.format(name) for name in names])
    zeros = np.zeros(len(names), np.float32)
    return Head(scale * embeddings, zeros, list(names), np.ones(len(names), bool))


def _last_layer(checkpoint: Checkpoint, show_people: bool) -> Head:
    def read() -> Derived:
        from vistory.streams import classifier, torchvision_nets

        weight, bias, names, ids = (
            torchvision_nets.load_last_layer(checkpoint)
            if isinstance(checkpoint, TorchvisionNet)
            else classifier.load_last_layer(checkpoint.folder())
        )
        return {"weight": weight, "bias": bias}, (names, ids)

    given_names = isinstance(checkpoint, TorchvisionNet) and checkpoint.class_names()
    arrays, (names, ids) = cached(("last layer", checkpoint.revision, given_names), read)
    shown = is_harmless(ids) | show_people
    # A model file holds the head, and is passed around.
    names = [
        name if is_shown else id_ for name, id_, is_shown in zip(names, ids, shown, strict=True)
    ]
    return Head(arrays["weight"], arrays["bias"], names, shown)
