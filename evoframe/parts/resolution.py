"""Turns a part as users give it into an object that fits its contract."""

import inspect
from collections.abc import Mapping
from typing import Any

from evoframe.errors import EvoframeError, PartError, name_of, unwrap
from evoframe.parts.contracts import Spec
from evoframe.parts.registry import KINDS, Entry, contract_methods, registry, with_article


class _DefaultName(str):
    pass


class _DefaultDict(dict[str, Any]):
    pass


def default(spec: str | Mapping[str, Any]) -> Spec:
    """Mark a recipe's default crossover or mutation, which gives way to one that the encoding names.

    An operator that the user asks for is never replaced.
    """
    return _DefaultName(spec) if isinstance(spec, str) else _DefaultDict(spec)


def choose_default(spec: Spec, suitable: Spec | None) -> Spec:
    """Return the encoding's suitable operator in place of one that was only a default."""
    return suitable if suitable is not None and isinstance(spec, _DefaultName | _DefaultDict) else spec


def resolve(kind: str, spec: Spec, settings: Mapping[str, Any] | None = None) -> tuple[Entry, Any]:
    """Make the part that a user described, and check it against its contract."""
    settings = dict(settings or {})
    if isinstance(spec, Mapping):
        if "name" not in spec:
            raise EvoframeError(
                f"The {kind} {dict(spec)} needs a 'name': one of {', '.join(registry().entries(kind))}."
            )
        settings = {**spec, **settings}
        spec = settings.pop("name")
    if isinstance(spec, str):
        entry = registry().find(kind, spec)
        part = entry.create(settings)
    elif inspect.isclass(unwrap(spec)) or inspect.isroutine(unwrap(spec)):
        entry = Entry(kind, name_of(spec), spec)  # type: ignore[arg-type]
        part = entry.create(settings)
    else:
        entry, part = Entry(kind, name_of(spec), type(spec)), spec
        if settings:
            raise EvoframeError(f"The {entry.label} is already made, so give {', '.join(settings)} to its constructor.")
    if kind != "problem":
        _check_kind(entry, part)
        _check_contract(entry, part)
    return entry, part


def _check_kind(entry: Entry, part: object) -> None:
    # Crossovers, mutations and selections all take three arguments, so their names have to tell them apart.
    try:
        names = list(inspect.signature(part).parameters)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return
    for kind in KINDS:
        if kind != entry.kind and (wanted := contract_methods(kind).get("__call__")) and names[: len(wanted)] == wanted:
            raise PartError(
                f"The {entry.label} takes ({', '.join(wanted)}), "
                f"so it is {with_article(kind)}, not {with_article(entry.kind)}."
            )


def _check_contract(entry: Entry, part: object) -> None:
    for name, arguments in contract_methods(entry.kind).items():
        try:
            inspect.signature(part if name == "__call__" else getattr(part, name)).bind(*arguments)  # type: ignore[arg-type]
        except (AttributeError, TypeError) as error:
            message = (
                f"The {entry.label} does not fit: it needs {name}({', '.join(arguments)}). "
                f"Give such an object, or a name: {', '.join(registry().entries(entry.kind))}."
            )
            if entry.kind in ("crossover", "mutation", "selection"):
                message += " A function in DEAP's style needs ef.from_deap."
            raise PartError(message) from error
