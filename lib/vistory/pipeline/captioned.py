"""The user's captions: read and checked before the long work, and joined with the labels."""

from collections.abc import Mapping
from dataclasses import replace

from vistory.console import count, say
from vistory.corpus.captions import NO_CAPTIONS, Captions, read_captions
from vistory.corpus.labels import Annotations
from vistory.errors import UserError, some_of
from vistory.files import Location
from vistory.pipeline.job import Job
from vistory.pipeline.labelled import LabelSource, planned_splits, read_annotations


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
    check_story_splits(annotations, planned_splits(job, annotations))
    say(f"Captions from {captions_file}")
    say(f"  {sum(map(len, by_video.values())):,} for {count(len(by_video), 'video')}")
    if missing := captions.missing:
        say(f"  {count(len(missing), 'name')} matched no video: {some_of(missing)}")
    return annotations, captions


def check_story_splits(annotations: Annotations, splits: Mapping[str, str]) -> None:
    found = [splits.get(video) for video in annotations.captioned]
    if found.count("train") < 2 or "val" not in found:
        raise UserError(
            "Stories need two captioned videos to train on and one to validate on, but there are "
            f"{found.count('train')} and {found.count('val')}."
        )
