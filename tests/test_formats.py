"""Files of every format version must stay readable. Never rewrite those in tests/formats/."""

import json
from pathlib import Path

import numpy as np
import pytest

from vistory.config import Config, Sampling
from vistory.files import LocalPath
from vistory.pipeline.apply import find_models, with_recipe_of
from vistory.pipeline.story_features import Describer
from vistory.store.features import FeatureStore
from vistory.store.formats import FORMAT_VERSION
from vistory.streams.hub import HubModel
from vistory.streams.recipe import Recipe

RECIPE = Recipe(
    {stream: HubModel(stream, stream, "classifier") for stream in ("object", "generic", "scene")},
    Sampling(),
)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_stored_features_and_models_give_what_they_gave(version):
    folder = Path(__file__).parent / "formats" / str(version)
    expected = json.loads((folder / "expected.json").read_text())
    store = FeatureStore(LocalPath(folder / "features"), RECIPE)
    videos, models = store.index(), find_models(LocalPath(folder))
    assert with_recipe_of(models.classifier, Config()).sampling.frames == 2

    probabilities = models.classifier.classifier.probabilities(store.mean_embeddings(videos))
    assert probabilities == pytest.approx(np.array(expected["probabilities"]), abs=1e-4)
    teller = models.story.teller
    describer = Describer(store, models.classifier.heads["object"], teller.levels.settings)
    words, confidences = teller.tell(describer(videos))
    assert words == expected["words"]
    assert confidences == pytest.approx(np.array(expected["confidences"]), abs=1e-4)
