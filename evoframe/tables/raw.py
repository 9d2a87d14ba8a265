"""A column as a model knows it, and new cells as the numbers that its training cells were."""

import warnings
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.tables import cells
from evoframe.tables.cells import Spelling, category_key, loose_key
from evoframe.tables.columns import as_dates, as_numbers, contents_of, kind_of, words_note
from evoframe.tables.times import zone_of

Raw = NDArray[np.float64]
"""A number for each cell: its value, its days since 1970, or its category's index. NaN is missing."""

UNKNOWN = -1.0
"""The index of a category that the model does not know."""
MANY_LEVELS = 50
"""A category with more levels is too wide for one input each."""

_SPELLINGS_OF_NOTHING = frozenset({""})


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """One of "number", "date" and "category"."""
    levels: list[str] = field(default_factory=list)
    """A category's values."""
    zone: str | None = None
    """The time zone of the training dates, in which dates without one are read."""
    is_open: bool = False
    """Whether most training cells were values that stood once, so that new ones are no surprise."""

    @classmethod
    def of(cls, name: str, values: pd.Series) -> "Column":
        kind = kind_of(values)
        if kind == "date":
            return cls(name, kind, zone=zone_of(pd.DatetimeIndex(values)))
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

    def raw(self, values: pd.Series, spelling: Spelling) -> Raw:
        if self.kind == "category":
            return self._indices(values)
        if self.kind == "date":
            moments, words = as_dates(self.name, values, spelling.day_first, self.zone)
            numbers: Raw = (moments - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        else:
            numbers, words = as_numbers(self.name, values, spelling)
        if len(words):
            self._report(words, int((~np.isnan(numbers)).sum()), contents_of(self.name, self.kind, spelling))
        return numbers

    def _report(self, words: cells.Texts, values: int, held: str) -> None:
        """A few words count as missing. If they outnumber the values, the column is written in another way."""
        if len(set(words)) > values and set(words) != {"-"}:
            raise EvoframeError(
                f"Column {self.name!r} held {held} in training, and now has cells like {words[0]!r}. "
                "Write them as the training cells were written."
            )
        warnings.warn(words_note(self.name, words, held), EvoframeWarning, stacklevel=3)

    def index_of(self, text: str) -> float:
        """The level with this spelling, or else with this meaning, as True has for "1"."""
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

    def _indices(self, values: pd.Series) -> Raw:
        codes, texts = cells.distinct_texts(values, _SPELLINGS_OF_NOTHING)
        return np.array([*map(self.index_of, texts), np.nan], np.float64)[codes]


def raw_cells(columns: list[Column], frame: pd.DataFrame, spelling: Spelling) -> Raw:
    by_column = np.array([column.raw(frame[column.name], spelling) for column in columns])
    return by_column.reshape(len(columns), len(frame)).T


def warn_of_new_levels(columns: list[Column], frame: pd.DataFrame, raw: Raw) -> None:
    """A few new values are normal. If most are new, the column is probably written in another way."""
    for column, indices in zip(columns, raw.T, strict=True):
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
    """For each category, the other ways in which the training cells wrote its levels, such as "1.0" for "1"."""
    spellings = {}
    for column in columns:
        if column.kind == "category":
            texts = set(map(str, cells.distinct_cells(frame[column.name])[1])) - set(column.levels)
            spellings[column.name] = sorted(text for text in texts if column.index_of(text) != UNKNOWN)
    return spellings
