"""Find the video that a table's cell names."""

import posixpath
import unicodedata
from collections.abc import Callable

from vistory.corpus.listing import Collection
from vistory.errors import UserError, some_of


class VideoMatcher:
    """Matches a video's id, full path or file name, each with or without its extension."""

    def __init__(self, collection: Collection) -> None:
        self._videos = collection.videos
        roots = (str(collection.root), collection.root.canonical())
        self._prefixes = [_path(root).rstrip("/") + "/" for root in roots]
        self._indexes: dict[Callable[[str], str], dict[str, list[str]]] = {}

    def match(self, spelling: str, where: str) -> str | None:
        """The video's id, or None if none is listed. `where` opens the message if several are."""
        if spelling in self._videos:
            return spelling
        path = _path(spelling)
        path = next((path.removeprefix(p) for p in self._prefixes if path.startswith(p)), path)
        forms = [_path, _path_without_extension]
        if "/" not in spelling and "\\" not in spelling:
            forms += [_name, _name_without_extension]
        for form in forms:
            candidates = self._index(form).get(path, [])
            if len(candidates) > 1:
                raise UserError(
                    f"{where}: '{spelling}' could be any of {some_of(candidates)}. "
                    "Write the one that you mean, with its folder and extension."
                )
            if candidates:
                return candidates[0]
        return None

    def _index(self, form: Callable[[str], str]) -> dict[str, list[str]]:
        # Built on first use, so a table of exact ids needs none.
        if form not in self._indexes:
            index = self._indexes[form] = {}
            for video in self._videos:
                index.setdefault(form(video), []).append(video)
        return self._indexes[form]


def _path(text: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", text).replace("\\", "/"))


def _path_without_extension(video: str) -> str:
    return _path(video).rpartition(".")[0]


def _name(video: str) -> str:
    return _path(video).rpartition("/")[2]


def _name_without_extension(video: str) -> str:
    return _name(video).rpartition(".")[0]
