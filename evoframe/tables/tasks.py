"""Makes network tasks from a user's file."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from evoframe.errors import check_number
from evoframe.networks.building import Hidden, network_tasks
from evoframe.tables.dataset import load_dataset
from evoframe.tables.layout import Layout

_VALIDATION_SHARE = 0.2  # The share of the training rows.
_FEWEST_TO_SPARE = 20


def table_tasks(
    path: str | PathLike[str],
    *,
    hidden: Hidden | None = ((6, 2), (6, 3), (6, 4)),
    activation: str = "sigmoid",
    loss: str = "mse",
    target: str | int | None = None,
    task: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    categories: Sequence[str] = (),
    group: str | int | None = None,
    labels: Sequence[str] = (),
    test_share: float = 0.3,
    validation_share: float | None = None,
    split: int = 0,
    header: bool | None = None,
    skip_lines: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    verbose: bool = False,
) -> list[Any]:
    """Read and split a table as `evoframe fit` does. All scaling is fitted on the training rows."""
    offers_rows = validation_share is None and hidden is not None
    if validation_share is None:
        validation_share = _VALIDATION_SHARE if hidden is None else 0
    check_number("test_share", test_share, 0.01, 0.99)
    check_number("validation_share", validation_share, 0, 0.99)
    check_number("split", split, 0, whole=True)
    layout = Layout(header, skip_lines, separator, decimal, day_first, sheet)
    data = load_dataset(Path(path), layout, target, task, ignore, keep, categories, group, labels)
    train, test, method = data.split(test_share, split)
    if verbose:
        print(data.describe(Path(path)), *data.notes, f"Test rows: {method}", sep="\n", file=sys.stderr)
    held_out = {"test": test}
    if validation_share:
        train, held_out["validation"], _ = data.split(validation_share, split, train)

    training, parsed = data.prepare(train, split)
    plain = training.features.views()[0]
    if data.task == "classification":  # A class that first turns up in held-out rows has no output.
        held_out = {role: rows[np.isin(data.y[rows], data.y[train])] for role, rows in held_out.items()}
    parts: dict[str, Any] = {
        role: (plain.transform(parsed[rows]), training.scale_targets(data.y[rows]), data.weights[rows])
        for role, rows in held_out.items()
    }
    tasks = network_tasks(
        training.inputs(plain),
        training.targets,
        hidden,
        activation=activation,
        loss=loss,
        regression=data.task == "regression",
        weights=training.weights,
        **parts,
    )
    if not offers_rows or len(train) < _FEWEST_TO_SPARE:
        return tasks
    spare = data.split_among(train, _VALIDATION_SHARE, split).test
    rows = replace(tasks[0].train, spare=np.isin(np.arange(len(train)), spare))
    return [replace(each, train=rows) for each in tasks]
