"""explanations.parquet and class_groups.parquet."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from vistory.store.formats import read_table, write_table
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
    try:
        tables = [read_table(it, ["label"]) for it in (out.explanations, out.class_groups)]
    except FileNotFoundError:
        return False
    return all(table.schema.metadata.get(b"inputs") == inputs.encode() for table in tables)


def write_explanations(
    out: Out, inputs: str, names: Sequence[dict[str, Any]], groups: Sequence[dict[str, Any]]
) -> None:
    for place, rows, schema in (
        (out.explanations, names, _EXPLANATIONS),
        (out.class_groups, groups, _GROUPS),
    ):
        write_table(place, pa.Table.from_pylist(rows, schema.with_metadata({"inputs": inputs})))
