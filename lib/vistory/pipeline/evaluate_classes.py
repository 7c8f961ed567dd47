"""The object-scene paper's Tables 1 and 2."""

import numpy as np

from vistory.arrays import Bools, Floats, Ints, take_rows
from vistory.config import Config, Fusion, preset
from vistory.errors import UserError
from vistory.fusion.kernels import KernelFold, chi_squared_distances, histograms, kernel_scores
from vistory.fusion.metrics import is_among_best, resampled_average_precision
from vistory.intervals import Estimate, resample_counts, resampled_mean
from vistory.pipeline.folds import Fold, Protocol
from vistory.pipeline.job import Job
from vistory.pipeline.study import Study
from vistory.pipeline.tasks import map_in_tasks
from vistory.report.tables import Table

_REFERENCE = "Logistic regression"
_KERNEL_ROWS_PER_TASK = 64
_PAPER = "paper preset"


def _variants(config: Config) -> dict[str, Fusion]:
    own = "default" if config.fusion == Fusion() else "your settings"
    return {_PAPER: preset("paper-methods").fusion, own: config.fusion}


def classification_tables(job: Job, study: Study, protocol: Protocol) -> list[Table]:
    by_fold = map_in_tasks(job, _networks, study, protocol.folds, ("classifiers", "folds"))
    rows = np.union1d(protocol.folds[0].learned, protocol.folds[0].test)
    limit, skipped = job.config.evaluation.most_kernel_videos, ""
    if len(rows) <= limit:
        kernels = _kernel_methods(job, study, protocol, rows)
        by_fold = [svms | networks for svms, networks in zip(kernels, by_fold, strict=True)]
    else:
        skipped = (
            f" The SVMs are skipped: their kernels grow with the square of the {len(rows):,} "
            f"videos, and evaluation.most_kernel_videos is {limit:,}."
        )
    methods = list(by_fold[0])
    # Only the default could score a class without training videos, by its name.
    trained = np.all([study.truth[fold.train].any(axis=0) for fold in protocol.folds], axis=0)
    scores = [
        protocol.in_tested_order([fold[method][:, trained] for fold in by_fold])
        for method in methods
    ]
    truth = study.truth[protocol.tested][:, trained]
    if not truth.any():
        raise UserError("No tested video is of a class that has training videos.")
    shared = (truth, resample_counts(len(truth), job.config.seed))
    measured = dict(zip(methods, map_in_tasks(job, _measure, shared, scores), strict=True))

    def row(method: str) -> dict[str, Estimate]:
        top1, mean_ap = measured[method]
        values = {"top-1": top1, "mAP": mean_ap, "mAP over LR": mean_ap - measured[_REFERENCE][1]}
        return {column: Estimate.from_resamples(it) for column, it in values.items()}

    combinations: dict[str, dict[str, Estimate]] = {}
    for method in methods:
        streams, bar, variant = method.partition(" | ")
        if bar:
            combinations.setdefault(streams, {})[f"mAP, {variant}"] = row(method)["mAP"]
    left_out = "" if trained.all() else f"; {(~trained).sum()} without training videos are left out"
    note = (
        f"{protocol.description} {trained.sum()} classes{left_out}. Percent, with 95% intervals "
        "from resampling the tested videos."
    )
    fusions = {method: row(method) for method in methods if " | " not in method}
    return [
        Table("Ways to fuse the streams (Table 1)", note + skipped, fusions),
        Table("Combinations of streams (Table 2)", note, combinations),
    ]


def _networks(study: Study, fold: Fold) -> dict[str, Floats]:
    # Imported here to keep torch out of the driver.
    from vistory.fusion import baselines

    data, test = study.training_set(fold), take_rows(study.embeddings, fold.test)
    seed, variants = study.config.seed, _variants(study.config)
    by_streams = {
        name: baselines.stream_combinations(data, test, settings, seed)
        for name, settings in variants.items()
    }
    scores = {
        "Early fusion, network": baselines.early_fusion(data, test, variants[_PAPER], seed),
        "Late fusion, network": baselines.late_fusion(by_streams[_PAPER]),
        _REFERENCE: baselines.logistic_regression(data, test, on_scores=True),
        f"{_REFERENCE} on the embeddings": baselines.logistic_regression(
            data, test, on_scores=False
        ),
    }
    for name, combinations in by_streams.items():
        whole = next(it for it in combinations if set(it) == set(variants[name].streams))
        scores[f"OSF, {name}"] = combinations[whole]
        scores |= {f"{' + '.join(streams)} | {name}": it for streams, it in combinations.items()}
    return scores


def _kernel_methods(
    job: Job, study: Study, protocol: Protocol, rows: Ints
) -> list[dict[str, Floats]]:
    starts, distances = range(0, len(rows), _KERNEL_ROWS_PER_TASK), {}
    for stream in ("object", "scene", "generic"):
        counts = histograms(study.embeddings[stream][rows], study.heads.get(stream))
        distances[stream] = np.vstack(map_in_tasks(job, _distances_from, counts, starts))
    folds = [
        KernelFold(
            np.searchsorted(rows, fold.train),
            np.searchsorted(rows, fold.val),
            np.searchsorted(rows, fold.test),
            study.truth[rows],
            fold.may_refit,
        )
        for fold in protocol.folds
    ]
    return map_in_tasks(job, kernel_scores, distances, folds, ("kernel methods", "folds"))


def _distances_from(counts: Floats, start: int) -> Floats:
    return chi_squared_distances(counts[start : start + _KERNEL_ROWS_PER_TASK], counts)


def _measure(shared: tuple[Bools, Floats], by_repeat: Floats) -> tuple[Floats, Floats]:
    """Top-1 and mAP in each resample, averaged over the repeats."""
    truth, counts = shared
    top1, mean_ap = [], []
    for scores in by_repeat:
        right = np.where(truth.any(axis=1), is_among_best(scores, truth, 1), np.nan)
        top1.append(resampled_mean(right, counts))
        by_class = [
            resampled_average_precision(scores[:, column], truth[:, column], counts)
            for column in np.flatnonzero(truth.any(axis=0))
        ]
        mean_ap.append(np.nanmean(by_class, axis=0))
    return np.mean(top1, axis=0), np.mean(mean_ap, axis=0)
