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
    return read_table(location, role=role, layouts=[required], optional=optional)[1]


def read_table(
    location: Location,
    *,
    role: str,
    layouts: Sequence[Sequence[str]],
    optional: Sequence[str] = (),
    prose: Sequence[str] = (),
) -> tuple[Sequence[str], list[Row]]:
    """Like `read_rows`, for the one of `layouts` that the header has, which is returned too.

    The columns in `prose` hold sentences, which an unquoted delimiter could cut short.
    """
    source = f"The {role} {location}"
    lines = _split_lines(read_user_file(location, role), source)
    start, delimiter, header, layout = _find_header(lines, layouts, source)
    wanted = [*layout, *optional]
    for name in wanted:
        if header.count(name) > 1:
            raise UserError(
                f"{source}, line {start + 1}: more than one column is named '{name}'. Keep one."
            )
    positions = {name: header.index(name) for name in wanted if name in header}
    prose_positions = [header.index(name) for name in prose if name in header]
    blank = dict.fromkeys(wanted, "")
    (_, _, header_width), *records = _records(lines, start, delimiter, source)
    # The header comes again in a table that was joined from several.
    records = [record for record in records if record[1] and _names(record[1]) != header]
    # Some programs end every row but the header with a delimiter.
    usual_width = max(header_width, min((width for _, _, width in records), default=0))
    rows = []
    for line, cells, width in records:
        if len(cells) > len(header):
            raise UserError(
                f"{source}, line {line}: '{cells[-1]}' is beyond the header's last column, "
                f"'{header[-1]}'. Put double quotes around a cell that holds {delimiter!r}, "
                "or name the column."
            )
        for at in prose_positions:
            if _runs_on(cells, at, lines[line - 1], delimiter, too_wide=width > usual_width):
                raise UserError(
                    f"{source}, line {line}: '{cells[at + 1]}' is in column '{header[at + 1]}', "
                    f"but may be the rest of '{cells[at]}'. Put double quotes around the "
                    f"{header[at]}."
                )
        filled = {name: cells[at] for name, at in positions.items() if at < len(cells)}
        rows.append(Row(line, blank | filled))
    return layout, rows


def _runs_on(cells: list[str], at: int, text: str, delimiter: str, *, too_wide: bool) -> bool:
    """Whether the sentence in cell `at` seems to go on in the next cell of the row `text`."""
    if at + 1 >= len(cells) or not cells[at] or not cells[at + 1] or f'{cells[at]}"' in text:
        return False
    # In a sentence a space follows the comma. Between cells it follows every comma or none.
    spaced = f"{cells[at]}{delimiter} {cells[at + 1]}" in text
    return too_wide or (spaced and delimiter + cells[at] in text)


def read_lines(location: Location, *, role: str) -> list[tuple[int, str]]:
    """The filled lines of a text file, stripped, each with its number."""
    lines = _split_lines(read_user_file(location, role), f"The {role} {location}")
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]


def read_text(location: Location, *, role: str) -> str:
    return "".join(_split_lines(read_user_file(location, role), f"The {role} {location}"))


def read_names(location: Location, *, role: str) -> list[str]:
    """The filled lines of a file with one name on each, stripped."""
    return [name for _, name in read_lines(location, role=role)]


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
    lines: list[str], layouts: Sequence[Sequence[str]], source: str
) -> tuple[int, str, list[str], Sequence[str]]:
    """The header's index in `lines`, its delimiter, its column names and its layout."""
    top = lines[:_MOST_LINES_TO_HEADER]
    readings = [
        (start, delimiter, _names(_first_record(top[start:], delimiter)), layout)
        for start in range(len(top))
        for delimiter in _DELIMITERS
        for layout in layouts
    ]
    start, delimiter, header, layout = max(readings, key=lambda it: _fit(it[2], it[3]))
    if absent := [name for name in layout if name not in header]:
        raise UserError(
            f"{source} has no column {some_of(absent)}. Line {start + 1} has "
            f"{some_of([name[:40] for name in header], 12) or 'no cells'}. "
            f"It must be CSV or TSV with a header row such as: {','.join(layout)}"
        )
    return start, delimiter, header, layout


def _fit(header: list[str], layout: Sequence[str]) -> tuple[bool, int, int]:
    found = sum(name in header for name in layout)
    # Of equals the first wins. A line of several cells is more like a header than a title is.
    return found == len(layout), found, min(len(header), 2)


def _first_record(lines: list[str], delimiter: str) -> list[str]:
    try:
        return _trim(next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
    except csv.Error:
        return []


def _records(
    lines: list[str], start: int, delimiter: str, source: str
) -> Iterator[tuple[int, list[str], int]]:
    """Each record's line, its trimmed cells, and its number of cells before trimming."""
    # Unless it is strict, the reader lets an unclosed quote swallow the rows below.
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, _trim(cells), len(cells)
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
