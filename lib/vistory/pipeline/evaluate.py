"""The `evaluate` command: the papers' tables for the user's own videos."""

from dataclasses import asdict

from vistory.console import say
from vistory.errors import UserError
from vistory.pipeline.evaluate_classes import classification_tables
from vistory.pipeline.evaluate_zero_shot import zero_shot_tables
from vistory.pipeline.extract import extract
from vistory.pipeline.job import Job
from vistory.pipeline.labelled import LabelSource, read_annotations
from vistory.pipeline.meanings import check_names
from vistory.pipeline.prepared import Prepared
from vistory.pipeline.summary import say_files, say_videos
from vistory.report.tables import Table
from vistory.store.formats import write_json


def evaluate(job: Job, labels: LabelSource) -> None:
    annotations = read_annotations(job, labels)
    if not annotations.labels:
        raise UserError("There is nothing to evaluate: give class folders or --labels.")
    check_names(job, annotations.classes, [])
    heads = job.load_heads()
    job.claim_out()
    data = Prepared.load(job, annotations, extract(job), heads)
    say("Evaluating")
    tables = _class_tables(data)
    page = "\n".join(table.markdown() for table in tables)
    write_json(job.out.evaluation, {"tables": [asdict(table) for table in tables]})
    job.out.evaluation_page.write(f"# Evaluation\n\n{page}".encode())
    say(f"\n{page}".rstrip())
    say_videos(data.extracted)
    say_files(job.out, ["evaluation.md", "evaluation.json"])


def _class_tables(data: Prepared) -> list[Table]:
    labels = data.labels
    classes = sorted(frozenset().union(*labels.values()))
    study = data.study(classes)
    protocol = data.splitter.protocol(labels, data.annotations.splits)
    return [
        *classification_tables(data.job, study, protocol),
        *zero_shot_tables(data.job, study, data.splitter, labels, classes),
    ]
