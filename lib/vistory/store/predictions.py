"""predictions.parquet: a row for each video, in plain Arrow types."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from vistory.arrays import Bools, Floats
from vistory.files import Location
from vistory.store.formats import write_pieces

_NAMES = pa.list_(pa.string())
_SCHEMA = pa.schema(
    {
        "video_id": pa.string(),
        "split": pa.string(),
        "given_labels": _NAMES,
        "labels": _NAMES,
        "scores": pa.list_(pa.float64()),
        "accepted_labels": _NAMES,
        "objects": _NAMES,
        "scenes": _NAMES,
        "subject": pa.string(),
        "verb": pa.string(),
        "object": pa.string(),
        "subject_confidence": pa.float64(),
        "verb_confidence": pa.float64(),
        "object_confidence": pa.float64(),
        "best_words": _NAMES,
    }
)


def class_columns(classes: Sequence[str], probabilities: Floats, accepted: Bools) -> dict[str, Any]:
    """`labels`, `scores` and `accepted_labels`, each best first."""
    order = np.argsort(-probabilities, axis=1, kind="stable")
    labels = pa.array(classes, pa.string()).take(order.ravel())
    scores, passed = (np.take_along_axis(it, order, 1).ravel() for it in (probabilities, accepted))
    offsets = pa.array(np.arange(len(order) + 1) * len(classes), pa.int32())
    accepted_offsets = pa.array(np.append(0, accepted.sum(axis=1).cumsum()), pa.int32())
    return {
        "labels": pa.ListArray.from_arrays(offsets, labels),
        "scores": pa.ListArray.from_arrays(offsets, scores.astype(np.float64)),
        "accepted_labels": pa.ListArray.from_arrays(accepted_offsets, labels.filter(passed)),
    }


def write_predictions(location: Location, pieces: Iterable[Mapping[str, Any]]) -> None:
    """Each piece holds some videos' columns. A column that it lacks is null."""

    def as_table(piece: Mapping[str, Any]) -> pa.Table:
        nulls = {field.name: pa.nulls(len(piece["video_id"]), field.type) for field in _SCHEMA}
        return pa.table({**nulls, **piece}, schema=_SCHEMA)

    write_pieces(location, _SCHEMA, map(as_table, pieces))
