"""What the commands that learn have in hand once the features are stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from vistory.arrays import Streams
from vistory.corpus.labels import Annotations
from vistory.head import Head
from vistory.pipeline.extract import Extracted
from vistory.pipeline.folds import Fold, Splitter
from vistory.pipeline.job import Job
from vistory.pipeline.labelled import trained_classes
from vistory.pipeline.meanings import text_names
from vistory.pipeline.study import Study, truth_of


@dataclass(frozen=True)
class Prepared:
    job: Job
    annotations: Annotations
    extracted: Extracted
    heads: Mapping[str, Head]
    embeddings: Streams
    splitter: Splitter

    @classmethod
    def load(
        cls, job: Job, annotations: Annotations, extracted: Extracted, heads: Mapping[str, Head]
    ) -> Self:
        contents = {video.video_id: video.content_digest for video in extracted.videos}
        splitter = Splitter(list(contents), [annotations.groups, contents], job.config)
        embeddings = job.features.mean_embeddings(extracted.videos)
        return cls(job, annotations, extracted, heads, embeddings, splitter)

    @property
    def ids(self) -> Sequence[str]:
        return self.splitter.ids

    @property
    def labels(self) -> dict[str, frozenset[str]]:
        """Of the videos that have features."""
        given = self.annotations.labels
        return {id_: given[id_] for id_ in self.ids if id_ in given}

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
        labels = self.labels
        classes = trained_classes(labels, splits)
        trained = set(classes)
        usable = {it: splits[it] for it, names in labels.items() if not names or names & trained}
        return classes, self.splitter.fold_of(usable, self.annotations.splits)
