"""Bring the stored model up to date with the features, labels and settings."""

from dataclasses import replace
from typing import Any

import numpy as np

import vistory
from vistory.console import count, say
from vistory.fusion.classifier import Fitted, TrainingSet, fit_classifier
from vistory.fusion.examples import NetworkTask, TrainedNetwork
from vistory.fusion.metrics import summarise
from vistory.hashing import digest, digest_arrays
from vistory.pipeline.folds import Fold
from vistory.pipeline.job import Job
from vistory.pipeline.study import Study
from vistory.store.model import Model, load_model, save_model


def train(job: Job, study: Study, fold: Fold, classes: list[str]) -> Model:
    config, data = job.config, study.training_set(fold)
    training_digest = digest(
        vistory.__version__,
        config.model_dump(mode="json", include={"seed", "fusion"}),
        config.training.workers,
        classes,
        data.may_refit,
        [head.names for head in study.heads.values()],
        digest_arrays(data.truth, data.is_val, *data.embeddings.values()),
        digest_arrays(np.unique(data.units, return_inverse=True)[1]),
    )
    settings = config.model_dump(mode="json", exclude={"extraction"})
    if (stored := load_model(job.out.model)) and stored.training_digest == training_digest:
        if stored.settings != settings:
            save_model(job.out.model, stored := replace(stored, settings=settings))
        return stored

    say(f"Training on {count(len(fold.train), 'video')}, validating on {len(fold.val):,}")

    def on_ray(task: NetworkTask) -> TrainedNetwork:
        job.connect()
        from vistory.pipeline.ray_train import train_on_ray

        return train_on_ray(task, config.training, job.out.checkpoints / training_digest)

    fitted = fit_classifier(data, config.fusion, config.seed, on_ray)
    model = Model(
        training_digest=training_digest,
        classes=classes,
        recipe=job.features.recipe.describe(),
        settings=settings,
        training=_describe(fitted, data, classes),
        classifier=fitted.classifier,
        heads={stream: study.heads[stream] for stream in ("object", "scene")},
    )
    save_model(job.out.model, model)
    (job.out.checkpoints / training_digest).delete_folder()
    return model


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
