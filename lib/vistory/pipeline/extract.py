"""Bring the stored features up to date with the videos."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from vistory.console import count, say
from vistory.errors import UserError, some_of
from vistory.files import Entry
from vistory.pipeline.job import Job
from vistory.store.failures import read_failures, write_failures
from vistory.store.features import StoredVideo
from vistory.streams.features import Failure

_Record = TypeVar("_Record", StoredVideo, Failure)


@dataclass(frozen=True)
class Extracted:
    #: The listed videos that have features, in id order.
    videos: list[StoredVideo]
    failures: list[Failure]
    #: How many of `videos` were extracted by this command.
    new: int
    #: Device, precision and speed, if anything was extracted.
    figures: dict[str, Any] | None


def extract(job: Job) -> Extracted:
    listed = job.collection.videos
    index = job.features.index()
    stored = _current(index, listed)
    known_bad = _current(
        (it for it in read_failures(job.out.failures) if not it.will_retry), listed
    )
    pending = [entry for id_, entry in listed.items() if id_ not in stored and id_ not in known_bad]
    reused, failures, figures = len(stored), list(known_bad.values()), None
    if pending:
        say(f"Extracting features from {count(len(pending), 'video')}")
        new_failures, figures = _extract(job, pending)
        failures += new_failures
        index = job.features.index()
    if job.features.drop_stale_rows(index, listed):
        index = job.features.index()
    stored = _current(index, listed)
    failures = [it for it in _current(failures, listed).values() if it.video_id not in stored]
    write_failures(job.out.failures, failures)

    if lost := listed.keys() - stored.keys() - {failure.video_id for failure in failures}:
        raise UserError(
            f"The features of {some_of(sorted(lost))} are not in {job.features.folder}. "
            "Do all of the cluster's nodes share that place?"
        )
    if not stored:
        first = failures[0]
        raise UserError(
            f"No video could be read. '{first.video_id}': {first.reason}. See {job.out.failures}"
        )
    return Extracted(list(stored.values()), failures, len(stored) - reused, figures)


def _extract(job: Job, pending: list[Entry]) -> tuple[list[Failure], dict[str, Any]]:
    job.fetch_weights()
    job.features.describe_recipe()
    job.connect()
    from vistory.pipeline.pool import extract_in_pool

    return extract_in_pool(job.collection.root, pending, job.features, job.config.extraction)


def _current(records: Iterable[_Record], listed: Mapping[str, Entry]) -> dict[str, _Record]:
    """The records that describe a file as it is now, in the listing's order."""
    by_version = {(record.video_id, record.fingerprint): record for record in records}
    versions = ((id_, entry.fingerprint) for id_, entry in listed.items())
    return {version[0]: by_version[version] for version in versions if version in by_version}
