"""trials.parquet: a sweep's trials so far. It is also what an interrupted sweep resumes from."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

import pyarrow as pa

from vistory.files import Location
from vistory.store.formats import read_table, write_table

_SCHEMA = pa.schema(
    {
        "part": pa.string(),
        "trial": pa.int32(),
        "settings": pa.string(),
        "metric": pa.string(),
        "score": pa.float64(),
        "status": pa.string(),
        "seconds": pa.float64(),
    }
)


@dataclass(frozen=True)
class Trial:
    part: str
    trial: int
    #: JSON: the settings that differ from trial 0's.
    settings: str
    metric: str
    score: float | None
    status: str
    seconds: float


def read_trials(location: Location, inputs: str) -> list[Trial]:
    """Nothing, if they were run on other inputs."""
    try:
        table = read_table(location)
    except FileNotFoundError:
        return []
    is_current = table.schema.metadata.get(b"inputs") == inputs.encode()
    return [Trial(**row) for row in table.to_pylist()] if is_current else []


def write_trials(location: Location, inputs: str, trials: Iterable[Trial]) -> None:
    rows = [asdict(it) for it in sorted(trials, key=lambda it: (it.part, it.trial))]
    write_table(location, pa.Table.from_pylist(rows, _SCHEMA.with_metadata({"inputs": inputs})))
