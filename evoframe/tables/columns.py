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
from evoframe.tables import cells, identifiers, times
from evoframe.tables.cells import FEW, Spelling, Texts

_MOST_CODES = 0.05  # The share of cells such as "A/5 21171" that can be slips among numbers.
_LETTER_AND_DIGIT = re.compile(r"(?=.*\d)(?![<>≤≥~]).*[^\W\d]")


@dataclass
class Understood:
    """Numbers are float64, dates are datetime64, and anything else is a category."""

    frame: pd.DataFrame
    spelling: Spelling
    """The one given, with what the columns showed."""
    ignored: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    day_orders: set[bool] = field(default_factory=set)
    """Whether the day came first, in each column of dates where that mattered."""


def understand(
    frame: pd.DataFrame,
    spelling: Spelling,
    *,
    keep: Collection[str] = (),
    categories: Collection[str] = (),
    source: identifiers.Source | None = None,
) -> Understood:
    """Type the columns, and leave out those that are no features, except any in `keep`."""
    understood = Understood(frame, spelling)
    columns = {}
    for name in frame.columns:
        if name in categories:
            column = _as_category(frame[name]).astype("category")
        else:
            column = _typed(name, frame[name], spelling, understood)
        if identifiers.is_numbered_category(name, column):
            column = column.astype("category")
        reason = identifiers.why_constant(column)
        if not reason and name not in keep:
            reason = identifiers.why_identifying(name, column, source)
        if reason:
            understood.ignored[name] = reason
        else:
            columns[name] = column
    understood.frame = pd.DataFrame(columns, index=frame.index)
    return understood


def kind_of(column: pd.Series) -> str:
    if types.is_datetime64_any_dtype(column):
        return "date"
    return "number" if types.is_numeric_dtype(column) and not types.is_bool_dtype(column) else "category"


def as_numbers(name: str, column: pd.Series, spelling: Spelling) -> tuple[NDArray[np.float64], Texts]:
    """The numbers, with NaN where there is none, and the words that were found in their place."""
    if types.is_complex_dtype(column):
        raise EvoframeError(f"Column {name!r} holds complex numbers. Complex data not supported.")
    if column.dtype.kind == "m" and spelling.unit_of(name) in (None, cells.TIMES):
        return column.dt.total_seconds().to_numpy(), np.empty(0, object)
    if types.is_numeric_dtype(column) and spelling.takes_bare_numbers(name):
        return column.to_numpy(np.float64, na_value=np.nan), np.empty(0, object)
    codes, texts = cells.distinct_texts(column)
    return _spread(cells.parse_numbers(name, cells.truths_as_digits(texts), spelling), codes, texts)


def as_dates(name: str, column: pd.Series, day_first: bool | None, zone: str | None) -> tuple[NDArray[Any], Texts]:
    """The moments in UTC, with `zone` for those that have none, and the words that were found in their place."""
    if types.is_datetime64_any_dtype(column):
        moments = pd.DatetimeIndex(column)
        _refuse_new_zone(name, zone, times.zone_of(moments) if column.count() else None)
        return times.in_utc(moments, zone), np.empty(0, object)
    codes, texts = cells.distinct_texts(column)
    dates = times.parse_dates(name, texts, day_first, zone)
    _refuse_new_zone(name, zone, dates.zone)
    return _spread(dates.moments, codes, texts)


def _refuse_new_zone(name: str, trained: str | None, given: str | None) -> None:
    if trained is None and given is not None:
        raise EvoframeError(
            f"Column {name!r} had no time zone in training, and now has times in {given}. The model cannot know "
            "which clock it was trained on: convert the times to that one, and remove their zone."
        )


def contents_of(name: str, kind: str, spelling: Spelling) -> str:
    """What a column of numbers or dates holds, in words."""
    unit = (spelling.unit_of(name) or spelling.sign_of(name)) if kind == "number" else ""
    if unit == cells.TIMES:
        return "times"
    if unit == "%":
        return "percentages with a '%' sign"
    return f"numbers of {unit!r}" if unit else f"{kind}s"


def words_note(name: str, words: Texts, contents: str) -> str:
    examples = ", ".join(repr(word[:20]) for word in list(dict.fromkeys(words))[:3])
    return f"Column {name!r} holds {contents}, so {len(words):,} other cells, such as {examples}, count as missing."


def _spread(values: NDArray[Any], codes: NDArray[np.intp], texts: Texts) -> tuple[NDArray[Any], Texts]:
    """Each row's value, and the text of each row that has none."""
    column = np.asarray(pd.api.extensions.take(values, codes, allow_fill=True))
    return column, texts[codes[(codes >= 0) & pd.isna(column)]]


def _as_category(column: pd.Series) -> pd.Series:
    codes, texts = cells.distinct_texts(column, cells.missing_texts(column))
    levels = np.array([*cells.commonest_spellings(texts, codes), None], object)
    return pd.Series(levels[codes], column.index, object)


def _typed(name: str, column: pd.Series, spelling: Spelling, understood: Understood) -> pd.Series:
    is_declared = isinstance(column.dtype, pd.CategoricalDtype | pd.DatetimeTZDtype)
    if is_declared or types.is_datetime64_dtype(column) or column.dtype.kind in "biufc":
        return column
    if column.dtype.kind == "m":
        understood.spelling = understood.spelling.with_unit(name, cells.TIMES)
        return pd.Series(column.dt.total_seconds())
    codes, texts = cells.distinct_texts(column)
    if cells.are_padded_codes(texts):
        return _as_category(column)
    if times.mostly_dates(texts):
        dates = times.parse_dates(name, texts, spelling.day_first)
        if dates.day_first is not None:
            understood.day_orders.add(dates.day_first)
            agreed = dates.day_first if len(understood.day_orders) == 1 else None
            understood.spelling = understood.spelling._replace(day_first=agreed)
        values, words = _spread(dates.moments, codes, texts)
        typed = pd.Series(values, column.index)
        if dates.zone is not None:
            typed = typed.dt.tz_localize("UTC").dt.tz_convert(dates.zone)
    else:
        understood.spelling = cells.learn_spelling(understood.spelling, name, texts)
        values, words = _spread(cells.parse_numbers(name, texts, understood.spelling), codes, texts)
        typed = pd.Series(values, column.index)
    if _words_matter(words, len(texts), int((codes >= 0).sum()), kind_of(typed)):
        return _as_category(column)
    if len(words):
        understood.notes.append(words_note(name, words, contents_of(name, kind_of(typed), understood.spelling)))
    return typed


def _words_matter(words: Texts, distinct: int, filled: int, kind: str) -> bool:
    """Whether the cells that are no numbers or dates say too much to be counted as missing."""
    distinct_words = set(words)
    # A dash for every gap does not outvote many different numbers.
    has_many_values = distinct - len(distinct_words) >= max(FEW, len(distinct_words))
    if len(words) >= filled / 2 and not has_many_values:
        return True
    if distinct <= FEW / 2 and len(words) > filled / 10:
        return True
    if kind == "date":
        return False
    # Cells such as "5more", "2013FAIL" and "PC 17599" are codes, and so are the numbers beside them.
    codes = {word for word in distinct_words if _LETTER_AND_DIGIT.match(word)}
    coded = sum(word in codes for word in words)
    return coded > (1 if distinct <= FEW else max(2, _MOST_CODES * filled))
