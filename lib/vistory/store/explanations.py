"""explanations.parquet and class_groups.parquet."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from vistory.store.formats import read_derived, write_derived
from vistory.store.out import Out

_EXPLANATIONS = pa.schema(
    {
        "label": pa.string(),
        "stream": pa.string(),
        "rank": pa.int32(),
        "name": pa.string(),
        "score": pa.float64(),
        "method": pa.string(),
    }
)
_GROUPS = pa.schema(
    {
        "label": pa.string(),
        "osr_group": pa.int32(),
        "word_group": pa.int32(),
        "similar_labels": pa.list_(pa.string()),
        "similarities": pa.list_(pa.float64()),
    }
)


def explanations_are_from(out: Out, inputs: str) -> bool:
    places = (out.explanations, out.class_groups)
    return all(read_derived(place, inputs, ["label"]) is not None for place in places)


def write_explanations(
    out: Out, inputs: str, names: Sequence[dict[str, Any]], groups: Sequence[dict[str, Any]]
) -> None:
    write_derived(out.explanations, inputs, pa.Table.from_pylist(names, _EXPLANATIONS))
    write_derived(out.class_groups, inputs, pa.Table.from_pylist(groups, _GROUPS))
