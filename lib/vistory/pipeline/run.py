"""The `run` and `extract` commands, stage by stage."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import vistory
from vistory.arrays import take_rows
from vistory.corpus.labels import Annotations
from vistory.files import Location
from vistory.fusion.metrics import seen_and_unseen, summarise
from vistory.hashing import digest
from vistory.pipeline.explain import explain
from vistory.pipeline.extract import Extracted, extract
from vistory.pipeline.job import Job
from vistory.pipeline.labelled import (
    LabelSource,
    planned_splits,
    read_annotations,
    settle_splits,
    trained_classes,
)
from vistory.pipeline.meanings import check_names, why_not_recognisable
from vistory.pipeline.predict import predict
from vistory.pipeline.prepared import Prepared
from vistory.pipeline.ranking import Ranking, new_among, positions_in, rank, read_classes
from vistory.pipeline.study import truth_of
from vistory.pipeline.summary import say_files, say_results, say_videos
from vistory.pipeline.train import train
from vistory.store.formats import read_json, write_json
from vistory.store.model import Model


def extract_features(job: Job) -> None:
    job.claim_out()
    say_videos(extract(job))
    say_files(job.out, [])


def run(job: Job, labels: LabelSource, classes: Location | None) -> None:
    annotations = read_annotations(job, labels)
    wanted = read_classes(classes) if classes else None
    trained = trained_classes(annotations.labels, planned_splits(job, annotations))
    check_names(job, trained, new_among(wanted or [], trained))
    heads = job.load_heads()
    job.claim_out()
    if annotations.labels:
        job.check_training_resources()
    extracted = extract(job)

    inputs = digest(_inputs_digest(job, annotations, extracted), wanted, heads["scene"].names)
    metrics = read_json(job.out.metrics)
    if metrics is None or metrics["digest"] != _with_results(inputs, job):
        metrics = _learn_and_predict(Prepared.load(job, annotations, extracted, heads), wanted)
        # Written last: it vouches for the other results.
        write_json(job.out.metrics, metrics | {"digest": _with_results(inputs, job)})
    say_results(extracted, metrics, job.out)


def _learn_and_predict(data: Prepared, wanted: list[str] | None) -> dict[str, Any]:
    job, annotations = data.job, data.annotations
    splits = settle_splits(job, annotations, data.splitter) if annotations.labels else {}
    model = None
    if annotations.labels:
        classes, fold = data.training_fold(splits)
        model = train(job, data.study(classes), fold, classes)
        explain(job, model, take_rows(data.embeddings, np.union1d(fold.learned, fold.test)))
        wanted = wanted or _classes_to_rank(data, model)
    ranking = rank(job, model, wanted) if wanted else None
    given = (annotations.labels.get(id_) for id_ in data.ids)
    known: dict[str, Sequence[Any]] = {
        "video_id": data.ids,
        "split": [splits.get(id_) or annotations.splits.get(id_) for id_ in data.ids],
        "given_labels": [None if labels is None else sorted(labels) for labels in given],
    }
    predict(job, known, data.embeddings, data.heads, ranking)
    return {
        "videos": {
            "listed": len(job.collection.videos),
            "predicted": len(data.ids),
            "failed": len(data.extracted.failures),
            "labelled_but_missing": list(annotations.missing),
        },
        "recipe": job.features.recipe.id,
        "extraction": data.extracted.figures,
        "new_classes": new_among(wanted or [], model.classes if model else []),
        "classification": model and ranking and model.training | _test(data, splits, ranking),
    }


def _classes_to_rank(data: Prepared, model: Model) -> list[str]:
    """The labels' classes. One that has no training video is recognised by name, if it can be."""
    untrained = new_among(sorted(frozenset().union(*data.labels.values())), model.classes)
    by_name = [it for it in untrained if not why_not_recognisable(data.job, [it], has_model=True)]
    return [*model.classes, *by_name]


def _test(data: Prepared, splits: Mapping[str, str], ranking: Ranking) -> dict[str, Any]:
    labels, classes = data.labels, data.annotations.classes
    rows = np.flatnonzero([id_ in labels and splits[id_] == "test" for id_ in data.ids])
    if not len(rows):
        return {"test": None}
    positions = zip(classes, positions_in(ranking.classes, classes), strict=True)
    columns = {name: column for name, column in positions if column is not None}
    truth = truth_of(
        [data.ids[row] for row in rows.tolist()], labels, columns, len(ranking.classes)
    )
    probabilities = ranking.probabilities(take_rows(data.embeddings, rows))
    scores = summarise(probabilities, probabilities >= ranking.thresholds, truth, ranking.classes)
    if ranking.is_new.any():
        scores |= seen_and_unseen(probabilities, truth, ranking.is_new)
    return {"test": scores}


def _inputs_digest(job: Job, annotations: Annotations, extracted: Extracted) -> str:
    return digest(
        vistory.__version__,
        job.features.recipe.id,
        job.config.model_dump(mode="json", exclude={"extraction", "evaluation"}),
        [(video.video_id, video.fingerprint, video.part.path) for video in extracted.videos],
        len(extracted.failures),
        {video: sorted(labels) for video, labels in annotations.labels.items()},
        (annotations.splits, annotations.groups, annotations.missing),
    )


def _with_results(inputs: str, job: Job) -> str:
    """Changes if a result has since been deleted, or replaced by a run that did not finish."""
    out = job.out
    results = (out.predictions, out.explanations, out.class_groups, out.model / "model.json")
    return digest(inputs, [entry and entry.fingerprint for entry in (it.entry() for it in results)])
