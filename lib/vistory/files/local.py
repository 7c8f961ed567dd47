"""Files on a disk."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

from vistory.files.base import Entry, Location


@dataclass(frozen=True)
class LocalPath(Location):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, path: str) -> Self:
        return type(self)(self.path / path)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def parent(self) -> Self:
        return type(self)(self.path.parent)

    def canonical(self) -> str:
        return str(self.path.resolve())

    def entry(self) -> Entry | None:
        return _entry(self.name, self.path.stat()) if self.path.is_file() else None

    def walk(self, wanted: Callable[[str], bool] = bool) -> Iterator[Entry]:
        if self.path.is_dir():
            yield from _walk(self.path, "", wanted, frozenset())

    def read(self) -> bytes:
        return self.path.read_bytes()

    def open(self, size: int) -> IO[bytes]:
        return self.path.open("rb")

    def write(self, data: bytes) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)

    def delete_folder(self) -> None:
        if self.path.is_dir():
            shutil.rmtree(self.path)

    def arrow_filesystem(self) -> tuple[Any, str]:
        from pyarrow.fs import LocalFileSystem

        return LocalFileSystem(), str(self.path)


def _entry(path: str, stat: os.stat_result) -> Entry:
    return Entry(path, stat.st_size, str(stat.st_mtime_ns))


def _walk(
    folder: Path, prefix: str, wanted: Callable[[str], bool], above: frozenset[Path]
) -> Iterator[Entry]:
    # Collections are often built from links, so follow them, but not round a loop.
    real = folder.resolve()
    if real in above:
        return
    with os.scandir(folder) as children:
        visible = [child for child in children if not child.name.startswith(".")]
    for child in visible:
        path = prefix + child.name
        # Unlike a directory entry, a Path does not raise for a link that leads to itself.
        target = Path(child) if child.is_symlink() else child
        if target.is_dir():
            if child.name != "lost+found":
                yield from _walk(Path(child), f"{path}/", wanted, above | {real})
        elif wanted(child.name) and (target.is_file() or child.is_symlink()):
            # A broken link is listed, so that it is reported as a failure instead of vanishing.
            yield _entry(path, child.stat(follow_symlinks=target.is_file()))
