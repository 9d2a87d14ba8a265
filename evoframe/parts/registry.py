"""Finds plugins, and the parts that they offer by name."""

from __future__ import annotations

import inspect
import re
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields, is_dataclass, replace
from functools import cache, partial
from importlib import metadata
from typing import Any, NamedTuple

import pluggy

from evoframe import hookspecs
from evoframe.errors import EvoframeError, EvoframeWarning, check_choice, name_of, unwrap
from evoframe.parts import contracts
from evoframe.parts.solver import Solver


class Kind(NamedTuple):
    hook: str
    contract: type | None


KINDS = {
    "algorithm": Kind("register_algorithms", contracts.Algorithm),
    "encoding": Kind("register_encodings", contracts.Encoding),
    "crossover": Kind("register_crossovers", contracts.Crossover),
    "mutation": Kind("register_mutations", contracts.Mutation),
    "selection": Kind("register_selections", contracts.Selection),
    "rmp": Kind("register_rmp_strategies", contracts.RmpStrategy),
    "source": Kind("register_sources", contracts.Source),
    "mapping": Kind("register_mappings", contracts.GeneMapping),
    "constraint rule": Kind("register_constraint_rules", contracts.ConstraintRule),
    "trainer": Kind("register_trainers", contracts.Trainer),
    "solver": Kind("register_solvers", Solver),
    "environment": Kind("register_environments", None),
    "device": Kind("register_devices", None),
    "problem": Kind("register_problems", None),
}
OBSERVER_HOOKS = ("run_started", "generation_finished", "run_finished")
BUILT_IN = "evoframe"


@dataclass(frozen=True)
class Entry:
    """Names a class or a function that gives parts of one kind."""

    kind: str
    name: str
    factory: Callable[..., Any]
    origin: str = ""
    presets: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.kind} {self.name!r}" + ("" if self.origin in ("", BUILT_IN) else f" (from {self.origin})")

    @property
    def package(self) -> str:
        return self.origin.partition(" ")[0]

    @property
    def summary(self) -> str:
        return (inspect.getdoc(unwrap(self.factory)) or "").partition("\n")[0]

    @property
    def parameters(self) -> list[inspect.Parameter]:
        """The settings: all of a constructor's arguments, or those that a function has beyond its contract's."""
        parameters = list(inspect.signature(self.factory).parameters.values())
        return (
            parameters if self._is_constructor else parameters[len(contract_methods(self.kind).get("__call__", ())) :]
        )

    def default(self, setting: inspect.Parameter) -> Any:
        """Return a setting's default, also where a dataclass's factory makes it, which its signature hides."""
        factory = unwrap(self.factory)
        declared = {each.name: each for each in fields(factory)} if is_dataclass(factory) else {}
        make = declared[setting.name].default_factory if setting.name in declared else MISSING
        return setting.default if make is MISSING else make()

    @property
    def _is_constructor(self) -> bool:
        return inspect.isclass(unwrap(self.factory)) or self.kind in ("device", "environment", "problem")

    def create(self, settings: Mapping[str, Any]) -> Any:
        settings, parameters = {**self.presets, **settings}, self.parameters
        named = [each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
        try:
            if not any(each.kind is each.VAR_KEYWORD for each in parameters):
                for setting in settings:
                    check_choice("setting", setting, [each.name for each in named])
            if missing := [each.name for each in named if each.default is each.empty and each.name not in settings]:
                raise EvoframeError(f"It needs a value for {' and '.join(missing)}.")
            return self.factory(**settings) if self._is_constructor else partial(self.factory, **settings)
        except Exception as error:
            raise EvoframeError(
                f"{self.label}: {error if isinstance(error, EvoframeError) else repr(error)}"
            ) from error


class Registry:
    """Holds the installed and the registered plugins, and the parts that they offer."""

    def __init__(self) -> None:
        self.plugins: dict[str, object] = {}
        self.installed: set[str] = set()
        self.broken: dict[str, str] = {}
        self._offers: dict[str, list[Entry]] = {}

    def load_entry_points(self) -> None:
        # pluggy's own loader would let one broken plugin stop the rest, and skip a duplicate in silence.
        points = [(point.dist.name if point.dist else "", point) for point in metadata.entry_points(group="evoframe")]
        for package, point in sorted(points, key=lambda pair: (pair[0] != BUILT_IN, pair[0], pair[1].name)):
            name = f"{package}:{point.name}"
            origin = package if package == BUILT_IN or not point.dist else f"{package} {point.dist.version}"
            try:
                self.add(point.load(), name, origin)
                self.installed.add(name)
            except (Exception, SystemExit) as error:
                self.broken[name] = str(error) if isinstance(error, EvoframeError) else repr(error)
                warnings.warn(f"Skipped the plugin {name}: {self.broken[name]}", EvoframeWarning, stacklevel=1)

    def add(self, plugin: object, name: str, origin: str) -> None:
        """Add or replace the plugin of this name. If it is refused, nothing changes."""
        (plugin,) = as_plugins([plugin])
        hooks, offers = hooks_of([plugin]), []
        taken = {
            (each.kind, each.name): each for owner in self._offers if owner != name for each in self._offers[owner]
        }
        for kind, (hook, _) in KINDS.items():
            for parts in getattr(hooks, hook)():
                if not isinstance(parts, Mapping) or not all(
                    isinstance(key, str) and callable(parts[key]) for key in parts
                ):
                    raise EvoframeError(
                        f"{hook} of {name} must return a dict from names to classes or functions, not {parts!r}."
                    )
                offers += [Entry(kind, part_name, factory, origin) for part_name, factory in parts.items()]
        for offer in offers:
            if rival := taken.get((offer.kind, offer.name)):
                raise EvoframeError(
                    f"{name} offers the {offer.kind} {offer.name!r}, but {rival.origin} has that name. "
                    f"Give yours another, such as 'my-{offer.name}'."
                )
        self.plugins[name], self._offers[name] = plugin, offers

    def remove(self, name: str) -> None:
        check_choice("plugin", name, self.plugins)
        del self.plugins[name], self._offers[name]

    def entries(self, kind: str) -> dict[str, Entry]:
        return {entry.name: entry for offers in self._offers.values() for entry in offers if entry.kind == kind}

    def find(self, kind: str, name: str) -> Entry:
        entries = self.entries(kind)
        if isinstance(name, str) and name not in entries:
            for pattern, entry in entries.items():
                if match := re.fullmatch(re.sub(r"<(\w+)>$", r"(?P<\1>[0-9]+)", re.escape(pattern)), name):
                    return replace(
                        entry, name=name, presets={key: int(text) for key, text in match.groupdict().items()}
                    )
            if kinds := [other for other in KINDS if name in self.entries(other)]:
                raise EvoframeError(
                    f"{name!r} is {with_article(kinds[0])}, not {with_article(kind)}. "
                    f"Choose from: {', '.join(entries)}."
                )
        check_choice(kind, name, entries)
        return entries[name]


_registry: Registry | None = None
_loading = threading.RLock()


def registry() -> Registry:
    """Return the process's registry. The first call loads the installed plugins."""
    global _registry
    with _loading:
        if _registry is None:
            _registry = Registry()  # Set first, as a plugin may call ef.register while it is imported.
            _registry.load_entry_points()
        return _registry


def as_plugins(plugins: object) -> list[object]:
    """Make a list of plugins from one or several objects, modules or classes."""
    return [
        each() if inspect.isclass(each) else each for each in (plugins if isinstance(plugins, Iterable) else [plugins])
    ]


def hooks_of(plugins: Iterable[object]) -> pluggy.HookRelay:
    """Return callers for the hooks of these plugins, after checking them against the specs."""
    manager = pluggy.PluginManager("evoframe")
    manager.add_hookspecs(hookspecs)
    known = [*(kind.hook for kind in KINDS.values()), *OBSERVER_HOOKS, "upgrade_parts"]
    for plugin in plugins:
        try:
            manager.register(plugin, name=str(id(plugin)))
            callers = manager.get_hookcallers(plugin) or []
            for caller in callers:
                check_choice("hook", caller.name, known)
            unmarked = [hook for hook in known if hasattr(plugin, hook) and hook not in {each.name for each in callers}]
            if unmarked or not callers:
                raise EvoframeError(f"Mark {unmarked[0] if unmarked else 'each hook'} with @ef.hookimpl.")
        except (ValueError, pluggy.PluginValidationError) as error:
            raise EvoframeError(f"Plugin {name_of(plugin)}: {error}") from error
    return manager.hook


def observer_hooks(observers: object) -> pluggy.HookRelay:
    """Return callers for the hooks that watch a run: those of the registered plugins, and of these."""
    watching = [each for each in registry().plugins.values() if any(hasattr(each, hook) for hook in OBSERVER_HOOKS)]
    return hooks_of([*watching, *as_plugins(observers)])


def upgrade_parts(saved: dict[str, Any], started: dict[str, Any], version: int) -> dict[str, Any]:
    """Call the hook of this name, and join what the plugins return."""
    hooks = hooks_of(plugin for plugin in registry().plugins.values() if hasattr(plugin, "upgrade_parts"))
    upgrades = hooks.upgrade_parts(saved=saved, started=started, version=version)
    return {role: part for upgraded in upgrades for role, part in upgraded.items()}


def register(plugin: object, name: str | None = None) -> None:
    """Add a plugin: an object, class or module with `@ef.hookimpl` functions. It replaces one of the same name."""
    name = name or name_of(plugin)
    registry().add(plugin, name, origin=name)


def unregister(plugin: object) -> None:
    """Remove a plugin, given itself or its name."""
    registry().remove(plugin if isinstance(plugin, str) else name_of(plugin))


def load_problem(name: str, /, **settings: Any) -> Sequence[Any]:
    """Return the tasks of a named problem, such as "parity8". `evoframe plugins` lists the names and their settings."""
    return list(registry().find("problem", name).create(settings))


def with_article(kind: str) -> str:
    return f"an {kind}" if kind[0] in "aer" else f"a {kind}"


@cache
def contract_methods(kind: str) -> dict[str, list[str]]:
    """Return the contract's methods, each with the names of its arguments."""
    members = vars(KINDS[kind].contract or object).items()
    return {
        name: list(method.__code__.co_varnames[1 : method.__code__.co_argcount])
        for name, method in members
        if inspect.isfunction(method) and (name == "__call__" or not name.startswith("_"))
    }
