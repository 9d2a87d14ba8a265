"""Tables and JSON on standard output."""

import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from evoframe.errors import EvoframeError

INTERRUPTED = 130

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def refuse_overwriting(source: Path, output: Path) -> None:
    if output.is_dir() or (output.exists() and source.exists() and output.samefile(source)):
        raise EvoframeError(
            f"Cannot write to {output}, which is {'a folder' if output.is_dir() else 'the input'}. Choose another name."
        )


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=repr))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[int] = ()) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table, console = Table(box=box.SIMPLE_HEAD, show_edge=False), Console(markup=False, highlight=False, emoji=False)
    for position, name in enumerate(header):
        table.add_column(name, justify="right" if position in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    console.print(table)


def print_records(records: Sequence[Mapping[str, Any]]) -> None:
    columns = {name: value for record in records for name, value in record.items()}
    rows = [[_cell(name, record.get(name, "")) for name in columns] for record in records]
    numeric = [position for position, value in enumerate(columns.values()) if isinstance(value, float)]
    print_table([name.replace("_", " ") for name in columns], rows, numeric)


def _cell(column: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1%}" if column.endswith("accuracy") else f"{value:#.4g}"
    return str(value)
