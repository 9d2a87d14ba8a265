"""What a study is to run, checked whole before any of it starts."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from evoframe.errors import EvoframeError, check_choice, check_number, name_of
from evoframe.parts.registry import Entry
from evoframe.parts.resolution import resolve
from evoframe.search.budget import DEFAULT_EVALUATIONS
from evoframe.search.loop import Search
from evoframe.storage.archives import is_plain
from evoframe.storage.identity import fingerprint
from evoframe.tables.problems import find_problem, is_table
from evoframe.tasks.base import BaseTask, as_tasks

BUILT_IN_PLANS = {path.stem: path for path in sorted(Path(__file__).with_name("plans").glob("*.toml"))}
MAX_RUNS = 10_000_000

_BUDGET = ("population", "evaluations", "generations")
_KEYS = ("title", "seeds", "control", "problems", "algorithms", *_BUDGET)


class Problem:
    """Tasks as they were given, or a named problem. If the plan leaves its `split` open, that is the seed."""

    def __init__(self, source: Entry | Sequence[BaseTask], settings: dict[str, Any]) -> None:
        self.source, self.settings = source, settings
        self.resplits = isinstance(source, Entry) and "split" in {each.name for each in source.parameters} - set(
            settings
        )
        self._latest: dict[int, Sequence[BaseTask]] = {}

    def tasks(self, seed: int) -> Sequence[BaseTask]:
        if not isinstance(self.source, Entry):
            return self.source
        if (split := seed * self.resplits) not in self._latest:
            self._latest = {
                split: as_tasks(self.source.create(self.settings | ({"split": split} if self.resplits else {})))
            }
        return self._latest[split]


class Case(NamedTuple):
    """One algorithm on one problem, to be run for each seed."""

    problem_label: str
    algorithm_label: str
    problem: Problem
    algorithm: Any
    budget: dict[str, Any]
    settings: dict[str, str]
    """All that decides its results, with data and code as hashes."""

    @property
    def key(self) -> str:
        return fingerprint(self.settings)


@dataclass
class Plan:
    title: str
    seeds: Sequence[int]
    control: str
    cases: list[Case]


def read_plan(source: str | PathLike[str] | None, overrides: Mapping[str, Any]) -> Plan:
    """From a built-in study's name or a TOML file, with these keys replaced."""
    keys, folder = dict(overrides), Path()
    if source is not None:
        path = BUILT_IN_PLANS.get(str(source), Path(source))
        if not path.suffix and not path.is_file():
            check_choice("study", str(source), BUILT_IN_PLANS)
        try:
            keys, folder = {"title": path.stem} | tomllib.loads(path.read_text("utf-8-sig")) | keys, path.parent
        except (OSError, ValueError) as error:
            raise EvoframeError(f"Cannot read the plan {path} as TOML in UTF-8: {error}") from error
    for key in keys:
        check_choice("key of a plan", key, _KEYS)

    budget = {key: keys[key] for key in _BUDGET if key in keys}
    problems, algorithms = (_labelled(kind, keys.get(kind)) for kind in ("problems", "algorithms"))
    seeds, control = _seeds(keys.get("seeds", 30)), keys.get("control", next(iter(algorithms)))
    check_choice("control", control, algorithms)
    check_number("The number of runs", len(seeds) * len(problems) * len(algorithms), 1, MAX_RUNS)
    cases = []
    for problem_label, problem in problems.items():
        variants: dict[str, Problem] = {}
        for label, algorithm in algorithms.items():
            try:
                cases.append(Case(problem_label, label, *_prepare(problem, algorithm, budget, folder, variants)))
            except EvoframeError as error:
                raise EvoframeError(f"{label!r} on {problem_label!r}: {error}") from error
    return Plan(str(keys.get("title", "study")), seeds, control, cases)


def _seeds(seeds: Any) -> Sequence[int]:
    if not isinstance(seeds, Sequence):
        check_number("seeds", seeds, 1, MAX_RUNS, whole=True)
        return range(seeds)
    for seed in seeds:
        check_number("A seed", seed, 0, 2**32 - 1, whole=True)
    if len(set(seeds)) < len(seeds):
        raise EvoframeError("A seed stands twice in the plan, and would repeat a run.")
    return sorted(map(int, seeds))


def _labelled(kind: str, entries: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(entries, list | tuple) or not entries:
        raise EvoframeError(f"The plan needs a list of {kind}, not {entries!r:.80}.")
    specs = [dict(entry) if isinstance(entry, Mapping) else {"name": entry} for entry in entries]
    for spec in specs:
        if "tasks" in spec:
            spec["name"] = spec.pop("tasks")
        if "name" not in spec:
            raise EvoframeError(f"Each of the {kind} needs a name, and {spec} has none.")
    names = [str(spec["label"]) if "label" in spec else _label(kind, spec["name"]) for spec in specs]
    labels = [
        name if spec.pop("label", None) is not None or names.count(name) == 1 else ", ".join([name, *_settings(spec)])
        for name, spec in zip(names, specs, strict=True)
    ]
    if (repeated := Counter(labels).most_common(1)[0])[1] > 1:
        raise EvoframeError(f"Two {kind} are called {repeated[0]!r}. Give each a label.")
    return dict(zip(labels, specs, strict=True))


def _label(kind: str, name: Any) -> str:
    if isinstance(name, str | PathLike):
        return str(name)
    return name_of(name) if kind == "algorithms" else ", ".join(task.name for task in as_tasks(name))


def _settings(spec: Mapping[str, Any]) -> list[str]:
    """What tells two entries of one name apart."""
    return [f"{key}={_brief(value)}" for key, value in spec.items() if key != "name"]


def _brief(value: Any) -> str:
    if isinstance(value, Mapping) and "name" in value:
        return f"{_brief(value['name'])}({', '.join(_settings(value))})"
    return str(value) if is_plain(value) else name_of(value)


def _prepare(
    problem: dict[str, Any],
    algorithm: dict[str, Any],
    budget: dict[str, Any],
    folder: Path,
    variants: dict[str, Problem],
) -> tuple[Problem, Any, dict[str, Any], dict[str, str]]:
    """A problem or an algorithm may carry a budget of its own. Starting a search checks all the rest."""
    budget = budget | {key: spec[key] for spec in (problem, algorithm) for key in _BUDGET if key in spec}
    if not {"evaluations", "generations"} & set(budget):
        budget["evaluations"] = DEFAULT_EVALUATIONS
    algorithm, settings = ({key: spec[key] for key in spec if key not in _BUDGET} for spec in (algorithm, problem))
    name, wanted = settings.pop("name"), resolve("algorithm", algorithm)[0].problem_settings
    if isinstance(name, str | PathLike):
        chosen = Problem(
            find_problem(str(folder / name) if is_table(str(folder / name)) else str(name)), settings | wanted
        )
    elif settings:
        raise EvoframeError(f"Tasks that are already made take no settings, such as {next(iter(settings))!r}.")
    else:
        chosen = Problem(as_tasks(name), {})
    chosen = variants.setdefault(repr(wanted), chosen)
    tasks = chosen.tasks(0)
    identity = Search(algorithm, tasks, seed=0, **budget).identity() | budget | {"split by seed": chosen.resplits}
    identity |= {f"task {number}'s test rows": getattr(task, "test", None) for number, task in enumerate(tasks, 1)}
    return chosen, algorithm, budget, {key: fingerprint(value) for key, value in identity.items() if value is not None}


def figure_files(plan: Plan) -> dict[str, str]:
    """For each problem, a file name that is safe whatever its label holds."""
    labels = dict.fromkeys(case.problem_label for case in plan.cases)
    return {
        label: f"figures/{number:02}-{re.sub('[^a-z0-9]+', '-', label.lower())[:60].strip('-')}.pdf"
        for number, label in enumerate(labels, 1)
    }
