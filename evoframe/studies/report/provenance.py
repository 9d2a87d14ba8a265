"""Writes the opening of a report: what was run, on what, and with which settings."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from evoframe.studies.manifest import CaseManifest, Manifest
from evoframe.studies.report.collecting import StudyData
from evoframe.studies.report.power import few_seeds_warning, pluralise
from evoframe.studies.report.table import Bold, Table
from evoframe.studies.running.queue import Failure

_BUDGETS = ("population", "evaluations", "generations", "patience")
_MOST_SPANS = 12


def opening_notes(manifest: Manifest, data: StudyData) -> list[str]:
    problems = f"{pluralise(len(manifest.problems), 'problem')} with {pluralise(manifest.task_count, 'task')} in all"
    seeds = f"{pluralise(len(manifest.seeds), 'seed')} ({_describe_seeds(manifest.seeds)})"
    lines = [f"{pluralise(len(manifest.algorithms), 'algorithm')} on {problems}, each with {seeds}."]
    lines += [f"{pluralise(runs, 'run')} with {machine}." for machine, runs in data.machines.items()]
    if absent := len(manifest.cases) * len(manifest.seeds) - data.machines.total():
        lines.append(f"The study lacks {pluralise(absent, 'run')}. A cell that rests on fewer runs gives their number.")
    if outdated := dict.fromkeys(case.algorithm for case in manifest.cases if case.is_outdated):
        lines.append(
            f"Stored runs of {', '.join(outdated)} were made before its behaviour changed in this release. "
            "More seeds, or another folder, runs them all anew."
        )
    if too_few := few_seeds_warning(manifest):
        lines.append(too_few)
    return lines


def problems_table(manifest: Manifest) -> Table:
    budgets = [name for name in _BUDGETS if any(name in case.settings for case in manifest.cases)]
    rows = [["problem", "settings", "tasks", *budgets]]
    for problem in manifest.problems:
        cases = [case for case in manifest.cases if case.problem == problem.label]
        tasks = _join_distinct(str(len(case.tasks)) for case in cases)
        rows.append([problem.label, problem.settings, tasks, *(_setting(cases, name) for name in budgets)])
    if not any(problem.settings for problem in manifest.problems):
        rows = [[label, *rest] for label, _, *rest in rows]
    return Table("problems", "Problems and budgets", "The population and the evaluations are for each task.", rows)


def settings_table(manifest: Manifest) -> Table:
    cases = {label: [case for case in manifest.cases if case.algorithm == label] for label in manifest.labels}
    references = {against: own for own, against in manifest.pairs} if manifest.ours else dict(manifest.pairs)
    rows = [["setting", *manifest.labels]]
    for name in _setting_names(manifest):
        row = [name]
        for label, own in cases.items():
            text = _setting(own, name)
            differs = label in references and _is_different(own, cases[references[label]], name)
            row.append(Bold(text) if differs and text else text)
        if any(cell not in ("", "None") for cell in row[1:]):
            rows.append(row)
    caption = "Every setting of each algorithm and of its parts. Values that depend on the problem are all listed."
    if len(set(references.values())) > 1:
        rows.insert(1, ["compared with", *(references.get(label, "") for label in manifest.labels)])
        caption += " Bold differs from the algorithm that it is compared with."
    elif references:
        caption += f" Bold differs from {next(iter(references.values()))}."
    return Table("settings", "Settings", caption, rows)


def reference_table(manifest: Manifest, data: StudyData) -> Table:
    rows = [["problem", "task", "reference point"]]
    for (problem, number), point in data.references.items():
        rows.append([problem, manifest.task(problem, number).name, ", ".join(f"{value:.6g}" for value in point)])
    caption = (
        "The hypervolume of every run on a task is measured from one point: the worst value of each objective on "
        "any run's front, moved outwards by a tenth of that objective's range."
    )
    if any(problem.swept for problem in manifest.problems):
        caption += " The points of a problem's sweep share it."
    if data.rescaled:
        names = (f"{manifest.task(*task).name} of {task[0]}" for task in sorted(data.rescaled))
        caption += (
            f" On {', '.join(names)} it would be too large or too small for a float, so it is given as a share of the"
            " box between that point and the best value of each objective."
        )
    return Table("reference-points", "Reference points", caption, rows, stubs=2)


def failure_table(failures: Sequence[Failure]) -> Table:
    rows = [["problem", "algorithm", "what happened"]]
    for case, group in groupby(failures, lambda failure: (failure.problem, failure.algorithm)):
        first, *others = group
        rows.append([*case, f"{pluralise(1 + len(others), 'run')}, first with seed {first.seed}: {first.cause:.500}"])
    caption = "They are missing from all else, and are tried again by the next command."
    return Table("failed-runs", "Failed runs", caption, rows, stubs=2)


def _setting_names(manifest: Manifest) -> list[str]:
    """Return the settings in order: the algorithm's name first, and each part's settings after that part."""
    names = dict.fromkeys(["algorithm", *(name for case in manifest.cases for name in case.settings)])
    owners = list(dict.fromkeys(name.partition(".")[0] for name in names))
    started = [name for name in names if "_" not in name or name.replace("_", " ") not in names]
    return sorted(started, key=lambda name: (owners.index(name.partition(".")[0]), "." in name))


def _setting(cases: Iterable[CaseManifest], name: str) -> str:
    return _join_distinct(case.settings[name] for case in cases if name in case.settings)


def _is_different(cases: Iterable[CaseManifest], references: Iterable[CaseManifest], name: str) -> bool:
    """Return whether two algorithms differ in this setting on any problem."""
    theirs = {case.problem: case.settings.get(name, "None") for case in references}
    return any(case.settings.get(name, "None") != theirs[case.problem] for case in cases if case.problem in theirs)


def _join_distinct(texts: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(texts))


def _describe_seeds(seeds: Sequence[int]) -> str:
    """Describe seeds as in "0 to 9, 12"."""
    runs: list[Any] = [seeds]
    if not isinstance(seeds, range):
        runs = [[seed for _, seed in run] for _, run in groupby(enumerate(seeds), lambda pair: pair[1] - pair[0])]
    spans = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(spans) if len(spans) <= _MOST_SPANS else f"from {seeds[0]} to {seeds[-1]}, as in runs.csv"
