import copy
from dataclasses import replace

import numpy as np
import pytest

from tests.synthetic import QUICK, embeddings_of, network_task, one_hot, training_set
from vistory.arrays import take_rows
from vistory.config import Fusion
from vistory.errors import UserError
from vistory.fusion.classifier import fit_classifier, soft_targets
from vistory.fusion.metrics import mean_average_precision, top_k
from vistory.fusion.names import ClassNames
from vistory.fusion.network import initial_weights
from vistory.fusion.training import train_network

NETWORK_ONLY = QUICK.model_copy(update={"linear_path": False})


def fit(data, settings=QUICK, seed=0):
    return fit_classifier(data, settings, seed, train_network)


def test_the_layers_have_the_papers_sizes():
    weights = initial_weights({"object": 7, "scene": 8, "generic": 9}, 3, Fusion(), 0)
    first = [weights[f"{stream}_weight"].shape for stream in ("object", "scene", "generic")]
    assert first == [(7, 250), (8, 50), (9, 250)]
    assert weights["output_weight"].shape == (250, 3)


def test_targets_are_l1_normalised_and_negatives_get_an_output():
    truth = np.array([[1, 1], [0, 1], [0, 0]], bool)
    assert soft_targets(truth).tolist() == [[0.5, 0.5, 0], [0, 1, 0], [0, 0, 1]]
    assert soft_targets(truth[:2]).shape == (2, 2)


@pytest.mark.parametrize("settings", [QUICK, NETWORK_ONLY])
def test_it_learns_the_classes(settings):
    truth = one_hot(300, 5)
    streams, _ = embeddings_of(truth, noise=2)
    classifier = fit(training_set(streams, truth, slice(100)), settings).classifier
    assert top_k(classifier.probabilities(streams)[100:], truth[100:], 1) > 0.9


def test_the_hidden_layers_take_over_where_no_linear_rule_fits():
    truth = one_hot(1200, 4)
    streams, centres = embeddings_of(truth, noise=0.5)
    # Classes 0 and 1 lie opposite each other, as do 2 and 3; each pair becomes one class.
    flips = np.array([[1, 0, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, -1, 0]]) - np.eye(4)
    streams = {
        name: (it + truth @ flips @ centres[name]).astype("f4") for name, it in streams.items()
    }
    pairs = truth.reshape(-1, 2, 2).any(axis=2)
    classifier = fit(training_set(streams, pairs, slice(800))).classifier
    assert classifier.network_share > 0.6
    assert top_k(classifier.probabilities(streams)[800:], pairs[800:], 1) > 0.95


def test_a_video_can_be_accepted_for_no_class_or_several():
    truth = np.random.default_rng(0).random((900, 4)) < 0.3
    streams, _ = embeddings_of(truth, noise=0.7)
    classifier = fit(training_set(streams, truth, slice(600))).classifier
    accepted = classifier.calibration.accepts(classifier.probabilities(streams))[600:]
    for labels in (0, 1, 2):
        rows = truth[600:].sum(axis=1) == labels
        assert (accepted[rows] == truth[600:][rows]).all(axis=1).mean() > 0.8


def test_the_seed_decides_the_result():
    truth = one_hot(40, 4)
    streams, _ = embeddings_of(truth)
    data = training_set(streams, truth, slice(40))
    first, again, other = (fit(data, seed=it).classifier.scores(streams) for it in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


def test_given_validation_rows_train_nothing():
    truth = one_hot(80, 4)
    streams, _ = embeddings_of(truth)
    data = training_set(streams, truth, slice(80), may_refit=False)
    wrong = np.where(data.is_val[:, None], np.roll(truth, 1, axis=1), truth)
    one_epoch = Fusion(max_epochs=1)
    right, misled = (fit(it, one_epoch).classifier for it in (data, replace(data, truth=wrong)))
    assert np.array_equal(right.network["output_weight"], misled.network["output_weight"])
    assert np.array_equal(right.linear_path.ridge.weight, misled.linear_path.ridge.weight)


@pytest.mark.parametrize("copies", [1, 5])
def test_validation_scores_are_held_out_even_when_the_model_is_refitted(copies):
    originals = np.repeat(np.arange(48), copies)
    truth = one_hot(48, 4)
    noise, _ = embeddings_of(np.zeros_like(truth))
    data = training_set(take_rows(noise, originals), truth[originals], slice(None))
    fitted = fit(replace(data, units=originals))
    assert top_k(fitted.val_scores, data.truth[data.is_val], 1) < 0.5


def test_good_class_names_help_and_meaningless_ones_do_no_harm():
    truth = one_hot(1000, 10)
    streams, centres = embeddings_of(truth, noise=2.5)

    def score(embeddings):
        names = None if embeddings is None else ClassNames("generic", embeddings[:, None])
        classifier = fit(training_set(streams, truth, slice(40), names=names)).classifier
        test = take_rows(streams, slice(40, None))
        return mean_average_precision(classifier.probabilities(test), truth[40:])

    nameless = score(None)
    assert score(centres["generic"]) > nameless + 0.05
    assert score(np.random.default_rng(1).normal(size=(10, 32))) > nameless - 0.01


def test_training_stops_early_and_keeps_the_best_epoch():
    trained = train_network(network_task(Fusion(learning_rate=0.01, patience=4), noise=8))
    assert len(trained.val_loss) == trained.best_epoch + 4 < 200
    assert trained.val_loss[trained.best_epoch - 1] == min(trained.val_loss)


def test_resuming_from_any_epoch_gives_the_uninterrupted_weights():
    task, states = network_task(Fusion(max_epochs=4, batch_size=16)), []
    whole = train_network(task, after_epoch=lambda state: states.append(copy.deepcopy(state)))
    assert {state["refitting"] for state in states} == {False, True}
    for state in states:
        resumed = train_network(task, resume=state)
        assert resumed.val_loss == whole.val_loss
        assert all(np.array_equal(it, whole.weights[name]) for name, it in resumed.weights.items())


def test_divergence_is_reported():
    with pytest.raises(UserError, match="learning_rate"):
        train_network(network_task(Fusion(learning_rate=1e30)))


def test_class_names_do_not_bring_back_a_stream_that_is_left_out():
    truth = one_hot(40, 4)
    streams, centres = embeddings_of(truth)
    data = training_set(
        streams, truth, slice(40), names=ClassNames("generic", centres["generic"][:, None])
    )
    classifier = fit(data, Fusion(streams=["scene"], max_epochs=2)).classifier
    assert np.array_equal(
        classifier.scores({"scene": streams["scene"]}), classifier.scores(streams)
    )
