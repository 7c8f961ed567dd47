"""trials.parquet: a sweep's trials so far. It is also what an interrupted sweep resumes from."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

import pyarrow as pa

from vistory.files import Location
from vistory.store.formats import read_derived, write_derived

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
    table = read_derived(location, inputs)
    return [] if table is None else [Trial(**row) for row in table.to_pylist()]


def write_trials(location: Location, inputs: str, trials: Iterable[Trial]) -> None:
    rows = [asdict(it) for it in sorted(trials, key=lambda it: (it.part, it.trial))]
    write_derived(location, inputs, pa.Table.from_pylist(rows, _SCHEMA))
