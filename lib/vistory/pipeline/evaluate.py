"""The `evaluate` command: the papers' tables for the user's own videos."""

from dataclasses import asdict

from vistory.console import say
from vistory.corpus.labels import Annotations
from vistory.files import Location
from vistory.pipeline.evaluate_classes import classification_tables
from vistory.pipeline.evaluate_story import similarities, story_tables
from vistory.pipeline.evaluate_zero_shot import zero_shot_tables
from vistory.pipeline.job import Job
from vistory.pipeline.labelled import LabelSource, planned_splitter
from vistory.pipeline.meanings import check_names
from vistory.pipeline.prepared import Prepared, prepare
from vistory.pipeline.summary import say_files, say_videos
from vistory.report.tables import Table
from vistory.store.formats import write_json


def evaluate(job: Job, labels: LabelSource, captions: Location | None) -> None:
    measures, why_no_wup = similarities(job) if captions else ({}, None)

    def check(annotations: Annotations) -> None:
        check_names(job, annotations.classes, [])
        splitter, strata = planned_splitter(job, annotations), annotations.strata
        for videos in filter(None, (annotations.labels, annotations.captioned)):
            splitter.protocol({video: strata[video] for video in videos}, annotations.splits)

    data = prepare(job, labels, captions, needs="evaluate", check=check)
    say("Evaluating")
    tables = _class_tables(data) if data.labels else []
    if captions:
        tables += story_tables(data, measures)
    if why_no_wup:
        tables.append(Table("Stories: WUP", f"Skipped. {why_no_wup}", {}))
    page = "\n".join(table.markdown() for table in tables)
    write_json(job.out.evaluation, {"tables": [asdict(table) for table in tables]})
    job.out.evaluation_page.write(f"# Evaluation\n\n{page}".encode())
    say(f"\n{page}".rstrip())
    say_videos(data.extracted)
    say_files(job.out, ["evaluation.md", "evaluation.json"])


def _class_tables(data: Prepared) -> list[Table]:
    classes = data.classes
    study = data.study(classes)
    protocol = data.splitter.protocol(data.labels, data.annotations.splits)
    return [
        *classification_tables(data.job, study, protocol),
        *zero_shot_tables(data, study, classes),
    ]
