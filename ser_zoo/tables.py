"""Rows of values as a terminal table, CSV, Markdown or LaTeX. Users' text stays text in each."""

import csv
import io
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Rows = Sequence[Mapping[str, Any]]

# A spreadsheet runs these as formulas, unless they are plain numbers or follow an apostrophe.
_FORMULA = re.compile(r"'*(?![+-]\d+(\.\d+)?\Z)[=+\-@\t\r]")
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
}


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def percent(fraction: float | None) -> str:
    return "" if fraction is None or is_missing(fraction) else f"{100 * fraction:.1f}"


def columns_of(rows: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if is_missing(value) else value


def from_csv_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def as_csv(rows: Rows, columns: Sequence[str] | None = None) -> str:
    return columns_as_csv({name: [row.get(name) for row in rows] for name in columns or columns_of(rows)})


def columns_as_csv(columns: Mapping[str, Iterable[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, columns))
    writer.writerows(zip(*(map(_csv_cell, cells) for cells in columns.values()), strict=True))
    return text.getvalue()


def printable(value: Any) -> str:
    """One line, without the control characters that a terminal would obey."""
    text = "" if is_missing(value) else str(value)
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def cells(rows: Rows) -> list[list[str]]:
    """The header, then each row."""
    columns = columns_of(rows)
    return [list(map(printable, line)) for line in (columns, *(map(row.get, columns) for row in rows))]


def as_markdown(rows: Rows) -> str:
    lines = [[re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", cell) for cell in line] for line in cells(rows)]
    lines.insert(1, ["---"] * len(lines[0]))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def as_latex(rows: Rows) -> str:
    header, *body = (
        " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in line) + r" \\" for line in cells(rows)
    )
    opening = rf"\begin{{tabular}}{{{'l' * len(columns_of(rows))}}}"
    return "\n".join([opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", ""])


def print_table(rows: Rows) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    header, *body = cells(rows)
    table = Table(
        *(Column(Text(name), overflow="fold") for name in header),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for line in body:
        table.add_row(*map(Text, line))
    # In a pipe or a file, a row stays on one line.
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)
