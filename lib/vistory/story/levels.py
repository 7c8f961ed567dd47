"""The paper's four levels of classifiers. Each has a linear SVM for every word."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from vistory.arrays import Bools, Floats, Ints, unit_length
from vistory.config import Story
from vistory.story.descriptors import Descriptors, top_as_sparse
from vistory.story.svm import Inputs, Solver, Sparse, Svms
from vistory.story.vocabulary import Vocabulary

L1, L2, L3, L3_TEMPORAL = LEVELS = ("L1-FG", "L2-FG-BG", "L3-FG-BG", "L3-Temp")
#: `map(function, shared, items)`, here or in Ray tasks.
Parallel: TypeAlias = Callable[[Callable[[Any, Any], Any], Any, Sequence[Any]], list[Any]]
_WORDS_PER_TASK = 128
_FOLDS = 5


def one_by_one(function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]) -> list[Any]:
    return [function(shared, item) for item in items]


@dataclass(frozen=True)
class Levels:
    settings: Story
    vocabulary: Vocabulary
    background_mean: Floats
    #: With these, the mean embedding gives each word's text score.
    words_mean: Floats
    word_directions: Floats
    svms: dict[str, Svms]

    def scores(self, level: str, videos: Descriptors) -> Floats:
        """(videos, words)."""
        by_text = self.by_text(videos)
        if level in (L1, L2):
            return self.svms[level](self.inputs(level, videos.windows[0])) + by_text
        second = self.second_level(self.svms[L2], videos)
        own = self.svms[level](self.context(level, second)) + by_text
        return own + self.settings.second_level_share * (second[0] - own)

    def by_text(self, videos: Descriptors) -> Floats:
        return unit_length(videos.for_words - self.words_mean) @ self.word_directions

    def inputs(self, level: str, window: Inputs) -> Inputs:
        foreground = _unit_rows(window.sparse)
        if level == L1:
            return Inputs(foreground, window.dense[:, :0])
        background = unit_length(window.dense - self.background_mean)
        return Inputs(foreground * self.settings.foreground_weight, background)

    def second_level(self, svms: Svms, videos: Descriptors) -> list[Floats]:
        """L2's scores for each window."""
        by_text = self.by_text(videos)
        return [svms(self.inputs(L2, window)) + by_text for window in videos.windows]

    def context(self, level: str, second: Sequence[Floats]) -> Inputs:
        """The c best responses of each slot: 3c values, or 9c over the three windows."""
        parts = []
        for scores in second[:1] if level == L3 else second[1:]:
            for columns in filter(lambda it: it.stop > it.start, self.vocabulary.slots):
                own = scores[:, columns]
                best = np.argsort(-own, axis=1, kind="stable")[:, : self.settings.top_responses]
                # An SVM's "no" is -1, so that is what the zeros around these must stand for.
                responses = (np.take_along_axis(own, best, axis=1) + 1).clip(min=1e-3)
                parts.append(top_as_sparse(responses, best, own.shape[1]))
        return Inputs(_unit_rows(sparse.hstack(parts, format="csr")), second[0][:, :0])


def fit_levels(
    videos: Descriptors,
    targets: Floats,
    units: Ints,
    *,
    vocabulary: Vocabulary,
    word_vectors: Floats | None,
    wanted: Collection[str],
    settings: Story,
    seed: int,
    parallel: Parallel,
) -> Levels:
    """Videos that share a number in `units` are held out together."""
    words_mean = videos.for_words.mean(axis=0)
    centred = unit_length(videos.for_words - words_mean)
    directions = _word_directions(centred, word_vectors, vocabulary) * settings.word_gain
    background_mean = videos.windows[0].dense.mean(axis=0)
    levels = Levels(settings, vocabulary, background_mean, words_mean, directions, {})
    everyone, third = np.ones(len(targets), bool), [it for it in (L3, L3_TEMPORAL) if it in wanted]

    def fit(inputs: Inputs, masks: Sequence[Bools]) -> list[Svms]:
        return fit_svms(inputs, targets, masks, settings.cost, parallel)

    if L1 in wanted:
        (levels.svms[L1],) = fit(levels.inputs(L1, videos.windows[0]), [everyone])
    if L2 in wanted or third:
        # L3 learns from out-of-fold scores. In-sample ones would make it trust L2 blindly.
        numbers = np.unique(units, return_inverse=True)[1]
        fold_of = np.random.default_rng(seed).permutation(numbers.max() + 1)[numbers] % _FOLDS
        folds = [fold_of == fold for fold in np.unique(fold_of)] if third else []
        masks = [everyone, *(~fold for fold in folds)]
        levels.svms[L2], *by_fold = fit(levels.inputs(L2, videos.windows[0]), masks)
        held_out = np.empty((len(videos.windows) * bool(third), *targets.shape), np.float32)
        for fold, svms in zip(folds, by_fold, strict=True):
            held_out[:, fold] = levels.second_level(svms, videos.take(np.flatnonzero(fold)))
        for level in third:
            (levels.svms[level],) = fit(levels.context(level, list(held_out)), [everyone])
    return levels


def fit_svms(
    inputs: Inputs, targets: Floats, masks: Sequence[Bools], cost: float, parallel: Parallel
) -> list[Svms]:
    """For each mask, an SVM for every word, trained on the videos that the mask keeps."""
    starts = range(0, targets.shape[1], _WORDS_PER_TASK)
    tasks = [(mask, start) for mask in masks for start in starts]
    parts = parallel(_fit_some, (Solver(inputs), targets, cost), tasks)
    return [Svms.joined(parts[at : at + len(starts)]) for at in range(0, len(parts), len(starts))]


def _fit_some(shared: tuple[Solver, Floats, float], task: tuple[Bools, int]) -> Svms:
    (solver, targets, cost), (mask, start) = shared, task
    own = targets[:, start : start + _WORDS_PER_TASK]
    counted = mask[:, None] & ~np.isnan(own)
    return solver.fit(np.where(counted, own, 0), np.where(counted, 1 - own, 0), cost)


def _word_directions(videos: Floats, vectors: Floats | None, vocabulary: Vocabulary) -> Floats:
    """(width, words), scaled so that each slot's text scores have a spread of 1."""
    directions = np.zeros((videos.shape[1], vocabulary.size), np.float32)
    for columns in vocabulary.slots:
        if vectors is not None and columns.stop > columns.start:
            own = (vectors[columns] - vectors[columns].mean(axis=0)).T
            directions[:, columns] = own / max((videos @ own).std(), 1e-6)
    return directions


def _unit_rows(matrix: Sparse) -> Sparse:
    lengths = np.sqrt(matrix.power(2).sum(axis=1)).clip(min=1e-12)
    return sparse.diags_array(1 / lengths) @ matrix
