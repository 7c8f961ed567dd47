"""The whole story model: a level chosen on validation videos, with confidences."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from vistory.arrays import Bools, Floats, Ints
from vistory.config import Story
from vistory.errors import UserError
from vistory.platt import IDENTITY, best_threshold, fit_sigmoids
from vistory.story.accuracy import credit, mean_credit
from vistory.story.descriptors import Descriptors
from vistory.story.levels import L2, LEVELS, Levels, Parallel, fit_levels
from vistory.story.triplets import SLOTS
from vistory.story.vocabulary import Told, Vocabulary

# A word's score runs from about -1 to 1, and its log-odds from about -3 to 3.
_LOGITS_PER_SCORE = 3
_SIGMOID_SPREAD = np.array([[0.5], [1.5]])


@dataclass(frozen=True)
class Captioned:
    """Videos with their words."""

    descriptors: Descriptors
    told: list[Told]
    #: Videos of one group, and copies, share a number.
    units: Ints

    def take(self, chosen: Ints | Bools) -> Self:
        rows = np.arange(len(self.told))[chosen]
        told = [self.told[row] for row in rows.tolist()]
        return type(self)(self.descriptors.take(rows), told, self.units[rows])


@dataclass(frozen=True)
class Trainer:
    settings: Story
    seed: int
    #: Each slot's words to their text embeddings, one slot after the other.
    embed: Callable[[list[list[str]]], Floats] | None
    parallel: Parallel

    def fit(self, videos: Captioned, wanted: Collection[str]) -> Levels:
        vocabulary = Vocabulary.of(videos.told, self.settings)
        if not vocabulary.size:
            raise UserError("No word is in story.min_count of the training videos' captions.")
        return fit_levels(
            videos.descriptors,
            vocabulary.targets(videos.told, all_captions=self.settings.all_captions),
            videos.units,
            vocabulary=vocabulary,
            word_vectors=self.embed(vocabulary.words) if self.embed else None,
            wanted=wanted,
            settings=self.settings,
            seed=self.seed,
            parallel=self.parallel,
        )


@dataclass(frozen=True)
class Teller:
    levels: Levels
    level: str
    #: (slots, 2): the slope and intercept that turn the best score into a confidence.
    sigmoids: Floats
    #: For each slot, the confidence below which it is left empty.
    thresholds: Floats

    def tell(self, videos: Descriptors) -> tuple[list[list[str]], Floats]:
        """Each slot's best words, and the chance that a caption would use them, (slots, videos)."""
        words, tops = best_words(self.levels, self.level, videos)
        return words, _confidences(self.sigmoids, tops)


@dataclass(frozen=True)
class Validated:
    """Fitted on the training videos alone."""

    teller: Teller
    #: Each level's credit, (slots, validation videos).
    credits: dict[str, Floats]

    @property
    def accuracy(self) -> float:
        return mean_credit(self.credits[self.teller.level]) or 0.0


def best_words(levels: Levels, level: str, videos: Descriptors) -> tuple[list[list[str]], Floats]:
    return levels.vocabulary.best(levels.scores(level, videos))


def validate(trainer: Trainer, train: Captioned, val: Captioned) -> Validated:
    asked = trainer.settings.level
    tried = LEVELS if asked == "auto" else [asked]
    levels = trainer.fit(train, tried)
    best = {level: best_words(levels, level, val.descriptors) for level in tried}
    credits = {level: credit(words, val.told) for level, (words, _) in best.items()}
    level = _choose(credits) if asked == "auto" else asked
    words, tops = best[level]
    # An empty slot makes any word wrong, so a clip without an object teaches when to say none.
    is_used = np.nan_to_num(credit(words, val.told, any_given=True)) > 0
    sigmoids = fit_sigmoids(_LOGITS_PER_SCORE * tops.T, is_used.T, IDENTITY, _SIGMOID_SPREAD).T
    confidences = _confidences(sigmoids, tops)
    thresholds = [best_threshold(confidences[slot], is_used[slot]) for slot in range(len(SLOTS))]
    return Validated(Teller(levels, level, sigmoids, np.array(thresholds)), credits)


def _confidences(sigmoids: Floats, tops: Floats) -> Floats:
    return np.asarray(expit(sigmoids[:, :1] * _LOGITS_PER_SCORE * tops + sigmoids[:, 1:]))


def _choose(credits: dict[str, Floats]) -> str:
    """The level that leads L2 by most, less the lead's standard error: few videos prove little."""

    def safe_lead(level: str) -> float:
        leads = np.nan_to_num(credits[level] - credits[L2]).mean(axis=0)
        return float(leads.mean() - leads.std() / np.sqrt(len(leads)))

    return max([L2, *credits], key=safe_lead)
