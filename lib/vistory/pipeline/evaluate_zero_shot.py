"""The object-scene paper's Table 3, and trained and new classes ranked together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vistory.arrays import Floats, Ints, take_rows
from vistory.config import preset
from vistory.errors import UserError
from vistory.fusion.classifier import fit_classifier
from vistory.fusion.linear_path import join_streams
from vistory.fusion.metrics import mean_class_accuracy, seen_and_unseen
from vistory.fusion.osr import Ascent
from vistory.fusion.scaling import scale
from vistory.fusion.transfer import FULL_METHOD, Transfer, dap_word
from vistory.fusion.zero_shot import ByOsr, ByText, on_one_scale
from vistory.intervals import Estimate
from vistory.pipeline.folds import Fold, Splitter
from vistory.pipeline.meanings import why_not_recognisable, word_vectors
from vistory.pipeline.prepared import Prepared
from vistory.pipeline.study import Study
from vistory.pipeline.tasks import map_in_tasks
from vistory.report.tables import Table
from vistory.streams.class_names import PLAIN_PROMPTS

_TITLE = "Zero-shot recognition (Table 3)"
_BY_TEXT = "Text tower, corrected (default)"


@dataclass(frozen=True)
class ClassSplit:
    source: Ints
    target: Ints
    #: Of the videos that have no target class.
    fold: Fold
    target_rows: Ints


def split_classes(
    splitter: Splitter, labels: Mapping[str, frozenset[str]], classes: Sequence[str], seed: int
) -> ClassSplit:
    order = np.random.default_rng(seed).permutation(len(classes))
    share = splitter.config.evaluation.target_classes
    target, source = np.split(order, [np.clip(round(share * len(order)), 2, len(order) - 2)])
    target_names = {classes[index] for index in target}
    of_source = {video: names for video, names in labels.items() if not names & target_names}
    of_target = labels.keys() - of_source.keys()
    # A copy of a target video is one too, whatever its label says.
    copied = {splitter.contents[it] for it in of_target if it in splitter.contents}
    of_source = {
        it: own for it, own in of_source.items() if splitter.contents.get(it) not in copied
    }
    return ClassSplit(
        np.sort(source),
        np.sort(target),
        splitter.fold(of_source, {}, seed),
        np.flatnonzero([id_ in of_target for id_ in splitter.ids]),
    )


def draw_class_splits(data: Prepared, classes: Sequence[str], count: int) -> list[ClassSplit] | str:
    """Seeded splits into source and target classes, or why there can be none."""
    if problem := why_not_recognisable(data.job, classes, has_model=True):
        return problem
    if len(classes) < 4:
        return "it takes four classes"
    seeds = range(data.job.config.seed, data.job.config.seed + count)
    try:
        return [split_classes(data.splitter, data.labels, classes, seed) for seed in seeds]
    except UserError:
        return "too few videos are left without the target classes"


def zero_shot_tables(data: Prepared, study: Study, classes: Sequence[str]) -> list[Table]:
    job = data.job
    splits = draw_class_splits(data, classes, job.config.evaluation.class_splits)
    if isinstance(splits, str):
        return [Table(_TITLE, f"Skipped: {splits}.", {})]
    shared = (study, word_vectors(job, classes))
    trials = map_in_tasks(job, _trial, shared, splits, ("zero-shot", "splits"))

    def estimate(method: str, column: str) -> Estimate:
        return Estimate.from_trials(np.array([trial[method][column] for trial in trials]))

    rows = {
        method: {
            column: estimate(method, column)
            for column in columns
            if all(trial[method][column] is not None for trial in trials)
        }
        for method, columns in trials[0].items()
    }
    note = (
        f"{len(splits)} seeded splits into {len(splits[0].source)} source and "
        f"{len(splits[0].target)} target classes, with "
        f"{np.mean([len(it.target_rows) for it in splits]):,.0f} target videos on average. Mean "
        "class accuracy in percent, with 95% intervals over the splits. The last three columns "
        "rank source and target classes together. Word vectors: "
        f"{'the given ones' if job.config.zero_shot.word_vectors else 'the text tower'}."
    )
    return [Table(_TITLE, note, rows)]


def _trial(shared: tuple[Study, Floats], split: ClassSplit) -> dict[str, dict[str, float | None]]:
    # Imported here to keep torch out of the driver.
    from vistory.fusion.training import train_network

    whole, words = shared
    study, config = whole.of_classes(split.source), whole.config
    data, videos = study.training_set(split.fold), take_rows(study.embeddings, split.target_rows)
    paper = fit_classifier(
        data, preset("paper-methods").fusion, config.seed, train_network
    ).classifier
    mined = Ascent.of(paper, study.heads, config.explanations, config.seed)
    transfer = Transfer(
        mined.mine(range(len(split.source))),
        words[split.source],
        words[split.target],
        config.zero_shot.top_classes,
    )
    # Centred, like the inputs from which Pi is mined.
    raw_scores = {
        stream: (videos[stream] - paper.scalers[stream].centre) @ study.heads[stream].weight.T
        for stream in ("object", "scene")
    }
    inputs, test_inputs = (
        join_streams(scale(paper.scalers, it)) for it in (data.embeddings, videos)
    )
    probabilities = paper.probabilities(videos)
    scores = {
        "DAP-word": dap_word(
            inputs, data.truth, test_inputs, transfer.source_words, transfer.target_words
        ),
        **transfer.table(probabilities, raw_scores),
    }
    rows = np.concatenate([split.fold.test, split.target_rows])
    everything = take_rows(study.embeddings, rows)
    together = {FULL_METHOD: on_one_scale(paper, ByOsr(transfer), everything)}
    if whole.names:
        own = fit_classifier(data, config.fusion, config.seed, train_network).classifier
        assert own.background is not None
        new = whole.names.take(split.target)
        by_text = ByText(new, whole.names.take(split.source), own.background)
        for index, prompt in enumerate(PLAIN_PROMPTS):
            plain = videos[new.stream] @ new.by_prompt[:, index].T
            scores[f'Text tower, "{prompt.format("NAME")}"'] = plain
        scores[_BY_TEXT] = by_text.logits(videos, probabilities)
        together[_BY_TEXT] = on_one_scale(own, by_text, everything)

    truth = whole.truth[np.ix_(split.target_rows, split.target)]
    results: dict[str, dict[str, float | None]] = {"Chance": {"accuracy": 1 / len(split.target)}}
    results |= {name: {"accuracy": mean_class_accuracy(it, truth)} for name, it in scores.items()}
    columns = np.concatenate([split.source, split.target])
    for name, ranked in together.items():
        is_new = np.isin(columns, split.target)
        results[name] |= seen_and_unseen(ranked, whole.truth[np.ix_(rows, columns)], is_new)
    return results
