"""Defines `evoframe run`."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

import evoframe as ef
from evoframe.cli.output import INTERRUPTED, AsJson, print_json, print_records
from evoframe.errors import EvoframeError, check_choice, check_number
from evoframe.storage.files import atomic_write

if TYPE_CHECKING:
    from evoframe.parts.registry import Entry

_USUAL_ALGORITHM = {"uda": "mfea-uda", "hybrid": "mgadnn", "box": "auto"}
_OPTIONS_OF_THE_RUN = {"population", "evaluations", "generations", "seconds", "target", "seed"}
_POLICY = "For an environment"
_BUDGET = "Budget: the first one reached, or else 30,000 evaluations"


def run(
    problem: Annotated[
        str, typer.Argument(help="A table's file, a Gymnasium id, or a name from `evoframe plugins`, such as parity8.")
    ],
    algorithm: Annotated[
        str | None, Option("--algorithm", "-a", help="By default mfea-uda for networks on rows, and else auto.")
    ] = None,
    hidden: Annotated[
        list[str] | None, Option(metavar="WIDTHS", help="One network's hidden widths, as 6,2. Repeat it for each task.")
    ] = None,
    population: Annotated[int, Option(help="Individuals per task.")] = 30,
    evaluations: Annotated[int | None, Option(help="Per task.", rich_help_panel=_BUDGET)] = None,
    generations: Annotated[int | None, Option(help="After the first population.", rich_help_panel=_BUDGET)] = None,
    seconds: Annotated[float | None, Option(help="Of searching.", rich_help_panel=_BUDGET)] = None,
    target: Annotated[
        float | None,
        Option(help="A cost for every task to reach. For a table's column, see --with.", rich_help_panel=_BUDGET),
    ] = None,
    seed: Annotated[int | None, Option(help="Drawn and printed if not given.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A setting of the algorithm, as rmp=0.3.")
    ] = None,
    problem_settings: Annotated[
        list[str] | None,
        Option("--with", metavar="NAME=VALUE", help="A setting of the problem, as activation=tanh or target=3."),
    ] = None,
    checkpoint: Annotated[Path | None, Option(help="Save here, and resume from here.")] = None,
    jobs: Annotated[int | None, Option(help="Processes that evaluate a costly objective.")] = None,
    timeout: Annotated[float | None, Option(help="The seconds after which an evaluation has failed.")] = None,
    on_error: Annotated[str, Option(help="If an evaluation fails: raise, or skip its solution.")] = "raise",
    device: Annotated[str | None, Option(help="Where to evaluate networks on rows: cpu or cuda.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the run to this .png, .pdf or .svg file.")] = None,
    save: Annotated[Path | None, Option(help="Write the best policy to this file.", rich_help_panel=_POLICY)] = None,
    animate: Annotated[
        Path | None, Option(help="Draw an episode of it to this .gif file.", rich_help_panel=_POLICY)
    ] = None,
    task: Annotated[int, Option(help="Whose policy, counted from 1.", rich_help_panel=_POLICY)] = 1,
    as_json: AsJson = False,
) -> None:
    """Solve a problem's tasks together, and print the best of each. The exit status is 1 if one is infeasible."""
    from evoframe.parts.contracts import get_tags
    from evoframe.parts.registry import registry
    from evoframe.tables.problems import is_table

    # The objective or a plugin may change the working directory.
    plot, save, animate = (path and path.absolute() for path in (plot, save, animate))
    checkpoint = checkpoint and checkpoint.expanduser().absolute()
    if plot:
        check_choice("picture format", plot.suffix.lower(), (".png", ".pdf", ".svg"))
    if animate:
        check_choice("animation format", animate.suffix.lower(), [".gif"])
    presets: dict[str, Any] = {"hidden": [_parse_widths(text) for text in hidden]} if hidden else {}
    if algorithm and not hidden:
        presets = dict(get_tags(registry().find("algorithm", algorithm).factory).problem_settings)
    if is_table(problem):
        presets["verbose"] = True
    tasks = _find_problem(problem).create(presets | _parse_settings(problem_settings or []))
    check_number("--task", task, 1, len(tasks), whole=True)
    shown = tasks[task - 1]
    if (save or animate) and not isinstance(shown, ef.PolicyTask):
        raise EvoframeError(f"--save and --animate are for policies, and task {shown.name!r} is {shown.description}.")
    name = algorithm or _usual_algorithm(tasks[0])
    chosen = _parse_settings(settings or [])
    misplaced = sorted(_OPTIONS_OF_THE_RUN & set(chosen))
    if misplaced:
        raise EvoframeError(f"{misplaced[0]} is not a setting of the algorithm. Use --{misplaced[0]}.")
    result = ef.run(
        {**chosen, "name": name},
        tasks,
        population=population,
        evaluations=evaluations,
        generations=generations,
        seconds=seconds,
        target=target,
        seed=seed,
        checkpoint=checkpoint,
        jobs=jobs,
        timeout=timeout,
        on_error=on_error,
        device=device,
        progress=True,
    )
    if as_json:
        facts = ("algorithm", "seed", "generations", "evaluations", "seconds", "stopped")
        print_json({"problem": problem, **{fact: getattr(result, fact) for fact in facts}, "tasks": result.rows()})
    else:
        print(f"{problem} by {result.summary}\n")
        print_records(result.rows())
    if save:
        result.best[task - 1].network.save(save)
    if plot:
        with atomic_write(plot) as file:
            result.plot().savefig(file, format=plot.suffix[1:].lower(), dpi=150)
    if animate:
        shown.animate(result.best[task - 1].solution, animate)
    if result.stopped == "interrupted":
        raise typer.Exit(INTERRUPTED)
    if not result.feasible:
        raise typer.Exit(1)


def _find_problem(name: str) -> "Entry":
    """Find the problem. An environment that has no problem of its name stands for finding its policy."""
    from evoframe.networks.policies.building import is_environment
    from evoframe.parts.registry import Entry, registry
    from evoframe.tables.problems import find_problem

    if is_environment(name) and name not in registry().entries("problem") and not Path(name).is_file():
        return Entry("problem", name, ef.policy_tasks, presets={"environments": name})
    return find_problem(name)


def _usual_algorithm(task: Any) -> str:
    if task.default_encoding == "uda" and not isinstance(task, ef.NetworkTask):
        return "auto"
    return _USUAL_ALGORITHM.get(task.default_encoding, "mfea")


def _parse_widths(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(width) for width in text.split(",") if width.strip())
    except ValueError:
        raise EvoframeError(f"--hidden takes widths with commas between them, such as 6,2, not {text!r}.") from None


def _parse_settings(texts: list[str]) -> dict[str, Any]:
    """Parse NAME=VALUE pairs. A value is TOML, so that `crossover={name="sbx", eta=15}` works, or else text."""
    settings: dict[str, Any] = {}
    for text in texts:
        name, equals, value = (piece.strip() for piece in text.partition("="))
        if not equals:
            raise EvoframeError(f"A setting is written NAME=VALUE, such as rmp=0.3, not {text!r}.")
        try:
            settings[name] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[name] = {"none": None, "true": True, "false": False}.get(value.lower(), value)
    return settings
