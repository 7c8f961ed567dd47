"""Names for the array types that travel between the packages."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Pixels: TypeAlias = NDArray[np.uint8]
#: One (videos, width) matrix per stream name.
Streams: TypeAlias = Mapping[str, Floats]


def take_rows(streams: Streams, rows: Ints | Bools | slice) -> dict[str, Floats]:
    return {name: values[rows] for name, values in streams.items()}


def unit_length(vectors: Floats) -> Floats:
    """Scale each row to length 1; a zero row stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    unit: Floats = vectors / np.maximum(lengths, 1e-12)
    return unit
