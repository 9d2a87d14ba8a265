"""Defines `ef.study`, which takes a plan to its report."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.search.evaluation.pools import Pool, ProcessPool
from evoframe.search.progress import Bar
from evoframe.studies.running.executors import map_locally, open_pool

if TYPE_CHECKING:
    from evoframe.plots.specs import PanelGrid, RankDiagram
    from evoframe.studies.manifest import Manifest
    from evoframe.studies.plan.reading import Plan
    from evoframe.studies.report.documents import RenderedFigure
    from evoframe.studies.report.results import Study
    from evoframe.studies.running.queue import Failure
    from evoframe.studies.running.store import Store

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
        plan: A TOML file, or a built-in study's name. With no plan and no problems, the report is made again from
            the runs in `output`.
        output: The folder for the runs and the report.
        jobs: The number of local processes. By default, one for each core.
        scheduler: The address of a Dask cluster to run on instead.
        executor: Any `concurrent.futures` executor to run on instead.
        keys: The plan's keys, such as `problems`, `algorithms`, `seeds` and `evaluations`. They replace the file's.
    """
    folder = Path(output).expanduser().absolute()  # An objective may change the working directory.
    with open_pool(jobs, scheduler, executor) as pool:
        if plan is None and not {"problems", "algorithms"} & set(keys):
            return _report_again(folder, pool, keys)
        if isinstance(pool, ProcessPool) and not folder.exists():
            pool.start()  # They load while the plan is checked.
        # Each import here takes up to a second, and the workers are busy meanwhile.
        from evoframe.studies.plan.reading import read_plan
        from evoframe.studies.report.figures import problem_files
        from evoframe.studies.report.power import few_seeds_warning
        from evoframe.studies.running.matching import adopt_stored_runs
        from evoframe.studies.running.queue import Queue, missing_jobs
        from evoframe.studies.running.store import open_store

        checked = read_plan(plan, keys)
        manifest = checked.manifest()
        if too_few := few_seeds_warning(manifest):
            warnings.warn(too_few, EvoframeWarning, stacklevel=2)
        with open_store(folder) as store:
            store.claim([*_DOCUMENTS, *(f"figures/{name}.pdf" for name in problem_files(manifest).values())])
            adopt_stored_runs(checked, store, may_isolate=not pool.shares_memory)
            manifest = checked.manifest()
            store.keep_manifest(manifest)
            missing = missing_jobs(checked, store)
            with _progress_bar(len(missing), progress) as advance:
                failures = Queue(pool, store, advance).run(missing)
            if failures:
                problem, algorithm, seed, cause, _ = failures[0]
                message = f"{len(failures):,} runs failed, first {algorithm!r} on {problem!r}, seed {seed}: {cause}"
                warnings.warn(message, EvoframeWarning, stacklevel=2)
            return _report(checked, manifest, store, pool, failures)


def _report_again(folder: Path, pool: Pool, keys: dict[str, Any]) -> Study:
    from evoframe.studies.report.recovery import stored_manifest
    from evoframe.studies.running.store import FILE, open_store

    if not (folder / FILE).is_file():
        raise EvoframeError(f"{folder} holds no study to report on. Give a plan, or its problems and algorithms.")
    with open_store(folder) as store:
        return _report(None, stored_manifest(store, keys), store, pool, [])


def _report(plan: Plan | None, manifest: Manifest, store: Store, pool: Pool, failures: list[Failure]) -> Study:
    from evoframe.studies.report.collecting import collect_runs
    from evoframe.studies.report.figures import plan_figures

    data = collect_runs(manifest, store)
    specs = plan_figures(manifest, data)
    drawn = map_locally(pool, _render, specs, meanwhile=lambda: import_module("evoframe.studies.report.results"))
    from evoframe.studies.report import results

    runs, tables = results.runs_frame(manifest, data), results.tabulate(manifest, data, failures)
    finished = results.Study(store.folder, plan, manifest, runs, tables, failures)
    results.write_report(finished, store, data, drawn)
    return finished


def _render(spec: PanelGrid | RankDiagram) -> RenderedFigure:
    """Draw a figure. The import is here so that only a process that draws loads matplotlib."""
    from evoframe.plots.paper import render
    from evoframe.studies.report.documents import RenderedFigure

    return RenderedFigure(f"figures/{spec.name}.pdf", spec.caption, *render(spec))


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
