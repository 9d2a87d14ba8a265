"""`evoframe plugins`."""

import dataclasses
import inspect
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evoframe.cli.output import AsJson, print_json, print_records
from evoframe.errors import check_choice

if TYPE_CHECKING:
    from evoframe.registry import Entry


def plugins(
    kind: Annotated[str | None, typer.Option(help="Only this kind, such as rmp.")] = None, as_json: AsJson = False
) -> None:
    """List the parts, with their settings and defaults."""
    from evoframe.registry import KINDS, registry

    if kind is not None:
        check_choice("kind", kind, KINDS)
    entries = [entry for each in ([kind] if kind else KINDS) for entry in registry().entries(each).values()]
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


def _defaults(entry: "Entry") -> dict[str, Any]:
    fields = dataclasses.fields(entry.factory) if dataclasses.is_dataclass(entry.factory) else ()
    made = {field.name: field.default_factory() for field in fields if field.default_factory is not dataclasses.MISSING}
    return {
        each.name: made.get(each.name, None if each.default is inspect.Parameter.empty else each.default)
        for each in entry.parameters
    }
