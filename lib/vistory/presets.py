"""The papers' settings, as changes to the defaults."""

from typing import Any

_PAPER_METHODS: dict[str, Any] = {
    "fusion": {
        "equal_lengths": False,
        "linear_path": False,
        "use_class_names": False,
        "input_dropout": 0,
        "dropout": 0,
        "mixup": 0,
        "weight_decay": 0,
    },
    "explanations": {"method": "ascent"},
    "zero_shot": {"method": "osr"},
    "story": {
        "background": "scores",
        "foreground_weight": 1,
        "all_captions": False,
        "word_gain": 0,
        "second_level_share": 0,
        "merge_people": True,
    },
}
_PAPER_BACKBONES = {
    "object": {"architecture": "vgg19"},
    "scene": {"architecture": "vgg16"},
    "generic": {"architecture": "vgg19", "layer": "fc6"},
    "story": {"architecture": "alexnet"},
}
PRESETS = {
    "paper-methods": _PAPER_METHODS,
    "paper": _PAPER_METHODS | {"backbones": _PAPER_BACKBONES},
}
