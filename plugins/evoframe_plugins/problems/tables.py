"""From a benchmark's table to network tasks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import evoframe as ef

if TYPE_CHECKING:
    import pandas as pd

Hidden = Sequence[Sequence[int]]
Problem = Callable[..., Sequence[Any]]

# The networks of the MFEA-UDA thesis.
WIDE = ((6, 2), (6, 3), (6, 4))
NARROW = ((5, 2), (5, 3), (5, 4))
MGADNN_TEST_SHARE = 0.34
_VALIDATION_SHARE = 0.2  # Of the training part.


def table_problem(networks: Hidden = WIDE, test_share: float = 0.3) -> Callable[[Callable[[], pd.DataFrame]], Problem]:
    """Make a problem of a function that gives a table whose last column is the class."""

    def decorate(read: Callable[[], pd.DataFrame]) -> Problem:
        def problem(
            hidden: Hidden | None = networks,
            activation: str = "sigmoid",
            loss: str = "mse",
            test_share: float = test_share,
            validation_share: float | None = None,
            split: int = 0,
        ) -> Sequence[Any]:
            offers_rows = validation_share is None and hidden is not None
            if validation_share is None:
                validation_share = _VALIDATION_SHARE if hidden is None else 0
            ef.check_number("test_share", test_share, 0.01, 0.99)
            ef.check_number("validation_share", validation_share, 0, 0.99)
            ef.check_number("split", split, 0, 2**32 - 1, whole=True)
            parts = _prepare(read(), {"test": test_share, "validation": validation_share}, split)
            X, y = parts.pop("train")
            tasks = ef.network_tasks(X, y, hidden, activation=activation, loss=loss, **parts)
            if offers_rows:
                train = replace(tasks[0].train, spare=_spare_rows(y, split))
                tasks = [replace(task, train=train) for task in tasks]
            return tasks

        problem.__doc__ = read.__doc__
        return problem

    return decorate


def _spare_rows(y: NDArray[Any], split: int) -> NDArray[np.bool_]:
    """Every fifth row of each class, in a random order."""
    _, classes = np.unique(y, return_inverse=True)
    order = np.lexsort((np.random.default_rng(split).random(len(y)), classes))
    return np.asarray(order.argsort() % round(1 / _VALIDATION_SHARE) == 0)


def _prepare(table: pd.DataFrame, shares: dict[str, float], split: int) -> dict[str, Any]:
    """Stratified splits, with one-hot categories and min-max scaled numbers, all fitted on the training rows."""
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

    parts = {"train": table.rename(columns=str)}
    for role, share in shares.items():
        if share:
            rest = parts["train"]
            parts["train"], parts[role] = train_test_split(
                rest, test_size=share, stratify=rest.iloc[:, -1], random_state=split
            )
    numbers = make_pipeline(SimpleImputer(strategy="median"), MinMaxScaler())
    categories = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    )
    columns = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=categories)
    columns.fit(parts["train"].iloc[:, :-1])
    return {role: (columns.transform(rows.iloc[:, :-1]), rows.iloc[:, -1].to_numpy()) for role, rows in parts.items()}
