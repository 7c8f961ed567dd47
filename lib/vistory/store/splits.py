"""splits.parquet: the splits drawn so far, so that videos stay put when others are added."""

from collections.abc import Mapping

import pyarrow as pa

from vistory.files import Location
from vistory.store.formats import read_table, write_table

_SCHEMA = pa.schema({"video_id": pa.string(), "split": pa.string()})


def read_splits(location: Location, settings_digest: str) -> dict[str, str]:
    """Nothing, if they were drawn with other settings."""
    try:
        table = read_table(location)
    except FileNotFoundError:
        return {}
    if table.schema.metadata.get(b"settings") != settings_digest.encode():
        return {}
    return dict(zip(table["video_id"].to_pylist(), table["split"].to_pylist(), strict=True))


def write_splits(location: Location, settings_digest: str, splits: Mapping[str, str]) -> None:
    schema = _SCHEMA.with_metadata({"settings": settings_digest})
    write_table(location, pa.table([list(splits), list(splits.values())], schema=schema))
