"""Network tasks on a user's file."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from evoframe.errors import check_number
from evoframe.networks.building import Hidden, network_tasks
from evoframe.tables.dataset import load_dataset
from evoframe.tables.features import Column, Features, raw_cells
from evoframe.tables.reading import Layout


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
    test_share: float = 0.3,
    split: int = 0,
    header: bool | None = None,
    skip_lines: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    verbose: bool = False,
) -> list[Any]:
    """Read a table as `evoframe fit` does, and split it. All scaling is fitted on the training rows."""
    check_number("test_share", test_share, 0.01, 0.99)
    check_number("split", split, 0, whole=True)
    data = load_dataset(
        Path(path),
        Layout(header, skip_lines, separator, decimal, day_first, sheet),
        target,
        task,
        ignore,
        keep,
        categories,
    )
    if verbose:
        print(data.describe(Path(path)), *data.notes, sep="\n", file=sys.stderr)
    rows = dict(zip(("train", "test"), data.split(test_share, split), strict=True))
    if hidden is None:
        train, validation = replace(data, y=data.y[rows["train"]]).split(0.2, split)
        rows |= {"train": rows["train"][train], "validation": rows["train"][validation]}
    columns = [Column.of(name, data.X[name].iloc[rows["train"]]) for name in data.X.columns]
    raw, y, regression = raw_cells(columns, data.X, data.spelling), data.y, data.task == "regression"
    X = Features.fit(columns, raw[rows["train"]]).without_waves().transform(raw)
    if regression:
        y = (y - y[rows["train"]].mean()) / (y[rows["train"]].std() or 1)
    parts: dict[str, Any] = {role: (X[members], y[members]) for role, members in rows.items()}
    X, y = parts.pop("train")
    return network_tasks(X, y, hidden, activation=activation, loss=loss, regression=regression, **parts)
