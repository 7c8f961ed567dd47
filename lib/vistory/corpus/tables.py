"""Read a user's CSV or TSV table as text cells."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vistory.errors import UserError, some_of
from vistory.files import Location, read_user_file

_DELIMITERS = ",;\t"
_MOST_LINES_TO_HEADER = 100


@dataclass(frozen=True, slots=True)
class Row:
    """The wanted cells of a row, stripped, by column name. `line` is where the row starts."""

    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells[column]


def read_rows(
    location: Location, *, role: str, required: Sequence[str], optional: Sequence[str] = ()
) -> list[Row]:
    """The filled rows below the header. Give column names in lower case.

    `role` names the file in messages, such as "labels file".
    """
    source = f"The {role} {location}"
    lines = _split_lines(read_user_file(location, role), source)
    start, delimiter, header = _find_header(lines, required, source)
    wanted = [*required, *optional]
    for name in wanted:
        if header.count(name) > 1:
            raise UserError(
                f"{source}, line {start + 1}: more than one column is named '{name}'. Keep one."
            )
    positions = {name: header.index(name) for name in wanted if name in header}
    blank = dict.fromkeys(wanted, "")
    rows = []
    for line, cells in _records(lines, start, delimiter, source):
        if len(cells) > len(header):
            raise UserError(
                f"{source}, line {line}: '{cells[-1]}' is beyond the header's last column, "
                f"'{header[-1]}'. Put double quotes around a cell that holds {delimiter!r}, "
                "or name the column."
            )
        # The header comes again in a table that was joined from several.
        if cells and _names(cells) != header:
            filled = {name: cells[at] for name, at in positions.items() if at < len(cells)}
            rows.append(Row(line, blank | filled))
    return rows


def read_names(location: Location, *, role: str) -> list[str]:
    """The filled lines of a file with one name on each, stripped."""
    lines = _split_lines(read_user_file(location, role), f"The {role} {location}")
    return [line.strip() for line in lines if line.strip()]


def _split_lines(data: bytes, source: str) -> list[str]:
    if b"\0" in data:
        raise UserError(
            f"{source} is binary, like a workbook, Parquet or UTF-16. Save it as UTF-8 CSV."
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = len(error.object[: error.end].splitlines())
        raise UserError(
            f"{source}, line {line}: byte 0x{error.object[error.start]:02x} is not UTF-8. "
            'Save it as UTF-8 CSV (in Excel, "CSV UTF-8").'
        ) from None
    if not text.strip():
        raise UserError(f"{source} is empty.")
    return io.StringIO(text, newline="").readlines()


def _find_header(
    lines: list[str], required: Sequence[str], source: str
) -> tuple[int, str, list[str]]:
    """The header's index in `lines`, its delimiter and its column names."""
    top = lines[:_MOST_LINES_TO_HEADER]
    readings = [
        (start, delimiter, _names(_first_record(top[start:], delimiter)))
        for start in range(len(top))
        for delimiter in _DELIMITERS
    ]
    # Of equals the first wins. A line of several cells is more like a header than a title is.
    start, delimiter, header = max(
        readings, key=lambda it: (sum(name in it[2] for name in required), min(len(it[2]), 2))
    )
    if absent := [name for name in required if name not in header]:
        raise UserError(
            f"{source} has no column {some_of(absent)}. Line {start + 1} has "
            f"{some_of([name[:40] for name in header], 12) or 'no cells'}. "
            f"It must be CSV or TSV with a header row such as: {','.join(required)}"
        )
    return start, delimiter, header


def _first_record(lines: list[str], delimiter: str) -> list[str]:
    try:
        return _trim(next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
    except csv.Error:
        return []


def _records(
    lines: list[str], start: int, delimiter: str, source: str
) -> Iterator[tuple[int, list[str]]]:
    # Unless it is strict, the reader lets an unclosed quote swallow the rows below.
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, _trim(cells)
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{source}, line {line}: a quote is not closed at the end of its cell ({error}): "
            f"{lines[line - 1].strip()[:80]!r}. Close it, and write a quote inside a cell twice."
        ) from None


def _trim(cells: list[str]) -> list[str]:
    """The stripped cells, up to the last filled one."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _names(cells: list[str]) -> list[str]:
    return [cell.casefold() for cell in cells]
