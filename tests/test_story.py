from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.synthetic import embeddings_of, one_hot, random_heads
from vistory.config import Config, Story, preset
from vistory.corpus.labels import NO_LABELS
from vistory.pipeline.captioned import story_fold
from vistory.pipeline.folds import Splitter
from vistory.story import levels as levels_module
from vistory.story.accuracy import constant_guess, credit, mean_credit
from vistory.story.baselines import mean_pooled_svm
from vistory.story.descriptors import Descriptors, describe
from vistory.story.levels import L2, L3, L3_TEMPORAL, LEVELS, one_by_one
from vistory.story.teller import Captioned, Trainer, best_words, validate
from vistory.story.vocabulary import Vocabulary, count_words, most_common

HEAD = random_heads()["object"]
PAPER = preset("paper-methods").story
STORIES = [
    ("man", "ride", "horse"),
    ("dog", "run", ""),
    ("man", "cut", "onion"),
    ("cat", "eat", "fish"),
]


def captioned(settings, videos=120, signal=1):
    """Clips of 1 to 8 frames."""
    truth, random = one_hot(videos, 4), np.random.default_rng(0)
    streams, _ = embeddings_of(truth * signal)
    objects, generic = (
        [
            it - 3 + random.normal(size=(1 + n // 4 % 8, len(it)))
            for n, it in enumerate(streams[name])
        ]
        for name in ("object", "generic")
    )
    descriptors = Descriptors(describe(objects, generic, HEAD, settings), streams["generic"])
    told = [count_words([STORIES[n % 4]] * 2) for n in range(videos)]
    return Captioned(descriptors, told, np.arange(videos))


@given(st.integers(0, 2**31), st.integers(1, 9), st.integers(1, 70), st.floats(0.05, 1))
def test_the_descriptors_are_the_papers(seed, frames, k, q):
    embeddings = np.random.default_rng(seed).normal(size=(frames, 24))
    settings = PAPER.model_copy(update={"top_features": k, "top_frames": q})
    whole = describe([embeddings], [embeddings], HEAD, settings)[0]
    scores = HEAD.scores(embeddings)
    features = np.argsort(-scores.mean(axis=0))[:k]
    salient = np.argsort(-scores[:, features].mean(axis=1))[: max(1, round(q * frames))]
    foreground = np.zeros(300)
    foreground[features] = scores[salient][:, features].mean(axis=0)
    assert whole.sparse.toarray()[0] == pytest.approx(foreground, abs=1e-3)
    others = np.delete(scores, salient, axis=0) if len(salient) < frames else scores
    background = HEAD.axes_for(HEAD.basis) @ whole.dense[0] + HEAD.bias
    assert background == pytest.approx(others.mean(axis=0), abs=1e-3)


def test_the_windows_are_halves_that_overlap_by_half():
    frame_numbers = np.arange(8.0)[:, None]
    windows = describe([np.ones((8, 24))], [frame_numbers], HEAD, Story())
    assert [window.dense.item() for window in windows] == [3.5, 1.5, 3.5, 5.5]


@pytest.mark.parametrize("settings", [Story(), PAPER], ids=["default", "paper"])
def test_every_level_learns_the_stories(settings):
    videos = captioned(settings)
    videos.told[0] = count_words([("zebra", "graze", "grass")] * 2)
    levels = Trainer(settings, 0, None, one_by_one).fit(videos.take(np.arange(80)), LEVELS)
    assert "zebra" in levels.vocabulary.words[0]
    test = videos.take(np.arange(80, 120))
    for level in LEVELS:
        assert mean_credit(credit(best_words(levels, level, test.descriptors)[0], test.told)) > 0.8


def test_the_third_level_sees_3c_or_9c_responses():
    settings = Story(top_responses=2)
    videos = captioned(settings, 40)
    levels = Trainer(settings, 0, None, one_by_one).fit(videos, [L2])
    second = levels.second_level(levels.svms[L2], videos.descriptors)
    assert set(np.count_nonzero(levels.context(L3, second).sparse.toarray(), axis=1)) == {6}
    assert set(np.count_nonzero(levels.context(L3_TEMPORAL, second).sparse.toarray(), axis=1)) == {
        18
    }


def test_the_third_level_learns_from_out_of_fold_scores(monkeypatch):
    settings, seen = Story(cost=100), []
    noise = captioned(settings, 40, signal=0)
    context = levels_module.Levels.context

    def spy(self, level, second):
        seen.append(second[0])
        return context(self, level, second)

    monkeypatch.setattr(levels_module.Levels, "context", spy)
    levels = Trainer(settings, 0, None, one_by_one).fit(noise, [L3])
    in_sample = levels.scores(L2, noise.descriptors)
    assert mean_credit(credit(levels.vocabulary.best(in_sample)[0], noise.told)) == 1
    assert mean_credit(credit(levels.vocabulary.best(seen[0])[0], noise.told)) < 0.6


def test_text_scores_tell_words_apart_that_the_features_do_not():
    settings = Story(word_gain=1)
    noise, signal = captioned(settings, signal=0), captioned(settings)
    descriptors = Descriptors(noise.descriptors.windows, signal.descriptors.for_words)
    videos = Captioned(descriptors, noise.told, noise.units)
    centres = embeddings_of(one_hot(4, 4))[1]["generic"]
    vectors = {word: centres[n] for n, story in enumerate(STORIES) for word in story}

    def verb_accuracy(embed):
        trainer = Trainer(settings, 0, embed, one_by_one)
        validated = validate(trainer, videos.take(np.arange(80)), videos.take(np.arange(80, 120)))
        return validated.credits[L2][1].mean()

    assert verb_accuracy(None) < 0.5
    assert verb_accuracy(lambda words: np.stack([vectors[it] for own in words for it in own])) > 0.9


def test_an_object_is_unsure_where_the_captions_have_none():
    videos = captioned(Story(), 400)
    train, val = videos.take(np.arange(200)), videos.take(np.arange(200, 400))
    teller = validate(Trainer(Story(), 0, None, one_by_one), train, val).teller
    shown = teller.tell(val.descriptors)[1] >= teller.thresholds[:, None]
    assert shown[:2].mean() > 0.95
    assert shown[2, 1::4].mean() < 0.3 < 0.9 < shown[2, ::4].mean()


def test_the_vocabulary_and_its_targets():
    told = [
        count_words([("man", "ride", ""), ("man", "sit", ""), ("boy", "ride", "")]),
        count_words([("boy", "eat", "cake")]),
    ]
    vocabulary = Vocabulary.of(told, Story(min_count=2))
    assert vocabulary.words == [["boy", "man"], ["ride"], []]
    assert vocabulary.targets(told, all_captions=False).tolist() == [[0, 1, 1], [1, 0, 0]]
    assert vocabulary.targets(told, all_captions=True)[0] == pytest.approx([0.2, 0.8, 0.8])
    assert vocabulary.best(np.array([[0, 1, 0]]))[0] == [["man"], ["ride"], [""]]
    assert np.isnan(Vocabulary.of(told, Story(min_count=1)).targets(told, all_captions=True)[0, -1])


def test_accuracy_is_against_the_most_common_word_that_is_not_empty():
    assert most_common(Counter(b=2, a=2, c=1)) == "a"
    told = [count_words([("man", "run", ""), ("man", "jog", ""), ("boy", "jog", "road")])]
    told.append(count_words([("man", "sing", "")]))
    words = [["boy", "man"], ["jog", "jog"], ["road", "road"]]
    assert np.array_equal(credit(words, told), [[0, 1], [1, 0], [1, np.nan]], equal_nan=True)
    assert credit(words, told, any_given=True)[0].tolist() == [1, 1]
    assert constant_guess(told, 1) == [["man"], ["jog"], ["road"]]


def test_the_mean_pooled_svm_learns():
    videos = captioned(Story())
    means = videos.descriptors.for_words
    is_val = np.arange(80) >= 60
    words = mean_pooled_svm(means[:80], videos.told[:80], is_val, means[80:], Story(), refit=True)
    assert mean_credit(credit(words, videos.told[80:])) > 0.9


def test_stories_validate_on_their_own_videos_if_the_labels_left_none():
    splits = {f"{n:02}": "train" if n < 6 else "test" if n == 6 else "val" for n in range(12)}
    annotations = replace(NO_LABELS, captioned=frozenset(list(splits)[:7]))
    fold = story_fold(Splitter(list(splits), {}, {}, Config()), annotations, splits)
    assert (len(fold.train), len(fold.val), fold.test.tolist()) == (5, 1, [6])
