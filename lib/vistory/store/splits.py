"""splits.parquet: the splits drawn so far, so that videos stay put when others are added."""

from collections.abc import Mapping

import pyarrow as pa

from vistory.files import Location
from vistory.store.formats import read_derived, write_derived

_SCHEMA = pa.schema({"video_id": pa.string(), "split": pa.string()})


def read_splits(location: Location, settings_digest: str) -> dict[str, str]:
    """Nothing, if they were drawn with other settings."""
    table = read_derived(location, settings_digest)
    if table is None:
        return {}
    return dict(zip(table["video_id"].to_pylist(), table["split"].to_pylist(), strict=True))


def write_splits(location: Location, settings_digest: str, splits: Mapping[str, str]) -> None:
    table = pa.table([list(splits), list(splits.values())], schema=_SCHEMA)
    write_derived(location, settings_digest, table)
