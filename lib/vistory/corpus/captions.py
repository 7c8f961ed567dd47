"""The captions or ready-made triplets that the user gives: a table, MSVD's files or MSR-VTT's."""

import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from vistory.corpus.ids import VideoMatcher
from vistory.corpus.labels import parse_split
from vistory.corpus.listing import Collection
from vistory.corpus.tables import Row, read_lines, read_table, read_text
from vistory.errors import UserError
from vistory.files import Location

_ROLE = "captions file"
_SENTENCE_COLUMNS = ("video", "caption")
_TRIPLET_COLUMNS = ("video", "subject", "verb", "object")
_MSVD_COLUMNS = ("videoid", "start", "end", "language", "description")
_MSVD_FILES = {f"sents_{split}_lc_nopunc.txt": split for split in ("train", "val", "test")}
_MSVD_MAPPING = "youtube_mapping.txt"
_MSVD_LAST_TRAIN, _MSVD_LAST_VAL = 1200, 1300
#: What spreadsheets, R, pandas and databases write in an empty cell.
_PLACEHOLDERS = frozenset(("-", "na", "n/a", "#n/a", "nan", "none", "null", "\\n"))


@dataclass(frozen=True)
class Captions:
    """What the user says happens in the listed videos. The mappings are by video id."""

    sentences: dict[str, list[str]]
    #: From a ready-made table, in lower case. Either this or `sentences` is empty.
    triplets: dict[str, list[tuple[str, str, str]]]
    #: "train", "val" or "test", where given.
    splits: dict[str, str]
    #: The distinct spellings that match no listed video.
    missing: tuple[str, ...]


NO_CAPTIONS = Captions({}, {}, {}, ())


@dataclass(frozen=True, slots=True)
class _Entry:
    """One row of any layout. `where` opens a message about it."""

    where: str
    video: str
    split: str = ""
    sentence: str = ""
    triplet: tuple[str, str, str] = ("", "", "")
    #: MSVD has two names for each clip.
    other_name: str = ""


def read_captions(location: Location, collection: Collection) -> Captions:
    """Read any of the layouts in docs/captions.md."""
    matcher = VideoMatcher(collection)
    videos: dict[str, str | None] = {}
    captions = Captions({}, {}, {}, ())
    first = None
    for entry in _entries(location, matcher):
        first = first or entry
        if not entry.video:
            raise UserError(f"{entry.where}: the video is empty. Name the video on every row.")
        if entry.video not in videos:
            names = filter(None, (entry.video, entry.other_name))
            matches = (matcher.match(name, entry.where) for name in names)
            videos[entry.video] = next(filter(None, matches), None)
        if video := videos[entry.video]:
            _add(captions, video, entry)
    source = f"The {_ROLE} {location}"
    if first is None:
        raise UserError(f"{source} has no captions. Give each one a row.")
    if not any(videos.values()):
        raise UserError(
            f"{first.where}: '{first.video}' is not a video below {collection.root}, and no other "
            f"row names one. A video there is '{next(iter(collection.videos), '')}'. Write each "
            f"video's path below that folder; for MSVD, put {_MSVD_MAPPING} beside the captions."
        )
    if not captions.sentences and not captions.triplets:
        raise UserError(f"{source} has only empty captions for the listed videos. Fill them in.")
    missing = tuple(spelling for spelling, video in videos.items() if video is None)
    return Captions(captions.sentences, captions.triplets, captions.splits, missing)


def _add(captions: Captions, video: str, entry: _Entry) -> None:
    split = parse_split(_filled(entry.split), entry.where)
    if split and captions.splits.setdefault(video, split) != split:
        raise UserError(
            f"{entry.where}: '{video}' is in split '{split}', but an earlier row puts it in "
            f"'{captions.splits[video]}'. Give each video one split."
        )
    if sentence := _filled(entry.sentence):
        captions.sentences.setdefault(video, []).append(sentence)
    if any(entry.triplet):
        captions.triplets.setdefault(video, []).append(entry.triplet)


def _filled(cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", cell).split())
    return "" if text.lower() in _PLACEHOLDERS else text


def _entries(location: Location, matcher: VideoMatcher) -> Iterator[_Entry]:
    if location.entry() is None:
        if any((location / name).entry() for name in _MSVD_FILES):
            return _msvd_sentences(location)
    elif location.name in _MSVD_FILES:
        return _msvd_sentences(location.parent)
    elif location.name.lower().endswith(".json"):
        return _msrvtt(location)
    return _table(location, matcher)


def _table(location: Location, matcher: VideoMatcher) -> Iterator[_Entry]:
    layout, rows = read_table(
        location,
        role=_ROLE,
        layouts=(_SENTENCE_COLUMNS, _TRIPLET_COLUMNS, _MSVD_COLUMNS),
        optional=("split",),
        prose=("caption", "description"),
    )
    if layout == _MSVD_COLUMNS:
        yield from _msvd_corpus(location, rows)
        return
    for row in rows:
        where = _where(location, row.line)
        for column in layout[1:]:
            _refuse_swallowed_rows(row[column], where, matcher)
        if layout == _SENTENCE_COLUMNS:
            yield _Entry(where, row["video"], row["split"], row["caption"])
        else:
            subject, verb, thing = (_filled(row[slot]).lower() for slot in layout[1:])
            yield _Entry(where, row["video"], row["split"], triplet=(subject, verb, thing))


def _refuse_swallowed_rows(cell: str, where: str, matcher: VideoMatcher) -> None:
    """Two stray quotes make one cell of all the rows between them."""
    lines = cell.splitlines()
    for line in lines if len(lines) > 1 else ():
        parts = [part.strip() for part in re.split("[,;\t]", line)]
        if len(parts) > 1 and any(part and matcher.match(part, where) for part in parts):
            raise UserError(
                f"{where}: a quoted cell runs on over the row {line[:60]!r}. "
                "Close its quote, and write a quote inside a cell twice."
            )


def _msvd_corpus(location: Location, rows: list[Row]) -> Iterator[_Entry]:
    numbers = _msvd_numbers(location.parent)
    english = [row for row in rows if row["language"].casefold() == "english"]
    if rows and not english:
        raise UserError(
            f"{_where(location, rows[0].line)}: the language is '{rows[0]['language']}', and no "
            "row has 'English'. Only English captions can be used."
        )
    for row in english:
        clip = f"{row['videoid']}_{row['start']}_{row['end']}"
        number = numbers.get(clip)
        yield _Entry(
            _where(location, row.line),
            clip,
            row["split"] or (_msvd_split(number) if number else ""),
            row["description"],
            other_name=f"vid{number}" if number else "",
        )


def _msvd_split(number: int) -> str:
    return "train" if number <= _MSVD_LAST_TRAIN else "val" if number <= _MSVD_LAST_VAL else "test"


def _msvd_sentences(folder: Location) -> Iterator[_Entry]:
    clips = {f"vid{number}": clip for clip, number in _msvd_numbers(folder).items()}
    for name, split in _MSVD_FILES.items():
        file = folder / name
        for number, line in read_lines(file, role=_ROLE) if file.entry() else ():
            video, *sentence = line.split(maxsplit=1)
            where = _where(file, number)
            yield _Entry(where, video, split, "".join(sentence), other_name=clips.get(video, ""))


def _msvd_numbers(folder: Location) -> dict[str, int]:
    """The N of each clip's other name, vidN. Empty if the folder has no mapping."""
    file = folder / _MSVD_MAPPING
    numbers = {}
    for number, line in read_lines(file, role="MSVD mapping") if file.entry() else ():
        pair = re.fullmatch(r"(\S+)\s+vid([0-9]{1,9})", line)
        if pair is None:
            raise UserError(
                f"The MSVD mapping {file}, line {number}: {line[:80]!r} is not a clip and its "
                "number. Write lines such as: VideoID_5_15 vid1"
            )
        numbers[pair[1]] = int(pair[2])
    return numbers


def _msrvtt(location: Location) -> Iterator[_Entry]:
    try:
        document = json.loads(read_text(location, role=_ROLE))
    except json.JSONDecodeError as error:
        raise UserError(
            f"{_where(location, error.lineno)}: {error.doc[error.pos : error.pos + 40]!r} is not "
            f"JSON ({error.msg}). Give MSR-VTT's whole file, or a CSV table: video,caption"
        ) from None
    if not isinstance(document, dict) or "sentences" not in document:
        raise UserError(
            f"The {_ROLE} {location} has no 'sentences' at its top level, as MSR-VTT's JSON has. "
            "Give that file, or a CSV table: video,caption"
        )
    for where, item in _json_items(location, document, "sentences"):
        caption = _json_text(item, "caption", where)
        yield _Entry(where, _json_text(item, "video_id", where), sentence=caption)
    for where, item in _json_items(location, document, "videos"):
        split = _json_text(item, "split", where) if "split" in item else ""
        yield _Entry(where, _json_text(item, "video_id", where), split)


def _json_items(
    location: Location, document: dict[str, Any], key: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    items = document.get(key, [])
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise UserError(
            f"The {_ROLE} {location}: '{key}' is {json.dumps(items)[:60]}. "
            "Make it a list of objects, each with a 'video_id'."
        )
    for index, item in enumerate(items):
        yield f"The {_ROLE} {location}, {key}[{index}]", item


def _json_text(item: dict[str, Any], key: str, where: str) -> str:
    if key not in item or not isinstance(item[key], str | None):
        raise UserError(f"{where}: {json.dumps(item)[:80]} has no text for '{key}'. Add it.")
    return (item[key] or "").strip()


def _where(location: Location, line: int) -> str:
    return f"The {_ROLE} {location}, line {line}"
