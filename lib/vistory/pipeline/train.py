"""Bring the stored model up to date with the features, labels and settings."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import vistory
from vistory.arrays import Floats, Streams, take_rows
from vistory.console import count, say
from vistory.errors import some_of
from vistory.fusion.classifier import Fitted, TrainingSet, fit_classifier
from vistory.fusion.examples import NetworkTask, TrainedNetwork
from vistory.fusion.linear_path import ClassNames
from vistory.fusion.metrics import summarise
from vistory.hashing import digest, digest_arrays
from vistory.head import Head
from vistory.pipeline.job import Job
from vistory.pipeline.labelled import Labelled
from vistory.store.model import Model, load_model, save_model
from vistory.streams.class_names import embed_names


def train(job: Job, labelled: Labelled, embeddings: Streams, heads: Mapping[str, Head]) -> Model:
    config = job.config
    data = _training_set(job, labelled, embeddings, heads)
    settings = {"seed": config.seed, "fusion": config.fusion.model_dump(mode="json")}
    training_digest = digest(
        vistory.__version__,
        settings,
        config.training.workers,
        labelled.classes,
        data.may_refit,
        [head.names for head in heads.values()],
        digest_arrays(data.truth, data.is_val, *data.embeddings.values()),
        digest_arrays(*(head.shown for head in heads.values())),
    )
    stored = load_model(job.out.model)
    if stored and stored.training_digest == training_digest:
        return stored

    _announce(labelled, data)

    def on_ray(task: NetworkTask) -> TrainedNetwork:
        job.connect()
        from vistory.pipeline.ray_train import train_on_ray

        return train_on_ray(task, config.training, job.out.checkpoints / training_digest)

    fitted = fit_classifier(data, config.fusion, config.seed, on_ray)
    model = Model(
        training_digest=training_digest,
        classes=labelled.classes,
        recipe=job.features.recipe.describe(),
        training=settings | _describe(fitted, data, labelled.classes),
        classifier=fitted.classifier,
        heads=dict(heads),
    )
    save_model(job.out.model, model)
    (job.out.checkpoints / training_digest).delete_folder()
    return model


def class_names(job: Job, classes: list[str]) -> ClassNames | None:
    """None if no backbone has a text tower, or if the settings have no use for it."""
    recipe, fusion = job.features.recipe, job.config.fusion
    if recipe.text_stream is None or not (fusion.linear_path and fusion.use_class_names):
        return None
    embeddings = embed_names(recipe.backbones[recipe.text_stream], classes)
    return ClassNames(recipe.text_stream, embeddings)


def _training_set(
    job: Job, labelled: Labelled, embeddings: Streams, heads: Mapping[str, Head]
) -> TrainingSet:
    rows = labelled.rows("train", "val")
    bases: dict[str, Floats] = {stream: head.basis for stream, head in heads.items()}
    return TrainingSet(
        embeddings=take_rows(embeddings, rows),
        truth=labelled.truth[rows],
        is_val=np.isin(rows, labelled.rows("val")),
        may_refit=not labelled.val_was_given,
        bases=bases,
        names=class_names(job, labelled.classes),
    )


def _announce(labelled: Labelled, data: TrainingSet) -> None:
    train_count, val_count = int((~data.is_val).sum()), int(data.is_val.sum())
    say(f"Training on {count(train_count, 'video')}, validating on {val_count:,}")
    examples = data.truth[~data.is_val].sum(axis=0)
    if untrained := [name for name, it in zip(labelled.classes, examples, strict=True) if not it]:
        say(f"  the given splits leave no training video for {some_of(untrained)}")


def _describe(fitted: Fitted, data: TrainingSet, classes: list[str]) -> dict[str, Any]:
    calibration, network = fitted.classifier.calibration, fitted.network
    probabilities = calibration.probabilities(fitted.val_scores)
    accepted = calibration.accepts(probabilities)
    return {
        "videos": int((~data.is_val).sum()),
        "best_epoch": network.best_epoch,
        "train_loss": network.train_loss,
        "val_loss": network.val_loss,
        "val": summarise(probabilities, accepted, data.truth[data.is_val], classes),
    }
