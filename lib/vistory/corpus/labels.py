"""The classes, splits and groups that the user gives, in a table or by folder."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from vistory import config
from vistory.corpus.ids import VideoMatcher
from vistory.corpus.listing import Collection
from vistory.corpus.tables import read_rows
from vistory.errors import UserError
from vistory.files import Location

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# No label can hold a line break.
_ONLY_CAPTIONED = frozenset({"\ncaptioned"})
_UNLABELLED_FOLDERS = ("", "unlabelled", "unlabeled")


@dataclass(frozen=True)
class Annotations:
    """What the user says about the listed videos. The mappings are by video id."""

    #: Sorted. Each has at least one listed video.
    classes: tuple[str, ...]
    #: An unlabelled video is absent; a negative example has an empty set.
    labels: dict[str, frozenset[str]]
    #: "train", "val" or "test", where given.
    splits: dict[str, str]
    groups: dict[str, str]
    #: The table's spellings that match no listed video.
    missing: tuple[str, ...]
    captioned: frozenset[str] = frozenset()

    @property
    def strata(self) -> dict[str, frozenset[str]]:
        """What videos are split by. Those with only captions are shared out like a class."""
        return dict.fromkeys(sorted(self.captioned), _ONLY_CAPTIONED) | self.labels


NO_LABELS = Annotations((), {}, {}, {}, ())


def labels_from_table(
    location: Location, collection: Collection, settings: config.Labels
) -> Annotations:
    """Read a table `video,label[,split][,group]`."""
    if "/" in settings.separators:
        raise UserError("Setting labels.separators: remove '/', which class names may hold.")
    source = f"The labels file {location}"
    rows = read_rows(
        location, role="labels file", required=("video", "label"), optional=("split", "group")
    )
    if not rows:
        raise UserError(f"{source} has no rows below its header.")
    matcher, tally = VideoMatcher(collection), _Tally(settings)
    splits: dict[str, str] = {}
    groups: dict[str, str] = {}
    missing = []
    for row in rows:
        where = f"{source}, line {row.line}"
        if not row["video"]:
            raise UserError(f"{where}: the video cell is empty. Name the video on every row.")
        video = matcher.match(row["video"], where)
        if video is None:
            missing.append(row["video"])
            continue
        for label in _split_cell(row["label"], settings.separators, where):
            tally.add(video, label)
        if video in tally.negatives and video in tally.classes:
            raise UserError(
                f"{where}: '{video}' is marked both '{tally.negatives[video]}', which means no "
                f"class, and '{tally.classes[video][0]}'. Remove one of the two."
            )
        _set_once(splits, video, parse_split(row["split"], where), "split", where)
        _set_once(groups, video, row["group"], "group", where)
    if len(missing) == len(rows):
        raise UserError(
            f"{source} names no video below {collection.root}. Line {rows[0].line} has "
            f"'{missing[0]}', and a video there is '{next(iter(collection.videos), '')}'. "
            "Write each video's path below that folder."
        )
    return Annotations(*tally.result(), splits, groups, tuple(dict.fromkeys(missing)))


def labels_from_folders(collection: Collection, settings: config.Labels) -> Annotations:
    """Take the class from the first folder, or from the one below train, val or test."""
    tally = _Tally(settings)
    splits = {}
    paths = {
        video: [_tidy(folder) for folder in video.split("/")[:-1][:2]]
        for video in collection.videos
    }
    class_folders = _training_folders_that_are_classes(list(paths.values()), tally)
    for video, folders in paths.items():
        if folders and folders[0].casefold() in _SPLITS and folders[0] not in class_folders:
            splits[video] = _SPLITS[folders.pop(0).casefold()]
        if folders and folders[0].casefold() not in _UNLABELLED_FOLDERS:
            tally.add(video, folders[0])
    return Annotations(*tally.result(), splits, {}, ())


def _training_folders_that_are_classes(paths: Sequence[list[str]], tally: "_Tally") -> set[str]:
    """Beside `bus/` and `car/`, a `train/` without class folders in it holds trains."""
    first = {folders[0] for folders in paths if folders}
    special = (*_SPLITS, *_UNLABELLED_FOLDERS)
    if all(name.casefold() in special or tally.is_negative(name) for name in first):
        return set()
    nested = {folders[0] for folders in paths if len(folders) > 1}
    return {name for name in first - nested if _SPLITS.get(name.casefold()) == "train"}


def parse_split(text: str, where: str) -> str:
    """One of "train", "val" and "test", or "" for an empty cell. `where` opens the message."""
    name = text.strip().casefold()
    if name and name not in _SPLITS:
        raise UserError(f"{where}: '{text}' is not a split. Write train, val or test, or nothing.")
    return _SPLITS.get(name, "")


class _Tally:
    """Each video's labels as they were spelled, until every spelling has been seen."""

    def __init__(self, settings: config.Labels) -> None:
        self._negative_keys = {_negative_key(_tidy(name)) for name in settings.negative}
        self.classes: dict[str, list[str]] = {}
        self.negatives: dict[str, str] = {}

    def is_negative(self, label: str) -> bool:
        return _negative_key(label) in self._negative_keys

    def add(self, video: str, label: str) -> None:
        if self.is_negative(label):
            self.negatives[video] = label
        else:
            self.classes.setdefault(video, []).append(label)

    def result(self) -> tuple[tuple[str, ...], dict[str, frozenset[str]]]:
        uses = Counter(label for labels in self.classes.values() for label in set(labels))
        shown: dict[str, str] = {}
        for label in sorted(uses, key=lambda label: (-uses[label], label)):
            shown.setdefault(label.casefold(), label)
        labels = {
            video: frozenset(shown[label.casefold()] for label in self.classes.get(video, ()))
            for video in sorted([*self.classes, *self.negatives])
        }
        return tuple(sorted(shown.values())), labels


def _split_cell(cell: str, separators: str, where: str) -> list[str]:
    labels = [cell]
    for separator in separators:
        labels = [part for label in labels for part in label.split(separator)]
    # Two stray quotes make one cell of all the rows between them.
    if any(len(label.strip().splitlines()) > 1 for label in labels):
        raise UserError(
            f"{where}: the label {cell[:60]!r} runs over several lines. "
            "Check its quotes, and give each label a row of its own."
        )
    return [_tidy(label) for label in labels if label.strip()]


def _set_once(values: dict[str, str], video: str, value: str, column: str, where: str) -> None:
    if value and values.setdefault(video, value) != value:
        raise UserError(
            f"{where}: '{video}' is in {column} '{value}', but an earlier row puts it in "
            f"'{values[video]}'. Give each video one {column}."
        )


def _tidy(label: str) -> str:
    return " ".join(unicodedata.normalize("NFC", label).split())


def _negative_key(label: str) -> str:
    return label.casefold().replace("_", " ")
