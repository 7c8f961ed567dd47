"""The `run` and `extract` commands, stage by stage."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vistory.arrays import take_rows
from vistory.console import say
from vistory.corpus.labels import Annotations
from vistory.files import Location
from vistory.fusion.metrics import seen_and_unseen, summarise
from vistory.hashing import digest
from vistory.pipeline.explain import explain
from vistory.pipeline.extract import extract
from vistory.pipeline.job import Job
from vistory.pipeline.labelled import LabelSource
from vistory.pipeline.meanings import by_name_or_trained
from vistory.pipeline.predict import predict
from vistory.pipeline.prepared import Prepared, prepare
from vistory.pipeline.ranking import Ranking, new_among, positions_in, rank, read_classes
from vistory.pipeline.stories import story_columns, story_scores, train_story
from vistory.pipeline.study import truth_of
from vistory.pipeline.summary import say_files, say_results, say_videos
from vistory.pipeline.sweep import check_space, sweep
from vistory.pipeline.train import train
from vistory.store.formats import read_json, write_json
from vistory.store.triplets import write_triplets


def extract_features(job: Job) -> None:
    job.claim_out()
    say_videos(extract(job))
    say_files(job.out, [])


def run(
    job: Job,
    labels: LabelSource,
    captions: Location | None,
    classes: Location | None,
    *,
    tune: bool = False,
) -> None:
    def check_resources(annotations: Annotations) -> None:
        if annotations.labels:
            job.check_training_resources()

    wanted = read_classes(classes) if classes else []
    if tune:
        check_space(job.config)
    needs = "tune" if tune else None
    data = prepare(job, labels, captions, wanted=wanted, needs=needs, check=check_resources)
    if tune:
        data = replace(data, job=replace(job, config=sweep(data)))

    inputs = digest(data.digest(), wanted, _counts(data))
    metrics = read_json(job.out.metrics)
    if metrics is None or metrics["digest"] != _with_results(inputs, job):
        metrics = _learn_and_predict(data, wanted)
        # Written last: it vouches for the other results.
        write_json(job.out.metrics, metrics | {"digest": _with_results(inputs, job)})
    say_results(data.extracted, metrics, job.out)


def _learn_and_predict(data: Prepared, wanted: list[str]) -> dict[str, Any]:
    job, annotations, splits = data.job, data.annotations, data.splits
    model = None
    if annotations.labels:
        classes, fold = data.training_fold(splits)
        model = train(job, data.study(classes), fold, classes)
        explain(job, model, take_rows(data.embeddings, np.union1d(fold.learned, fold.test)))
        wanted = wanted or by_name_or_trained(job, data.classes, classes)
    ranking = rank(job, model, wanted) if wanted else None
    story, story_metrics = _tell_stories(data) if annotations.captioned else ({}, None)
    for name, trained in (("model.json", model), ("story.json", story_metrics)):
        if not trained and (job.out.model / name).entry():
            say(f"  model/{name} is kept from an earlier run, and is not in these predictions")
    given = (annotations.labels.get(id_) for id_ in data.ids)
    known: dict[str, Sequence[Any]] = {
        "video_id": data.ids,
        "split": [splits.get(id_) or annotations.splits.get(id_) for id_ in data.ids],
        "given_labels": [None if labels is None else sorted(labels) for labels in given],
    }
    predict(job, known | story, data.embeddings, data.heads, ranking)
    return {
        "videos": _counts(data),
        "recipe": job.features.recipe.id,
        "extraction": data.extracted.figures,
        "new_classes": new_among(wanted, model.classes if model else []),
        "classification": model and ranking and model.training | _test(data, splits, ranking),
        "story": story_metrics,
    }


def _counts(data: Prepared) -> dict[str, Any]:
    return {
        "listed": len(data.job.collection.videos),
        "predicted": len(data.ids),
        "failed": len(data.extracted.failures),
        "labelled_but_missing": list(data.annotations.missing),
        "captioned_but_missing": list(data.captions.missing),
    }


def _tell_stories(data: Prepared) -> tuple[dict[str, Sequence[Any]], dict[str, Any]]:
    """The columns for predictions.parquet, and the scores."""
    write_triplets(data.job.out.triplets, data.triplets, data.captions.sentences)
    fold = data.story_fold(data.splits)
    model = train_story(data, fold)
    columns = story_columns(data.job, model.teller, data.heads, data.extracted.videos)
    best = [columns["best_words"][row] for row in fold.test.tolist()]
    test = story_scores(best, data.told_at(fold.test), data.told_at(fold.learned))
    return columns, model.training | {"test": test}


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


def _with_results(inputs: str, job: Job) -> str:
    """Changes if a result has since been deleted, or replaced by a run that did not finish."""
    out = job.out
    models = (out.model / "model.json", out.model / "story.json")
    results = (out.predictions, out.explanations, out.class_groups, out.triplets, *models)
    return digest(inputs, [entry and entry.fingerprint for entry in (it.entry() for it in results)])
