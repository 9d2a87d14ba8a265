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

from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.search.progress import Bar
from evoframe.search.workers.pools import OwnPool, Pool
from evoframe.studies.executors import map_locally, open_pool

if TYPE_CHECKING:
    from evoframe.studies.figures.sheets import Ranking, Sheet
    from evoframe.studies.outline import Outline
    from evoframe.studies.plan import Plan
    from evoframe.studies.queue import Failure
    from evoframe.studies.report import Study
    from evoframe.studies.store import Store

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
        jobs: Local processes. By default, one for each core.
        scheduler: Or the address of a Dask cluster.
        executor: Or any `concurrent.futures` executor.
        keys: The plan's keys, such as `problems`, `algorithms`, `seeds` and `evaluations`. They replace the file's.
    """
    folder = Path(output).expanduser()
    with open_pool(jobs, scheduler, executor) as pool:
        if plan is None and not {"problems", "algorithms"} & set(keys):
            return _report_again(folder, pool, keys)
        if isinstance(pool, OwnPool) and not folder.exists():
            pool.start()  # They load while the plan is checked.
        # Each import here takes up to a second, and the workers are busy meanwhile.
        from evoframe.studies.figures.planning import problem_files
        from evoframe.studies.plan import read_plan
        from evoframe.studies.power import shortage
        from evoframe.studies.queue import Queue, missing_jobs
        from evoframe.studies.recognition import adopt_stored_runs
        from evoframe.studies.store import open_store

        checked = read_plan(plan, keys)
        outline = checked.outline()
        if too_few := shortage(outline):
            warnings.warn(too_few, EvoframeWarning, stacklevel=2)
        with open_store(folder) as store:
            store.claim([*_DOCUMENTS, *(f"figures/{name}.pdf" for name in problem_files(outline).values())])
            adopt_stored_runs(checked, store, may_isolate=not pool.shares_memory)
            outline = checked.outline()
            store.keep_outline(outline)
            missing = missing_jobs(checked, store)
            with _progress_bar(len(missing), progress) as advance:
                failures = Queue(pool, store, advance).run(missing)
            if failures:
                problem, algorithm, seed, cause, _ = failures[0]
                message = f"{len(failures):,} runs failed, first {algorithm!r} on {problem!r}, seed {seed}: {cause}"
                warnings.warn(message, EvoframeWarning, stacklevel=2)
            return _report(checked, outline, store, pool, failures)


def _report_again(folder: Path, pool: Pool, keys: dict[str, Any]) -> Study:
    from evoframe.studies.recovery import stored_outline
    from evoframe.studies.store import FILE, open_store

    if not (folder / FILE).is_file():
        raise EvoframeError(f"{folder} holds no study to report on. Give a plan, or its problems and algorithms.")
    with open_store(folder) as store:
        return _report(None, stored_outline(store, keys), store, pool, [])


def _report(plan: Plan | None, outline: Outline, store: Store, pool: Pool, failures: list[Failure]) -> Study:
    from evoframe.studies.collecting import collect
    from evoframe.studies.figures.planning import plan_figures

    collected = collect(outline, store)
    planned = plan_figures(outline, collected)
    drawn = map_locally(pool, _render, planned, meanwhile=lambda: import_module("evoframe.studies.report"))
    from evoframe.studies import provenance, report
    from evoframe.studies.documents import Picture

    figures = [
        (Picture(f"figures/{figure.name}.pdf", figure.caption, png), pdf)
        for figure, (pdf, png) in zip(planned, drawn, strict=True)
    ]
    runs, tables = report.frame_of_runs(outline, collected), report.tabulate(outline, collected, failures)
    report.write_files(store, outline.title, provenance.notes(outline, collected), runs, tables, figures)
    return report.Study(store.folder, plan, outline, runs, tables, failures)


def _render(planned: Sheet | Ranking) -> tuple[bytes, bytes]:
    """Only the process that draws imports matplotlib."""
    from evoframe.studies.figures.drawing import render

    return render(planned)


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
