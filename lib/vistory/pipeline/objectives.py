"""What a sweep's trials measure. Each setting is judged by the score that it affects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias

import numpy as np

from vistory.arrays import Bools, Floats, Ints, take_rows
from vistory.config import Config
from vistory.console import say
from vistory.fusion.classifier import Classifier, TrainingSet, fit_classifier
from vistory.fusion.examples import NetworkTask, TrainedNetwork
from vistory.fusion.metrics import mean_average_precision, mean_class_accuracy
from vistory.fusion.osr import Ascent
from vistory.fusion.transfer import Transfer
from vistory.head import Head
from vistory.pipeline.evaluate_zero_shot import ClassSplit, draw_class_splits
from vistory.pipeline.meanings import why_no_osr, word_vectors
from vistory.pipeline.prepared import Prepared
from vistory.pipeline.story_features import Describer, WordEmbedder
from vistory.pipeline.study import Study
from vistory.pipeline.tasks import map_in_tasks
from vistory.store.features import StoredVideo
from vistory.story.levels import L2, one_by_one
from vistory.story.teller import Captioned, Trainer, validate
from vistory.story.vocabulary import Told

#: Takes a trial's score so far, and does not return if the trial is stopped.
Report: TypeAlias = Callable[[float], None]
_EPOCHS_PER_REPORT = 15
_CLASS_SPLITS = 4


class Objective(Protocol):
    def __call__(self, config: Config, report: Report) -> float:
        """Higher is better."""


@dataclass(frozen=True)
class _Classification:
    data: TrainingSet

    def __call__(self, config: Config, report: Report) -> float:
        from vistory.fusion.training import State, train_network

        def after_epoch(state: State) -> None:
            if state["epoch"] % _EPOCHS_PER_REPORT == 0:
                report(-min(state["val_loss"]))

        def train(task: NetworkTask) -> TrainedNetwork:
            # Refitting the network changes no validation score.
            return train_network(replace(task, refit=False), after_epoch=after_epoch)

        fitted = fit_classifier(self.data, config.fusion, config.seed, train)
        probabilities = fitted.classifier.calibration.probabilities(fitted.val_scores)
        return mean_average_precision(probabilities, self.data.truth[self.data.is_val])


@dataclass(frozen=True)
class _HeldOutClasses:
    """A classifier of some classes, and what it says of the other classes' videos."""

    classifier: Classifier
    split: ClassSplit
    probabilities: Floats
    truth: Bools


@dataclass(frozen=True)
class _ZeroShot:
    trials: list[_HeldOutClasses]
    heads: Mapping[str, Head]
    words: Floats

    def __call__(self, config: Config, report: Report) -> float:
        accuracies = []
        for it in self.trials:
            miner = Ascent.of(it.classifier, self.heads, config.explanations, config.seed)
            source, target = self.words[it.split.source], self.words[it.split.target]
            mined = miner.mine(range(len(source)))
            transfer = Transfer(mined, source, target, config.zero_shot.top_classes)
            accuracies.append(mean_class_accuracy(transfer.by_osr(it.probabilities), it.truth) or 0)
            report(float(np.mean(accuracies)))
        return float(np.mean(accuracies))


@dataclass(frozen=True)
class _Stories:
    describer: Describer
    videos: list[StoredVideo]
    told: list[Told]
    units: Ints
    is_val: Bools
    embed: WordEmbedder | None

    def __call__(self, config: Config, report: Report) -> float:
        descriptors = replace(self.describer, settings=config.story)(self.videos)
        videos = Captioned(descriptors, self.told, self.units)
        train, val = videos.take(~self.is_val), videos.take(self.is_val)
        trainer = Trainer(config.story, config.seed, self.embed, one_by_one)
        # L2 alone is quick, and the third ones are built on it.
        second_only = replace(trainer, settings=config.story.model_copy(update={"level": L2}))
        report(validate(second_only, train, val).accuracy)
        return validate(trainer, train, val).accuracy


def classification(data: Prepared, splits: Mapping[str, str]) -> Objective | None:
    if not data.labels:
        return None
    classes, fold = data.training_fold(splits)
    training_set = data.study(classes).training_set(fold)
    return _Classification(training_set) if training_set.truth[training_set.is_val].any() else None


def zero_shot(data: Prepared, splits: Mapping[str, str]) -> Objective | None:
    job, classes = data.job, data.classes
    if not classes:
        return None
    class_splits = why_no_osr(job) or draw_class_splits(data, classes, _CLASS_SPLITS)
    if isinstance(class_splits, str):
        say(f"  lambda and T are not swept: {class_splits}")
        return None
    trials = map_in_tasks(job, _hold_out, data.study(classes), class_splits)
    return _ZeroShot(trials, data.heads, word_vectors(job, classes))


def stories(data: Prepared, splits: Mapping[str, str]) -> Objective | None:
    if not data.annotations.captioned:
        return None
    job, fold = data.job, data.story_fold(splits)
    rows, told = fold.learned, data.told_at(fold.learned)
    return _Stories(
        Describer.of(job, data.heads, job.config.story),
        data.stored(rows),
        told,
        data.splitter.units[rows],
        np.isin(rows, fold.val),
        WordEmbedder.of(job, told),
    )


def _hold_out(whole: Study, split: ClassSplit) -> _HeldOutClasses:
    from vistory.fusion.training import train_network

    data, config = whole.of_classes(split.source).training_set(split.fold), whole.config
    classifier = fit_classifier(data, config.fusion, config.seed, train_network).classifier
    probabilities = classifier.probabilities(take_rows(whole.embeddings, split.target_rows))
    truth = whole.truth[np.ix_(split.target_rows, split.target)]
    return _HeldOutClasses(classifier, split, probabilities, truth)
