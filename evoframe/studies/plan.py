"""What a study is to run, checked whole before any of it starts."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from evoframe.errors import EvoframeError, check_choice, check_number, name_of
from evoframe.parts.contracts import wishes
from evoframe.parts.resolution import resolve
from evoframe.search.budget import DEFAULT_EVALUATIONS
from evoframe.storage.archives import is_plain
from evoframe.studies.cases import Case, Problem
from evoframe.tables.problems import find_problem, is_table
from evoframe.tasks.base import as_tasks

BUILT_IN_PLANS = {path.stem: path for path in sorted(Path(__file__).with_name("plans").glob("*.toml"))}
MAX_RUNS = 10_000_000

_OPTIONS = ("population", "evaluations", "generations", "timeout", "on_error")
_KEYS = ("title", "seeds", "control", "problems", "algorithms", *_OPTIONS)


@dataclass
class Plan:
    title: str
    seeds: Sequence[int]
    control: str
    cases: list[Case]

    @property
    def metrics(self) -> dict[str, int]:
        """What is compared, each with its sign: 1 if lower is better, and -1 if higher is."""
        return {"cost": 1} | {name: sign for case in self.cases for name, sign in case.metrics.items()}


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

    options = {key: keys[key] for key in _OPTIONS if key in keys}
    problems, algorithms = (_labelled(kind, keys.get(kind)) for kind in ("problems", "algorithms"))
    seeds, control = _seeds(keys.get("seeds", 30)), keys.get("control", next(iter(algorithms)))
    check_choice("control", control, algorithms)
    check_number("The number of runs", len(seeds) * len(problems) * len(algorithms), 1, MAX_RUNS)
    cases = []
    for problem_label, problem in problems.items():
        variants: dict[str, Problem] = {}
        for label, algorithm in algorithms.items():
            try:
                cases.append(Case(problem_label, label, *_prepare(problem, algorithm, options, folder, variants)))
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
    options: dict[str, Any],
    folder: Path,
    variants: dict[str, Problem],
) -> tuple[Problem, Any, dict[str, Any]]:
    """A problem or an algorithm may carry options of its own, such as a budget."""
    options = options | {key: spec[key] for spec in (problem, algorithm) for key in _OPTIONS if key in spec}
    if options.get("evaluations") is None and options.get("generations") is None:
        options["evaluations"] = DEFAULT_EVALUATIONS
    algorithm, settings = ({key: spec[key] for key in spec if key not in _OPTIONS} for spec in (algorithm, problem))
    name = settings.pop("name")
    wanted = dict(wishes(resolve("algorithm", algorithm)[1]).problem_settings)
    if isinstance(name, str | PathLike):
        path = str(folder / name)
        chosen = Problem(find_problem(path if is_table(path) else str(name)), settings | wanted)
    elif settings:
        raise EvoframeError(f"Tasks that are already made take no settings, such as {next(iter(settings))!r}.")
    else:
        chosen = Problem(as_tasks(name), {})
    return variants.setdefault(repr(wanted), chosen), algorithm, options


def figure_files(plan: Plan) -> dict[str, str]:
    """For each problem, a file name that is safe whatever its label holds."""
    labels = dict.fromkeys(case.problem_label for case in plan.cases)
    return {
        label: f"figures/{number:02}-{re.sub('[^a-z0-9]+', '-', label.lower())[:60].strip('-')}.pdf"
        for number, label in enumerate(labels, 1)
    }
