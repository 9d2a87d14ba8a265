"""`ef.study`: from a plan to its report."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoframe.errors import EvoframeWarning
from evoframe.search.progress import Bar
from evoframe.search.workers.pools import OwnPool
from evoframe.studies.collecting import collect, draw
from evoframe.studies.executors import map_locally, open_pool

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
    """Run every algorithm on every problem for every seed, and write a report. It skips what is done.

    Args:
        plan: A TOML file, or a built-in study's name.
        output: The folder for the runs and the report.
        jobs: Local processes. By default, one for each core.
        scheduler: Or the address of a Dask cluster.
        executor: Or any `concurrent.futures` executor.
        keys: The plan's keys, such as `problems`, `algorithms`, `seeds` and `evaluations`. They replace the file's.
    """
    folder = Path(output).expanduser()
    with open_pool(jobs, scheduler, executor) as pool:
        if isinstance(pool, OwnPool) and not folder.exists():
            pool.start()  # They load while the plan is checked.
        # Each import here takes up to a second, and the workers are busy meanwhile.
        from evoframe.studies.plan import figure_files, read_plan
        from evoframe.studies.queue import Queue, missing_jobs
        from evoframe.studies.recognition import adopt_stored_runs
        from evoframe.studies.store import open_store

        checked = read_plan(plan, keys)
        with open_store(folder) as store:
            store.claim([*_DOCUMENTS, *figure_files(checked).values()])
            adopt_stored_runs(checked, store, may_isolate=not pool.shares_memory)
            missing = missing_jobs(checked, store)
            with _progress_bar(len(missing), progress) as advance:
                failures = Queue(pool, store, advance).run(missing)
            if failures:
                problem, algorithm, seed, cause, _ = failures[0]
                message = f"{len(failures):,} runs failed, first {algorithm!r} on {problem!r}, seed {seed}: {cause}"
                warnings.warn(message, EvoframeWarning, stacklevel=2)
            collected = collect(checked, store)
            drawings = map_locally(pool, draw, collected.sketches, meanwhile=_load_report)
            from evoframe.studies.report import write_report

            return write_report(checked, store, collected, drawings, failures)


def _load_report() -> None:
    import_module("evoframe.studies.report")


@contextmanager
def _progress_bar(total: int, wanted: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function to tell how many runs are done."""
    if not (wanted and total):
        yield lambda done: None
        return
    with closing(Bar()) as bar:

        def show(done: int) -> None:
            if bar.is_due or done == total:
                bar.show(done / total, f"{done:,} of {total:,} runs")

        show(0)
        yield show
