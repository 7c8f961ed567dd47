from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import LinearSVC

from vistory.story import svm
from vistory.story.levels import fit_svms, one_by_one
from vistory.story.svm import Inputs, Solver


def problem(seed, videos, dense_width, sparse_width):
    random = np.random.default_rng(seed)
    part = sparse.random_array((videos, sparse_width), density=0.1, format="csr", rng=random)
    inputs = Inputs(part, 0.3 * random.normal(size=(videos, dense_width)))
    truth = random.random((videos, 3)) < [0.5, 0.1, 0]
    truth[0], truth[1] = True, False
    return inputs, np.hstack([part.toarray(), inputs.dense]), truth


@settings(max_examples=30)
@given(
    st.integers(0, 2**31),
    st.integers(4, 120),
    st.sampled_from([(20, 0), (0, 40), (10, 60), (3, 300)]),
    st.sampled_from([0.1, 3]),
)
def test_the_scores_are_linear_svcs(seed, videos, widths, cost):
    inputs, joined, truth = problem(seed, videos, *widths)
    scores = Solver(inputs).fit(truth, ~truth, cost)(inputs)
    with patch.object(svm, "_TOLERANCE", 1e-8):
        converged = Solver(inputs).fit(truth, ~truth, cost)(inputs)
    assert np.abs(scores - converged).mean() < 0.03
    for word in range(3):
        theirs = LinearSVC(C=cost, tol=1e-8, dual=False).fit(joined, truth[:, word])
        assert converged[:, word] == pytest.approx(theirs.decision_function(joined), abs=0.005)


def test_many_videos_give_the_same_svms_as_the_route_for_few(monkeypatch):
    monkeypatch.setattr(svm, "_TOLERANCE", 1e-8)
    inputs, _, truth = problem(0, 400, 8, 900)
    others = problem(1, 50, 8, 900)[0]
    by_videos = Solver(inputs).fit(truth, ~truth, 1)(others)
    monkeypatch.setattr(svm, "_MOST_VIDEOS_FOR_GRAM", 0)
    assert Solver(inputs).fit(truth, ~truth, 1)(others) == pytest.approx(by_videos, abs=0.005)


def test_masked_videos_and_empty_slots_teach_nothing(monkeypatch):
    monkeypatch.setattr(svm, "_TOLERANCE", 1e-8)
    inputs, _, truth = problem(0, 60, 10, 40)
    targets = np.tile(truth, 50).astype("f4")
    (alone,) = fit_svms(
        inputs.take(np.arange(40)), targets[:40], [np.ones(40, bool)], 1, one_by_one
    )
    targets[40:50] = np.nan
    (masked,) = fit_svms(inputs, targets, [np.arange(60) < 50], 1, one_by_one)
    assert masked(inputs) == pytest.approx(alone(inputs), abs=0.005)
