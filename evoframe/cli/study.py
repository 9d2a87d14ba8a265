"""`evoframe study`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import evoframe as ef
from evoframe.cli.output import INTERRUPTED, print_table


def study(
    context: typer.Context,
    plan: Annotated[str, Argument(help="A TOML file, or a built-in study: thesis, mgadnn, overstep or cec17.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the runs and the report.")],
    seeds: Annotated[int | None, Option(help="How many, instead of the plan's.")] = None,
    jobs: Annotated[int | None, Option(help="Local processes. By default, one for each core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")] = None,
) -> None:
    """Run many algorithms, problems and seeds, and write a report. The same command again finishes what is missing."""
    keys: dict[str, Any] = {} if seeds is None else {"seeds": seeds}
    try:
        finished = ef.study(plan, output=output, jobs=jobs, scheduler=scheduler, **keys)
    except KeyboardInterrupt:
        print("Interrupted. Finished runs are saved, and the same command does the rest.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    for title, caption, (header, *rows) in finished.highlights:
        print(f"\n{title}. {caption}")
        print_table(header, rows)
    print(f"\nThe report is {output / 'report.html'}")
    if finished.failures:
        if context.obj:  # --traceback
            print(finished.failures[0].traceback, file=sys.stderr)
        raise typer.Exit(1)
