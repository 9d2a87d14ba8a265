"""From a benchmark's table to network tasks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import evoframe as ef

if TYPE_CHECKING:
    import pandas as pd

Hidden = Sequence[Sequence[int]]
Problem = Callable[..., Sequence[ef.NetworkTask]]

# The networks of the MFEA-UDA thesis.
WIDE = ((6, 2), (6, 3), (6, 4))
NARROW = ((5, 2), (5, 3), (5, 4))


def table_problem(networks: Hidden) -> Callable[[Callable[[], pd.DataFrame]], Problem]:
    """Make a problem of a function that gives a table whose last column is the class."""

    def decorate(read: Callable[[], pd.DataFrame]) -> Problem:
        def problem(
            hidden: Hidden = networks,
            activation: str = "sigmoid",
            loss: str = "mse",
            test_share: float = 0.3,
            split: int = 0,
        ) -> Sequence[ef.NetworkTask]:
            ef.check_number("test_share", test_share, 0.01, 0.99)
            ef.check_number("split", split, 0, 2**32 - 1, whole=True)
            train, test = _prepare(read(), test_share, split)
            return ef.network_tasks(*train, hidden, activation=activation, loss=loss, test=test)

        problem.__doc__ = read.__doc__
        return problem

    return decorate


def _prepare(table: pd.DataFrame, test_share: float, split: int) -> list[tuple[Any, Any]]:
    """A stratified split, with one-hot categories and min-max scaled numbers, all fitted on the training rows."""
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

    X, y = table.iloc[:, :-1].rename(columns=str), table.iloc[:, -1].to_numpy()
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=test_share, stratify=y, random_state=split)
    numbers = make_pipeline(SimpleImputer(strategy="median"), MinMaxScaler())
    categories = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    )
    columns = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=categories)
    return [(columns.fit_transform(X_train), y_train), (columns.transform(X_test), y_test)]
