"""Train the OSF network on Ray Train: one worker, or several that share each batch."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import ray
import ray.train
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

from vistory.config import Training
from vistory.console import Progress
from vistory.errors import UserError
from vistory.files import Location
from vistory.fusion.examples import NetworkTask, TrainedNetwork
from vistory.pipeline.cluster import silence
from vistory.store.formats import read_json, write_json

# The network is small: more threads than this only wait for each other.
_MOST_CPUS_PER_WORKER = 4
_RESTARTS = 3
_POLL_S = 5


def train_on_ray(task: NetworkTask, settings: Training, run: Location) -> TrainedNetwork:
    """Checkpoints go to the folder `run`, and a later call with that folder resumes from them."""
    silence("ray.train")
    workers, cpus = settings.workers, _cpus_per_worker(settings.workers)
    filesystem, storage = run.parent.arrow_filesystem()
    trainer_class: Any = DataParallelTrainer
    if workers > 1:
        # One worker needs no process group, whose store would listen on every interface.
        from ray.train.torch import TorchTrainer

        trainer_class = TorchTrainer
    trainer = trainer_class(
        _train_worker,
        train_loop_config={
            "shards": [ray.put(task.shard(worker, workers)) for worker in range(workers)],
            "settings": settings,
            "threads": cpus,
            "progress": run / "progress.json",
        },
        scaling_config=ray.train.ScalingConfig(
            num_workers=workers,
            use_gpu=settings.use_gpu,
            resources_per_worker={"CPU": cpus, "GPU": int(settings.use_gpu)},
        ),
        run_config=ray.train.RunConfig(
            name=run.name,
            storage_path=storage,
            storage_filesystem=filesystem,
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
            failure_config=ray.train.FailureConfig(max_failures=_RESTARTS),
        ),
    )
    with _showing_progress(run / "progress.json", task.settings.max_epochs):
        result = trainer.fit().return_value
    if isinstance(result, UserError):
        raise result
    assert isinstance(result, TrainedNetwork)
    return result


def _cpus_per_worker(workers: int) -> int:
    nodes = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    # Half a node at most, so that the job's own entrypoint or other work cannot block it.
    fitting = range(1, min(_MOST_CPUS_PER_WORKER, max(nodes) // 2) + 1)
    return max((it for it in fitting if sum(cpus // it for cpus in nodes) >= workers), default=1)


def _train_worker(arguments: dict[str, Any]) -> TrainedNetwork | UserError:
    # Imported here to keep torch out of the driver.
    import torch

    from vistory.fusion.training import State, train_network

    settings: Training = arguments["settings"]
    torch.set_num_threads(arguments["threads"])
    rank = ray.train.get_context().get_world_rank()
    device = torch.device("cpu")
    if settings.use_gpu:
        from ray.train.torch import get_device

        device = get_device()
    resume = None
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            resume = torch.load(Path(folder, "state.pt"), device, weights_only=True)
    saved = time.monotonic()

    def save_when_due(state: State) -> None:
        nonlocal saved
        # Every worker must report or none, so the first one's clock decides.
        due = torch.tensor(time.monotonic() - saved >= settings.checkpoint_every_s, device=device)
        if torch.distributed.is_initialized():
            torch.distributed.broadcast(due, 0)
        if not due:
            return
        with tempfile.TemporaryDirectory() as folder:
            if rank == 0:
                torch.save(state, Path(folder, "state.pt"))
                epochs = state["best_epoch"] if state["refitting"] else None
                write_json(arguments["progress"], {"epoch": state["epoch"], "refit_epochs": epochs})
            checkpoint = ray.train.Checkpoint.from_directory(folder) if rank == 0 else None
            ray.train.report({"val_loss": state["val_loss"][-1]}, checkpoint)
        saved = time.monotonic()

    task = ray.get(arguments["shards"][rank])
    try:
        return train_network(task, device=device, resume=resume, after_epoch=save_when_due)
    except UserError as error:
        # Returned, because Ray would retry it and then bury its message.
        return error


@contextmanager
def _showing_progress(file: Location, max_epochs: int) -> Iterator[None]:
    finished = threading.Event()

    def follow() -> None:
        progress, refit_epochs, epoch = None, None, 0
        while not finished.wait(_POLL_S):
            with suppress(OSError):
                if (now := read_json(file)) is None:
                    continue
                if progress is None or now["refit_epochs"] != refit_epochs:
                    refit_epochs, epoch = now["refit_epochs"], now["epoch"]
                    title = "with validation rows" if refit_epochs else "unless stopped early"
                    progress = Progress(title, refit_epochs or max_epochs, "epochs", done=epoch)
                elif now["epoch"] > epoch:
                    progress.advance(now["epoch"] - epoch)
                    epoch = now["epoch"]

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield
    finally:
        finished.set()
        follower.join()
