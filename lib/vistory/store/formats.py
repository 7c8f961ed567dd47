"""Parquet and JSON files that carry a format version."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from vistory.errors import UserError
from vistory.files import Location

FORMAT_VERSION = 1
_VERSION_KEY = b"vistory_format_version"
_INPUTS_KEY = b"inputs"


def write_table(location: Location, table: pa.Table) -> None:
    write_pieces(location, table.schema, [table])


def write_pieces(location: Location, schema: pa.Schema, pieces: Iterable[pa.Table]) -> None:
    """Only one piece at a time is held uncompressed."""
    versioned = schema.with_metadata({**(schema.metadata or {}), _VERSION_KEY: str(FORMAT_VERSION)})
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, versioned, compression="zstd") as writer:
        for piece in pieces:
            writer.write_table(piece)
    location.write(sink.getvalue().to_pybytes())


def read_table(
    location: Location, columns: Sequence[str] | None = None, size: int | None = None
) -> pa.Table:
    """Given the file's `size`, only the bytes of the wanted columns are fetched."""
    with pa.BufferReader(location.read()) if size is None else location.open(size) as source:
        try:
            file = pq.ParquetFile(source)
            _check_version(location, int((file.metadata.metadata or {}).get(_VERSION_KEY, 0)))
            return file.read(columns, use_threads=False)
        except pa.ArrowInvalid as error:
            raise UserError(f"{location} is damaged ({error}). Delete it and run again.") from None


def write_derived(location: Location, inputs: str, table: pa.Table) -> None:
    """Record the digest of the inputs that the table was made from."""
    write_table(location, table.replace_schema_metadata({_INPUTS_KEY: inputs}))


def read_derived(
    location: Location, inputs: str, columns: Sequence[str] | None = None
) -> pa.Table | None:
    """None if there is no such table, or if it was made from other inputs."""
    try:
        table = read_table(location, columns)
    except FileNotFoundError:
        return None
    return table if table.schema.metadata.get(_INPUTS_KEY) == inputs.encode() else None


def write_json(location: Location, document: Mapping[str, Any]) -> None:
    versioned = {"format_version": FORMAT_VERSION, **document}
    location.write(f"{json.dumps(versioned, indent=2, ensure_ascii=False)}\n".encode())


def read_json(location: Location) -> dict[str, Any] | None:
    """None if there is no such file."""
    try:
        document: dict[str, Any] = json.loads(location.read())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise UserError(f"{location} is damaged ({error}).") from None
    _check_version(location, document.get("format_version", 0))
    return document


def _check_version(location: Location, version: int) -> None:
    if version == 0:
        raise UserError(f"{location} was not written by vistory. Move it somewhere else.")
    if version > FORMAT_VERSION:
        raise UserError(
            f"{location} has format version {version}, and this vistory reads up to "
            f"{FORMAT_VERSION}. Upgrade vistory."
        )
