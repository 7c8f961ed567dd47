"""The user's labels: read and checked before the long work, and split after it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, TypeAlias

from vistory.console import count, say
from vistory.corpus.labels import NO_LABELS, Annotations, labels_from_folders, labels_from_table
from vistory.corpus.splits import assign_splits
from vistory.errors import UserError, some_of
from vistory.files import Location
from vistory.hashing import digest
from vistory.pipeline.folds import Splitter
from vistory.pipeline.job import Job
from vistory.store.splits import read_splits, write_splits

LabelSource: TypeAlias = Location | Literal["folders", "none"]


def read_annotations(job: Job, source: LabelSource) -> Annotations:
    """A table that nothing can be learned from is an error. Such folders are just folders."""
    if source == "none":
        return NO_LABELS
    if source == "folders":
        found = labels_from_folders(job.collection, job.config.labels)
    else:
        found = labels_from_table(source, job.collection, job.config.labels)
    if problem := _why_not_trainable(found.labels, planned_splits(job, found)):
        if source != "folders":
            raise UserError(f"Nothing can be learned from {source}: {problem}.")
        cause = f"the folders cannot be classes: {problem}" if found.labels else "no labels"
        say(f"No classifier is trained ({cause})")
        return replace(NO_LABELS, splits=found.splits)
    origin = "folder names (--labels none turns this off)" if source == "folders" else source
    say(f"Labels from {origin}")
    say(
        f"  {count(len(found.labels), 'video')} in "
        f"{count(len(found.classes), 'class', 'classes')}: {some_of(found.classes)}"
    )
    if unlabelled := [video for video in job.collection.videos if video not in found.labels]:
        say(f"  {len(unlabelled):,} unlabelled: {some_of(unlabelled, 2)}")
    if found.missing:
        say(f"  {count(len(found.missing), 'name')} matched no video: {some_of(found.missing)}")
    return found


def planned_splits(job: Job, annotations: Annotations) -> dict[str, str]:
    """The splits if every video turns out to be readable and none is a copy."""
    return _split(job, annotations, planned_splitter(job, annotations))


def planned_splitter(job: Job, annotations: Annotations) -> Splitter:
    return Splitter(list(job.collection.videos), annotations.groups, {}, job.config)


def settle_splits(job: Job, annotations: Annotations, splitter: Splitter) -> dict[str, str]:
    """Split the videos that have features, and record the splits in OUT."""
    splits = _split(job, annotations, splitter)
    if annotations.labels and (problem := _why_not_trainable(annotations.labels, splits)):
        raise UserError(
            f"Without unreadable videos and copies, {problem}. The features are kept; "
            "--labels none gives objects and scenes without a classifier."
        )
    key = _split_digest(job, annotations)
    write_splits(job.out.splits, key, read_splits(job.out.splits, key) | splits)
    units = dict(zip(splitter.ids, splitter.units.tolist(), strict=True))
    learned = {units[video] for video, split in splits.items() if split != "test"}
    if known := [it for it, split in splits.items() if split == "test" and units[it] in learned]:
        say(
            f"  the given splits test on {count(len(known), 'video')} whose copy or group is "
            f"trained on, which flatters the scores: {some_of(known, 2)}"
        )
    return splits


def trained_classes(labels: Mapping[str, frozenset[str]], splits: Mapping[str, str]) -> list[str]:
    return sorted({name for it in labels if splits.get(it) == "train" for name in labels[it]})


def _split(job: Job, annotations: Annotations, splitter: Splitter) -> dict[str, str]:
    strata = annotations.strata
    return assign_splits(
        {id_: strata[id_] for id_ in splitter.ids if id_ in strata},
        given=annotations.splits,
        together=splitter.together,
        kept=read_splits(job.out.splits, _split_digest(job, annotations)),
        settings=job.config.split,
        seed=job.config.seed,
    )


def _split_digest(job: Job, annotations: Annotations) -> str:
    # Which splits are drawn depends on which are given.
    strata = annotations.strata
    given = {split for video, split in annotations.splits.items() if video in strata}
    return digest(job.config.seed, job.config.split.model_dump(), sorted(given))


def _why_not_trainable(
    labels: Mapping[str, frozenset[str]], splits: Mapping[str, str]
) -> str | None:
    trained = set(trained_classes(labels, splits))
    if len({labels[video] for video in labels if splits.get(video) == "train"}) < 2:
        return "training needs videos of two classes, or of one class and of 'none of these'"
    validating = (labels[video] for video in labels if splits.get(video) == "val")
    if not any(not names or names & trained for names in validating):
        return "validation needs a class with two or more training videos that are not in one group"
    return None
