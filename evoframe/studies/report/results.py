"""Defines a finished study, and writes the files that report it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evoframe.errors import EvoframeError, check_choice
from evoframe.search.fronts import Front
from evoframe.storage.escaping import for_spreadsheet
from evoframe.storage.files import atomic_write
from evoframe.studies.manifest import MEASURES, Manifest
from evoframe.studies.plan.cases import Case
from evoframe.studies.plan.reading import Plan
from evoframe.studies.report import documents, latex, provenance, statistics
from evoframe.studies.report.collecting import COSTS, EFFORT, EVALUATIONS, RMP, StudyData, column_of, read_runs
from evoframe.studies.report.documents import RenderedFigure
from evoframe.studies.report.samples import group_by_task
from evoframe.studies.report.table import Table
from evoframe.studies.report.tabulating import result_tables
from evoframe.studies.running.queue import Failure
from evoframe.studies.running.store import Store, open_store
from evoframe.tasks.base import TaskTags

_LABELS = ["problem", "algorithm", "seed", "task", "task_name"]
_MAIN_TABLES = (*MEASURES, "result", "feasible-rate")


@dataclass(repr=False)
class Study:
    """A `Study` holds the results that `ef.study` returns, and the folder of its report."""

    folder: Path
    plan: Plan | None
    """The plan, or None if the report was made from the stored runs alone."""
    manifest: Manifest
    runs: pd.DataFrame
    """A row for each run and task, as in runs.csv."""
    tables: list[Table]
    failures: list[Failure]

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Return the best `cost` at up to 100 numbers of `evaluations`, for each run and task with one objective."""
        columns = [*_LABELS, *_swept_columns(self.manifest), "evaluations", "cost", "rmp"]
        frames = []
        with open_store(self.folder) as store:
            for case in self.manifest.cases:
                if not (runs := list(read_runs(self.manifest, case, store))):
                    continue
                points = np.concatenate([run.curve for _, run in runs])
                seeds = np.repeat([labels["seed"] for labels, _ in runs], [len(run.curve) for _, run in runs])
                shared = runs[0][0] | {"seed": seeds, "evaluations": points[:, EVALUATIONS], "rmp": points[:, RMP]}
                frames += [
                    pd.DataFrame(shared | {"task": index + 1, "task_name": task.name, "cost": points[:, COSTS + index]})
                    for index, task in enumerate(case.tasks)
                    if len(task.signs) == 1
                ]
        return (pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()).reindex(columns=columns)

    def compare(self, metric: str | None = None, control: str | None = None) -> pd.DataFrame:
        """Return the tests behind the marks: `p`, `p_holm`, `effect` and `verdict` by task and pair of algorithms.

        Args:
            metric: By default, what each task is judged by: its cost, its value, its IGD or its hypervolume.
            control: An algorithm to test all others against, instead of the plan's pairs.
        """
        if metric is not None:
            measures = [task.measure for case in self.manifest.cases for task in case.tasks]
            check_choice("metric", metric, dict.fromkeys(["cost", *measures, *self.manifest.scores]))
        manifest = self.manifest if control is None else replace(self.manifest, control=control, ours=None)
        records: list[Any] = self.runs.to_dict("records")
        comparisons = statistics.compare(group_by_task(manifest, records, metric), manifest.pairs)
        return pd.DataFrame(comparisons, columns=list(statistics.Comparison._fields))

    def solutions(self, problem: str, algorithm: str, seed: int) -> list[Any]:
        """Return one run's best solution to each task: a network, or else an array."""
        with open_store(self.folder) as store:
            case = self._case(store, problem, algorithm, seed)
            saved = store.run(case.key, seed).solutions
        return [
            TaskTags.of(task).load_solution(each) for task, each in zip(case.problem.tasks(seed), saved, strict=True)
        ]

    def fronts(self, problem: str, algorithm: str, seed: int) -> list[Front | None]:
        """Return one run's fronts, as in `Result.fronts`."""
        with open_store(self.folder) as store:
            case = self._case(store, problem, algorithm, seed)
            saved, best = store.fronts(case.key, seed), store.run(case.key, seed).solutions
        fronts: list[Front | None] = [None] * len(best)
        for number, (costs, members) in saved.items():
            task = case.problem.tasks(seed)[number - 1]
            # An empty batch takes its shape from the run's best solution.
            solutions = TaskTags.of(task).load_batch(members or [best[number - 1]])
            fronts[number - 1] = Front(task, costs, solutions[: len(members)])
        return fronts

    @property
    def highlights(self) -> list[Table]:
        """Return the main tables, if they fit a screen."""
        return [
            table
            for table in self.tables
            if table.name.startswith(("summary", "failed"))
            or (table.name in _MAIN_TABLES and len(table.rows[0]) <= 5 and len(table.rows) <= 30)
        ]

    def __repr__(self) -> str:
        return documents.to_markdown(self.manifest.title, [], self.highlights)

    def _repr_html_(self) -> str:
        return "".join(map(documents.html_table, self.highlights))

    def _case(self, store: Store, problem: str, algorithm: str, seed: int) -> Case:
        if self.plan is None:
            raise EvoframeError("Only its tasks can load a study's solutions, so open the study with its plan.")
        case = next((case for case in self.plan.cases if case.labels == (str(problem), str(algorithm))), None)
        if case is None or seed not in store.digests(case.key):
            raise EvoframeError(f"The study has no run of {algorithm!r} on {problem!r} with seed {seed}.")
        return case


def tabulate(manifest: Manifest, data: StudyData, failures: Sequence[Failure]) -> list[Table]:
    """Return the report's tables. What was run comes before what it found."""
    tables = [provenance.problems_table(manifest), provenance.settings_table(manifest)]
    if failures:
        tables.append(provenance.failure_table(failures))
    if data.records:
        tables += result_tables(manifest, data.records)
    if data.references:
        tables.append(provenance.reference_table(manifest, data))
    return tables


def runs_frame(manifest: Manifest, data: StudyData) -> pd.DataFrame:
    runs = pd.DataFrame(data.records)
    results = [name for name in runs.columns if name not in EFFORT]
    runs = runs.reindex(columns=list(dict.fromkeys([*_LABELS, *_swept_columns(manifest), "cost", *results, *EFFORT])))
    if "failures" in runs:
        runs["failures"] = runs["failures"].fillna(0).astype(int)
    return runs


def write_report(study: Study, store: Store, data: StudyData, figures: Sequence[RenderedFigure]) -> None:
    """Write the report's files, and remove those of an earlier report."""
    title, tables, notes = study.manifest.title, study.tables, provenance.opening_notes(study.manifest, data)
    pages = [page for table in tables for page in table.pages()]
    harmless = study.runs.map(lambda cell: for_spreadsheet(cell) if isinstance(cell, str) else cell)
    texts = {
        "runs.csv": harmless.rename(columns=for_spreadsheet).to_csv(index=False, lineterminator="\n"),
        "tables.md": documents.to_markdown(title, notes, [part for table in tables for part in table.side_by_side()]),
        "tables.tex": latex.to_document(title, notes, pages),
        "report.html": documents.to_html(title, notes, tables, figures),
    }
    texts |= {f"tables/{page.name}.tex": latex.to_float(page) for page in pages}
    files = {figure.file: figure.pdf for figure in figures} | {name: text.encode() for name, text in texts.items()}
    store.claim(list(files))
    for name, contents in files.items():
        with atomic_write(store.folder / name) as file:
            file.write(contents)
    store.remove_files_except(files)


def _swept_columns(manifest: Manifest) -> list[str]:
    return list(
        dict.fromkeys(column_of(name) for each in (*manifest.problems, *manifest.algorithms) for name in each.swept)
    )
