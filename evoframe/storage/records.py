"""Converts dataclasses to plain data and back, by their fields.

The annotations say which class each value has, so a file cannot name any other.
"""

from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

Record = TypeVar("Record")
Conversion = Callable[[Any, list[type]], Any]


def to_plain(record: Any) -> dict[str, Any]:
    """Return a dataclass's fields as a dict, in which any dataclass is a dict too. Arrays are not copied."""
    return {name: _convert(getattr(record, name), hint, _plain) for name, hint in _hints(type(record)).items()}  # type: ignore[arg-type]


def from_plain(kind: type[Record], saved: dict[str, Any]) -> Record:
    """Rebuild a dataclass from what `to_plain` gave."""
    return restore(object.__new__(kind), saved)


def restore(record: Record, saved: dict[str, Any]) -> Record:
    """Set the fields of this dataclass to what `to_plain` gave. A field that was not saved gets its default."""
    hints = _hints(type(record))  # type: ignore[arg-type]
    for each in fields(record):  # type: ignore[arg-type]
        if each.name in saved or (each.default is MISSING and each.default_factory is MISSING):
            value = _convert(saved[each.name], hints[each.name], _rebuild)
        else:
            value = each.default if each.default_factory is MISSING else each.default_factory()
        object.__setattr__(record, each.name, value)
    return record


def _convert(value: Any, hint: Any, conversion: Conversion) -> Any:
    """Apply the conversion wherever the annotation declares a dataclass or a named tuple."""
    for member in get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]:
        if get_origin(member) is list and isinstance(value, list):
            return [_convert(item, get_args(member)[0], conversion) for item in value]
        if get_origin(member) is dict and isinstance(value, dict):
            return {key: _convert(item, get_args(member)[1], conversion) for key, item in value.items()}
        if hasattr(member, "_make") and isinstance(value, tuple):
            return member._make(value)
        if is_dataclass(member):
            return conversion(value, [each for each in (member, *get_args(hint)[1:]) if is_dataclass(each)])  # type: ignore[misc]
    return value


def _plain(value: Any, kinds: list[type]) -> Any:
    if type(value) not in kinds:
        return value  # An archive refuses it, unless it is plain already.
    return to_plain(value) if type(value) is kinds[0] else to_plain(value) | {"class": type(value).__name__}


def _rebuild(saved: Any, kinds: list[type]) -> Any:
    if not isinstance(saved, dict):
        return saved
    return from_plain({kind.__name__: kind for kind in kinds}[saved.get("class", kinds[0].__name__)], saved)


@cache
def _hints(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {each.name: hints[each.name] for each in fields(kind)}
