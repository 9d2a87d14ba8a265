"""Defines `evoframe plugins` and its subcommands."""

import re
import shlex
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evoframe.cli.output import AsJson, print_json, print_records
from evoframe.errors import EvoframeError, check_choice

if TYPE_CHECKING:
    from evoframe.parts.registry import Entry


OnlyKind = Annotated[str | None, typer.Option(help="Only this kind, such as rmp.")]

plugins = typer.Typer(name="plugins")


@plugins.callback(invoke_without_command=True)
def list_parts(context: typer.Context, kind: OnlyKind = None, as_json: AsJson = False) -> None:
    """List the parts with their settings, or start or check a plugin."""
    from evoframe.parts.registry import registry

    if context.invoked_subcommand:
        if kind or as_json:
            raise EvoframeError(f"Options go after the word {context.invoked_subcommand}.")
        return
    entries = _entries(kind)
    if as_json:
        fields = ("kind", "name", "origin", "summary")
        parts = [
            {field: getattr(entry, field) for field in fields} | {"settings": _defaults(entry)} for entry in entries
        ]
        print_json({"parts": parts, "broken": registry().broken})
        return
    rows = []
    for entry in entries:
        settings = ", ".join(f"{name}={value!r}" for name, value in _defaults(entry).items())
        about = "\n".join(filter(None, [entry.summary, settings]))
        rows.append({"kind": entry.kind, "name": entry.name, "origin": entry.origin, "summary_and_settings": about})
    print_records(rows)


@plugins.command()
def new(
    name: Annotated[Path, typer.Argument(help="Of the part, and of the folder to make.")],
    kind: Annotated[str, typer.Option(help="Such as rmp, source, mapping, mutation or algorithm.")] = "rmp",
) -> None:
    """Write an installable package with a working part, its tests and a study."""
    from evoframe.cli.scaffold import COMMANDS, write_package

    part_file = write_package(name, kind)
    print(f"Your part is in {part_file}. To try it:\n")
    for command in f"cd {shlex.quote(str(name))}", *COMMANDS:
        print(f"  {command}")


@plugins.command()
def check(
    names: Annotated[list[str] | None, typer.Argument(help="Of parts or packages. By default, all.")] = None,
    kind: OnlyKind = None,
    as_json: AsJson = False,
) -> None:
    """Run the conformance suite on installed parts. The exit status is 1 if any fails."""
    from evoframe import testing
    from evoframe.parts.registry import registry

    # isort: split
    from hypothesis.configuration import set_hypothesis_home_dir

    entries = _entries(kind)
    broken = {name.partition(":")[0]: cause for name, cause in registry().broken.items()}
    known = {*broken, *(entry.name for entry in entries), *(entry.package for entry in entries)}
    for name in names or []:
        check_choice("part or package", name, known)
    if names:
        entries = [entry for entry in entries if entry.name in names or entry.package in names]
    rows = [
        {"kind": "plugin", "name": name, "verdict": "FAILED", "cause": broken[name]}
        for name in names or broken
        if name in broken
    ]
    with TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        for entry in entries:
            print(f"checking the {entry.label}", file=sys.stderr)
            verdict, cause = "passed", ""
            try:
                testing.check(entry.kind, re.sub(r"<\w+>$", "4", entry.name))  # parity<bits> is tried as parity4.
            except testing.ConformanceError as error:
                verdict, cause = "FAILED", str(error)
            except EvoframeError as error:
                verdict, cause = "not tried", str(error)
            rows.append({"kind": entry.kind, "name": entry.name, "verdict": verdict, "cause": cause})
    if as_json:
        print_json(rows)
    else:
        print_records(rows)
    raise typer.Exit(any(row["verdict"] == "FAILED" for row in rows))


def _entries(kind: str | None) -> list["Entry"]:
    from evoframe.parts.registry import KINDS, registry

    if kind is not None:
        check_choice("kind", kind, KINDS)
    return [entry for each in ([kind] if kind else KINDS) for entry in registry().entries(each).values()]


def _defaults(entry: "Entry") -> dict[str, Any]:
    return {each.name: None if each.default is each.empty else entry.default(each) for each in entry.parameters}
