"""Explain each class by its objects and scenes, and group the classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vistory.arrays import Floats, Streams
from vistory.fusion.groups import cosine_similarity, normalised_cut
from vistory.fusion.osr import Ascent, Miner, Prototypes
from vistory.hashing import digest, digest_arrays
from vistory.pipeline.job import Job
from vistory.pipeline.meanings import has_word_vectors, is_placeholder, word_vectors
from vistory.pipeline.tasks import map_in_tasks
from vistory.store.explanations import explanations_are_from, write_explanations
from vistory.store.model import Model
from vistory.streams.word_vectors import version_of

_CLASSES_PER_TASK = 8


def explain(job: Job, model: Model, embeddings: Streams) -> None:
    """`embeddings` are those of the videos that belong to the model's classes, or to none."""
    config, settings = job.config, job.config.explanations
    inputs = digest(
        model.training_digest,
        settings.model_dump(),
        version_of(config.zero_shot.word_vectors),
        digest_arrays(*embeddings.values()),
    )
    if explanations_are_from(job.out, inputs):
        return
    miner: Miner = (
        Ascent.of(model.classifier, model.heads, settings, config.seed)
        if settings.method == "ascent"
        else Prototypes.of(model.classifier, model.heads, embeddings)
    )
    indices = list(range(len(model.classes)))
    tasks = [indices[at : at + _CLASSES_PER_TASK] for at in indices[::_CLASSES_PER_TASK]]
    mined = map_in_tasks(job, _mine, miner, tasks)
    representation = {
        stream: np.vstack([part[stream] for part in mined])
        for stream in mined[0]
        if stream in model.heads
    }
    names = _top_names(job, model, miner, representation)
    write_explanations(job.out, inputs, names, _groups(job, model.classes, representation))


def _mine(miner: Miner, classes: Sequence[int]) -> dict[str, Floats]:
    return miner.mine(classes)


def _top_names(
    job: Job, model: Model, miner: Miner, representation: Mapping[str, Floats]
) -> list[dict[str, Any]]:
    settings, rows = job.config.explanations, []
    for stream, values in representation.items():
        head, salience = model.heads[stream], miner.salience(stream, values)
        best = head.best(salience, settings.names)
        for label, scores, indices in zip(model.classes, salience, best, strict=True):
            rows += [
                {
                    "label": label,
                    "stream": stream,
                    "rank": rank,
                    "name": head.names[index],
                    "score": float(scores[index]),
                    "method": settings.method,
                }
                for rank, index in enumerate(indices, 1)
            ]
    return sorted(rows, key=lambda row: row["label"])


def _groups(
    job: Job, classes: list[str], representation: Mapping[str, Floats]
) -> list[dict[str, Any]]:
    if not representation:
        return []
    count, seed = job.config.explanations.groups, job.config.seed
    # Each stream has the same say, however many names it has.
    similarity = np.mean([cosine_similarity(it) for it in representation.values()], axis=0)
    by_osr = normalised_cut(similarity, count, seed)
    by_words: Sequence[int | None] = [None] * len(classes)
    if has_word_vectors(job) and not any(map(is_placeholder, classes)):
        by_words = normalised_cut(cosine_similarity(word_vectors(job, classes)), count, seed)
    rows = []
    for index, label in enumerate(classes):
        others = [it for it in np.argsort(-similarity[index], kind="stable") if it != index]
        rows.append(
            {
                "label": label,
                "osr_group": by_osr[index],
                "word_group": by_words[index],
                "similar_labels": [classes[other] for other in others],
                "similarities": similarity[index, others].tolist(),
            }
        )
    return rows
