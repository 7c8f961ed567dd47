"""Backbones from timm: an embedding, and the linear layer that names what it shows."""

import json
from pathlib import Path
from typing import Any

import timm
import torch
from PIL import Image
from timm.data.config import resolve_model_data_config
from timm.data.imagenet_info import ImageNetInfo, infer_imagenet_subset
from torch import nn

from vistory.arrays import Floats
from vistory.errors import UserError
from vistory.streams.tower import Tower, View


class _BeforeLastLayer(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: torch.Tensor) -> Any:
        return self.model.forward_head(self.model.forward_features(images), pre_logits=True)


def load_tower(folder: Path) -> Tower:
    model = _load(folder)
    data = resolve_model_data_config(model)
    _, height, width = data["input_size"]
    crop = None if data["crop_mode"] == "squash" else min(data["crop_pct"], 1.0)
    view = View(width, height, crop, Image.Resampling[data["interpolation"].upper()])
    return Tower(_BeforeLastLayer(model), view, data["mean"], data["std"], unit_length=False)


def load_last_layer(folder: Path) -> tuple[Floats, Floats, list[str], list[str]]:
    """The weight (classes, width) and bias, and each class's name and id (a WordNet synset)."""
    model = _load(folder)
    layer = model.get_classifier()
    if not isinstance(layer, nn.Linear | nn.Conv2d):
        raise UserError(f"The backbone in {folder} does not end in one linear layer of classes.")
    weight = layer.weight.detach().flatten(1)
    bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()
    return weight.numpy(), bias.numpy(), *_class_names(model, folder)


def _load(folder: Path) -> Any:
    return timm.create_model(f"local-dir:{folder}", pretrained=True).eval()


def _class_names(model: Any, folder: Path) -> tuple[list[str], list[str]]:
    config = json.loads((folder / "config.json").read_bytes())
    if ids := config.get("label_names"):
        descriptions = config.get("label_descriptions") or {}
        return [descriptions.get(id_, id_).partition(",")[0] for id_ in ids], ids
    subset = infer_imagenet_subset(model)
    if subset is None:
        raise UserError(f"The classes of {folder} have no names: add label_names to config.json.")
    info = ImageNetInfo(subset)
    ids = info.label_names()
    return [info.label_name_to_description(id_).partition(",")[0] for id_ in ids], ids
