"""Independent pieces of work on shared data, as Ray tasks."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from vistory.console import Progress
from vistory.errors import UserError
from vistory.pipeline.job import Job

_Shared = TypeVar("_Shared")
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_in_tasks(
    job: Job,
    function: Callable[[_Shared, _Item], _Result],
    shared: _Shared,
    items: Sequence[_Item],
    progress: tuple[str, str] | None = None,
) -> list[_Result]:
    """`shared` is put in the object store once. `progress` is a title and a unit."""
    job.connect()
    import ray

    shared_reference = ray.put(shared)
    task = ray.remote(function)
    pending = references = [task.remote(shared_reference, item) for item in items]
    shown = Progress(progress[0], len(items), progress[1]) if progress else None
    try:
        while pending:
            done, pending = ray.wait(pending)
            ray.get(done)
            if shown:
                shown.advance(1)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, UserError):
            raise error.cause from None
        raise
    return ray.get(references)
