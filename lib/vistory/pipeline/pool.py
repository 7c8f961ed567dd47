"""Extraction on Ray Data. Paths travel through Ray; pixels and embeddings never do."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain
from typing import Any

import pyarrow as pa
import ray
import ray.data

from vistory.config import Extraction
from vistory.console import Progress, count, say
from vistory.errors import UserError
from vistory.files import Entry, Location
from vistory.pipeline.cluster import core_silenced, silence
from vistory.pipeline.pool_plan import PoolPlan, divide, plan_pool
from vistory.store.features import FeatureStore
from vistory.streams.features import Failure, VideoFeatures

# The most finished work that an actor holds in memory only.
_COMMIT_EVERY_S = 30


def extract_in_pool(
    root: Location, videos: Sequence[Entry], store: FeatureStore, settings: Extraction
) -> tuple[list[Failure], dict[str, Any]]:
    """Store the videos' features. Returns the failures, and figures on how the work went."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    plan = plan_pool(nodes, ray.available_resources().get("CPU", 0), len(videos), settings)
    hardware = f"{'1 GPU and ' if plan.on_gpu else ''}{count(plan.cpus, 'CPU')}"
    say(f"  starting {count(plan.actors, 'actor')} with {hardware} each")
    _configure_ray_data()
    # A row is a whole task, so that Ray neither cuts nor joins them.
    tasks = [{"videos": [asdict(video) for video in task]} for task in divide(videos, plan)]
    reports = ray.data.from_items(tasks, override_num_blocks=len(tasks)).map_batches(
        ExtractionActor,
        fn_constructor_args=(root, store, plan, settings),
        batch_format="pyarrow",
        batch_size=1,
        compute=ray.data.ActorPoolStrategy(size=plan.actors, max_tasks_in_flight_per_actor=2),
        num_cpus=plan.cpus,
        num_gpus=int(plan.on_gpu),
    )
    rows = iter(reports.iter_batches(batch_size=1, batch_format="pyarrow", prefetch_batches=0))
    all_reports = (json.loads(row["report"][0].as_py()) for row in rows)
    # Ray's core takes Ray Data's own way of starting an actor for a mistake, and says so.
    with core_silenced():
        first = next(all_reports)
    # The clock starts with the first task, after the actors have loaded their weights.
    started = time.monotonic() - first.get("seconds", 0)
    progress = Progress("extracted", len(videos), "videos", elapsed_s=first.get("seconds", 0))
    failures: list[Failure] = []
    precisions, frames = set(), 0
    for report in chain([first], all_reports):
        if "error" in report:
            raise UserError(report["error"])
        failures += [Failure(**failure) for failure in report["failures"]]
        precisions.add(report["precision"])
        frames += report["frames"]
        progress.advance(report["videos"])
    return failures, {
        "device": "gpu" if plan.on_gpu else "cpu",
        "precision": "/".join(sorted(precisions)),
        "actors": plan.actors,
        "frames": frames,
        "steady_state_s": time.monotonic() - started,
    }


def _configure_ray_data() -> None:
    silence("ray.data")
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    context.print_on_execution_start = False


class ExtractionActor:
    """Holds the backbones, and commits each task's features to the store itself."""

    def __init__(
        self, root: Location, store: FeatureStore, plan: PoolPlan, settings: Extraction
    ) -> None:
        self._root, self._store, self._plan, self._settings = root, store, plan, settings
        self._error = None
        try:
            self._load()
        except (UserError, OSError) as error:
            # Reported as a result, because Ray buries an exception's message in its own.
            self._error = str(error)

    def __call__(self, task: pa.Table) -> pa.Table:
        videos = [Entry(**video) for video in task["videos"][0].as_py()]
        try:
            report = {"error": self._error} if self._error else self._extract(videos)
        except (UserError, OSError) as error:
            report = {"error": str(error)}
        return pa.table({"report": [json.dumps(report)]})

    def _load(self) -> None:
        # Imported here to keep torch out of the driver.
        import torch

        from vistory.streams.encoder import Encoder, load_tower
        from vistory.streams.extractor import Extractor
        from vistory.streams.precision import best_precision

        plan, recipe = self._plan, self._store.recipe
        torch.set_num_threads(plan.torch_threads)
        device = "cuda" if plan.on_gpu else "cpu"
        if plan.on_gpu and not torch.cuda.is_available():
            raise UserError("Ray found a GPU that torch cannot use. Set extraction.device=cpu.")
        asked = self._settings.precision
        self._precision = best_precision(device) if asked == "auto" else asked
        towers = {name: load_tower(checkpoint) for name, checkpoint in recipe.columns.items()}
        self._extractor = Extractor(
            Encoder(towers, device=device, precision=self._precision),
            recipe.sampling,
            decoders=plan.decoders,
            batch_frames=plan.batch_frames,
        )

    def _extract(self, videos: list[Entry]) -> dict[str, Any]:
        started = committed = time.monotonic()
        finished: list[VideoFeatures] = []
        failures, frames = [], 0
        for result in self._extractor.extract(self._root, videos):
            if isinstance(result, Failure):
                failures.append(asdict(result))
                continue
            finished.append(result)
            frames += len(result.frame_times_s)
            if time.monotonic() - committed > _COMMIT_EVERY_S:
                self._store.add(finished)
                finished, committed = [], time.monotonic()
        if finished:
            self._store.add(finished)
        return {
            "videos": len(videos),
            "frames": frames,
            "failures": failures,
            "precision": self._precision,
            "seconds": time.monotonic() - started,
        }
