import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

from tests.synthetic import QUICK, embeddings_of, one_hot, training_set
from vistory.arrays import take_rows, unit_length
from vistory.config import Config
from vistory.errors import UserError
from vistory.fusion.classifier import fit_classifier
from vistory.fusion.metrics import seen_and_unseen
from vistory.fusion.names import ClassNames
from vistory.fusion.training import train_network
from vistory.fusion.transfer import FULL_METHOD, Transfer, dap_word
from vistory.fusion.zero_shot import ByText, on_one_scale
from vistory.pipeline.evaluate_zero_shot import split_classes
from vistory.pipeline.folds import Splitter
from vistory.pipeline.meanings import is_placeholder
from vistory.pipeline.ranking import positions_in
from vistory.streams.word_vectors import word_vectors_of


@given(st.integers(0, 2**31), st.integers(1, 6))
def test_table_3_follows_the_printed_equations(seed, top):
    random = np.random.default_rng(seed)
    by_stream = {it: random.normal(size=(5, 7)) for it in ("object", "scene", "generic")}
    source, target = (unit_length(random.normal(size=(count, 4))) for count in (5, 3))
    chances, raw = random.random(5), {it: random.normal(size=(1, 7)) for it in by_stream}
    best = np.argsort(-chances)[:top]

    def prototypes(columns):
        return np.array([sum((it @ source[z]) * columns[z] for z in range(5)) for it in target])

    def pseudo_instance(columns):
        return sum(chances[z] * columns[z] for z in best) / chances[best].sum()

    def cosines(one, others):
        return unit_length(others) @ unit_length(one)

    pi, wide = (np.hstack(list(by_stream.values())[:count]) for count in (2, 3))
    expected = {
        FULL_METHOD: cosines(pseudo_instance(pi), prototypes(pi)),
        "OSR, dot product": prototypes(pi) @ pseudo_instance(pi),
        "OSR, with the generic stream": cosines(pseudo_instance(wide), prototypes(wide)),
        "NN": cosines(np.append(raw["object"], raw["scene"]), prototypes(pi)),
        "ConSE": cosines(pseudo_instance(source), target),
        "ConSE-pseudo": cosines(pseudo_instance(source), prototypes(source)),
    }
    table = Transfer(by_stream, source, target, top).table(chances[None], raw)
    assert {name: list(it[0]) for name, it in table.items()} == {
        name: pytest.approx(list(it)) for name, it in expected.items()
    }


def test_dap_word_recognises_new_classes_when_features_follow_the_words():
    random = np.random.default_rng(0)
    words, truth = unit_length(random.normal(size=(16, 6))), one_hot(320, 16)
    inputs = truth @ words @ random.normal(size=(6, 20)) + 0.1 * random.normal(size=(320, 20))
    new = truth[:, 12:].any(axis=1)
    scores = dap_word(inputs[~new], truth[~new, :12], inputs[new], words[:12], words[12:])
    assert (scores.argmax(axis=1) == truth[new, 12:].argmax(axis=1)).mean() > 0.9


@pytest.mark.parametrize("trained_names_mean_something", [True, False])
def test_trained_and_new_classes_share_one_scale(trained_names_mean_something):
    truth = one_hot(800, 8)
    streams, centres = embeddings_of(truth)
    vectors = centres["generic"].copy()
    if not trained_names_mean_something:
        vectors[:6] = np.random.default_rng(1).normal(size=(6, 32))
    names = ClassNames("generic", unit_length(vectors)[:, None])
    rows = np.flatnonzero(truth[:400, :6].any(axis=1))
    data = training_set(streams, truth[:, :6], rows, names=names.take(slice(6)))
    classifier = fit_classifier(data, QUICK, 0, train_network).classifier
    by_text = ByText(names.take(slice(6, 8)), data.names, classifier.background)
    ranked = on_one_scale(classifier, by_text, take_rows(streams, slice(400, None)))
    scores = seen_and_unseen(ranked, truth[400:], np.arange(8) >= 6)
    assert scores["seen"] > 0.95
    assert scores["unseen"] > 0.7


def test_seen_and_unseen_are_means_over_classes():
    truth, best = np.eye(3, dtype=bool)[[0, 0, 0, 1, 2, 2]], np.eye(3)[[0, 0, 0, 0, 2, 1]]
    scores = seen_and_unseen(best, truth, np.array([False, False, True]))
    assert scores == {"seen": 0.5, "unseen": 0.5, "harmonic_mean": 0.5}


@pytest.mark.parametrize("seed", range(5))
def test_no_target_video_or_its_copy_reaches_training(seed):
    classes = list("abcdefghijkl")
    labels = {f"{name}{n}": frozenset(name) for name in classes for n in range(8)}
    labels |= {f"both{name}": frozenset([name, "a"]) for name in classes}
    ids, copies = list(labels), {f"{name}0": "same" for name in classes}
    people = {f"{name}{n}": str(n) for name in classes for n in range(8)}
    split = split_classes(Splitter(ids, people, copies, Config()), labels, classes, seed)
    assert (len(split.source), len(split.target)) == (8, 4)
    targets = {classes[index] for index in split.target}
    learned = [ids[row] for row in split.fold.learned]
    assert len(learned) > 40
    assert not any(labels[video] & targets or video in copies for video in learned)


def test_names_match_however_they_are_written_and_placeholders_are_known():
    known = ["PlayingTrombone", "C", "C++", "riding_mule"]
    assert positions_in(known, ["playing trombone", "c++", "Riding Mule", "mule"]) == [
        0,
        2,
        3,
        None,
    ]
    names = ["0", "class_a", "Class12", "c7", "cat", "world class", "t shirt"]
    assert [is_placeholder(name) for name in names] == [True] * 4 + [False] * 3


@pytest.mark.parametrize("name", ["it.bin", "it.bin.gz", "it.txt", "glove.txt", "it.kv"])
def test_word_vectors_are_read_in_every_layout(tmp_path, name):
    vectors = KeyedVectors(3)
    vectors.add_vectors(["riding", "mule", "Segway"], np.eye(3))
    path = str(tmp_path / name)
    if name.endswith(".kv"):
        vectors.save(path)
    else:
        vectors.save_word2vec_format(path, binary="bin" in name, write_header="glove" not in name)
    found = word_vectors_of(path, ["RidingMule", "using_segway"])
    assert found == pytest.approx(np.array([[0.5**0.5, 0.5**0.5, 0], [0, 0, 1]]))
    with pytest.raises(UserError, match="know no word of 'xyzzy_plugh'"):
        word_vectors_of(path, ["mule", "xyzzy_plugh"])


def test_missing_word_vectors_are_named(tmp_path):
    with pytest.raises(UserError, match="do not exist"):
        word_vectors_of(str(tmp_path / "gone.bin"), ["mule"])


def test_real_word_vectors_put_related_classes_together(real_data):
    names = ["playing_trombone", "PlayingGuitar", "sports/actions"]
    trombone, guitar, sports = word_vectors_of(str(real_data / "word-vectors.bin"), names)
    assert trombone @ guitar > trombone @ sports + 0.2
