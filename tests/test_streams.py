import numpy as np
import pytest
import timm
import torch
from PIL import Image
from skimage import data

from tests.conftest import SMALL_BACKBONE
from vistory.arrays import unit_length
from vistory.config import Config, Sampling, parse_config
from vistory.corpus.listing import list_videos
from vistory.files import LocalPath
from vistory.streams.checkpoint import resolve_checkpoint
from vistory.streams.class_names import words_of
from vistory.streams.encoder import Encoder, load_tower
from vistory.streams.extractor import Extractor
from vistory.streams.heads import load_heads, scene_names
from vistory.streams.recipe import resolve_recipe

CAT = Image.fromarray(data.chelsea())


def encode(backbone, precision):
    tower = load_tower(resolve_checkpoint(backbone, {}))
    encoder = Encoder({"it": tower}, device="cpu", precision=precision)
    return encoder.encode([{"it": tower.view.of(CAT)}])["it"]


@pytest.fixture(scope="module")
def heads():
    return load_heads(resolve_recipe(Config(), {}), ["kitchen", "forest"], show_people=False)


def test_embedding_and_head_give_timms_own_scores(heads):
    model = timm.create_model(f"hf-hub:{Config().backbones.object}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    with torch.no_grad():
        expected = model(transform(CAT)[None]).numpy()
    scores = heads["object"].scores(encode(Config().backbones.object, "fp32"))
    assert scores.shape == (1, 21843)
    assert np.corrcoef(scores[0], expected[0])[0, 1] > 0.99


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_reduced_precision_keeps_the_embedding(precision):
    exact, reduced = (encode(Config().backbones.object, it) for it in ("fp32", precision))
    assert not np.array_equal(exact, reduced)
    assert (unit_length(exact) * unit_length(reduced)).sum() > 0.98


def test_people_are_not_named_except_in_harmless_roles(heads):
    head = heads["object"]
    shown = {name for name, is_shown in zip(head.names, head.shown, strict=True) if is_shown}
    assert {"trumpeter", "skier", "tabby", "trombone"} <= shown
    judgements = {"loser", "wimp", "alcoholic", "foreigner", "bitch"}
    everyone = load_heads(resolve_recipe(Config(), {}), ["kitchen", "forest"], show_people=True)
    assert judgements <= set(everyone["object"].names)
    assert not judgements & set(head.names)
    assert 18_500 < head.shown.sum() < 19_200


def test_scene_lists():
    assert len(set(scene_names(None))) >= 300
    places = ["/a/apartment_building/outdoor 8", "/b/bar 39", "route 66", "route 66"]
    assert scene_names(places) == ["apartment building outdoor", "bar", "route 66"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ApplyEyeMakeup", "apply eye makeup"),
        ("riding_mule", "riding mule"),
        ("sports/actions", "sports actions"),
        ("TVShows", "tv shows"),
        ("Rubik's cube (café)", "rubik's cube café"),
    ],
)
def test_class_names_become_words(name, words):
    assert words_of(name) == words.split()


def test_only_weights_and_sampling_make_a_new_recipe():
    def recipe(*assignments):
        return resolve_recipe(parse_config("", assignments), {}).id

    assert recipe("extraction.precision=fp32", "names.scene_list=mine.txt", "seed=1") == recipe()
    assert recipe("sampling.frames=4") != recipe() != recipe(f"backbones.object={SMALL_BACKBONE}")


def test_batches_span_videos_without_mixing_them_up(clips):
    collection = list_videos(LocalPath(clips / "demo"))
    videos = list(collection.videos.values())[::7]
    towers = {"object": load_tower(resolve_checkpoint(SMALL_BACKBONE, {}))}
    encoder = Encoder(towers, device="cpu", precision="fp32")
    extractor = Extractor(encoder, Sampling(frames=3), decoders=2, batch_frames=4)
    together = list(extractor.extract(collection.root, videos))
    for video, result in zip(videos, together, strict=True):
        (alone,) = extractor.extract(collection.root, [video])
        assert result.video_id == video.path
        assert result.embeddings["object"] == pytest.approx(alone.embeddings["object"], abs=1e-3)
