"""A finished study, and the files that report it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from evoframe.errors import EvoframeError, check_choice
from evoframe.storage.escaping import for_spreadsheet
from evoframe.storage.files import atomic_write
from evoframe.studies import documents, statistics, tabulating
from evoframe.studies.collecting import Collected
from evoframe.studies.plan import Plan, figure_files
from evoframe.studies.queue import Failure
from evoframe.studies.store import Store, open_store
from evoframe.studies.tabulating import Table

_COLUMNS = ["problem", "algorithm", "seed", "task", "task_name", "cost"]


@dataclass(repr=False)
class Study:
    folder: Path
    plan: Plan
    runs: pd.DataFrame
    """A row for each run and task, as in runs.csv."""
    tables: list[Table]
    failures: list[Failure]

    def compare(self, metric: str = "cost", control: str | None = None) -> pd.DataFrame:
        """The tests behind the marks: `p`, `p_holm`, `effect` and `verdict` for each task and algorithm."""
        check_choice("metric", metric, self.plan.metrics)
        check_choice("control", control or self.plan.control, list(self.runs["algorithm"].unique()))
        return statistics.compare(self.runs, metric, control or self.plan.control, self.plan.metrics[metric])

    def solutions(self, problem: str, algorithm: str, seed: int) -> list[Any]:
        """One run's best for each task: a network, or else an array."""
        case = next((case for case in self.plan.cases if case.labels == (problem, algorithm)), None)
        with open_store(self.folder) as store:
            if case is None or seed not in store.digests(case.key):
                raise EvoframeError(f"The study has no run of {algorithm!r} on {problem!r} with seed {seed}.")
            saved = store.run(case.key, seed).solutions
        return [task.load_solution(each) for task, each in zip(case.problem.tasks(seed), saved, strict=True)]

    @property
    def highlights(self) -> list[Table]:
        """Those that fit a screen."""
        return [
            table
            for table in self.tables
            if table.title.startswith(("Summary", "Failed"))
            or (table.title == "Cost" and len(table.rows[0]) <= 5 and len(table.rows) <= 30)
        ]

    def __repr__(self) -> str:
        return documents.markdown(self.plan.title, [], self.highlights)

    def _repr_html_(self) -> str:
        return "".join(map(documents.html_table, self.highlights))


def write_report(
    plan: Plan, store: Store, collected: Collected, drawings: Iterable[tuple[bytes, bytes]], failures: list[Failure]
) -> Study:
    records, sketches, versions = collected
    runs = pd.DataFrame(records, columns=None if records else _COLUMNS)
    runs = runs[list(dict.fromkeys([*_COLUMNS, *runs.columns]))]
    if "failures" in runs:
        runs["failures"] = runs["failures"].fillna(0).astype(int)
    tables = tabulating.tables(runs, plan.control, plan.metrics) if records else []
    if failures:
        tables.insert(0, _failure_table(failures))
    notes = [f"{count:,} runs with {packages}." for packages, count in versions.items()]
    if outdated := dict.fromkeys(case.algorithm_label for case in plan.cases if case.is_outdated):
        notes.append(
            f"Stored runs of {', '.join(outdated)} were made before its behaviour changed in this release. "
            "More seeds, or another folder, runs them all anew."
        )
    files, pictures, names = {}, {}, figure_files(plan)
    for sketch, (pdf, png) in zip(sketches, drawings, strict=True):
        files[names[sketch.problem]], pictures[sketch.problem] = pdf, png
    texts = {
        "runs.csv": runs.map(lambda cell: for_spreadsheet(cell) if isinstance(cell, str) else cell).to_csv(
            index=False, lineterminator="\n"
        ),
        "tables.md": documents.markdown(plan.title, notes, tables),
        "tables.tex": documents.latex(plan.title, notes, tables),
        "report.html": documents.html(plan.title, notes, tables, pictures),
    }
    for name, contents in (files | {name: text.encode() for name, text in texts.items()}).items():
        with atomic_write(store.folder / name) as file:
            file.write(contents)
    return Study(store.folder, plan, runs, tables, failures)


def _failure_table(failures: list[Failure]) -> Table:
    rows = [["problem", "algorithm", "runs", "first seed", "cause"]]
    for case, group in groupby(failures, lambda failure: failure[:2]):
        first, *others = group
        rows.append([*case, str(1 + len(others)), str(first.seed), first.cause])
    return Table("Failed runs", "They are missing from all else, and are tried again by the next command.", rows)
