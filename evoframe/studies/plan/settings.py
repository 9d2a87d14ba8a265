"""Puts settings into words, for labels and for the report."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from evoframe.errors import name_of
from evoframe.search.state import RunState
from evoframe.storage.archives import is_plain
from evoframe.storage.identity import OPAQUE, Identity

OPTIONS = ("population", "evaluations", "generations", "patience", "timeout", "on_error", "device")
"""The arguments of `ef.run` that a plan may have."""

_LONGEST = 200


def brief(value: Any) -> str:
    """Describe a value as it stands in a label."""
    if isinstance(value, Mapping) and "name" in value:
        return f"{brief(value['name'])}({', '.join(assignments(value))})"
    return str(value) if isinstance(value, PathLike) or is_plain(value) else name_of(value)


def assignments(spec: Mapping[str, Any]) -> list[str]:
    return [f"{key}={brief(value)}" for key, value in spec.items() if key != "name"]


def as_cell(value: Any) -> Any:
    """Return a swept value as a data frame and JSON can hold it."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) else _describe(value)


def of_run(run: RunState, options: Mapping[str, Any]) -> dict[str, str]:
    """Describe the options, and every setting of every part that the run has started, defaults included."""
    notes = _Notes()
    notes.add("", {"population": run.population} | dict(options))
    for role, guard in run.context._roles.items():
        guard.identify(notes, role)
    return _tidy(notes.prints)


def of_identity(prints: Mapping[str, str]) -> dict[str, str]:
    """Describe the settings that a case is filed under, which have only a hash of a list or an object."""
    return _tidy(
        {
            key: "not recorded" if text.startswith(("#", OPAQUE)) else text.strip("'")
            for key, text in prints.items()
            if key in OPTIONS or ("'s " in key and not key.startswith("task "))
        }
    )


class _Notes(Identity):
    """Keeps values legible, where an identity would hash them."""

    def add(self, owner: str, values: Mapping[str, Any], *, optional: bool = False) -> None:
        self.prints |= {f"{owner}'s {name}" if owner else name: _describe(value) for name, value in values.items()}


def _describe(value: Any) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    if isinstance(value, partial):
        return brief({"name": name_of(value), **value.keywords})
    if is_dataclass(value) and not isinstance(value, type):
        return brief({"name": name_of(value)} | {each.name: getattr(value, each.name, None) for each in fields(value)})
    if isinstance(value, list | tuple) and not is_plain(value):
        return f"[{', '.join(map(_describe, value))}]"
    text = " ".join(brief(value).split())
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _tidy(prints: Mapping[str, str]) -> dict[str, str]:
    """Put settings under names such as "crossover" and "crossover.eta". An algorithm's own have no prefix."""
    settings = {}
    for key, text in prints.items():
        owner, _, name = key.rpartition("'s ")
        is_listed_as_a_part = owner == "algorithm" and f"{name.replace('_', ' ')}'s name" in prints
        says_nothing = (name, text) in (("origin", ""), ("revision", "1")) or (not owner and text == "None")
        says_nothing |= name.startswith("code on Python")
        if name == "name":
            settings[owner] = text
        elif not is_listed_as_a_part and not says_nothing:
            settings[name if owner in ("", "algorithm") else f"{owner}.{name}"] = text
    return settings
