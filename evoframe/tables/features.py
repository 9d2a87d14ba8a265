"""From columns to a network's inputs. All that is learnt here is plain data, so a model file or ONNX can hold it."""

import warnings
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.tables.cells import Spelling, category_key, distinct_texts
from evoframe.tables.columns import as_dates, as_numbers, kind_of, words_note

Raw = NDArray[np.float64]
"""A number for each cell: its value, its days since 1970, or its category's index. NaN is missing."""

MAX_FEATURES = 10_000
KNEE, FARTHEST = 4, 1e6
"""A scaled number z becomes z / sqrt(1 + (z / KNEE)²), so that an outlier cannot swamp a network."""
WAVE_FREQUENCY, WAVE_HEIGHT = 2, 0.5

_MOST_LEVELS, _MOST_WAVED = 100, 300
_UNBOUNDED = 1e300
_PERIODS = (365.2425, 7.0, 1.0)  # Days.


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """One of "number", "date" and "category"."""
    levels: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, values: pd.Series) -> "Column":
        if (kind := kind_of(values)) != "category":
            return cls(name, kind)
        codes, texts = distinct_texts(values)
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(codes[codes >= 0], minlength=len(texts)), strict=True):
            counts[category_key(text)] += count
        # A value seen once teaches nothing, and would put a piece of a training row in the model.
        return cls(name, "category", sorted(level for level, count in counts.most_common(_MOST_LEVELS) if count > 1))

    def raw(self, values: pd.Series, spelling: Spelling) -> Raw:
        if self.kind == "category":
            codes, texts = distinct_texts(values)
            exact = {level: index for index, level in enumerate(self.levels)}
            loose = {level.casefold(): index for level, index in exact.items()}
            indices = [exact.get(key, loose.get(key.casefold(), -1)) for key in map(category_key, texts)]
            return np.array([*indices, np.nan], np.float64)[codes]
        if self.kind == "date":
            dates, words, _ = as_dates(self.name, values, spelling.day_first)
            numbers = (dates - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        else:
            numbers, words = as_numbers(self.name, values, spelling.decimal)
        if len(set(words)) > np.count_nonzero(~np.isnan(numbers)) and set(words) != {"-"}:
            raise EvoframeError(
                f"Column {self.name!r} held {self.kind}s in training, and now has cells like {words[0]!r}."
            )
        if len(words):
            warnings.warn(words_note(self.name, words, f"{self.kind}s"), EvoframeWarning, stacklevel=2)
        return numbers


@dataclass(frozen=True, eq=False)
class Features:
    """In order: scaled numbers, flags for missing cells, one-hot levels, the cycles of dates, and waves.

    Waves are the cosine and sine of a scaled number. They let a small network bend along one column, as trees do.
    """

    columns: list[Column]
    scaled: NDArray[np.intp]
    """The columns that are numbers or dates. The first `waved` of them have waves."""
    centres: NDArray[np.float64]
    scales: NDArray[np.float64]
    waved: int
    flagged: NDArray[np.intp]
    cyclic: NDArray[np.intp]
    periods: NDArray[np.float64]

    @classmethod
    def fit(cls, columns: list[Column], raw: Raw) -> "Features":
        _refuse_infinity(columns, raw)
        seen = {
            index: raw[~np.isnan(raw[:, index]), index]
            for index, column in enumerate(columns)
            if column.kind != "category"
        }
        rich = [index for index, values in seen.items() if len(np.unique(values[:: len(values) // 5000 + 1])) > 4]
        rich = rich if len(rich) <= _MOST_WAVED else []
        scaled = rich + sorted(seen.keys() - rich)
        centres, scales = np.array([_centre_and_scale(seen[index]) for index in scaled]).reshape(-1, 2).T
        dates = [(index, seen[index]) for index in scaled if columns[index].kind == "date" and len(seen[index])]
        cycles = [
            (index, period)
            for index, days in dates
            for period in _PERIODS
            if np.ptp(days) > period and np.ptp(days % period) > 0
        ]
        cyclic, periods = np.array(cycles).reshape(-1, 2).T
        flagged = np.flatnonzero(np.isnan(raw).any(axis=0))
        features = cls(
            columns, np.array(scaled, np.intp), centres, scales, len(rich), flagged, cyclic.astype(np.intp), periods
        )
        if not 0 < features.count <= MAX_FEATURES:
            raise EvoframeError(
                f"The columns give {features.count:,} inputs, and a model needs from 1 to {MAX_FEATURES:,}."
            )
        return features

    @cached_property
    def levels(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The column and the index of each one-hot level."""
        pairs = [(index, level) for index, column in enumerate(self.columns) for level in range(len(column.levels))]
        columns, levels = np.array(pairs, np.intp).reshape(-1, 2).T
        return columns, levels

    @cached_property
    def is_numeric(self) -> bool:
        return all(column.kind == "number" for column in self.columns)

    @cached_property
    def count(self) -> int:
        return len(self.scaled) + len(self.flagged) + len(self.levels[0]) + 2 * len(self.cyclic) + 2 * self.waved

    def without_waves(self) -> "Features":
        return replace(self, waved=0)

    def transform(self, raw: Raw) -> NDArray[np.float32]:
        """Shaped (rows, count). It works column by column, which is also how the kernels read."""
        cells = raw.T
        centred = cells[self.scaled] - self.centres[:, None]  # In float64, or a large offset would swallow the digits.
        centred *= 1 / self.scales[:, None]
        if centred.size and not -FARTHEST < centred.min() <= centred.max() < FARTHEST:
            _refuse_infinity(self.columns, raw)
            centred = np.nan_to_num(centred).clip(-FARTHEST, FARTHEST)
        inputs = np.empty((self.count, len(raw)), np.float32)
        z, waves = inputs[: len(centred)], inputs[self.count - 2 * self.waved :]
        z[:] = centred
        z /= np.sqrt(z * z * KNEE**-2 + 1)
        blocks: list[NDArray[Any]] = []
        if len(self.flagged):
            blocks.append(np.isnan(cells[self.flagged]))
        if len(self.levels[0]):
            blocks.append(cells[self.levels[0]] == self.levels[1][:, None])
        if len(self.cyclic):
            turns = 2 * np.pi * (cells[self.cyclic] / self.periods[:, None] % 1)
            blocks += [np.nan_to_num(np.cos(turns)), np.nan_to_num(np.sin(turns))]
        if blocks:
            np.concatenate(blocks, out=inputs[len(z) : self.count - len(waves)])
        if self.waved:
            angles = WAVE_FREQUENCY * z[: self.waved]
            np.cos(angles, out=waves[: self.waved])
            np.sin(angles, out=waves[self.waved :])
            waves *= WAVE_HEIGHT
        return inputs.T


def raw_cells(columns: list[Column], frame: pd.DataFrame, spelling: Spelling) -> Raw:
    return (
        np.array([column.raw(frame[column.name], spelling) for column in columns]).reshape(len(columns), len(frame)).T
    )


def _centre_and_scale(values: NDArray[np.float64]) -> tuple[float, float]:
    """Of the values with their outer percents pulled in, so that one wild cell does not flatten the rest."""
    if not len(values):
        return 0, _UNBOUNDED
    values = values.astype(np.float64)
    low, high = np.percentile(values, 1, method="higher"), np.percentile(values, 99, method="lower")
    kept = values.clip(low, high) if low < high else values
    return kept.mean(), kept.std() if np.ptp(kept) else _UNBOUNDED  # What was constant in training is always 0.


def _refuse_infinity(columns: list[Column], raw: Raw) -> None:
    if (infinite := np.isinf(raw).any(axis=0)).any():
        raise EvoframeError(
            f"Column {columns[infinite.argmax()].name!r} holds infinity. Replace it with a number or NaN."
        )
