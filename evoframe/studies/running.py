"""`ef.study`: from a plan to its report."""

from __future__ import annotations

import warnings
from concurrent.futures import Executor
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from evoframe.errors import EvoframeWarning
from evoframe.studies.executors import workers
from evoframe.studies.plan import figure_files, read_plan
from evoframe.studies.runner import missing_jobs, run_jobs
from evoframe.studies.store import open_store

if TYPE_CHECKING:
    from evoframe.studies.report import Study

_DOCUMENTS = ("runs.csv", "tables.md", "tables.tex", "report.html")


def study(
    plan: str | PathLike[str] | None = None,
    /,
    *,
    output: str | PathLike[str],
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **keys: Any,
) -> Study:
    """Run every algorithm on every problem for every seed, and write a report. Called again, it runs only what is missing.

    Args:
        plan: A TOML file, or a built-in study's name.
        output: The folder for the runs and the report.
        jobs: Local processes. By default, one for each core.
        scheduler: Or the address of a Dask cluster.
        executor: Or any `concurrent.futures` executor.
        keys: The plan's keys, such as `problems`, `algorithms`, `seeds` and `evaluations`. They replace the file's.
    """
    checked = read_plan(plan, keys)
    with workers(jobs, scheduler, executor) as pool, open_store(Path(output).expanduser()) as store:
        store.claim([*_DOCUMENTS, *figure_files(checked).values()])
        missing, failures = missing_jobs(checked, store), []
        if missing:
            columns = (
                BarColumn(),
                MofNCompleteColumn(),
                TextColumn("runs"),
                TimeRemainingColumn(elapsed_when_finished=True),
            )
            with Progress(*columns, console=Console(stderr=True), disable=not progress, refresh_per_second=2) as bar:
                line = bar.add_task("", total=len(missing))
                failures = run_jobs(missing, pool, store, lambda count: bar.advance(line, count))
        if failures:
            first = failures[0]
            message = f"{len(failures):,} runs failed. The first, {first.algorithm!r} on {first.problem!r} with seed {first.seed}"
            warnings.warn(f"{message}: {first.cause}", EvoframeWarning, stacklevel=2)
        from evoframe.studies.report import write_report

        return write_report(checked, store, failures)
