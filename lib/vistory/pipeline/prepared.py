"""What the commands that learn have in hand once the features are stored."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import vistory
from vistory.arrays import Ints, Streams
from vistory.corpus.captions import Captions
from vistory.corpus.labels import Annotations
from vistory.errors import UserError
from vistory.files import Location
from vistory.hashing import digest
from vistory.head import Head
from vistory.pipeline.captioned import read_given, story_fold, triplets_of
from vistory.pipeline.extract import Extracted, extract
from vistory.pipeline.folds import Fold, Splitter
from vistory.pipeline.job import Job
from vistory.pipeline.labelled import LabelSource, planned_splits, settle_splits, trained_classes
from vistory.pipeline.meanings import by_name_or_trained, check_names, text_names
from vistory.pipeline.ranking import new_among
from vistory.pipeline.study import Study, truth_of
from vistory.store.features import StoredVideo
from vistory.story.triplets import Triplet
from vistory.story.vocabulary import Told, count_words
from vistory.streams.word_vectors import version_of


@dataclass(frozen=True)
class Prepared:
    """Rows are the videos that have features, in id order. Anything large is read when needed."""

    job: Job
    annotations: Annotations
    captions: Captions
    extracted: Extracted
    heads: Mapping[str, Head]

    @cached_property
    def splitter(self) -> Splitter:
        contents = {video.video_id: video.content_digest for video in self.extracted.videos}
        return Splitter(list(contents), self.annotations.groups, contents, self.job.config)

    @property
    def ids(self) -> Sequence[str]:
        return self.splitter.ids

    @cached_property
    def embeddings(self) -> Streams:
        return self.job.features.mean_embeddings(self.extracted.videos)

    @cached_property
    def labels(self) -> dict[str, frozenset[str]]:
        given = self.annotations.labels
        return {id_: given[id_] for id_ in self.ids if id_ in given}

    @property
    def classes(self) -> list[str]:
        return sorted(frozenset().union(*self.labels.values()))

    @cached_property
    def splits(self) -> dict[str, str]:
        """Of the labelled and the captioned videos."""
        if not self.annotations.strata:
            return {}
        return settle_splits(self.job, self.annotations, self.splitter)

    @cached_property
    def triplets(self) -> dict[str, list[Triplet]]:
        captioned = (id_ for id_ in self.ids if id_ in self.annotations.captioned)
        return {id_: triplets_of(self.captions, id_, self.job.config.story) for id_ in captioned}

    @cached_property
    def told(self) -> dict[str, Told]:
        return {id_: count_words(triplets) for id_, triplets in self.triplets.items()}

    def told_at(self, rows: Ints) -> list[Told]:
        return [self.told[self.ids[row]] for row in rows.tolist()]

    def stored(self, rows: Ints) -> list[StoredVideo]:
        return [self.extracted.videos[row] for row in rows.tolist()]

    def only(self, ids: Collection[str]) -> Self:
        kept = set(ids)
        videos = [video for video in self.extracted.videos if video.video_id in kept]
        return replace(self, extracted=replace(self.extracted, videos=videos))

    def study(self, classes: Sequence[str]) -> Study:
        columns = {name: index for index, name in enumerate(classes)}
        return Study(
            self.embeddings,
            truth_of(self.ids, self.labels, columns, len(classes)),
            self.splitter.units,
            self.heads,
            text_names(self.job, classes),
            self.job.config,
        )

    def training_fold(self, splits: Mapping[str, str]) -> tuple[list[str], Fold]:
        """The classes that have a training video, and the videos of those classes or of none."""
        classes = trained_classes(self.labels, splits)
        trained = set(classes)
        usable = {it: splits[it] for it, own in self.labels.items() if not own or own & trained}
        return classes, self.splitter.fold_of(usable, self.annotations.splits)

    def story_fold(self, splits: Mapping[str, str]) -> Fold:
        return story_fold(self.splitter, self.annotations, splits)

    def digest(self) -> str:
        """Changes with anything that could change a model or a prediction."""
        annotations, videos = self.annotations, self.extracted.videos
        return digest(
            vistory.__version__,
            self.job.features.recipe.id,
            self.job.config.model_dump(mode="json", exclude={"extraction", "evaluation", "sweep"}),
            [(video.video_id, video.fingerprint, video.part.path) for video in videos],
            {video: sorted(labels) for video, labels in annotations.labels.items()},
            (annotations.splits, annotations.groups, self.heads["scene"].names),
            (self.captions.sentences, self.captions.triplets),
            version_of(self.job.config.zero_shot.word_vectors),
        )


def prepare(
    job: Job,
    labels: LabelSource,
    captions: Location | None,
    *,
    wanted: Sequence[str] = (),
    needs: str | None = None,
    check: Callable[[Annotations], None] = lambda annotations: None,
) -> Prepared:
    """Check every input, then extract. `needs` names a task that takes labels or captions."""
    annotations, told = read_given(job, labels, captions)
    if needs and not annotations.strata:
        raise UserError(f"There is nothing to {needs}: give class folders, --labels or --captions.")
    trained = trained_classes(annotations.labels, planned_splits(job, annotations))
    check_names(
        job,
        trained,
        new_among(wanted or by_name_or_trained(job, annotations.classes, trained), trained),
    )
    heads = job.load_heads()
    job.claim_out()
    check(annotations)
    return Prepared(job, annotations, told, extract(job), heads)
