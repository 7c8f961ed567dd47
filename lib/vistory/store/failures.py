"""failures.parquet: the videos that have no features, and why."""

from collections.abc import Iterable
from dataclasses import asdict

import pyarrow as pa

from vistory.files import Location
from vistory.store.formats import read_table, write_table
from vistory.streams.features import Failure

_SCHEMA = pa.schema(
    {
        "video_id": pa.string(),
        "reason": pa.string(),
        "fingerprint": pa.string(),
        "will_retry": pa.bool_(),
    }
)


def read_failures(location: Location) -> list[Failure]:
    try:
        return [Failure(**row) for row in read_table(location).to_pylist()]
    except FileNotFoundError:
        return []


def write_failures(location: Location, failures: Iterable[Failure]) -> None:
    write_table(location, pa.Table.from_pylist([asdict(it) for it in failures], schema=_SCHEMA))
