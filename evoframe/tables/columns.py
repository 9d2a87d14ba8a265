"""Infers whether each column is a number, a date or a category, and parses new cells as the training cells were."""

import re
import warnings
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from evoframe.arrays import Indices, Reals
from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.tables import cells, identifiers, times
from evoframe.tables.cells import FEW_VALUES, Spelling, category_key, loose_key
from evoframe.tables.times import Texts

UNKNOWN = -1.0
"""The index of a level that the model does not know."""
MANY_LEVELS = 50
"""A category with more levels is target-encoded, and not given an input for each."""

_MOST_CODES = 0.05  # The share of cells such as "A/5 21171" that can be typos among numbers.
_LETTER_AND_DIGIT = re.compile(r"(?=.*\d)(?![<>≤≥~]).*[^\W\d]")


class TypedFrame:
    """Types a frame's columns, and leaves out those that are no features, except any in `keep`.

    In the new `frame`, numbers are float64, dates are datetime64, and anything else is a category. `spelling` gains
    what the columns showed, and `ignored` gives the reason for each column that was left out.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        spelling: Spelling,
        keep: Collection[str] = (),
        categories: Collection[str] = (),
        context: identifiers.FileContext | None = None,
    ) -> None:
        self.spelling = spelling
        self.ignored: dict[str, str] = {}
        self.notes: list[str] = []
        self._day_orders: set[bool] = set()  # Whether the day came first, in each column where that mattered.
        columns = {}
        for name in frame.columns:
            if name in categories:
                column = _as_category(frame[name]).astype("category")
            else:
                column = self._convert(name, frame[name], spelling.day_first)
            if identifiers.is_numbered_category(name, column):
                column = column.astype("category")
            reason = identifiers.why_constant(column)
            if not reason and name not in keep:
                reason = identifiers.why_identifying(name, column, context)
            if reason:
                self.ignored[name] = reason
            else:
                columns[name] = column
        self.frame = pd.DataFrame(columns, index=frame.index)

    def _convert(self, name: str, column: pd.Series, day_first: bool | None) -> pd.Series:
        is_declared = isinstance(column.dtype, pd.CategoricalDtype | pd.DatetimeTZDtype)
        if is_declared or types.is_datetime64_dtype(column) or column.dtype.kind in "biufc":
            return column
        if column.dtype.kind == "m":
            self.spelling = self.spelling.with_unit(name, cells.TIME_UNIT)
            return pd.Series(column.dt.total_seconds())
        codes, texts = cells.distinct_texts(column)
        if cells.are_padded_codes(texts):
            return _as_category(column)
        if times.are_mostly_dates(texts):
            dates = times.parse_dates(name, texts, day_first)
            if dates.day_first is not None:
                self._day_orders.add(dates.day_first)
                agreed = dates.day_first if len(self._day_orders) == 1 else None
                self.spelling = self.spelling._replace(day_first=agreed)
            values, words = _map_to_rows(dates.moments, codes, texts)
            typed = pd.Series(values, column.index)
            if dates.zone is not None:
                typed = typed.dt.tz_localize("UTC").dt.tz_convert(dates.zone)
        else:
            self.spelling = cells.learn_spelling(self.spelling, name, texts)
            values, words = _map_to_rows(cells.parse_numbers(name, texts, self.spelling), codes, texts)
            typed = pd.Series(values, column.index)
        if _are_words_levels(words, len(texts), int((codes >= 0).sum()), kind_of(typed)):
            return _as_category(column)
        if len(words):
            self.notes.append(_describe_words(name, words, _describe_contents(name, kind_of(typed), self.spelling)))
        return typed


def kind_of(column: pd.Series) -> str:
    if types.is_datetime64_any_dtype(column):
        return "date"
    return "number" if types.is_numeric_dtype(column) and not types.is_bool_dtype(column) else "category"


def _as_category(column: pd.Series) -> pd.Series:
    codes, texts = cells.distinct_texts(column, cells.missing_texts(column))
    levels = np.array([*cells.merge_spellings(texts, codes), None], object)
    return pd.Series(levels[codes], column.index, object)


def _are_words_levels(words: Texts, distinct: int, filled: int, kind: str) -> bool:
    """Return whether the cells that are no numbers or dates say too much to be counted as missing."""
    distinct_words = set(words)
    # A dash for every gap does not outvote many different numbers.
    has_many_values = distinct - len(distinct_words) >= max(FEW_VALUES, len(distinct_words))
    if len(words) >= filled / 2 and not has_many_values:
        return True
    if distinct <= FEW_VALUES / 2 and len(words) > filled / 10:
        return True
    if kind == "date":
        return False
    # Cells such as "5more", "2013FAIL" and "PC 17599" are codes, and so are the numbers beside them.
    codes = {word for word in distinct_words if _LETTER_AND_DIGIT.match(word)}
    coded = sum(word in codes for word in words)
    return coded > (1 if distinct <= FEW_VALUES else max(2, _MOST_CODES * filled))


@dataclass(frozen=True)
class Column:
    """Holds what a model knows about one training column."""

    name: str
    kind: str
    """The type, which is "number", "date" or "category"."""
    levels: list[str] = field(default_factory=list)
    """A category's distinct values."""
    zone: str | None = None
    """The time zone of the training dates, in which dates without one are read."""
    is_open: bool = False
    """Whether most training cells were values that stood once, so that new ones are no surprise."""

    @classmethod
    def fit(cls, name: str, values: pd.Series) -> "Column":
        kind = kind_of(values)
        if kind == "date":
            return cls(name, kind, zone=times.zone_of(pd.DatetimeIndex(values)))
        if kind == "number":
            return cls(name, kind)
        codes, texts = cells.distinct_texts(values, cells.missing_texts(values))
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(codes[codes >= 0], minlength=len(texts)), strict=True):
            counts[category_key(text)] += int(count)
        levels = sorted(counts)
        repeated = [level for level in levels if counts[level] > 1]
        is_open = len(levels) - len(repeated) > counts.total() / 2
        # A value seen once is worth keeping among many towns, but a name or a remark is a piece of a training row.
        keeps_all = len(levels) > MANY_LEVELS and not is_open
        return cls(name, kind, levels if keeps_all else repeated, is_open=is_open)

    def parse(self, values: pd.Series, spelling: Spelling) -> Reals:
        """Return each cell as a number: its value, its days since 1970, or its level's index. NaN is missing."""
        if self.kind == "category":
            codes, texts = cells.distinct_texts(values, frozenset({""}))
            return np.array([*map(self.index_of, texts), np.nan], np.float64)[codes]
        if self.kind == "date":
            moments, words = _as_dates(self.name, values, spelling.day_first, self.zone)
            numbers: Reals = (moments - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        else:
            numbers, words = as_numbers(self.name, values, spelling)
        if len(words):  # A few count as missing. If they outnumber the values, the column is written in another way.
            held = _describe_contents(self.name, self.kind, spelling)
            if len(set(words)) > (~np.isnan(numbers)).sum() and set(words) != {"-"}:
                raise EvoframeError(
                    f"Column {self.name!r} held {held} in training, and now has cells like {words[0]!r}. "
                    "Write them as the training cells were written."
                )
            warnings.warn(_describe_words(self.name, words, held), EvoframeWarning, stacklevel=2)
        return numbers

    def index_of(self, text: str) -> float:
        """Return the index of the level with this spelling, or else with this meaning, as True has for "1"."""
        key = category_key(text)
        if key in self._exact:
            return self._exact[key]
        if cells.is_missing(text):
            return np.nan
        return self._loose.get(key.casefold(), self._loose.get(loose_key(key), UNKNOWN))

    @cached_property
    def _exact(self) -> dict[str, float]:
        return {level: float(index) for index, level in enumerate(self.levels)}

    @cached_property
    def _loose(self) -> dict[str, float]:
        by_meaning = {loose_key(level): index for level, index in self._exact.items()}
        return by_meaning | {level.casefold(): index for level, index in self._exact.items()}


def parse_cells(columns: list[Column], frame: pd.DataFrame, spelling: Spelling) -> Reals:
    """Return the parsed cells, shaped (rows, columns)."""
    by_column = np.array([column.parse(frame[column.name], spelling) for column in columns])
    return by_column.reshape(len(columns), len(frame)).T


def warn_of_new_levels(columns: list[Column], frame: pd.DataFrame, parsed: Reals) -> None:
    """Warn of each category in which most values are new, since it is probably written in another way."""
    for column, indices in zip(columns, parsed.T, strict=True):
        if column.kind != "category" or column.is_open:
            continue
        is_new = indices == UNKNOWN
        new = np.count_nonzero(is_new)
        filled = np.count_nonzero(~np.isnan(indices))
        if new > filled / 2:
            example = str(frame[column.name].iloc[is_new.argmax()])[:40]
            warnings.warn(
                f"In column {column.name!r}, {new:,} of {filled:,} values are new to the model, such as {example!r}. "
                f"It knows {', '.join(map(repr, column.levels[:3]))}, and can make no use of new values.",
                EvoframeWarning,
                stacklevel=2,
            )


def training_spellings(columns: list[Column], frame: pd.DataFrame) -> dict[str, list[str]]:
    """Return the other ways in which the training cells wrote each category's levels, such as "1.0" for "1"."""
    spellings = {}
    for column in columns:
        if column.kind == "category":
            texts = set(map(str, cells.distinct_cells(frame[column.name])[1])) - set(column.levels)
            spellings[column.name] = sorted(text for text in texts if column.index_of(text) != UNKNOWN)
    return spellings


def as_numbers(name: str, column: pd.Series, spelling: Spelling) -> tuple[Reals, Texts]:
    """Return the numbers, with NaN where there is none, and the words that were found in their place."""
    if types.is_complex_dtype(column):
        raise EvoframeError(f"Column {name!r} holds complex numbers. Complex data not supported.")
    if column.dtype.kind == "m" and spelling.unit_of(name) in (None, cells.TIME_UNIT):
        return column.dt.total_seconds().to_numpy(), np.empty(0, object)
    if types.is_numeric_dtype(column) and spelling.takes_bare_numbers(name):
        return column.to_numpy(np.float64, na_value=np.nan), np.empty(0, object)
    codes, texts = cells.distinct_texts(column)
    return _map_to_rows(cells.parse_numbers(name, cells.booleans_as_digits(texts), spelling), codes, texts)


def _as_dates(name: str, column: pd.Series, day_first: bool | None, zone: str | None) -> tuple[NDArray[Any], Texts]:
    """Return the moments in UTC, with `zone` for those that have none, and the words found in their place."""
    if types.is_datetime64_any_dtype(column):
        moments = pd.DatetimeIndex(column)
        _refuse_new_zone(name, zone, times.zone_of(moments) if column.count() else None)
        return times.to_utc(moments, zone), np.empty(0, object)
    codes, texts = cells.distinct_texts(column)
    dates = times.parse_dates(name, texts, day_first, zone)
    _refuse_new_zone(name, zone, dates.zone)
    return _map_to_rows(dates.moments, codes, texts)


def _refuse_new_zone(name: str, trained: str | None, given: str | None) -> None:
    if trained is None and given is not None:
        raise EvoframeError(
            f"Column {name!r} had no time zone in training, and now has times in {given}. The model cannot know "
            "which clock it was trained on: convert the times to that one, and remove their zone."
        )


def _map_to_rows(values: NDArray[Any], codes: Indices, texts: Texts) -> tuple[NDArray[Any], Texts]:
    """Map the values of the distinct texts back to the rows. Also return the text of each row that has no value."""
    column = np.asarray(pd.api.extensions.take(values, codes, allow_fill=True))
    return column, texts[codes[(codes >= 0) & pd.isna(column)]]


def _describe_contents(name: str, kind: str, spelling: Spelling) -> str:
    """Say in words what a column of numbers or dates holds."""
    unit = (spelling.unit_of(name) or spelling.sign_of(name)) if kind == "number" else ""
    if unit == cells.TIME_UNIT:
        return "times"
    if unit == "%":
        return "percentages with a '%' sign"
    return f"numbers of {unit!r}" if unit else f"{kind}s"


def _describe_words(name: str, words: Texts, contents: str) -> str:
    examples = ", ".join(repr(word[:20]) for word in list(dict.fromkeys(words))[:3])
    return f"Column {name!r} holds {contents}, so {len(words):,} other cells, such as {examples}, count as missing."
