"""Reads a study's plan, and checks all of it before the first run."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError, check_choice, check_number
from evoframe.parts.contracts import get_tags
from evoframe.parts.resolution import resolve
from evoframe.search.stopping import DEFAULT_EVALUATIONS
from evoframe.studies.manifest import SINGLE_TASK, CaseManifest, Manifest, Variant, as_label, compared_pairs
from evoframe.studies.plan.cases import Case, Problem
from evoframe.studies.plan.entries import Item, read_items, with_controls
from evoframe.studies.plan.settings import OPTIONS, assignments
from evoframe.tables.problems import find_problem, is_table
from evoframe.tasks.base import as_tasks

BUILT_IN_PLANS = {path.stem: path for path in sorted(Path(__file__).with_name("built_in").glob("*.toml"))}
MAX_RUNS = 10_000_000

_KEYS = ("title", "seeds", "control", "ours", "problems", "algorithms", "sweep", *OPTIONS)


@dataclass
class Plan:
    title: str
    seeds: Sequence[int]
    control: str | None
    ours: str | None
    problems: list[Variant]
    algorithms: list[Variant]
    cases: list[Case]

    def manifest(self) -> Manifest:
        """Describe the plan as plain data. Call it after the cases have adopted stored runs, and their keys."""
        cases = [
            CaseManifest(case.key, *case.labels, case.task_manifests, case.settings, case.is_outdated)
            for case in self.cases
        ]
        known = {case.problem_label: case.known_fronts for case in self.cases}
        fronts = {label: [np.asarray(front).tolist() for front in known[label]] for label in known}  # None stays None.
        scores = {name: sign for case in self.cases for name, sign in case.metrics.items()}
        return Manifest(
            self.title, self.seeds, self.problems, self.algorithms, cases, scores, self.control, self.ours, fronts
        )


def read_plan(source: str | PathLike[str] | None, overrides: Mapping[str, Any]) -> Plan:
    """Read a built-in study or a TOML file, if one is named, and replace these of its keys."""
    keys, folder = ({}, Path()) if source is None else _read_file(source)
    keys |= overrides
    for key in keys:
        check_choice("key of a plan", key, _KEYS)

    problems = read_items("problems", keys.get("problems"))
    algorithms = read_items("algorithms", keys.get("algorithms"), keys.get("sweep"))
    seeds, control, ours = read_seeds(keys.get("seeds", 30)), as_label(keys.get("control")), as_label(keys.get("ours"))
    if control == SINGLE_TASK and all(item.variant.label != SINGLE_TASK for item in algorithms):
        algorithms = with_controls(algorithms)
    variants = [item.variant for item in algorithms]
    compared_pairs(variants, control, ours)
    _check_sweeps(problems, algorithms)
    check_number("The number of runs", len(seeds) * len(problems) * len(algorithms), 1, MAX_RUNS)

    options = {key: keys[key] for key in OPTIONS if key in keys}
    cases = [case for problem in problems for case in _make_cases(problem, algorithms, options, folder)]
    described = [replace(item.variant, settings=_describe(item)) for item in problems]
    return Plan(str(keys.get("title", "study")), seeds, control, ours, described, variants, cases)


def _read_file(source: str | PathLike[str]) -> tuple[dict[str, Any], Path]:
    """Return a plan's keys, and the folder that tables' paths start from."""
    path = BUILT_IN_PLANS.get(str(source), Path(source))
    if not path.suffix and not path.is_file():
        check_choice("study", str(source), BUILT_IN_PLANS)
    try:
        return {"title": path.stem} | tomllib.loads(path.read_text("utf-8-sig")), path.parent
    except (OSError, ValueError) as error:
        raise EvoframeError(f"Cannot read the plan {path} as TOML in UTF-8: {error}") from error


def read_seeds(seeds: Any) -> Sequence[int]:
    if not isinstance(seeds, Sequence):
        check_number("seeds", seeds, 1, MAX_RUNS, whole=True)
        return range(seeds)
    for seed in seeds:
        check_number("A seed", seed, 0, 2**32 - 1, whole=True)
    if len(set(seeds)) < len(seeds):
        raise EvoframeError("A seed stands twice in the plan, and would repeat a run.")
    return sorted(map(int, seeds))


def _check_sweeps(problems: list[Item], algorithms: list[Item]) -> None:
    of_problems = {name for item in problems for name in item.variant.swept}
    for item in algorithms:
        if both := [name for name in item.variant.swept if name in of_problems]:
            raise EvoframeError(f"Both a problem and {item.variant.family!r} sweep {both[0]!r}. Keep one of the two.")


def _describe(problem: Item) -> str:
    name = problem.spec["name"]
    is_renamed = isinstance(name, str | PathLike) and not problem.variant.label.startswith(str(name))
    settings = assignments(problem.part)
    return ", ".join([str(name), *settings] if is_renamed else settings)


def _make_cases(problem: Item, algorithms: list[Item], options: dict[str, Any], folder: Path) -> list[Case]:
    """Make a problem's case with each algorithm. Either may have options of its own, such as a budget."""
    cases = []
    made: dict[str, Problem] = {}  # Algorithms that want the same of a problem share its tasks.
    for algorithm in algorithms:
        problem_label, label = problem.variant.label, algorithm.variant.label
        chosen = options | problem.options | algorithm.options
        if chosen.get("evaluations") is None and chosen.get("generations") is None:
            chosen["evaluations"] = DEFAULT_EVALUATIONS
        try:
            if overruled := [name for name in problem.variant.swept if name in algorithm.options]:
                raise EvoframeError(f"The problem sweeps {overruled[0]!r}, which the algorithm sets.")
            wanted = dict(get_tags(resolve("algorithm", algorithm.part)[1]).problem_settings)
            tasks = made.setdefault(repr(wanted), _make_problem(problem.part, wanted, folder))
            cases.append(Case(problem_label, label, tasks, algorithm.part, chosen))
        except EvoframeError as error:
            raise EvoframeError(f"{label!r} on {problem_label!r}: {error}") from error
    return cases


def _make_problem(settings: dict[str, Any], wanted: dict[str, Any], folder: Path) -> Problem:
    name = settings.pop("name")
    if isinstance(name, str | PathLike):
        file = folder / name
        # Each seed reads a table anew, and an objective may have called os.chdir meanwhile.
        path = str(file.absolute() if file.is_file() else file)
        return Problem(find_problem(path if is_table(path) else str(name)), settings | wanted)
    if settings:
        raise EvoframeError(f"Tasks that are already made take no settings, such as {next(iter(settings))!r}.")
    return Problem(as_tasks(name), {})
