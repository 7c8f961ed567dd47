"""The OSF network: a hidden layer for each stream, one that fuses them, and a score per class.

It is written with operators only, so torch trains it and numpy runs it.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

from vistory.arrays import Floats
from vistory.config import Fusion

Weights: TypeAlias = dict[str, Floats]
_Array = TypeVar("_Array", bound=Any)


def initial_weights(
    widths: Mapping[str, int], outputs: int, settings: Fusion, seed: int
) -> Weights:
    """Matrices are (inputs, outputs). `STREAM_fusion` is that stream's rows of the second layer."""
    random = np.random.default_rng(seed)
    units = {stream: settings.units_for(stream) for stream in widths}
    fused, all_units = settings.fusion_units, sum(units.values())
    shapes_and_fan_in = {
        "fusion_bias": ((fused,), all_units),
        "output_weight": ((fused, outputs), fused),
        "output_bias": ((outputs,), fused),
    }
    for stream, width in widths.items():
        shapes_and_fan_in |= {
            f"{stream}_weight": ((width, units[stream]), width),
            f"{stream}_bias": ((units[stream],), width),
            f"{stream}_fusion": ((units[stream], fused), all_units),
        }
    return {
        name: (random.uniform(-1, 1, shape) / np.sqrt(fan_in)).astype(np.float32)
        for name, (shape, fan_in) in shapes_and_fan_in.items()
    }


def forward(
    weights: Mapping[str, _Array],
    streams: Mapping[str, _Array],
    dropout: Callable[[_Array], _Array] = lambda units: units,
) -> _Array:
    """(videos, width) for each stream to (videos, outputs) scores before the softmax."""
    fused = weights["fusion_bias"]
    for stream, values in streams.items():
        units = values @ weights[f"{stream}_weight"] + weights[f"{stream}_bias"]
        fused = fused + dropout(units.clip(min=0)) @ weights[f"{stream}_fusion"]
    scores: _Array = dropout(fused.clip(min=0)) @ weights["output_weight"] + weights["output_bias"]
    return scores
