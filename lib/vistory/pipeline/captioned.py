"""The user's captions: read and checked before the long work, and joined with the labels."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from vistory.config import Story
from vistory.console import count, say
from vistory.corpus.captions import NO_CAPTIONS, Captions, read_captions
from vistory.corpus.labels import Annotations
from vistory.errors import UserError, some_of
from vistory.files import Location
from vistory.pipeline.folds import Fold, Splitter
from vistory.pipeline.job import Job
from vistory.pipeline.labelled import (
    LabelSource,
    planned_splits,
    planned_splitter,
    read_annotations,
)
from vistory.story.triplets import Triplet, triplet_of, with_people_merged
from vistory.story.vocabulary import Vocabulary, count_words


def read_given(
    job: Job, labels: LabelSource, captions_file: Location | None
) -> tuple[Annotations, Captions]:
    """The annotations' splits cover both, since a video has one split."""
    annotations = read_annotations(job, labels)
    if captions_file is None:
        return annotations, NO_CAPTIONS
    captions = read_captions(captions_file, job.collection)
    for video, split in captions.splits.items():
        if annotations.splits.get(video, split) != split:
            raise UserError(
                f"'{video}' is in split '{annotations.splits[video]}' by its label, and in "
                f"'{split}' by its captions. Give each video one split."
            )
    by_video = captions.sentences or captions.triplets
    annotations = replace(
        annotations, splits=annotations.splits | captions.splits, captioned=frozenset(by_video)
    )
    splits = planned_splits(job, annotations)
    splitter = planned_splitter(job, annotations)
    training = story_fold(splitter, annotations, splits).train.tolist()
    _check_vocabulary(job, captions, (splitter.ids[row] for row in training))
    say(f"Captions from {captions_file}")
    say(f"  {sum(map(len, by_video.values())):,} for {count(len(by_video), 'video')}")
    if missing := captions.missing:
        say(f"  {count(len(missing), 'name')} matched no video: {some_of(missing)}")
    return annotations, captions


def story_fold(splitter: Splitter, annotations: Annotations, splits: Mapping[str, str]) -> Fold:
    own = {video: split for video, split in splits.items() if video in annotations.captioned}
    try:
        if "val" in own.values():
            return splitter.fold_of(own, annotations.splits)
        # Splits follow the labels, and may have left no captioned video to validate on.
        learned = {video: frozenset[str]() for video, split in own.items() if split == "train"}
        drawn = splitter.fold(learned, dict.fromkeys(learned, "train"), splitter.config.seed)
    except UserError:
        raise UserError(
            "Stories need three captioned videos outside the test split, not all of one group. "
            "Caption more videos."
        ) from None
    tested = np.flatnonzero([own.get(id_) == "test" for id_ in splitter.ids])
    return replace(drawn, test=tested)


def triplets_of(captions: Captions, video: str, settings: Story) -> list[Triplet]:
    found = captions.triplets.get(video) or map(triplet_of, captions.sentences[video])
    return list(map(with_people_merged, found) if settings.merge_people else found)


def _check_vocabulary(job: Job, captions: Captions, training: Iterable[str]) -> None:
    """Reads only as many captions as it takes to find one word that can be learned."""
    settings, told = job.config.story, []
    for video in training:
        told.append(count_words(triplets_of(captions, video, settings)))
        # At powers of two, so that the time stays linear.
        if len(told).bit_count() == 1 and Vocabulary.of(told, settings).size:
            return
    if not Vocabulary.of(told, settings).size:
        raise UserError(
            f"No subject, verb or object is in {settings.min_count} of the training videos' "
            "captions (story.min_count). Are they English sentences?"
        )
