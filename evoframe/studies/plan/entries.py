"""Reads a plan's lists of problems and algorithms: their labels, their sweeps and their controls."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from os import PathLike
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError, PartError, check_number, name_of
from evoframe.parts.contracts import get_tags
from evoframe.parts.resolution import resolve
from evoframe.studies.manifest import Variant
from evoframe.studies.plan.settings import OPTIONS, as_cell, assignments, brief
from evoframe.tasks.base import as_tasks

MOST_SWEPT = 1000


@dataclass
class Item:
    """An `Item` is a problem or an algorithm of a plan, with its sweep reduced to one point."""

    variant: Variant
    spec: dict[str, Any]
    """The entry's name, its settings, and any options of its own, such as a budget."""

    @property
    def options(self) -> dict[str, Any]:
        return {key: value for key, value in self.spec.items() if key in OPTIONS}

    @property
    def part(self) -> dict[str, Any]:
        return {key: value for key, value in self.spec.items() if key not in OPTIONS}


def read_items(kind: str, entries: Any, shared_sweep: Any = None) -> list[Item]:
    """Return an item for each entry, or for each point of its sweep. `kind` is "problems" or "algorithms"."""
    if not isinstance(entries, list | tuple) or not entries:
        raise EvoframeError(f"The plan needs a list of {kind}, not {entries!r:.80}.")
    specs = [_as_spec(kind, entry) for entry in entries]
    grids = [_read_sweep(shared_sweep) | _read_sweep(spec.pop("sweep", None)) for spec in specs]
    labels = [spec.pop("label", None) for spec in specs]
    names = [_name(kind, spec) if label is None else str(label) for label, spec in zip(labels, specs, strict=True)]
    items = []
    for name, label, spec, grid in zip(names, labels, specs, grids, strict=True):
        is_ambiguous = label is None and names.count(name) > 1
        items += _expand_sweep(kind, ", ".join([name, *assignments(spec)]) if is_ambiguous else name, spec, grid)
    label, count = Counter(item.variant.label for item in items).most_common(1)[0]
    if count > 1:
        raise EvoframeError(f"Two {kind} are called {label!r}. Give each a label, and each value of a sweep once.")
    return items


def with_controls(algorithms: list[Item]) -> list[Item]:
    """Insert each algorithm's single-task control before it, unless the plan has that control already."""
    items = list(algorithms)
    for item in algorithms:
        if (control := _make_control(item)) is None:
            continue
        existing = next((other for other in items if _are_alike(other, control)), None)
        if existing is None:
            existing = control
            items.insert(items.index(item), control)
            _label_control(control, item, algorithms, {each.variant.label for each in items})
        if existing is not item:
            item.variant.own_control = existing.variant.label
    return items


def _as_spec(kind: str, entry: Any) -> dict[str, Any]:
    spec = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
    if "tasks" in spec:
        spec["name"] = spec.pop("tasks")
    if "name" not in spec:
        raise EvoframeError(f"Each of the {kind} needs a name, and {spec} has none.")
    return spec


def _name(kind: str, spec: Mapping[str, Any]) -> str:
    name = spec["name"]
    if isinstance(name, str | PathLike):
        return str(name)
    return name_of(name) if kind == "algorithms" else ", ".join(str(task.name) for task in as_tasks(name))


def _read_sweep(sweep: Any) -> dict[str, list[Any]]:
    """Return a sweep's values by dotted name. TOML reads `crossover.eta = [2, 15]` as a table within a table."""
    if sweep is None:
        return {}
    if not isinstance(sweep, Mapping):
        raise EvoframeError(f"A sweep gives settings a list each, as in {{'rmp': [0.1, 0.5]}}, not {sweep!r:.80}.")
    grid: dict[str, list[Any]] = {}
    for name, values in sweep.items():
        if name in ("name", "label", "tasks", "sweep"):
            raise EvoframeError(f"A sweep is over settings, and {name!r} is none. Give each its own entry in the plan.")
        if isinstance(values, Mapping):
            grid |= {f"{name}.{inner}": each for inner, each in _read_sweep(values).items()}
            continue
        listed = values.tolist() if isinstance(values, np.ndarray) else values
        if not isinstance(listed, list | tuple | range) or not listed:
            raise EvoframeError(f"The sweep of {name!r} needs a list of values, not {values!r:.80}.")
        check_number(f"The number of values of {name!r}", len(listed), 1, MOST_SWEPT)
        grid[str(name)] = list(listed)
    return grid


def _expand_sweep(kind: str, family: str, spec: dict[str, Any], grid: dict[str, list[Any]]) -> list[Item]:
    check_number(f"The number of points in the sweep of {family!r}", math.prod(map(len, grid.values())), 1, MOST_SWEPT)
    if both := [name for name in grid if name in spec]:
        raise EvoframeError(f"{family!r} both sets and sweeps {both[0]!r}. Keep one of the two.")
    items = []
    for values in product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        chosen = spec
        for name in sorted(point, key=lambda name: name.count(".")):  # A part first, and then its settings.
            chosen = _with_setting(kind[:-1], chosen, name, point[name])
        swept = {name: as_cell(value) for name, value in point.items()}
        items.append(Item(Variant(", ".join([family, *assignments(point)]), family, swept), chosen))
    return items


def _with_setting(kind: str, spec: dict[str, Any], name: str, value: Any) -> dict[str, Any]:
    """Return the spec with this setting. A dotted name reaches into a part, and leaves its other settings."""
    outer, _, inner = name.partition(".")
    if not inner:
        return spec | {name: value}
    part = spec.get(outer)
    if part is None and kind == "algorithm":
        entry, _ = resolve(kind, Item(Variant("", ""), spec).part)
        part = next((entry.default(each) for each in entry.parameters if each.name == outer), None)
    if part is None:
        raise EvoframeError(f"To sweep {name!r}, say which {outer} {brief(spec['name'])!r} has.")
    return spec | {outer: _with_setting(outer, _as_spec(outer, part), inner, value)}


def _make_control(item: Item) -> Item | None:
    label = item.variant.label
    try:
        make = get_tags(resolve("algorithm", item.part)[1]).control
        if make is None or (spec := make()) is None:
            return None
        control = Item(Variant("", ""), _as_spec("controls", spec) | item.options)
        resolve("algorithm", control.part)
    except EvoframeError as error:
        raise EvoframeError(f"{label!r} or its control: {error}") from error
    except Exception as error:
        raise PartError(f"The control() of {label!r} raised {error!r}.") from error
    return control


def _are_alike(one: Item, other: Item) -> bool:
    """Compare two algorithms by their settings, with the defaults filled in."""
    if one.options != other.options or one.spec["name"] != other.spec["name"]:
        return False
    entry, _ = resolve("algorithm", one.part)
    defaults = {each.name: entry.default(each) for each in entry.parameters}
    try:
        return defaults | one.part == defaults | other.part
    except ValueError:  # Two arrays have no one answer.
        return False


def _label_control(control: Item, item: Item, algorithms: list[Item], taken: set[str]) -> None:
    """Label a control after its algorithm, with the swept values that set it apart from that one's other controls."""
    family = [each for each in algorithms if each.variant.family == item.variant.family]
    sharing = [each.variant for each in family if _are_alike(_make_control(each) or each, control)]
    swept = {
        name: value
        for name, value in item.variant.swept.items()
        if all(each.swept.get(name) == value for each in sharing)
    }
    for stem in _name("algorithms", item.spec), item.variant.family, item.variant.label:
        name = f"{stem}, no transfer"
        label = ", ".join([name, *assignments(swept)])
        if label not in taken:
            control.variant = replace(control.variant, label=label, family=name, swept=swept)
            return
    raise EvoframeError(f"The control of {item.variant.label!r} would be called {label!r}, and that label is taken.")
