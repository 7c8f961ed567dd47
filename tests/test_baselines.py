import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.synthetic import QUICK, embeddings_of, one_hot, random_heads, training_set
from vistory.arrays import take_rows
from vistory.config import parse_config
from vistory.fusion import baselines
from vistory.fusion.kernels import KernelFold, chi_squared_distances, histograms, kernel_scores
from vistory.fusion.metrics import average_precision, resampled_average_precision, top_k
from vistory.intervals import Estimate, resample_counts, resampled_mean
from vistory.pipeline.folds import Splitter

TRUTH = one_hot(160, 4)
STREAMS, _ = embeddings_of(TRUTH)


def test_every_network_baseline_and_logistic_regression_learn():
    data, test = training_set(STREAMS, TRUTH, slice(80)), take_rows(STREAMS, slice(80, None))
    by_streams = baselines.stream_combinations(data, test, QUICK, 0)
    assert len({scores.tobytes() for scores in by_streams.values()}) == 7
    for scores in (
        *by_streams.values(),
        baselines.late_fusion(by_streams),
        baselines.early_fusion(data, test, QUICK, 0),
        baselines.logistic_regression(data, test, on_scores=True),
        baselines.logistic_regression(data, test, on_scores=False),
    ):
        assert top_k(scores, TRUTH[80:], 1) > 0.85


def test_chi_squared_distance_by_hand():
    counts = histograms(np.array([[1.0, -1.0], [2.0, 0.0]]), None)
    assert counts.tolist() == [[0.5, 0, 0, 0.5], [1, 0, 0, 0]]
    assert chi_squared_distances(counts, counts)[0] == pytest.approx([0, 0.25 / 1.5 + 0.5])


def test_the_kernel_methods_learn_although_a_stream_is_noise():
    streams = STREAMS | {"scene": embeddings_of(np.zeros_like(TRUTH), seed=1)[0]["scene"]}
    counts = {name: histograms(it, random_heads().get(name)) for name, it in streams.items()}
    distances = {name: chi_squared_distances(it, it) for name, it in counts.items()}
    fold = KernelFold(np.arange(60), np.arange(60, 80), np.arange(80, 160), TRUTH, True)
    scores = kernel_scores(distances, fold)
    assert len(scores) == 3
    assert all(top_k(it, TRUTH[80:], 1) > 0.8 for it in scores.values())


@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.integers(0, 3)), min_size=1))
def test_resampled_average_precision_equals_repeating_the_videos(rows):
    scores, truth, counts = (np.array(column) for column in zip(*rows, strict=True))
    assume(counts[truth].any())
    expected = average_precision(scores.repeat(counts), truth.repeat(counts))
    assert resampled_average_precision(scores, truth, counts[None]) == pytest.approx([expected])


def test_intervals_agree_with_the_textbook():
    halves = np.arange(400) % 2.0
    resampled = Estimate.from_resamples(resampled_mean(halves, resample_counts(400, 0)))
    assert (resampled.value, resampled.low, resampled.high) == pytest.approx(
        (0.5, 0.451, 0.549), abs=0.01
    )
    assert Estimate.from_trials(np.array([1.0, 2, 3])).high == pytest.approx(4.484, abs=1e-3)


def test_each_repeat_tests_every_video_once_and_keeps_groups_whole():
    labels = {f"{n:02}": frozenset("ab"[n % 2]) for n in range(40)}
    groups = {video: str(int(video) // 4) for video in labels}
    splitter = Splitter(list(labels), groups, {}, parse_config("evaluation: {repeats: 2}"))
    protocol = splitter.protocol(labels, {})
    assert (
        protocol.in_tested_order([it.test for it in protocol.folds]).tolist() == [[*range(40)]] * 2
    )
    assert not any(set(it.test // 4) & set(it.learned // 4) for it in protocol.folds)
    given = splitter.protocol(labels, {"00": "test"})
    assert [fold.test.tolist() for fold in given.folds] == [[0, 1, 2, 3]]


def test_logistic_regression_survives_a_fold_with_one_class():
    data = training_set(STREAMS, TRUTH, slice(0, 80, 4))
    assert (baselines.logistic_regression(data, STREAMS, on_scores=True) == [1, 0, 0, 0]).all()
