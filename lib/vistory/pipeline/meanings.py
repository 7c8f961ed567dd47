"""What class names mean: to the text tower, and as word vectors."""

import re
from collections.abc import Iterable, Sequence

from vistory.arrays import Floats, unit_length
from vistory.errors import UserError, some_of
from vistory.fusion.names import ClassNames
from vistory.pipeline.job import Job
from vistory.streams.class_names import embed_names, words_of
from vistory.streams.word_vectors import word_vectors_of

_FILLER = re.compile(r"(?:class|label|category|cls|group|type)?(?:\d*|[a-z]\d*)")


def is_placeholder(name: str) -> bool:
    """Such as `0`, `c12` or `class_a`."""
    return all(_FILLER.fullmatch(word) for word in words_of(name))


def text_names(job: Job, classes: Sequence[str]) -> ClassNames | None:
    """None if no backbone has a text tower."""
    if (tower := job.features.recipe.text_tower) is None:
        return None
    stream, backbone = tower
    return ClassNames(stream, embed_names(backbone, classes))


def has_word_vectors(job: Job) -> bool:
    return bool(job.config.zero_shot.word_vectors or job.features.recipe.text_tower)


def word_vectors(job: Job, classes: Sequence[str]) -> Floats:
    """(classes, width), of unit length, whose products are the paper's sim()."""
    if source := job.config.zero_shot.word_vectors:
        return word_vectors_of(source, classes)
    names = text_names(job, classes)
    assert names is not None
    # A text tower's embeddings all point nearly the same way.
    return unit_length(names.vectors - names.vectors.mean(axis=0))


def recognises_by_text(job: Job) -> bool:
    return job.config.zero_shot.method == "text" and job.features.recipe.text_tower is not None


def why_no_osr(job: Job) -> str | None:
    if {"object", "scene"}.isdisjoint(job.config.fusion.streams):
        return "Eq. 4-6 need the object or scene stream in fusion.streams"
    return None


def why_not_recognisable(job: Job, new: Sequence[str], *, has_model: bool) -> str | None:
    """What keeps these classes from being recognised by name, if anything."""
    if placeholders := [name for name in new if is_placeholder(name)]:
        return f"{some_of(placeholders)} has no training video, and no word to be recognised by"
    if new and not has_model and job.features.recipe.text_tower is None:
        return "without a trained model, that takes a CLIP-family scene or generic backbone"
    if new and not has_word_vectors(job):
        return f"no backbone has a text tower, so {some_of(new)} needs zero_shot.word_vectors"
    return why_no_osr(job) if new and has_model and not recognises_by_text(job) else None


def by_name_or_trained(job: Job, labelled: Iterable[str], trained: Sequence[str]) -> list[str]:
    """The trained classes, then those of the labels' others that can be recognised by name."""
    others = sorted(set(labelled) - set(trained))
    return [*trained, *(it for it in others if not why_not_recognisable(job, [it], has_model=True))]


def check_names(job: Job, trained: Sequence[str], new: Sequence[str]) -> None:
    """Before the long work. The word vectors that it looks up stay cached."""
    if problem := why_not_recognisable(job, new, has_model=bool(trained)):
        raise UserError(f"Cannot recognise classes by name: {problem}.")
    if job.config.zero_shot.word_vectors and trained:
        if not any(map(is_placeholder, trained)):
            word_vectors(job, trained)
        if new and not recognises_by_text(job):
            word_vectors(job, [*trained, *new])
