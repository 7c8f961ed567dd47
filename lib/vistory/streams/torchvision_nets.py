"""The papers' backbones, and any other torchvision classifier, with weights from a file."""

import pickle
from pathlib import Path
from typing import Any

import torch
import torchvision
from PIL import Image
from safetensors.torch import load_file
from torch import nn

from vistory.arrays import Floats
from vistory.errors import UserError
from vistory.streams.checkpoint import TorchvisionNet
from vistory.streams.tower import Tower, View


def load_tower(net: TorchvisionNet) -> Tower:
    model, layers = _load(net)
    # What is left ends in FC6's rectified output, or in the input of the class layer.
    for name in layers[1:] if net.layer == "fc6" else layers[-1:]:
        model.set_submodule(name, nn.Identity())
    steps = _public_weights(net).transforms()
    side = steps.crop_size[0]
    view = View(side, side, side / steps.resize_size[0], Image.Resampling[steps.interpolation.name])
    return Tower(model, view, steps.mean, steps.std, unit_length=False)


def load_last_layer(net: TorchvisionNet) -> tuple[Floats, Floats, list[str], list[str]]:
    """The weight (classes, width) and bias, and each class's name and id."""
    model, layers = _load(net)
    layer = model.get_submodule(layers[-1])
    names, ids = net.class_names() or (_public_weights(net).meta["categories"],) * 2
    if len(names) != layer.out_features:
        raise UserError(
            f"{net.name} has {layer.out_features:,} classes, but its `labels` name {len(names):,}."
        )
    return layer.weight.detach().numpy(), layer.bias.detach().numpy(), list(names), list(ids)


def _public_weights(net: TorchvisionNet) -> Any:
    if net.architecture not in torchvision.models.list_models(torchvision.models):
        raise UserError(f"torchvision has no classifier named '{net.architecture}'.")
    return torchvision.models.get_model_weights(net.architecture).DEFAULT


def _load(net: TorchvisionNet) -> tuple[Any, list[str]]:
    """The model, and the names of its linear layers."""
    public = _public_weights(net)
    state = _read_state(Path(net.weights)) if net.weights else public.get_state_dict(progress=False)

    def empty_model(**options: int) -> Any:
        with torch.device("meta"):
            return torchvision.models.get_model(net.architecture, **options)

    layers = [name for name, it in empty_model().named_modules() if isinstance(it, nn.Linear)]
    if not layers or (net.layer == "fc6" and len(layers) != 3):
        raise UserError(f"{net.architecture} has no layer {net.layer}.")
    try:
        model = empty_model(num_classes=len(state[f"{layers[-1]}.bias"]))
        model.load_state_dict(state, assign=True)
    except (KeyError, RuntimeError) as error:
        raise UserError(
            f"{net.name} does not fit torchvision's {net.architecture}: {str(error)[:300]}"
        ) from None
    return model.float().eval(), layers


def _read_state(path: Path) -> dict[str, torch.Tensor]:
    if path.suffix == ".safetensors":
        return load_file(path)
    try:
        saved = torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError):
        raise UserError(f"{path} is not a PyTorch state dict.") from None
    # Training scripts often wrap the weights, and save them from inside DataParallel.
    state = saved.get("state_dict", saved)
    return {name.replace("module.", ""): values for name, values in state.items()}
