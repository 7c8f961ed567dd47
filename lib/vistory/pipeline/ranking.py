"""Score a list of classes, whether they were trained or are known only by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from vistory.arrays import Bools, Floats, Streams
from vistory.corpus.tables import read_names
from vistory.errors import UserError
from vistory.files import Location
from vistory.fusion.osr import Ascent
from vistory.fusion.transfer import Transfer
from vistory.fusion.zero_shot import ByOsr, ByText, Recogniser, name_directions, on_one_scale
from vistory.pipeline.job import Job
from vistory.pipeline.meanings import recognises_by_text, text_names, word_vectors
from vistory.store.model import Model
from vistory.streams.class_names import words_of

# Competes with the user's names, so that a video can be none of them.
_OTHER = "something else"
# A new class has no validation video to choose a threshold on.
_NEW_THRESHOLD = 0.5


@dataclass(frozen=True)
class Ranking:
    classes: list[str]
    is_new: Bools
    thresholds: Floats
    #: Embeddings to (videos, classes).
    probabilities: Callable[[Streams], Floats]


def read_classes(location: Location) -> list[str]:
    """The names in a `--classes` file, each once."""
    by_key: dict[tuple[str, ...], str] = {}
    for name in read_names(location, role="classes file"):
        by_key.setdefault(_key(name), name)
    if not by_key:
        raise UserError(f"The classes file {location} names no class.")
    return list(by_key.values())


def positions_in(known: Sequence[str], wanted: Sequence[str]) -> list[int | None]:
    """`playing trombone` finds `PlayingTrombone`, unless a class is spelled just so."""
    exact = {name: index for index, name in enumerate(known)}
    loose = {_key(name): index for index, name in enumerate(known)}
    return [exact.get(name, loose.get(_key(name))) for name in wanted]


def new_among(wanted: Sequence[str], trained: Sequence[str]) -> list[str]:
    positions = positions_in(trained, wanted)
    return [name for name, at in zip(wanted, positions, strict=True) if at is None]


def rank(job: Job, model: Model | None, wanted: list[str]) -> Ranking:
    if model is None:
        return _by_names_alone(job, wanted)
    classifier, new = model.classifier, new_among(wanted, model.classes)
    columns = np.array(positions_in([*model.classes, *new], wanted))
    thresholds = np.append(classifier.calibration.threshold, [_NEW_THRESHOLD] * len(new))
    recogniser = _recogniser(job, model, new) if new else None

    def probabilities(embeddings: Streams) -> Floats:
        if recogniser is None:
            return classifier.probabilities(embeddings)[:, columns]
        return on_one_scale(classifier, recogniser, embeddings)[:, columns]

    return Ranking(wanted, columns >= len(model.classes), thresholds[columns], probabilities)


def _recogniser(job: Job, model: Model, new: list[str]) -> Recogniser:
    config, classifier = job.config, model.classifier
    if recognises_by_text(job):
        new_names, trained_names = text_names(job, new), text_names(job, model.classes)
        assert new_names and trained_names and classifier.background
        return ByText(new_names, trained_names, classifier.background)
    trained = len(model.classes)
    words = word_vectors(job, [*model.classes, *new])
    mined = Ascent.of(classifier, model.heads, config.explanations, config.seed).mine(
        range(trained)
    )
    return ByOsr(Transfer(mined, words[:trained], words[trained:], config.zero_shot.top_classes))


def _by_names_alone(job: Job, wanted: list[str]) -> Ranking:
    names = text_names(job, [*wanted, _OTHER])
    assert names is not None
    directions = name_directions(names)

    def probabilities(embeddings: Streams) -> Floats:
        return np.asarray(softmax(embeddings[names.stream] @ directions.T, axis=1)[:, :-1])

    count = len(wanted)
    return Ranking(wanted, np.ones(count, bool), np.full(count, _NEW_THRESHOLD), probabilities)


def _key(name: str) -> tuple[str, ...]:
    # `C`, `C++` and `C#` have the same words, and are not the same class.
    marks = [it for it in name if not it.isalnum() and it not in " \t_-/"]
    return "".join(words_of(name)), *marks
