"""Bring the stored story model up to date, and tell each video's story with it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import vistory
from vistory.arrays import Floats
from vistory.console import count, say
from vistory.hashing import digest
from vistory.head import Head
from vistory.pipeline.folds import Fold
from vistory.pipeline.job import Job
from vistory.pipeline.prepared import Prepared
from vistory.pipeline.story_features import Describer, WordEmbedder, in_batches
from vistory.pipeline.tasks import map_in_tasks
from vistory.store.features import StoredVideo
from vistory.store.model import StoryModel, load_story, save_story
from vistory.story.accuracy import constant_guess, credit, mean_credit, videos_with_a_word
from vistory.story.teller import Captioned, Teller, Trainer, validate
from vistory.story.triplets import SLOTS
from vistory.story.vocabulary import Told


def train_story(data: Prepared, fold: Fold) -> StoryModel:
    job, config, rows = data.job, data.job.config, fold.learned
    videos, told = data.stored(rows), data.told_at(rows)
    is_val, units = np.isin(rows, fold.val), data.splitter.units[rows]
    training_digest = digest(
        vistory.__version__,
        job.features.recipe.id,
        (config.seed, config.story.model_dump(exclude={"wordnet"}), fold.may_refit),
        [(video.video_id, video.fingerprint) for video in videos],
        (told, is_val.tolist(), np.unique(units, return_inverse=True)[1].tolist()),
    )
    if (stored := load_story(job.out.model)) and stored.training_digest == training_digest:
        return stored

    say(f"Learning stories from {count(len(fold.train), 'video')}, validating on {len(fold.val):,}")
    describer = Describer.of(job, data.heads, config.story)
    learned = Captioned(describer.in_tasks(job, videos), told, units)
    embed = WordEmbedder.of(job, told) if config.story.word_gain else None
    trainer = Trainer(config.story, config.seed, embed, partial(map_in_tasks, job))
    validated = validate(trainer, learned.take(~is_val), learned.take(is_val))
    teller = validated.teller
    if fold.may_refit:
        teller = replace(teller, levels=trainer.fit(learned, [teller.level]))
    model = StoryModel(
        training_digest=training_digest,
        recipe=job.features.recipe.describe(),
        settings=config.model_dump(mode="json", exclude={"extraction"}),
        training={
            "videos": len(fold.train),
            "level": teller.level,
            "words": dict(zip(SLOTS, map(len, teller.levels.vocabulary.words), strict=True)),
            "thresholds": dict(zip(SLOTS, teller.thresholds.tolist(), strict=True)),
            "val": {"videos": len(fold.val), "accuracy": _by_slot(validated.credits[teller.level])},
            "val_by_level": {level: _by_slot(it) for level, it in validated.credits.items()},
        },
        teller=teller,
    )
    save_story(job.out.model, model)
    return model


def story_columns(
    job: Job, teller: Teller, heads: Mapping[str, Head], videos: Sequence[StoredVideo]
) -> dict[str, Sequence[Any]]:
    """The story's columns of predictions.parquet."""
    shared = (Describer.of(job, heads, teller.levels.settings), teller)
    parts = map_in_tasks(job, _tell, shared, in_batches(videos))
    words = [[word for part, _ in parts for word in part[slot]] for slot in range(len(SLOTS))]
    confidences = np.hstack([part for _, part in parts]).tolist()
    columns: dict[str, Sequence[Any]] = {
        "best_words": [list(it) for it in zip(*words, strict=True)]
    }
    for slot, own, sure, least in zip(SLOTS, words, confidences, teller.thresholds, strict=True):
        columns[slot] = [word if it >= least else "" for word, it in zip(own, sure, strict=True)]
        columns[f"{slot}_confidence"] = sure
    return columns


def story_scores(
    best_words: Sequence[Sequence[str]], truth: Sequence[Told], learned: Sequence[Told]
) -> dict[str, Any] | None:
    """`best_words` and `truth` have an entry for each tested video."""
    if not truth:
        return None
    words = list(zip(*best_words, strict=True))
    return {
        "videos": len(truth),
        "videos_with_a_word": videos_with_a_word(truth),
        "accuracy": _by_slot(credit(words, truth)),
        "accuracy_any_given": _by_slot(credit(words, truth, any_given=True)),
        "constant_guess": _by_slot(credit(constant_guess(learned, len(truth)), truth)),
    }


def _tell(
    shared: tuple[Describer, Teller], videos: Sequence[StoredVideo]
) -> tuple[list[list[str]], Floats]:
    describer, teller = shared
    return teller.tell(describer(videos))


def _by_slot(credits: Floats) -> dict[str, float | None]:
    means = {slot: mean_credit(credits[index : index + 1]) for index, slot in enumerate(SLOTS)}
    return means | {"mean": mean_credit(credits)}
