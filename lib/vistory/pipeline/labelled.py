"""The user's labels: read and checked before the long work, and split after it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from vistory.arrays import Bools, Ints
from vistory.console import count, say
from vistory.corpus.labels import NO_LABELS, Annotations, labels_from_folders, labels_from_table
from vistory.corpus.splits import assign_splits
from vistory.errors import UserError, some_of
from vistory.files import Location
from vistory.hashing import digest
from vistory.pipeline.job import Job
from vistory.store.features import StoredVideo
from vistory.store.splits import read_splits, write_splits

LabelSource: TypeAlias = Location | Literal["folders", "none"]


@dataclass(frozen=True)
class Labelled:
    """The labels of the videos that have features. Arrays have a row for each such video."""

    classes: list[str]
    #: (videos, classes)
    truth: Bools
    #: "train", "val" or "test"; None for an unlabelled video.
    splits: list[str | None]
    val_was_given: bool

    def rows(self, *splits: str) -> Ints:
        return np.flatnonzero([split in splits for split in self.splits])


def read_annotations(job: Job, source: LabelSource) -> Annotations:
    """A table that nothing can be learned from is an error. Such folders are just folders."""
    if source == "none":
        return NO_LABELS
    if source == "folders":
        found = labels_from_folders(job.collection, job.config.labels)
    else:
        found = labels_from_table(source, job.collection, job.config.labels)
    if problem := _why_not_trainable(found.labels, _split(job, found, found.labels, {})):
        if source != "folders":
            raise UserError(f"Nothing can be learned from {source}: {problem}.")
        cause = f"the folders cannot be classes: {problem}" if found.labels else "no labels"
        say(f"Objects and scenes only ({cause})")
        return NO_LABELS
    origin = "folder names (--labels none turns this off)" if source == "folders" else source
    say(f"Labels from {origin}")
    say(
        f"  {count(len(found.labels), 'video')} in "
        f"{count(len(found.classes), 'class', 'classes')}: {some_of(found.classes)}"
    )
    if found.missing:
        say(f"  {count(len(found.missing), 'name')} matched no video: {some_of(found.missing)}")
    return found


def label_videos(job: Job, annotations: Annotations, videos: Sequence[StoredVideo]) -> Labelled:
    """Split the labelled videos, and record the splits in OUT."""
    ids = [video.video_id for video in videos]
    labels = {id_: annotations.labels[id_] for id_ in ids if id_ in annotations.labels}
    splits = _split(job, annotations, labels, {it.video_id: it.content_digest for it in videos})
    if problem := _why_not_trainable(labels, splits):
        raise UserError(
            f"Without unreadable videos and copies, {problem}. The features are kept; "
            "--labels none gives objects and scenes without a classifier."
        )
    write_splits(job.out.splits, _split_digest(job), _kept_splits(job) | splits)
    classes = sorted(frozenset().union(*labels.values()))
    column = {name: index for index, name in enumerate(classes)}
    truth = np.zeros((len(ids), len(classes)), bool)
    for row, id_ in enumerate(ids):
        truth[row, [column[name] for name in labels.get(id_, ())]] = True
    val_was_given = any(annotations.splits.get(id_) == "val" for id_ in labels)
    return Labelled(classes, truth, [splits.get(id_) for id_ in ids], val_was_given)


def _split(
    job: Job,
    annotations: Annotations,
    labels: Mapping[str, frozenset[str]],
    contents: Mapping[str, str],
) -> dict[str, str]:
    return assign_splits(
        labels,
        given=annotations.splits,
        together=[annotations.groups, contents],
        kept=_kept_splits(job),
        settings=job.config.split,
        seed=job.config.seed,
    )


def _kept_splits(job: Job) -> dict[str, str]:
    return read_splits(job.out.splits, _split_digest(job))


def _split_digest(job: Job) -> str:
    return digest(job.config.seed, job.config.split.model_dump())


def _why_not_trainable(
    labels: Mapping[str, frozenset[str]], splits: Mapping[str, str]
) -> str | None:
    trained_on = {labels[video] for video, split in splits.items() if split == "train"}
    if len(trained_on) < 2:
        return "training needs videos of two classes, or of one class and of 'none of these'"
    if "val" not in splits.values():
        return "validation needs a class with two or more training videos that are not in one group"
    return None
