"""Assembles the command line. Results go to standard output, and all else to standard error."""

import atexit
import gc
import sys
import warnings
from importlib import metadata
from io import TextIOWrapper
from traceback import print_exception
from typing import Annotated

import typer

from evoframe.cli.models import export, fit, predict
from evoframe.cli.plugins import plugins
from evoframe.cli.run import run
from evoframe.cli.study import study
from evoframe.errors import EvaluationError, EvoframeError, PartError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in run, fit, predict, export, study:
    app.command()(command)
app.add_typer(plugins)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"evoframe {metadata.version('evoframe')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_print_version)] = False,
    traceback: Annotated[
        bool, typer.Option("--traceback", help="Show where in a plugin or objective an error arose.")
    ] = False,
) -> None:
    """Evolve neural networks and solve several optimisation tasks at once."""


def main() -> None:
    # Sweeping the heap that numba, pandas and SciPy build takes a fifth of a short command, on import and at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in sys.stdout, sys.stderr:  # Redirected on Windows, they have a code page that lacks most characters.
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
        arguments = [argument for argument in sys.argv[1:] if argument != "--traceback"]  # It may stand anywhere.
        wants_traceback = len(arguments) < len(sys.argv) - 1
        try:
            app(arguments, prog_name="evoframe", obj=wants_traceback)
        except EvoframeError as error:
            if wants_traceback:
                print_exception(error)
            print(f"error: {error}", file=sys.stderr)
            if not wants_traceback and isinstance(error, PartError | EvaluationError):
                print("Add --traceback to see where.", file=sys.stderr)
            sys.exit(2)
