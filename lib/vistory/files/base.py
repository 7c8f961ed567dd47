"""The interface that the rest of vistory reads and writes through."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, Self


@dataclass(frozen=True, slots=True)
class Entry:
    """A listed file. `path` is below the listed folder, with `/` separators."""

    path: str
    size: int
    #: The ETag or the modification time.
    version: str

    @property
    def fingerprint(self) -> str:
        return f"{self.size}-{self.version}"


class Location(ABC):
    """A file or folder. Every failure is an `OSError`; a missing file is `FileNotFoundError`."""

    @abstractmethod
    def __truediv__(self, path: str) -> Self: ...

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def parent(self) -> Self: ...

    @abstractmethod
    def canonical(self) -> str:
        """One spelling for all the ways to name this place."""

    @abstractmethod
    def entry(self) -> Entry | None:
        """This file, or None if it is a folder or missing."""

    @abstractmethod
    def walk(self, wanted: Callable[[str], bool] = bool) -> Iterator[Entry]:
        """The files below this folder whose name is `wanted`, leaving out hidden ones."""

    @abstractmethod
    def read(self) -> bytes: ...

    @abstractmethod
    def open(self, size: int) -> IO[bytes]:
        """A seekable reader for a file that was listed with `size` bytes."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Replace the file. Readers see the old contents or the new, never a part."""

    @abstractmethod
    def delete(self) -> None:
        """Remove the file if it exists."""

    @abstractmethod
    def delete_folder(self) -> None:
        """Remove the folder and all below it, if it exists."""

    @abstractmethod
    def arrow_filesystem(self) -> tuple[Any, str]:
        """A pyarrow file system and this place's path in it, for libraries that take those."""
