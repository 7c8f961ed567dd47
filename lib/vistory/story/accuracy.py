"""How right predicted words are: a value for each video, or NaN where it has no word."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from vistory.arrays import Floats
from vistory.story.triplets import SLOTS
from vistory.story.vocabulary import Told, most_common

#: Of a slot's number, a predicted word and a true one.
Similarity: TypeAlias = Callable[[int, str, str], float]


def same_word(slot: int, predicted: str, true: str) -> float:
    return float(predicted == true)


def credit(
    words: Sequence[Sequence[str]],
    truth: Sequence[Told],
    *,
    any_given: bool = False,
    similarity: Similarity = same_word,
) -> Floats:
    """(slots, videos), against the most common word or the best of all the words given."""

    def of(slot: int, word: str, counts: Counter[str]) -> float:
        accepted = counts if any_given else [most_common(counts)]
        return max(similarity(slot, word, it) for it in accepted) if counts else np.nan

    return np.array(
        [
            [of(slot, word, told[slot]) for word, told in zip(predicted, truth, strict=True)]
            for slot, predicted in enumerate(words)
        ]
    )


def mean_credit(credits: Floats) -> float | None:
    """The mean over the slots that some video has a word for."""
    means = [np.nanmean(slot) for slot in credits if not np.isnan(slot).all()]
    return float(np.mean(means)) if means else None


def videos_with_a_word(truth: Sequence[Told]) -> dict[str, int]:
    return {slot: sum(bool(told[index]) for told in truth) for index, slot in enumerate(SLOTS)}


def constant_guess(training: Sequence[Told], videos: int) -> list[list[str]]:
    """For each slot, the word that leads in the most training videos, for every video."""
    slots = zip(*training, strict=True)
    return [[most_common(Counter(most_common(it) for it in own if it))] * videos for own in slots]
