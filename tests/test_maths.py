import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score

from tests.synthetic import random_heads
from vistory.fusion.calibration import Calibration, log_odds
from vistory.fusion.metrics import average_precision, summarise, top_k
from vistory.head import Head
from vistory.ridge import fit_ridge

seeds = st.integers(0, 2**31)


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1, max_size=30))
def test_average_precision_equals_scikit_learns_even_with_ties(rows):
    scores, truth = (np.array(column) for column in zip(*rows, strict=True))
    assume(truth.any())
    assert average_precision(scores, truth) == pytest.approx(average_precision_score(truth, scores))


def test_top_k_counts_any_of_a_videos_classes_and_leaves_out_negatives():
    scores = np.array([[3, 2, 1], [3, 2, 1], [3, 2, 1], [3, 2, 1]])
    truth = np.array([[1, 0, 1], [0, 1, 0], [0, 0, 1], [0, 0, 0]], bool)
    assert [top_k(scores, truth, k) for k in (1, 2, 5)] == pytest.approx([1 / 3, 2 / 3, 1])


def test_a_class_without_positives_has_no_ap_and_stays_out_of_map():
    truth = np.array([[1, 0], [0, 0]], bool)
    summary = summarise(np.array([[0.2, 0.1], [0.9, 0.1]]), ~truth, truth, ["a", "b"])
    assert summary["classes"] == {"a": {"videos": 1, "AP": 0.5}, "b": {"videos": 0, "AP": None}}
    assert (summary["mAP"], summary["negatives"], summary["accepted_recall"]) == (0.5, 1, 0)


@given(seeds, st.integers(3, 12), st.integers(1, 12))
def test_ridge_equals_scikit_learns_and_its_held_out_scores_equal_refitting(seed, rows, width):
    random = np.random.default_rng(seed)
    inputs, targets = random.normal(size=(rows, width)), random.normal(size=(rows, 2))
    units = np.append(random.integers(0, 3, rows - 1), 9)
    linear, held_out = fit_ridge(inputs, targets, units, [0.7])
    assert linear(inputs) == pytest.approx(
        Ridge(0.7).fit(inputs, targets).predict(inputs), abs=1e-4
    )
    for unit in set(units):
        others = Ridge(0.7).fit(inputs[units != unit], targets[units != unit])
        assert held_out[units == unit] == pytest.approx(
            others.predict(inputs[units == unit]), abs=1e-4
        )


def test_ridge_shrinks_noise_and_keeps_signal():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(60, 20))
    signal, _ = fit_ridge(inputs, inputs[:, :1], np.arange(60), [0.01, 1e4])
    noise, _ = fit_ridge(inputs, random.normal(size=(60, 1)), np.arange(60), [0.01, 1e4])
    assert signal.weight[0, 0] == pytest.approx(1, abs=0.01)
    assert np.abs(noise.weight).max() < 0.01


@given(seeds)
def test_the_basis_keeps_the_scores_lengths_and_angles(seed):
    head = random_heads(seed)["object"]
    embeddings = np.random.default_rng(seed).normal(size=(5, 24))
    scores, coordinates = embeddings @ head.weight.T, embeddings @ head.basis.T
    assert coordinates @ coordinates.T == pytest.approx(scores @ scores.T, rel=1e-4, abs=1e-2)


def test_top_names_skip_hidden_and_repeated_names():
    names = ["slur", "crane", "crane", "dog", "cat"]
    head = Head(np.eye(5), np.zeros(5), names, np.array([0, 1, 1, 1, 1], bool))
    assert head.top_names(np.array([[5, 4, 3, 1, 2]]), 3) == [["crane", "cat", "dog"]]


@given(seeds)
def test_log_odds_are_the_softmaxs(seed):
    scores = np.random.default_rng(seed).normal(size=(4, 3))
    assert log_odds(scores) == pytest.approx(logit(softmax(scores, axis=1)))
    assert np.isfinite(log_odds(scores * 1e4)).all()


def test_platt_scaling_undoes_overconfidence():
    random = np.random.default_rng(0)
    true_odds = random.normal(size=4000) * 1.5
    positive = random.random(4000) < expit(true_odds)
    scores = np.stack([3 * true_odds, 0 * true_odds], axis=1)
    calibration = Calibration.fit(scores, np.stack([positive, ~positive], axis=1))
    assert calibration.probabilities(scores)[:, 0] == pytest.approx(expit(true_odds), abs=0.04)


def test_a_few_contrary_validation_videos_do_not_turn_the_ranking_round():
    scores = np.array([[5.0, 0], [0, 5]] * 3)
    calibration = Calibration.fit(scores, scores < 1)
    assert (calibration.probabilities(scores).argmax(axis=1) == scores.argmax(axis=1)).all()
