"""The `tune` command: search the settings on stored features, and write the best ones."""

import json
import math
import random
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import yaml

from vistory.config import Config, with_changes
from vistory.console import Progress, say
from vistory.errors import UserError
from vistory.files import Location
from vistory.hashing import digest
from vistory.pipeline import objectives
from vistory.pipeline.job import Job
from vistory.pipeline.labelled import LabelSource
from vistory.pipeline.prepared import Prepared, prepare
from vistory.pipeline.summary import say_files, say_videos
from vistory.store.trials import Trial, read_trials, write_trials


@dataclass(frozen=True)
class _Part:
    """Settings that one score judges. The parts are swept apart, and their winners joined."""

    name: str
    settings: tuple[str, ...]
    metric: str
    objective: Callable[[Prepared, Mapping[str, str]], objectives.Objective | None]


_ASCENT = ("explanations.penalty", "explanations.step", "zero_shot.top_classes")
_PARTS = (
    _Part("classifier", ("fusion.",), "validation mAP", objectives.classification),
    _Part("osr", _ASCENT, "held-out accuracy of zero_shot.method=osr", objectives.zero_shot),
    _Part("story", ("story.",), "validation accuracy", objectives.stories),
)
# These would change what counts as right, or nothing at all.
_NOT_SWEPT = ("story.merge_people", "story.wordnet")


def tune(job: Job, labels: LabelSource, captions: Location | None) -> None:
    check_space(job.config)
    data = prepare(job, labels, captions, needs="tune")
    sweep(data)
    say_videos(data.extracted)
    say_files(job.out, ["best.yaml", "trials.parquet"])


def check_space(config: Config) -> None:
    for key, values in config.sweep.space.items():
        if key in _NOT_SWEPT or not any(key.startswith(part.settings) for part in _PARTS):
            raise UserError(f"sweep.space: no score judges {key}. See docs/tuning.md.")
        for value in values:
            with_changes(config, {key: value})


def sweep(whole: Prepared) -> Config:
    """The configuration with each part's winner. Test videos are dropped before any is read."""
    job, config, splits = whole.job, whole.job.config, whole.splits
    data = whole.only([id_ for id_ in whole.ids if splits.get(id_) in ("train", "val")])
    say("Sweeping")
    found = ((part, part.objective(data, splits)) for part in _PARTS if _space_of(part, config))
    parts = {part: objective for part, objective in found if objective is not None}
    if not parts:
        raise UserError("No setting in sweep.space applies to these labels and captions.")
    inputs = digest(whole.digest(), config.evaluation.target_classes)
    known = {(it.part, it.settings): it for it in read_trials(job.out.trials, inputs)}
    winners: dict[str, Any] = {}
    # Lambda and T have few values, and by default they change no result.
    turns = [*parts, *(part for part in parts if part.name != "osr")]
    shares = Counter(islice(cycle(turns), config.sweep.trials))
    for part, objective in parts.items():
        share = max(shares[part], 1)
        settings = [json.dumps(it) for it in _draw(_space_of(part, config), config, share)]
        pending = {n: it for n, it in enumerate(settings) if (part.name, it) not in known}
        if pending:
            _run(job, part, objective, pending, known, inputs)
        trials = [known[part.name, it] for it in settings]
        # Of equals, the first wins, which is the unchanged configuration.
        best = max(trials, key=lambda it: -math.inf if it.score is None else it.score)
        if best.score is None:
            raise UserError(f"No trial of the {part.name} finished; the first {best.status}")
        start = trials[0].status if trials[0].score is None else f"{trials[0].score:.1%}"
        say(f"  {part.metric}: {best.score:.1%} in trial {best.trial}, from {start}")
        winners |= json.loads(best.settings)
    tuned = with_changes(config, winners)
    document = tuned.model_dump(mode="json", exclude={"sweep"})
    job.out.best.write(yaml.safe_dump(document, sort_keys=False).encode())
    return tuned


def _run(
    job: Job,
    part: _Part,
    objective: objectives.Objective,
    pending: Mapping[int, str],
    known: dict[tuple[str, str], Trial],
    inputs: str,
) -> None:
    job.connect()
    from vistory.pipeline.ray_tune import run_trials

    progress = Progress(part.name, len(pending), "trials")

    def finished(number: int, score: float | None, status: str, seconds: float) -> None:
        trial = Trial(part.name, number, pending[number], part.metric, score, status, seconds)
        known[part.name, trial.settings] = trial
        write_trials(job.out.trials, inputs, known.values())
        progress.advance(1)

    configs = {n: with_changes(job.config, json.loads(it)) for n, it in pending.items()}
    run_trials(objective, configs, job.out.checkpoints / f"sweep-{inputs}", finished)


def _space_of(part: _Part, config: Config) -> dict[str, list[Any]]:
    return {key: it for key, it in config.sweep.space.items() if key.startswith(part.settings)}


def _draw(space: Mapping[str, list[Any]], config: Config, count: int) -> list[dict[str, Any]]:
    """No change at all, then distinct seeded choices. More trials keep the first ones."""
    choose, current = random.Random(config.seed).choice, config.model_dump(mode="json")
    drawn: list[dict[str, Any]] = [{}]
    # Enough attempts to find all of a small space.
    for _ in range(100 * count):
        if len(drawn) == count:
            break
        chosen = {key: choose(values) for key, values in space.items()}
        changes = {key: it for key, it in chosen.items() if it != _at(current, key)}
        if changes not in drawn:
            drawn.append(changes)
    return drawn


def _at(tree: Mapping[str, Any], key: str) -> Any:
    section, name = key.split(".")
    return tree[section][name]
