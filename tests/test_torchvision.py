"""The paper preset's backbones. Their weights are not public, so these are random."""

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from skimage import data

from vistory.config import Torchvision, parse_config
from vistory.errors import UserError
from vistory.streams.checkpoint import resolve_checkpoint
from vistory.streams.encoder import Encoder, load_tower
from vistory.streams.recipe import resolve_recipe
from vistory.streams.torchvision_nets import load_last_layer


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "labels.txt").write_text("n02123045 tabby, tabby cat\n/a/art_studio 1\nhay bale\n")
    return str(tmp_path / "labels.txt")


@pytest.mark.parametrize("architecture", ["vgg19", "vgg16", "alexnet"])
def test_fc8_and_fc6_are_the_networks_own(tmp_path, labels, architecture):
    torch.manual_seed(0)
    model = torchvision.models.get_model(architecture, num_classes=3).eval()
    weights = tmp_path / "weights.pth"
    torch.save({"state_dict": {f"module.{k}": v for k, v in model.state_dict().items()}}, weights)
    picture = Image.fromarray(data.astronaut()).resize((256, 256))
    fc6 = []
    first = next(it for it in model.classifier if isinstance(it, torch.nn.Linear))
    first.register_forward_hook(lambda _, __, output: fc6.append(output.relu().numpy()))
    with torch.no_grad():
        fc8 = model(
            torchvision.models.get_model_weights(architecture).DEFAULT.transforms()(picture)[None]
        )

    def load(layer):
        files = {"weights": str(weights), "labels": labels}
        net = resolve_checkpoint(Torchvision(architecture=architecture, layer=layer, **files), {})
        tower = load_tower(net)
        encoder = Encoder({"it": tower}, device="cpu", precision="fp32")
        return net, encoder.encode([{"it": tower.view.of(picture)}])["it"]

    assert load("fc6")[1] == pytest.approx(fc6[0], abs=1e-4)
    net, embedding = load("fc8")
    weight, bias, names, _ = load_last_layer(net)
    assert embedding @ weight.T + bias == pytest.approx(np.asarray(fc8), abs=1e-4)
    assert names == ["tabby", "art studio", "hay bale"]
    weights.unlink()


def test_the_paper_preset_names_its_backbones_and_asks_for_scene_weights(labels):
    with pytest.raises(UserError, match=r"backbones\.scene\.weights"):
        resolve_recipe(parse_config("preset: paper"), {})
    files = [f"backbones.scene.weights={labels}", f"backbones.scene.labels={labels}"]
    recipe = resolve_recipe(parse_config("preset: paper", files), {})
    assert {stream: (it.architecture, it.layer) for stream, it in recipe.columns.items()} == {
        "object": ("vgg19", "fc8"),
        "generic": ("vgg19", "fc6"),
        "scene": ("vgg16", "fc8"),
        "story": ("alexnet", "fc8"),
    }
    with pytest.raises(UserError, match="not a PyTorch state dict"):
        load_last_layer(recipe.backbones["scene"])
