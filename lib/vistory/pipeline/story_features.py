"""Stored frames to the story's descriptors, and its words to text embeddings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vistory.arrays import Floats
from vistory.config import Story
from vistory.head import Head
from vistory.pipeline.job import Job
from vistory.pipeline.tasks import map_in_tasks
from vistory.store.features import FeatureStore, StoredVideo
from vistory.story.descriptors import Descriptors, describe
from vistory.story.triplets import SLOTS
from vistory.story.vocabulary import Told, most_common
from vistory.streams.heads import embed_texts

_VIDEOS_PER_TASK = 256


@dataclass(frozen=True)
class Describer:
    store: FeatureStore
    #: Of the stream that the foreground is taken from.
    head: Head
    settings: Story

    @classmethod
    def of(cls, job: Job, heads: Mapping[str, Head], settings: Story) -> Self:
        return cls(job.features, heads[job.features.recipe.story_stream], settings)

    def __call__(self, videos: Sequence[StoredVideo]) -> Descriptors:
        return Descriptors.joined([self._describe(batch) for batch in in_batches(videos)])

    def in_tasks(self, job: Job, videos: Sequence[StoredVideo]) -> Descriptors:
        return Descriptors.joined(map_in_tasks(job, Describer._describe, self, in_batches(videos)))

    def _describe(self, videos: Sequence[StoredVideo]) -> Descriptors:
        recipe, frames = self.store.recipe, self.store.frame_embeddings(videos)
        windows = describe(frames[recipe.story_stream], frames["generic"], self.head, self.settings)
        if recipe.text_tower is None:
            return Descriptors(windows, np.zeros((len(videos), 0), np.float32))
        return Descriptors(windows, np.stack([it.mean(0) for it in frames[recipe.text_tower[0]]]))


@dataclass(frozen=True)
class WordEmbedder:
    """Embedded once, for every vocabulary that some of the videos can give."""

    by_slot: list[dict[str, Floats]]

    @classmethod
    def of(cls, job: Job, told: Sequence[Told]) -> Self | None:
        if (tower := job.features.recipe.text_tower) is None:
            return None
        slots = range(len(SLOTS))
        words = [sorted({most_common(it[slot]) for it in told if it[slot]}) for slot in slots]
        if not any(words):
            return None
        texts = [_prompt(SLOTS[slot], word) for slot in slots for word in words[slot]]
        distinct = sorted(set(texts))
        vectors = dict(zip(distinct, embed_texts(tower[1], distinct)[0], strict=True))
        return cls([{it: vectors[_prompt(SLOTS[n], it)] for it in words[n]} for n in slots])

    def __call__(self, words: list[list[str]]) -> Floats:
        return np.stack([self.by_slot[slot][it] for slot, own in enumerate(words) for it in own])


def in_batches(videos: Sequence[StoredVideo]) -> list[Sequence[StoredVideo]]:
    return [videos[at : at + _VIDEOS_PER_TASK] for at in range(0, len(videos), _VIDEOS_PER_TASK)]


def _prompt(slot: str, word: str) -> str:
    if slot != "verb":
        return f"a photo of a {word}."
    from lemminflect import getInflection

    return f"a photo of someone {next(iter(getInflection(word, 'VBG')), word)}."
