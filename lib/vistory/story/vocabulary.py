"""From each video's triplets to the words that can be predicted, and the targets for them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self, TypeAlias

import numpy as np

from vistory.arrays import Floats
from vistory.config import Story
from vistory.story.triplets import SLOTS, Triplet

#: For each slot, how many of a video's captions use each word.
Told: TypeAlias = tuple[Counter[str], ...]


def count_words(triplets: Iterable[Triplet]) -> Told:
    told: Told = tuple(Counter() for _ in SLOTS)
    for triplet in triplets:
        for counts, word in zip(told, triplet, strict=True):
            if word:
                counts[word] += 1
    return told


def most_common(counts: Counter[str]) -> str:
    """Ties go to the first in the alphabet. Empty if no caption fills the slot."""
    return min(counts, key=lambda word: (-counts[word], word), default="")


@dataclass(frozen=True)
class Vocabulary:
    #: For each slot. Scores have a column for each of them, one slot after the other.
    words: list[list[str]]

    @classmethod
    def of(cls, training: Sequence[Told], settings: Story) -> Self:
        """The words that lead in some video and reach the minimum count, the commonest first."""
        words = []
        for slot in range(len(SLOTS)):
            uses: Counter[str] = Counter()
            for told in training:
                uses.update(told[slot])
            leads = Counter(most_common(told[slot]) for told in training if told[slot])
            frequent = [word for word in leads if uses[word] >= settings.min_count]
            words.append(sorted(frequent, key=lambda it: (-leads[it], it))[: settings.most_words])
        return cls(words)

    @property
    def size(self) -> int:
        return sum(map(len, self.words))

    @property
    def slots(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(accumulate(map(len, self.words), initial=0))]

    def targets(self, videos: Sequence[Told], *, all_captions: bool) -> Floats:
        """(videos, words): how far each is the video's word. NaN where the slot is empty."""
        targets = np.zeros((len(videos), self.size), np.float32)
        for slot, (words, columns) in enumerate(zip(self.words, self.slots, strict=True)):
            column_of = {word: columns.start + index for index, word in enumerate(words)}
            for row, told in enumerate(videos):
                counts = told[slot]
                if not counts:
                    targets[row, columns] = np.nan
                # Squares keep the leading word in front, as it is when accuracy is scored.
                votes = (
                    {w: n**2 for w, n in counts.items()}
                    if all_captions
                    else {most_common(counts): 1}
                )
                total = sum(votes.values())
                for word in votes.keys() & column_of.keys():
                    targets[row, column_of[word]] = votes[word] / total
        return targets

    def best(self, scores: Floats) -> tuple[list[list[str]], Floats]:
        """For each slot, every video's best word; and their scores, (slots, videos)."""
        words, tops = [], np.zeros((len(SLOTS), len(scores)))
        for slot, (known, columns) in enumerate(zip(self.words, self.slots, strict=True)):
            if known:
                words.append([known[index] for index in scores[:, columns].argmax(axis=1)])
                tops[slot] = scores[:, columns].max(axis=1)
            else:
                words.append([""] * len(scores))
        return words, tops
