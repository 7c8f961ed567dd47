"""Run vistory's commands in this process, so that they share one Ray, and read their results."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass

import pyarrow.parquet as pq

from vistory.cli import main
from vistory.files import locate


@dataclass
class Outcome:
    code: int
    said: str
    error: str


def attempt(*arguments):
    with redirect_stdout(io.StringIO()) as said, redirect_stderr(io.StringIO()) as error:
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as ended:
            return Outcome(ended.code, said.getvalue(), error.getvalue())


def vistory(*arguments):
    """What a command that must succeed said."""
    outcome = attempt(*arguments)
    assert outcome.code == 0, outcome.error
    return outcome.said


def table(out, name):
    return pq.read_table(io.BytesIO((locate(str(out)) / name).read())).to_pylist()


def predictions(out):
    return {row["video_id"]: row for row in table(out, "predictions.parquet")}


def metrics(out):
    return json.loads((locate(str(out)) / "metrics.json").read())
