"""Defines `evoframe fit`, `evoframe predict` and `evoframe export`."""

import csv
import gc
import secrets
import sys
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from evoframe.cli.output import INTERRUPTED, AsJson, print_json, print_notes, refuse_overwriting
from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.storage.escaping import for_spreadsheet

if TYPE_CHECKING:
    from evoframe.arrays import Indices
    from evoframe.tables.dataset import Dataset
    from evoframe.tables.splitting import Split

_TEST_SHARE = 0.25
_TITLES = {"r2": "R²", "auc": "AUC", "f1": "F1", "mae": "mean absolute error"}
_READING = "Reading (each is guessed if left out)"

Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether the first row holds names.", rich_help_panel=_READING)
]
SkipLines = Annotated[int | None, Option(min=0, help="Lines above the table.", rich_help_panel=_READING)]
Separator = Annotated[
    str | None,
    Option(
        help="One character, or 'tab'.",
        parser=lambda text: "\t" if text in ("tab", r"\t") else text,
        metavar="CHAR",
        rich_help_panel=_READING,
    ),
]
Decimal = Annotated[str | None, Option(help="The decimal mark: . or ,", metavar="CHAR", rich_help_panel=_READING)]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.", rich_help_panel=_READING)
]
Sheet = Annotated[str | None, Option(help="Of a workbook.", rich_help_panel=_READING)]


def fit(
    file: Annotated[Path, Argument(help="CSV, TSV, space-separated, ARFF, Excel or Parquet. It may be compressed.")],
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="A name, or a position from 1. By default the last.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="By default the file's name with .evoframe, in this folder.")
    ] = None,
    task: Annotated[str | None, Option(help="classification or regression. Guessed if left out.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave it out. Repeatable.")] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Use it even if it looks like an id or free text.")
    ] = None,
    category: Annotated[list[str] | None, Option(metavar="COLUMN", help="Treat its values as categories.")] = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Rows with one value here, such as a patient's, are held out together."),
    ] = None,
    label: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A class that looks like a missing cell, such as NA.")
    ] = None,
    metric: Annotated[
        str | None, Option(help="Tune the model for f1, balanced-accuracy, accuracy or auc, or for mae of amounts.")
    ] = None,
    algorithm: Annotated[str, Option("--algorithm", "-a", help="`evoframe plugins` lists them.")] = "folds",
    seconds: Annotated[float | None, Option(help="A time limit for the searches.")] = None,
    seed: Annotated[int | None, Option(min=0, max=2**32 - 1, help="Drawn and printed if not given.")] = None,
    header: Header = None,
    skip_lines: SkipLines = None,
    separator: Separator = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    sheet: Sheet = None,
    as_json: AsJson = False,
) -> None:
    """Learn a column of a table from the others, score that on held-out rows, and save the model."""
    from evoframe.tables.dataset import load_dataset
    from evoframe.tables.layout import Layout
    from evoframe.tables.reading import unpacked_name

    output = output or Path(f"{unpacked_name(file).stem}.evoframe")
    destination = output.absolute()  # A plugin may change the working directory.
    seed = secrets.randbelow(2**32) if seed is None else seed
    refuse_overwriting(file, output)
    layout = Layout(header, skip_lines, separator, decimal, day_first, sheet)
    data = load_dataset(file, layout, target, task, ignore or [], keep or [], category or [], group, label or [])
    print_notes(data.notes)
    if not as_json:
        print(data.describe(file), flush=True)
    split = data.split(_TEST_SHARE, seed)
    if len(split.test) < 2:
        raise EvoframeError(f"{file} has too few rows to hold two of them out for a score.")

    from evoframe.estimators.scoring import held_out_scores
    from evoframe.estimators.sklearn import EvoClassifier, EvoRegressor
    from evoframe.estimators.tuning import find_score
    from evoframe.tables.columns import training_spellings

    score = None if metric is None else find_score(metric, data.task != "classification")
    kind = EvoClassifier if data.task == "classification" else EvoRegressor
    each_search = None if seconds is None else seconds / 2  # One for the score, and one on all rows.
    estimator = kind(
        algorithm, seconds=each_search, keep="all", scoring=score, progress=sys.stderr.isatty(), random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=EvoframeWarning):  # The fit on all rows gives them.
        scores = held_out_scores(_fit_rows(estimator, data, split.train).model_, data, split, score)
    gc.collect()  # The first search's folds lie in reference cycles.
    with warnings.catch_warnings(record=True, action="always", category=EvoframeWarning) as caught:
        model = _fit_rows(estimator, data, slice(None)).model_
    warned = [str(warning.message) for warning in caught]
    print_notes(warned)
    model = replace(
        model,
        names=data.names,
        named=data.header,
        target=data.target,
        spelling=data.spelling,
        level_spellings=training_spellings(model.features.columns, data.cells),
    )
    model.save(destination)

    if not as_json:
        _print_scores(scores, split, seed)
        print(f"Refitted on all rows and saved to {output}: {model}")
        return
    headline = next(iter(scores.values()))
    print_json(
        {
            "rows": len(data.y),
            "header": data.header,
            "task": data.task,
            "target": data.target,
            "features": list(data.X.columns),
            "ignored": data.ignored,
            "notes": data.notes + warned,
            "split": split.method,
            "score": headline["model"],
            "baseline": headline["linear"],
            "metrics": scores,
            "seed": seed,
            "model": str(output),
        }
    )


def _fit_rows(estimator: Any, data: "Dataset", rows: "Indices | slice") -> Any:
    # Declared as categories, the columns of text are not guessed at a second time.
    X = data.X.astype(dict.fromkeys(data.X.select_dtypes(object), "category"))
    estimator.fit(X.iloc[rows], data.y[rows], data.weights[rows], data.groups_of(rows))
    if estimator.stopped_ == "interrupted":
        print("No model was saved.", file=sys.stderr)
        raise Exit(INTERRUPTED)
    return estimator


def _print_scores(scores: dict[str, dict[str, float | None]], split: "Split", seed: int) -> None:
    print(f"\nScored on {len(split.test):,} held-out rows: {split.method} (seed {seed})")
    for metric, values in scores.items():
        if values["model"] is not None:
            title = _TITLES.get(metric, metric.replace("_", " "))
            others = f"a linear model: {values['linear']:.3f}, a constant guess: {values['constant']:.3f}"
            print(f"Held-out {title}: {values['model']:.3f} ({others})")


def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="From `evoframe fit`.")],
    file: Annotated[Path, Argument(help="Raw rows, with or without the target.")],
    header: Header = None,
    skip_lines: SkipLines = None,
    separator: Separator = None,
    decimal: Decimal = None,
    day_first: DayFirst = None,
    sheet: Sheet = None,
) -> None:
    """Print a prediction for each row as CSV, with each class's probability."""
    from evoframe.estimators.model import load_model
    from evoframe.tables.layout import Layout
    from evoframe.tables.reading import read_table

    model = load_model(model_file)
    layout = Layout(header, skip_lines, separator, decimal, day_first, sheet)
    table = read_table(file, layout, model.names, model.spelling)
    print_notes(table.notes)
    spelling = model.spelling._replace(decimal=table.spelling.decimal)
    if day_first is not None:
        spelling = spelling._replace(day_first=day_first)
    outputs = model.outputs(table.frame if table.header else table.frame.to_numpy(), spelling)

    writer = csv.writer(sys.stdout, lineterminator="\n")
    if model.classes is None:
        writer.writerow(["prediction"])
        writer.writerows([value] for value in model.to_predictions(outputs).tolist())
    else:
        writer.writerow(["prediction", *(f"probability_{label}" for label in model.classes)])
        for label, probabilities in zip(
            model.to_predictions(outputs), model.to_probabilities(outputs).tolist(), strict=True
        ):
            writer.writerow([for_spreadsheet(label), *(f"{each:.6f}" for each in probabilities)])


def export(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="From `evoframe fit`, or `evoframe run --save`.")],
    file: Annotated[Path, Argument(help="The .onnx file to write.")],
) -> None:
    """Write a model with its preprocessing, or a policy, as ONNX, to run without evoframe."""
    from evoframe.estimators.model import load_model
    from evoframe.networks.policies.policy import is_policy_file, load_policy

    refuse_overwriting(model_file, file)
    load = load_policy if is_policy_file(model_file) else load_model
    load(model_file).export(file)
    print(f"Wrote {file}")
