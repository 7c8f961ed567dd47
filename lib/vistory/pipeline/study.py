"""The arrays that classifiers are trained and tested on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vistory.arrays import Bools, Ints, Streams, take_rows
from vistory.config import Config
from vistory.fusion.classifier import TrainingSet
from vistory.fusion.names import ClassNames
from vistory.head import Head
from vistory.pipeline.folds import Fold


@dataclass(frozen=True)
class Study:
    """Arrays have a row for each video that has features."""

    embeddings: Streams
    #: (videos, classes)
    truth: Bools
    #: Videos of one group, and copies, share a number.
    units: Ints
    heads: Mapping[str, Head]
    names: ClassNames | None
    config: Config

    def of_classes(self, classes: Ints) -> Self:
        names = self.names and self.names.take(classes)
        return replace(self, truth=self.truth[:, classes], names=names)

    def training_set(self, fold: Fold) -> TrainingSet:
        rows = fold.learned
        return TrainingSet(
            embeddings=take_rows(self.embeddings, rows),
            truth=self.truth[rows],
            units=self.units[rows],
            is_val=np.isin(rows, fold.val),
            may_refit=fold.may_refit,
            bases={it: self.heads[it].basis for it in ("object", "scene")},
            names=self.names,
        )


def truth_of(
    ids: Sequence[str], labels: Mapping[str, frozenset[str]], columns: Mapping[str, int], width: int
) -> Bools:
    """(videos, width). A label without a column is left out."""
    truth = np.zeros((len(ids), width), bool)
    for row, id_ in enumerate(ids):
        truth[row, [columns[name] for name in labels.get(id_, ()) if name in columns]] = True
    return truth
