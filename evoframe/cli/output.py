"""Tables and JSON on standard output."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from evoframe.errors import EvoframeError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def refuse_overwriting(source: Path, output: Path) -> None:
    if output.is_dir() or (output.exists() and source.exists() and output.samefile(source)):
        raise EvoframeError(
            f"Cannot write to {output}, which is {'a folder' if output.is_dir() else 'the input'}. Choose another name."
        )


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, default=repr))


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    columns = {name: value for row in rows for name, value in row.items()}
    for name, value in columns.items():
        table.add_column(
            name.replace("_", " "), justify="right" if isinstance(value, float) else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(_cell(name, row.get(name, "")) for name in columns))
    Console(markup=False, highlight=False, emoji=False).print(table)


def _cell(column: str, value: object) -> str:
    if isinstance(value, float):
        return f"{value:.1%}" if column.endswith("accuracy") else f"{value:#.4g}"
    return str(value)
