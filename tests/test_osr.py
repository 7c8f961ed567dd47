from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.synthetic import QUICK, embeddings_of, one_hot, random_heads, training_set
from vistory.arrays import unit_length
from vistory.config import Explanations
from vistory.fusion.classifier import fit_classifier
from vistory.fusion.groups import cosine_similarity, normalised_cut
from vistory.fusion.network import forward
from vistory.fusion.osr import Ascent, Prototypes
from vistory.fusion.scaling import scale
from vistory.fusion.training import train_network

TRUTH, HEADS = one_hot(200, 5), random_heads()
STREAMS, _ = embeddings_of(TRUTH)


@pytest.fixture(scope="module")
def classifier():
    data = training_set(STREAMS, TRUTH, slice(None))
    return fit_classifier(data, QUICK, 0, train_network).classifier


def autograd_ascent(miner, stream, index):
    """Eq. 2 as printed, over all of the stream's scores."""
    weights = {name: torch.tensor(values) for name, values in miner.network.items()}
    at_mean = {it: torch.zeros(1, len(weights[f"{it}_weight"])) for it in miner.axes}
    scores = torch.tensor(miner.start(stream, [index]), requires_grad=True)
    optimiser = torch.optim.SGD([scores], miner.settings.step, maximize=True)
    for _ in range(miner.settings.steps):
        axes = miner.axes[stream]
        inputs = scores if axes is None else scores @ torch.tensor(axes)
        score = forward(weights, at_mean | {stream: inputs})[0, index]
        optimiser.zero_grad()
        (score - miner.settings.penalty * scores.norm()).backward()
        optimiser.step()
    return scores.detach().numpy()[0]


@pytest.mark.parametrize("penalty", [1e-3, 0.1])
def test_the_fast_solver_equals_plain_autograd_ascent(classifier, penalty):
    miner = Ascent.of(classifier, HEADS, Explanations(penalty=penalty, steps=60), seed=3)
    for stream, mined in miner.mine([4, 1]).items():
        expected = autograd_ascent(miner, stream, 1)
        assert np.linalg.norm(mined[1] - expected) < 0.01 * np.linalg.norm(expected)


def test_the_axes_carry_the_networks_inputs_back_to_the_scores(classifier):
    scaler, head = classifier.scalers["object"], HEADS["object"]
    lifted = scaler(STREAMS["object"]) @ head.axes_for(scaler.basis).T
    centred = head.scores(STREAMS["object"]) - head.scores(scaler.centre)
    assert unit_length(lifted) == pytest.approx(unit_length(centred), abs=1e-4)


@pytest.mark.parametrize("method", ["prototype", "ascent"])
def test_removing_a_classs_top_objects_lowers_its_score_more_than_random_ones(classifier, method):
    miner = Prototypes.of(classifier, HEADS, STREAMS)
    if method == "ascent":
        miner = Ascent.of(classifier, HEADS, Explanations(steps=100), 0)
    top = HEADS["object"].best(miner.salience("object", miner.mine(range(5))["object"]), 10)
    inputs = scale(classifier.scalers, STREAMS)
    axes = HEADS["object"].axes_for(classifier.scalers["object"].basis)

    def score_without(objects, index):
        scores = inputs["object"] @ axes.T
        scores[:, objects] = 0
        outputs = forward(classifier.network, inputs | {"object": scores @ axes})
        return outputs[TRUTH[:, index], index].mean()

    random = np.random.default_rng(0)
    for index, objects in enumerate(top):
        others = [score_without(random.choice(300, 10, replace=False), index) for _ in range(20)]
        assert score_without(objects, index) < np.mean(others) - np.std(others)


def test_prototypes_follow_the_network(classifier):
    swapped = {
        name: values[..., ::-1] if name.startswith("output") else values
        for name, values in classifier.network.items()
    }
    own, other = (
        Prototypes.of(it, HEADS, STREAMS).mine(range(5))["object"]
        for it in (classifier, replace(classifier, network=swapped))
    )
    assert other == pytest.approx(own[::-1], abs=1e-3)


def test_the_normalised_cut_finds_planted_groups():
    random = np.random.default_rng(0)
    planted = [1, 2, 1, 3, 2, 3, 1, 2, 3]
    vectors = random.normal(size=(4, 50))[planted] + 0.5 * random.normal(size=(9, 50))
    assert normalised_cut(cosine_similarity(vectors), None, 0) == planted
    assert normalised_cut(np.eye(2), None, 0) == [1, 1]
    assert normalised_cut(np.eye(2), 5, 0) == [1, 2]
