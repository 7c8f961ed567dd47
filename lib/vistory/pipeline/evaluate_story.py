"""The visual-story paper's tables: accuracy and WUP, by level."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from vistory.arrays import Floats
from vistory.config import Story, preset
from vistory.errors import UserError
from vistory.intervals import Estimate, resample_counts, resampled_mean
from vistory.pipeline.folds import Fold
from vistory.pipeline.job import Job
from vistory.pipeline.prepared import Prepared
from vistory.pipeline.story_features import Describer, WordEmbedder
from vistory.pipeline.tasks import map_in_tasks
from vistory.report.tables import Table
from vistory.story.accuracy import Similarity, constant_guess, credit, same_word, videos_with_a_word
from vistory.story.baselines import COSTS, mean_pooled_svm
from vistory.story.levels import L2, LEVELS, one_by_one
from vistory.story.teller import Captioned, Trainer, best_words, validate
from vistory.story.triplets import SLOTS
from vistory.story.wup import wup
from vistory.streams.wordnet import open_wordnet

_REFERENCE = "Mean-pooled linear SVM"
_PAPER = "paper preset"


@dataclass(frozen=True)
class _Shared:
    #: By the name of the settings.
    variants: dict[str, tuple[Trainer, Captioned]]
    generic: Floats


def similarities(job: Job) -> tuple[dict[str, Similarity], str | None]:
    """The measures by title, and why WUP is not among them, if it is not."""
    measures: dict[str, Similarity] = {"accuracy": same_word}
    try:
        wordnet = open_wordnet(job.config.story.wordnet)
    except UserError as error:
        if job.config.story.wordnet:
            raise
        return measures, str(error)
    measures["WUP by first sense"] = partial(_wup, wordnet, False)
    measures["WUP by best sense"] = partial(_wup, wordnet, True)
    return measures, None


def story_tables(data: Prepared, measures: dict[str, Similarity]) -> list[Table]:
    job, config = data.job, data.job.config
    rows = np.flatnonzero([id_ in data.told for id_ in data.ids])
    told, ids = data.told_at(rows), [data.ids[row] for row in rows.tolist()]
    splitter = replace(data.splitter, ids=ids)
    strata = data.annotations.strata
    protocol = splitter.protocol({id_: strata[id_] for id_ in ids}, data.annotations.splits)
    own = "default" if config.story == Story(wordnet=config.story.wordnet) else "your settings"
    embed = WordEmbedder.of(job, told)
    variants = {}
    for name, settings in {_PAPER: preset("paper-methods").story, own: config.story}.items():
        descriptors = Describer.of(job, data.heads, settings).in_tasks(job, data.stored(rows))
        trainer = Trainer(settings, config.seed, embed, one_by_one)
        variants[name] = trainer, Captioned(descriptors, told, splitter.units)
    shared = _Shared(variants, data.embeddings["generic"][rows])
    by_fold = map_in_tasks(job, _words_by_method, shared, protocol.folds, ("stories", "folds"))
    words = {
        method: protocol.in_tested_order([np.array(fold[method], object).T for fold in by_fold])
        for method in by_fold[0]
    }
    truth = [told[row] for row in protocol.tested.tolist()]
    counts = resample_counts(len(truth), config.seed)
    filled = videos_with_a_word(truth)
    note = (
        f"{protocol.description} Tested videos with a word: "
        f"{', '.join(f'{slot} {it:,}' for slot, it in filled.items())}. Percent, with 95% "
        "intervals from resampling those videos."
    )

    def table(measure: str, any_given: bool) -> Table:
        scored = partial(credit, truth=truth, any_given=any_given, similarity=measures[measure])
        resampled: dict[str, dict[str, Floats]] = {}
        for method, repeats in words.items():
            credits = np.mean([scored(repeat.T) for repeat in repeats], axis=0)
            by_slot = zip(SLOTS, credits, strict=True)
            means = {slot: resampled_mean(it, counts) for slot, it in by_slot if filled[slot]}
            resampled[method] = means | {"mean": np.mean(list(means.values()), axis=0)}
        for row in resampled.values():
            row["mean over SVM"] = row["mean"] - resampled[_REFERENCE]["mean"]
        estimates = {
            method: {column: Estimate.from_resamples(it) for column, it in row.items()}
            for method, row in resampled.items()
        }
        against = "any word given" if any_given else "the most common word"
        return Table(f"Stories: {measure}, for {against}", note, estimates)

    return [table(measure, any_given) for measure in measures for any_given in (False, True)]


def _words_by_method(shared: _Shared, fold: Fold) -> dict[str, list[list[str]]]:
    learned = fold.learned if fold.may_refit else fold.train
    trainer, videos = list(shared.variants.values())[-1]
    words = {
        "Constant guess": constant_guess(videos.take(learned).told, len(fold.test)),
        _REFERENCE: mean_pooled_svm(
            shared.generic[fold.learned],
            videos.take(fold.learned).told,
            np.isin(fold.learned, fold.val),
            shared.generic[fold.test],
            trainer.settings,
            refit=fold.may_refit,
        ),
    }
    for name, (trainer, videos) in shared.variants.items():
        train, val = videos.take(fold.train), videos.take(fold.val)
        if name == _PAPER:
            trainer = _with_best_cost(trainer, train, val)
        levels, test = trainer.fit(videos.take(learned), LEVELS), videos.take(fold.test)
        for level in LEVELS:
            words[f"{level}, {name}"] = best_words(levels, level, test.descriptors)[0]
        if name != _PAPER:
            chosen = validate(trainer, train, val).teller.level
            words[f"Level chosen on validation, {name}"] = words[f"{chosen}, {name}"]
    return words


def _with_best_cost(trainer: Trainer, train: Captioned, val: Captioned) -> Trainer:
    """The paper gives no C, so it is chosen as the mean-pooled SVM's is, by L2's accuracy."""
    changed = (trainer.settings.model_copy(update={"cost": it, "level": L2}) for it in COSTS)
    trainers = [replace(trainer, settings=settings) for settings in changed]
    return max(trainers, key=lambda it: validate(it, train, val).accuracy)


def _wup(wordnet: Any, best_sense: bool, slot: int, predicted: str, true: str) -> float:
    is_verb = SLOTS[slot] == "verb"
    return wup(wordnet, predicted, true, pos="v" if is_verb else "n", best_sense=best_sense)
