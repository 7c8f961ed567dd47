"""Tables of scores, as Markdown that also reads well on a terminal."""

from dataclasses import dataclass

from vistory.intervals import Estimate


@dataclass(frozen=True)
class Table:
    title: str
    #: How it was measured, with the counts.
    method: str
    #: By row, then column. Values are shares, not percentages.
    rows: dict[str, dict[str, Estimate]]

    def markdown(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        lines = [["", *columns]] + [
            [name, *(_cell(row.get(column)) for column in columns)]
            for name, row in self.rows.items()
        ]
        widths = [max(3, *map(len, cells)) for cells in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        grid = (" | ".join(map(str.ljust, cells, widths)) for cells in lines)
        body = "".join(f"| {line} |\n" for line in grid) if self.rows else ""
        return f"## {self.title}\n\n{self.method}\n\n{body}"


def _cell(estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    if estimate.low is None or estimate.high is None:
        return f"{100 * estimate.value:.1f}"
    return f"{100 * estimate.value:.1f} ({100 * estimate.low:.1f} to {100 * estimate.high:.1f})"
