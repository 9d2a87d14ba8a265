"""What each column is: a number, a category, a date, or something to ignore."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from evoframe.errors import EvoframeError
from evoframe.tables.cells import (
    Spelling,
    commonest_spellings,
    distinct_texts,
    mostly_dates,
    parse_dates,
    parse_numbers,
)

FEW = 20
"""Up to this many different values are classes or categories, whatever else they look like."""

_OWNERS = (
    "user|customer|client|patient|order|account|member|student|employee|product|item|sample|subject|record|row|case"
)
_ID_NAME = re.compile(rf"(?i:(^|[\W_]|{_OWNERS})(id|uuid|guid)s?$|^id[\W_])|[a-z]I[dD]$")
_COUNTER_NAME = re.compile(
    r"(?i)(^|[\W_])(index|idx|key|no|nr|num|number|row|rownames|serial|code)\.?$|^(#|unnamed: \d+)$"
)


@dataclass
class Understood:
    """Numbers are float64, dates are datetime64, and anything else is a category."""

    frame: pd.DataFrame
    ignored: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    day_first: bool | None = None


def understand(
    frame: pd.DataFrame,
    spelling: Spelling,
    *,
    keep: Collection[str] = (),
    categories: Collection[str] = (),
    from_file: bool = False,
) -> Understood:
    """Type the columns, and leave out those that are no features, except any in `keep`.

    Only a file's unnamed counters are taken for row numbers: whoever built a data frame chose its columns.
    """
    understood, columns = Understood(frame, day_first=spelling.day_first), {}
    for name in frame.columns:
        column = (
            frame[name].astype("category") if name in categories else _typed(name, frame[name], spelling, understood)
        )
        reason = _uninformative(column)
        if not reason and name not in keep and name not in categories:
            is_anonymous = from_file and name == "1"
            reason = _identifying(name, column, from_file, is_anonymous)
        if reason:
            understood.ignored[name] = reason
        else:
            columns[name] = column
    understood.frame = pd.DataFrame(columns, index=frame.index)
    return understood


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def kind_of(column: pd.Series) -> str:
    if types.is_datetime64_any_dtype(column):
        return "date"
    return "number" if types.is_numeric_dtype(column) and not types.is_bool_dtype(column) else "category"


def as_numbers(name: str, column: pd.Series, decimal: str | None) -> tuple[NDArray[np.float64], NDArray[Any]]:
    """The numbers, with NaN where there is none, and the words that were found in their place."""
    if types.is_complex_dtype(column):
        raise EvoframeError(f"Column {name!r} holds complex numbers. Complex data not supported.")
    if types.is_timedelta64_dtype(column):
        column = column.dt.total_seconds()
    if types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan), np.empty(0, object)
    codes, texts = distinct_texts(column)
    return _spread(parse_numbers(name, texts, decimal), codes, texts, np.nan)


def as_dates(
    name: str, column: pd.Series, day_first: bool | None
) -> tuple[NDArray[np.datetime64], NDArray[Any], bool | None]:
    if types.is_datetime64_any_dtype(column):
        return (
            pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]"),
            np.empty(0, object),
            None,
        )
    codes, texts = distinct_texts(column)
    dates, day_first = parse_dates(name, texts, day_first)
    return *_spread(dates.to_numpy("datetime64[us]"), codes, texts, np.datetime64("NaT", "us")), day_first


def words_note(name: str, words: NDArray[Any], kind: str) -> str:
    examples = ", ".join(repr(word[:20]) for word in list(dict.fromkeys(words))[:3])
    return f"Column {name!r} holds {kind}, so {len(words):,} other cells, such as {examples}, count as missing."


def _spread(
    values: NDArray[Any], codes: NDArray[np.intp], texts: NDArray[Any], missing: Any
) -> tuple[NDArray[Any], NDArray[Any]]:
    column = np.append(values, missing)[codes]
    return column, texts[codes[(codes >= 0) & pd.isna(column)]]


def _typed(name: str, column: pd.Series, spelling: Spelling, understood: Understood) -> pd.Series:
    if types.is_bool_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if types.is_timedelta64_dtype(column):
        return pd.Series(column.dt.total_seconds())
    if types.is_numeric_dtype(column) or types.is_datetime64_any_dtype(column):
        return column
    codes, texts = distinct_texts(column)
    values: NDArray[Any]
    if mostly_dates(texts):
        values, words, day_first = as_dates(name, column, spelling.day_first)
        understood.day_first = understood.day_first if day_first is None else day_first
    else:
        values, words = _spread(parse_numbers(name, texts, spelling.decimal), codes, texts, np.nan)
    # Levels such as 2, 3, 4 and "5more" are categories, with nothing lost.
    is_levels = len(texts) <= FEW / 2 and len(words) > len(column) / 10
    # A dash for every gap does not outvote many different numbers.
    is_mostly_words = len(words) >= (codes >= 0).sum() / 2 and len(texts) - len(set(words)) < max(FEW, len(set(words)))
    if is_mostly_words or is_levels:
        return pd.Series(np.array([*commonest_spellings(texts, codes), None], object)[codes], column.index, object)
    if len(words):
        understood.notes.append(words_note(name, words, "dates" if values.dtype.kind == "M" else "numbers"))
    return pd.Series(values, column.index)


def _uninformative(column: pd.Series) -> str | None:
    distinct = column.nunique(dropna=False)
    return None if distinct > 1 else "empty" if column.isna().all() else "constant"


def _identifying(name: str, column: pd.Series, from_file: bool, is_anonymous: bool) -> str | None:
    """Why the column would only tell rows apart, which in a sorted file gives the class away."""
    present = column.dropna()
    distinct, by_name = present.nunique(), is_id_name(name)
    is_unique = distinct >= 0.9 * len(present)
    if types.is_datetime64_any_dtype(column) or (distinct <= FEW and not (is_unique and distinct > 5)):
        return None
    if kind_of(column) == "category":
        if present.astype(str).head(1000).str.count(" ").mean() >= 3 and distinct > len(present) / 5:
            return "free text"
        return "an id" if by_name or distinct > len(present) / 2 else None
    values = present.to_numpy(np.float64)
    if np.isinf(values).any() or (values % 1).any():
        return None
    steps = np.diff(values)
    is_counter = np.ptp(values) < 1.1 * distinct or bool((steps > 0).all())
    if is_unique and is_counter and (from_file or _COUNTER_NAME.search(name)):
        return "row numbers"
    return "an id" if by_name or (is_unique and (is_anonymous or _COUNTER_NAME.search(name))) else None
