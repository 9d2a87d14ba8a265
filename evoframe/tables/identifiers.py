"""Finds ids, row numbers and constant columns, which could teach a model only the order of the file."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from evoframe.arrays import Indices, Reals
from evoframe.tables.cells import FEW_VALUES
from evoframe.tables.splitting import strata

_OWNERS = (
    "user|customer|client|patient|order|account|member|student|employee|product|item|sample|subject|record|row|case"
)
_ID_NAME = re.compile(rf"(?i:(^|[\W_]|{_OWNERS})(id|uuid|guid)s?$|^id[\W_])|[a-z]I[dD]$")
_NUMBER = "no|nr|num|number|key|code"  # Alone, no proof: reynolds_number and NO are measurements.
_BARE_NUMBER_NAME = re.compile(rf"(?i)((s|sl|sr|lfd)[\W_]*)?({_NUMBER})\.?")
_COUNTER_NAME = re.compile(
    rf"(?i)(^|[\W_])(idx|row|rownames|serial)\.?$"
    rf"|(^|[\W_])({_OWNERS}|id|serial|invoice|ticket|receipt|transaction|phone)([\W_]*({_NUMBER}))+\.?$"
    rf"|^(#|unnamed: \d+|(row[\W_]?)?index|obs|{_OWNERS})$"
)
_STEP_NAME = re.compile(r"(?i:(^|[\W_])(t|time|second|minute|hour|day|week|month|year|age|step|period)s?($|[\W_]))|^x$")
_MOST_SHARED = 0.05  # The share of rows that may share an id, as where two people have one name.
_ROWS_A_LEVEL = 3
_LONG_NUMBER = 100_000
_FIRST_NUMBERS = (0, 1, 100, 101, 1000, 1001)
_LAST_YEAR = 2100
_FEWEST_ROWS = 6  # Fewer prove nothing.
_WORDS_OF_FREE_TEXT = 4  # The fewest words in a cell of free text, on average.
_SIGNIFICANT = 1e-3


class FileContext(NamedTuple):
    """Holds the evidence that is used only for a file. Whoever built a data frame chose its columns."""

    header: bool
    y: NDArray[Any]
    positions: Indices
    """The rows' positions in the file, from 0. Rows without a target leave gaps."""


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def why_constant(column: pd.Series) -> str | None:
    if column.nunique(dropna=False) > 1:
        return None
    return "empty" if column.isna().all() else "constant"


def is_numbered_category(name: str, column: pd.Series) -> bool:
    """Return whether the numbers stand for a few things and are no quantities, as with store_id."""
    return is_id_name(name) and _is_whole(column) and FEW_VALUES < column.nunique() <= column.count() / _ROWS_A_LEVEL


def why_identifying(name: str, column: pd.Series, context: FileContext | None) -> str | None:
    """Say why the column only tells rows apart, if it does. In a sorted file, that would give the class away."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    present = column.dropna()
    distinct = present.nunique()
    is_unique = distinct >= _FEWEST_ROWS and distinct >= 0.9 * len(present)
    names_rows = is_id_name(name) and (is_unique or distinct > max(FEW_VALUES, len(present) / _ROWS_A_LEVEL))
    if types.is_object_dtype(column):
        if is_unique and present.duplicated(keep=False).mean() <= _MOST_SHARED:
            words = present.head(1000).str.count(" ").mean() + 1
            return "free text" if words >= _WORDS_OF_FREE_TEXT else "an id"
    elif not _is_whole(column):
        return None
    elif is_unique and (reason := _why_numbering(name, column.to_numpy(np.float64, na_value=np.nan), context)):
        return reason
    return "an id" if names_rows else None


def _is_whole(column: pd.Series) -> bool:
    if not (types.is_integer_dtype(column) or types.is_float_dtype(column)):
        return False
    values = column.dropna().to_numpy(np.float64)
    return bool(np.isfinite(values).all() and not (values % 1).any())


def _why_numbering(name: str, cells: Reals, context: FileContext | None) -> str | None:
    """Say why whole numbers that nearly all differ are row numbers or an id, if there is proof."""
    present = ~np.isnan(cells)
    values = cells[present]
    steps = np.diff(values)
    is_dense = np.ptp(values) < 1.1 * len(values)
    is_unnamed = context is not None and name == "1"
    if _COUNTER_NAME.search(name) or (context and is_unnamed and context.header):
        return "row numbers" if is_dense or (steps > 0).all() else "an id"
    if _BARE_NUMBER_NAME.fullmatch(name) and is_dense:
        return "row numbers"
    if context is None:
        return None
    if is_id_name(name):
        return "row numbers" if is_dense else "an id"
    y = context.y[present]
    if _is_row_count(values, context.positions[present]) and not _STEP_NAME.search(name):
        # A dose from 1 to 60 moves a numeric target. A file sorted by its target only seems to.
        is_measure = y.dtype.kind == "f" and _is_related(values, y) and not _is_sorted(y)
        return None if is_measure else "row numbers"
    if is_unnamed and np.median(values) >= _LONG_NUMBER and not _is_related(values, y):
        return "an id"
    return None


def _is_row_count(values: Reals, positions: Indices) -> bool:
    """Return whether the values count the rows from a usual start. From 273 or 1950, they could be measurements."""
    for numbers in np.arange(len(values)), positions:
        start = values[0] - numbers[0]
        if (values == start + numbers).all() and (start in _FIRST_NUMBERS or start > _LAST_YEAR):
            return True
    return False


def counter_notes(features: pd.DataFrame, keep: Collection[str]) -> list[str]:
    """Return a note for each feature that could be row numbers, although that is not proven."""
    return [
        f"Column {name!r} rises by 1 from row to row. If it only numbers the rows, pass --ignore {name}."
        for name, column in features.items()
        if name not in keep and not _STEP_NAME.search(str(name)) and _is_consecutive(column)
    ]


def _is_consecutive(column: pd.Series) -> bool:
    if len(column) < _FEWEST_ROWS or not _is_whole(column):
        return False
    return bool((np.diff(column.to_numpy(np.float64, na_value=np.nan)) == 1).all())


def _is_sorted(y: Reals) -> bool:
    steps = np.diff(y)
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_related(values: Reals, y: NDArray[Any]) -> bool:
    """Return whether the values differ between the target's classes or ranges, by the Kruskal-Wallis test."""
    from scipy.stats import kruskal

    samples = [group.to_numpy() for _, group in pd.Series(values).groupby(strata(y))]
    has_power = len(values) >= 3 * len(samples) > 3
    return not has_power or bool(kruskal(*samples).pvalue < _SIGNIFICANT)
