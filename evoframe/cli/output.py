"""Prints tables and JSON on standard output, and notes on standard error."""

import json
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from evoframe.errors import EvoframeError

INTERRUPTED = 130  # The exit status after Ctrl-C, as shells give it.

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def refuse_overwriting(source: Path, output: Path) -> None:
    is_source = output.exists() and source.exists() and output.samefile(source)
    if output.is_dir() or is_source:
        what = "a folder" if output.is_dir() else "the input"
        raise EvoframeError(f"Cannot write to {output}, which is {what}. Choose another name.")


def print_notes(notes: Sequence[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=repr))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int] = ()) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for position, name in enumerate(header):
        table.add_column(name, justify="right" if position in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, highlight=False, emoji=False).print(table)


def print_records(records: Sequence[Mapping[str, Any]]) -> None:
    columns = {name: value for record in records for name, value in record.items()}
    rows = [[_format_cell(name, record.get(name, "")) for name in columns] for record in records]
    numeric = [position for position, value in enumerate(columns.values()) if isinstance(value, float)]
    print_table([name.replace("_", " ") for name in columns], rows, numeric)


def _format_cell(column: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1%}" if column.endswith("accuracy") else f"{value:#.4g}"
    return str(value)
