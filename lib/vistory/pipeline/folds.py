"""Which videos each trial of an evaluation trains, validates and tests on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vistory.arrays import Ints
from vistory.config import Config
from vistory.console import count
from vistory.corpus.splits import assign_splits, draw_folds, unit_numbers
from vistory.errors import UserError


@dataclass(frozen=True)
class Fold:
    """Row numbers, of the videos that have features."""

    train: Ints
    val: Ints
    test: Ints
    may_refit: bool

    @property
    def learned(self) -> Ints:
        return np.sort(np.concatenate([self.train, self.val]))


@dataclass(frozen=True)
class Protocol:
    #: In each repeat, the folds' test rows together are the same videos, each once.
    repeats: list[list[Fold]]
    description: str

    @property
    def folds(self) -> list[Fold]:
        return [fold for repeat in self.repeats for fold in repeat]

    @property
    def tested(self) -> Ints:
        return np.sort(np.concatenate([fold.test for fold in self.repeats[0]]))

    def in_tested_order(self, by_fold: Sequence[np.ndarray]) -> np.ndarray:
        """Each fold's results for its test rows, as (repeats, tested videos, ...)."""
        results, joined = iter(by_fold), []
        for repeat in self.repeats:
            order = np.argsort(np.concatenate([fold.test for fold in repeat]))
            joined.append(np.concatenate([next(results) for _ in repeat])[order])
        return np.stack(joined)


@dataclass(frozen=True)
class Splitter:
    #: Every video that has features, in row order.
    ids: Sequence[str]
    groups: Mapping[str, str]
    #: Copies share a digest.
    contents: Mapping[str, str]
    config: Config

    @property
    def together(self) -> list[Mapping[str, str]]:
        return [self.groups, self.contents]

    @cached_property
    def units(self) -> Ints:
        """A number for each video, which its group and its copies share."""
        numbers = unit_numbers(self.ids, self.together)
        return np.array([numbers[id_] for id_ in self.ids])

    def fold(
        self, labels: Mapping[str, frozenset[str]], given: Mapping[str, str], seed: int
    ) -> Fold:
        splits = assign_splits(
            labels,
            given=given,
            together=self.together,
            kept={},
            settings=self.config.split,
            seed=seed,
        )
        return self.fold_of(splits, given)

    def fold_of(self, splits: Mapping[str, str], given: Mapping[str, str]) -> Fold:
        train, val, test = (
            np.flatnonzero([splits.get(id_) == name for id_ in self.ids])
            for name in ("train", "val", "test")
        )
        if len(train) < 2 or not len(val):
            raise UserError("There are too few videos to train, validate and test on.")
        return Fold(train, val, test, may_refit=not any(given.get(it) == "val" for it in splits))

    def protocol(self, labels: Mapping[str, frozenset[str]], given: Mapping[str, str]) -> Protocol:
        settings, seed = self.config.evaluation, self.config.seed
        has_test = any(given.get(video) == "test" for video in labels)
        if has_test and not settings.cross_validate:
            fold = self.fold(labels, given, seed)
            return Protocol(
                [[fold]],
                f"The given split: {len(fold.train):,} training, {len(fold.val):,} validation and "
                f"{count(len(fold.test), 'test video')}.",
            )
        repeats = []
        for repeat_seed in range(seed, seed + settings.repeats):
            drawn = draw_folds(
                labels, together=self.together, folds=settings.folds, seed=repeat_seed
            )
            marks = (
                {video: "test" if it == number else "train" for video, it in drawn.items()}
                for number in range(settings.folds)
            )
            repeats.append([self.fold(labels, marked, repeat_seed) for marked in marks])
        return Protocol(
            repeats,
            f"{count(settings.repeats, 'repeat')} of {settings.folds}-fold cross-validation on "
            f"{count(len(labels), 'video')}.",
        )
