"""The `run` and `extract` commands, stage by stage."""

from collections.abc import Sequence
from typing import Any

import vistory
from vistory.arrays import Streams, take_rows
from vistory.corpus.labels import Annotations
from vistory.corpus.tables import read_names
from vistory.files import locate
from vistory.fusion.metrics import summarise
from vistory.hashing import digest
from vistory.pipeline.extract import Extracted, extract
from vistory.pipeline.job import Job
from vistory.pipeline.labelled import Labelled, LabelSource, label_videos, read_annotations
from vistory.pipeline.predict import predict
from vistory.pipeline.summary import say_features, say_results
from vistory.pipeline.train import train
from vistory.store.formats import read_json, write_json
from vistory.store.model import Model
from vistory.streams.heads import load_heads, scene_names


def extract_features(job: Job) -> None:
    job.claim_out()
    say_features(extract(job), job.out)


def run(job: Job, labels: LabelSource) -> None:
    annotations = read_annotations(job, labels)
    scene_list = job.config.names.scene_list
    scenes = scene_names(read_names(locate(scene_list), role="scene list") if scene_list else None)
    job.claim_out()
    if annotations.labels:
        job.check_training_resources()
    extracted = extract(job)

    inputs = _inputs_digest(job, annotations, scenes, extracted)
    metrics = read_json(job.out.metrics)
    if metrics is None or metrics["digest"] != _with_results(inputs, job):
        metrics = _learn_and_predict(job, annotations, scenes, extracted)
        # Written last: it vouches for the other results.
        write_json(job.out.metrics, metrics | {"digest": _with_results(inputs, job)})
    say_results(extracted, metrics, job.out)


def _learn_and_predict(
    job: Job, annotations: Annotations, scenes: Sequence[str], extracted: Extracted
) -> dict[str, Any]:
    ids = [video.video_id for video in extracted.videos]
    heads = load_heads(job.features.recipe, scenes, show_people=job.config.names.show_people)
    embeddings = job.features.mean_embeddings(extracted.videos)
    metrics: dict[str, Any] = {
        "videos": {
            "listed": len(job.collection.videos),
            "predicted": len(ids),
            "failed": len(extracted.failures),
            "labelled_but_missing": list(annotations.missing),
        },
        "recipe": job.features.recipe.id,
        "extraction": extracted.figures,
        "classification": None,
    }
    model = None
    splits: list[str | None] = [None] * len(ids)
    if annotations.labels:
        labelled = label_videos(job, annotations, extracted.videos)
        model, splits = train(job, labelled, embeddings, heads), labelled.splits
        metrics["classification"] = model.training | {"test": _test(model, labelled, embeddings)}
    predict(job, ids, embeddings, heads, model, annotations=annotations, splits=splits)
    return metrics


def _test(model: Model, labelled: Labelled, embeddings: Streams) -> dict[str, Any] | None:
    rows = labelled.rows("test")
    if not len(rows):
        return None
    probabilities = model.classifier.probabilities(take_rows(embeddings, rows))
    accepted = model.classifier.calibration.accepts(probabilities)
    return summarise(probabilities, accepted, labelled.truth[rows], model.classes)


def _inputs_digest(
    job: Job, annotations: Annotations, scenes: Sequence[str], extracted: Extracted
) -> str:
    return digest(
        vistory.__version__,
        job.features.recipe.id,
        job.config.model_dump(mode="json", exclude={"extraction"}),
        [(video.video_id, video.fingerprint, video.part.path) for video in extracted.videos],
        len(extracted.failures),
        {video: sorted(labels) for video, labels in annotations.labels.items()},
        (annotations.splits, annotations.groups, annotations.missing),
        scenes,
    )


def _with_results(inputs: str, job: Job) -> str:
    """Changes if a result has since been deleted, or replaced by a run that did not finish."""
    entries = [it.entry() for it in (job.out.predictions, job.out.model / "model.json")]
    return digest(inputs, [entry and entry.fingerprint for entry in entries])
