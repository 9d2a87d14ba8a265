"""`evoframe fit`."""

import gc
import secrets
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from evoframe.cli import options
from evoframe.cli.output import INTERRUPTED, AsJson, print_json, refuse_overwriting
from evoframe.errors import EvoframeError

if TYPE_CHECKING:
    from evoframe.tables.dataset import Dataset

_TEST_SHARE = 0.25


def fit(
    file: Annotated[Path, Argument(help="CSV, TSV, space-separated, ARFF, Excel or Parquet.")],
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
    algorithm: Annotated[str, Option("--algorithm", "-a", help="`evoframe plugins` lists them.")] = "folds",
    seconds: Annotated[float | None, Option(help="A time limit for the searches.")] = None,
    seed: Annotated[int | None, Option(min=0, max=2**32 - 1, help="Drawn and printed if not given.")] = None,
    header: options.Header = None,
    skip_lines: options.SkipLines = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    sheet: options.Sheet = None,
    as_json: AsJson = False,
) -> None:
    """Learn a column of a table from the others, score that on held-out rows, and save the model."""
    from evoframe.tables.dataset import load_dataset
    from evoframe.tables.reading import Layout

    output, seed = output or Path(f"{file.stem}.evoframe"), secrets.randbelow(2**32) if seed is None else seed
    refuse_overwriting(file, output)
    layout = Layout(header, skip_lines, separator, decimal, day_first, sheet)
    data = load_dataset(file, layout, target, task, ignore or [], keep or [], category or [])
    for note in data.notes:
        print(f"note: {note}", file=sys.stderr)
    if not as_json:
        print(data.describe(file), flush=True)

    from evoframe.estimators.sklearn import EvoClassifier, EvoRegressor

    kind = EvoClassifier if data.task == "classification" else EvoRegressor
    estimator = kind(
        algorithm, seconds=seconds and seconds / 2, keep="all", progress=sys.stderr.isatty(), random_state=seed
    )
    train, test = data.split(_TEST_SHARE, seed)
    if len(test) < 2:
        raise EvoframeError(f"{file} has too few rows to hold two of them out for a score.")
    score = _fitted(estimator, data.X.iloc[train], data.y[train]).score(data.X.iloc[test], data.y[test])
    baseline = _linear_score(data, estimator.model_.features, train, test)
    gc.collect()  # The first search's folds lie in reference cycles.
    model = _fitted(estimator, data.X, data.y).model_
    model.names, model.named, model.target, model.spelling = data.names, data.header, data.target, data.spelling
    model.save(output)

    if as_json:
        facts = {"rows": len(data.y), "header": data.header, "task": data.task, "target": data.target}
        facts |= {"features": list(data.X.columns), "ignored": data.ignored, "notes": data.notes}
        print_json(facts | {"score": score, "baseline": baseline, "seed": seed, "model": str(output)})
    else:
        metric = "accuracy" if data.task == "classification" else "R²"
        print(f"\nHeld-out {metric}: {score:.3f} (a linear model: {baseline:.3f}), on {len(test):,} rows, seed {seed}")
        print(f"Refitted on all rows and saved to {output}: {model}")


def _fitted(estimator: Any, X: Any, y: Any) -> Any:
    if estimator.fit(X, y).stopped_ == "interrupted":
        print("No model was saved.", file=sys.stderr)
        raise Exit(INTERRUPTED)
    return estimator


def _linear_score(data: "Dataset", features: Any, train: Any, test: Any) -> float:
    """On the same scaled and one-hot columns, without the waves."""
    from sklearn.linear_model import LogisticRegression, Ridge

    from evoframe.tables.features import raw_cells

    X = features.without_waves().transform(raw_cells(features.columns, data.X, data.spelling))
    linear = LogisticRegression(max_iter=2000) if data.task == "classification" else Ridge()
    return float(linear.fit(X[train], data.y[train]).score(X[test], data.y[test]))
