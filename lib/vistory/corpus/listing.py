"""Find the videos below a folder or prefix."""

import os
from dataclasses import dataclass
from pathlib import PurePosixPath

from vistory.errors import UserError, some_of
from vistory.files import Entry, LocalPath, Location

_EXTENSIONS = (
    ".3g2 .3gp .asf .avi .divx .dv .f4v .flv .gif .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf "
    ".ogv .qt .rm .rmvb .ts .vob .webm .wmv"
)
VIDEO_EXTENSIONS = frozenset(_EXTENSIONS.split())


@dataclass(frozen=True)
class Collection:
    """The videos of a job, by id, in id order. A video's id is its path below `root`."""

    root: Location
    videos: dict[str, Entry]


def list_videos(source: Location) -> Collection:
    if single := source.entry():
        if not _is_video(single.path):
            raise UserError(f"{source} is not a video file. {_expected()}")
        return _collection(source.parent, [single])
    if isinstance(source, LocalPath) and not source.path.is_dir():
        raise UserError(f"{source} does not exist.")
    entries = sorted(source.walk(_is_video), key=lambda entry: entry.path)
    if not entries:
        raise UserError(f"No videos below {source}. {_expected()}")
    return _collection(source, entries)


def _collection(root: Location, entries: list[Entry]) -> Collection:
    # Python keeps the undecodable bytes of a file name as surrogates, which Parquet cannot hold.
    garbled = [e.path for e in entries if e.path.encode(errors="ignore").decode() != e.path]
    if garbled:
        shown = [os.fsencode(path).decode(errors="backslashreplace") for path in garbled]
        raise UserError(f"These file names are not UTF-8; rename them: {some_of(shown)}.")
    return Collection(root, {entry.path: entry for entry in entries})


def _is_video(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in VIDEO_EXTENSIONS


def _expected() -> str:
    return f"A video's name ends in one of: {_EXTENSIONS}"
