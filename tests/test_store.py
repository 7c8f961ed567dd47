import json

import numpy as np
import pytest

from tests.synthetic import QUICK, embeddings_of, one_hot, random_heads, training_set
from vistory.config import Sampling
from vistory.errors import UserError
from vistory.files import Entry, LocalPath
from vistory.fusion.classifier import fit_classifier
from vistory.fusion.names import ClassNames
from vistory.fusion.training import train_network
from vistory.store.features import FeatureStore
from vistory.store.model import Model, load_model, save_model
from vistory.streams.features import VideoFeatures
from vistory.streams.hub import HubModel
from vistory.streams.recipe import Recipe

TRUTH = one_hot(40, 4)
STREAMS, CENTRES = embeddings_of(TRUTH)


def trained_model(seed=0):
    data = training_set(
        STREAMS, TRUTH, slice(40), names=ClassNames("generic", CENTRES["generic"][:, None])
    )
    classifier = fit_classifier(data, QUICK, seed, train_network).classifier
    return Model("digest", {}, {}, {}, list("abcd"), classifier, random_heads())


def test_a_saved_model_predicts_the_same_and_replaces_only_its_own_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    model = trained_model()
    save_model(LocalPath(tmp_path), trained_model(seed=1))
    save_model(LocalPath(tmp_path), model)
    loaded = load_model(LocalPath(tmp_path))
    expected = model.classifier.probabilities(STREAMS)
    assert loaded.classifier.probabilities(STREAMS) == pytest.approx(expected, abs=1e-6)
    assert loaded.heads["scene"].names == model.heads["scene"].names
    assert sorted(it.suffix for it in tmp_path.iterdir()) == [".json", ".safetensors", ".txt"]


def test_a_newer_or_damaged_model_is_refused(tmp_path):
    save_model(LocalPath(tmp_path), trained_model())
    next(tmp_path.glob("*.safetensors")).write_bytes(b"cut")
    with pytest.raises(UserError, match="missing or damaged"):
        load_model(LocalPath(tmp_path))
    (tmp_path / "model.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="format version 99"):
        load_model(LocalPath(tmp_path))


def features(video_id, fingerprint, value):
    frames = np.array([[value, 0], [value, 2]], np.float32)
    return VideoFeatures(video_id, fingerprint, "", 1, [0, 1], False, b"", {"object": frames})


def test_repeated_and_replaced_rows_go_and_those_of_vanished_videos_stay(tmp_path):
    backbone = HubModel("name", "revision", "classifier")
    recipe = Recipe({"object": backbone, "scene": backbone}, Sampling())
    store = FeatureStore(LocalPath(tmp_path), recipe)
    store.add([features("a", "1-x", 1), features("b", "1-old", 2), features("gone", "1-x", 3)])
    store.add([features("a", "1-x", 1), features("b", "1-new", 4)])
    listed = {"a": Entry("a", 1, "x"), "b": Entry("b", 1, "new")}
    assert store.drop_stale_rows(store.index(), listed)
    index = sorted(store.index(), key=lambda video: video.video_id)
    assert [video.video_id for video in index] == ["a", "b", "gone"]
    assert store.mean_embeddings(index)["scene"].tolist() == [[1, 1], [4, 1], [3, 1]]
