"""Size the pool of extraction actors to the hardware and the work."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vistory.config import Extraction
from vistory.errors import UserError
from vistory.files import Entry

_ACTOR_MEMORY_BYTES = 2 * 2**30
_MOST_CPUS_PER_GPU = 16
_MOST_SPARE_CPUS = 8
_TASKS_LEFT_PER_ACTOR = 4


@dataclass(frozen=True)
class PoolPlan:
    actors: int
    #: Of each actor.
    cpus: int
    on_gpu: bool
    batch_frames: int

    @property
    def torch_threads(self) -> int:
        return 1 if self.on_gpu else self.cpus

    @property
    def decoders(self) -> int:
        # On a CPU actor decoders mostly wait, for the encoder or the store.
        return max(2, self.cpus if self.on_gpu else self.cpus // 2)


def plan_pool(
    nodes: Sequence[Mapping[str, float]], free_cpus: float, videos: int, settings: Extraction
) -> PoolPlan:
    """`nodes` holds each node's Ray resources."""
    gpu_nodes = [node for node in nodes if node.get("GPU", 0) >= 1]
    on_gpu = settings.device == "gpu" or (settings.device == "auto" and bool(gpu_nodes))
    if on_gpu and not gpu_nodes:
        raise UserError("extraction.device is gpu, but Ray has no node with a GPU.")
    workers = gpu_nodes if on_gpu else [node for node in nodes if node.get("CPU", 0) >= 1]
    most_actors = min(settings.actors or videos, videos)
    cpus = settings.cpus_per_actor or (
        _cpus_per_gpu(workers)
        if on_gpu
        else _cpus_per_actor(workers, int(free_cpus // most_actors))
    )
    room = sum(
        int(min(node.get("CPU", 0) // cpus, node["GPU"] if on_gpu else math.inf))
        for node in workers
    )
    if workers and not room:
        raise UserError(
            f"No node has the {cpus} CPUs that an actor needs (extraction.cpus_per_actor)."
        )
    # With no worker up, one pending actor is what makes an autoscaler start one.
    actors = max(1, min(room, most_actors))
    return PoolPlan(actors, cpus, on_gpu, settings.batch_frames or (128 if on_gpu else 8))


def divide(videos: Sequence[Entry], plan: PoolPlan) -> list[list[Entry]]:
    """Tasks small enough to end together and to show progress, large enough to fill batches."""
    most_videos, most_bytes = (512, 2**32) if plan.on_gpu else (32, 2**28)
    tasks: list[list[Entry]] = []
    room_videos = room_bytes = 0
    for done, video in enumerate(videos):
        if room_videos <= 0 or room_bytes <= 0:
            # Tasks shrink towards the end, so that no actor is left with a long last one.
            share = (len(videos) - done) // (plan.actors * _TASKS_LEFT_PER_ACTOR)
            least = plan.batch_frames // 8
            room_videos, room_bytes = min(max(share, least, 1), most_videos), most_bytes
            tasks.append([])
        tasks[-1].append(video)
        room_videos -= 1
        room_bytes -= video.size
    return tasks


def _cpus_per_gpu(nodes: Sequence[Mapping[str, float]]) -> int:
    # One CPU is left, in case the job's entrypoint has reserved it.
    least = min(int((node.get("CPU", 0) - 1) // node["GPU"]) for node in nodes)
    return min(max(least, 1), _MOST_CPUS_PER_GPU)


def _cpus_per_actor(nodes: Sequence[Mapping[str, float]], spare_cpus: int) -> int:
    """One-thread actors are the most efficient. They get more when memory or work is short."""
    if not nodes:
        return 1
    for_memory = max(
        math.ceil(node["CPU"] / max(1, node.get("memory", 0) // _ACTOR_MEMORY_BYTES))
        for node in nodes
    )
    for_work = min(spare_cpus, _MOST_SPARE_CPUS)
    return min(max(for_memory, for_work, 1), *(int(node["CPU"]) for node in nodes))
