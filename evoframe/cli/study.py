"""Defines `evoframe study`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import evoframe as ef
from evoframe.cli.output import INTERRUPTED, print_table
from evoframe.studies.report.table import Bold


def study(
    context: typer.Context,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the runs and the report.")],
    plan: Annotated[
        str | None,
        Argument(
            help="A TOML file, or a built-in study such as cec17. Without one, the stored runs are reported again."
        ),
    ] = None,
    seeds: Annotated[int | None, Option(help="How many, instead of the plan's.")] = None,
    control: Annotated[
        str | None, Option(metavar="LABEL", help="Test the others against this, or each against its own: single-task.")
    ] = None,
    ours: Annotated[str | None, Option(metavar="LABEL", help="Your own method. Wins are then its wins.")] = None,
    device: Annotated[str | None, Option(help="Where to evaluate networks on rows: cpu or cuda.")] = None,
    jobs: Annotated[int | None, Option(help="Local processes. By default, one for each core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster instead.")] = None,
) -> None:
    """Run many algorithms, problems and seeds, and write a report. The same command again finishes what is missing."""
    given = {"seeds": seeds, "control": control, "ours": ours, "device": device}
    keys: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    folder = output.expanduser().absolute()  # An objective or a plugin may change the working directory.
    try:
        finished = ef.study(plan, output=folder, jobs=jobs, scheduler=scheduler, **keys)
    except KeyboardInterrupt:
        print("Interrupted. Finished runs are saved, and the same command does the rest.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    for table in finished.highlights:
        print(f"\n{table.title}. {table.caption.replace(' is bold', ' has a *')}")
        print_table(
            table.rows[0], [[f"{cell} *" if isinstance(cell, Bold) else cell for cell in row] for row in table.rows[1:]]
        )
    print(f"\nThe report is {output / 'report.html'}")
    if finished.failures:
        if context.obj:  # --traceback
            print(finished.failures[0].traceback, file=sys.stderr)
        raise typer.Exit(1)
