"""From columns to a network's inputs. All that is learnt here is plain data, so a model file or ONNX can hold it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.errors import EvoframeError
from evoframe.jit import frozen
from evoframe.tables import scaling
from evoframe.tables.extremes import usual_range
from evoframe.tables.raw import MANY_LEVELS, Column, Raw
from evoframe.tables.splitting import Indices

Floats = NDArray[np.float64]

MAX_FEATURES = 10_000

_MOST_WAVED = 300
_RAMPS_A_COLUMN = 16
_MOST_RAMPS = 320  # So a wide table has fewer for each column.
_MOST_RAMP_CELLS = 10**7  # And so has a long one.
_FEWEST_RAMPS = 4  # Where a column would get fewer, it gets none.
_MOST_PLAIN_VALUES = 4  # A column with no more different values than this gets no waves.
_SAMPLE_ROWS = 5000
_RAREST_WIDE_LEVEL = 0.01  # The share of rows from which a level of a wide category gets its own input.
_UNBOUNDED = 1e300
_PERIODS = (365.2425, 7.0, 1.0)  # Days.


@dataclass(frozen=True, eq=False)
class Features:
    """In order: scaled numbers, flags for missing cells, marks, the cycles of dates, effects, waves and ramps.

    Waves and ramps let a small network bend along one column, as trees do. They come last, so that a network
    without them reads only the first inputs.
    """

    columns: list[Column]
    scaled: Indices
    """The columns that are numbers or dates. The first `waved` of them have waves: their cosine and sine."""
    centres: Floats
    scales: Floats
    waved: int
    flagged: Indices
    marked: Indices
    marks: Floats
    """An input is 1 where such a column has such a value: a level's index, or a code such as -9999."""
    cyclic: Indices
    periods: Floats
    bounds: Floats | None = None
    """The lowest and the highest standard score at which each scaled column is held, if any."""
    wide: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    effects: list[Floats] = field(default_factory=list)
    """For each wide category, a row of inputs for each level, and a last one for any other cell."""
    ramped: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    ramps: NDArray[np.float32] = field(default_factory=lambda: np.empty((3, 0), np.float32))
    """Slopes, offsets and floors. A ramp of a scaled number z is slope * z + offset, held from floor to floor + 1."""

    def __post_init__(self) -> None:
        """The compiled loops check no index, and these numbers may come from a file."""
        count = len(self.scaled)
        shapes = self.centres.shape, self.scales.shape, self._limits.shape, self.ramps.shape
        are_sized = shapes == ((count,), (count,), (2, count), (3, len(self.ramped))) and 0 <= self.waved <= count
        are_known = np.isin(self.scaled, range(len(self.columns))).all() and np.isin(self.ramped, range(count)).all()
        if not (are_sized and are_known and (np.diff(self.ramped) >= 0).all()):
            raise EvoframeError("The features do not fit their columns.")

    @classmethod
    def fit(cls, columns: list[Column], raw: Raw) -> "Features":
        """All that needs no target: `preparation` adds the effects."""
        _refuse_infinity(columns, raw)
        seen = [cells[~np.isnan(cells)].astype(np.float64) for cells in raw.T]
        usual = {index: _usual(seen[index]) for index, column in enumerate(columns) if column.kind != "category"}
        rich = [index for index in usual if len(np.unique(_thinned(usual[index]))) > _MOST_PLAIN_VALUES]
        if len(rich) > _MOST_WAVED:
            rich = []
        scaled = rich + sorted(usual.keys() - rich)
        centres, scales = _unzipped([_centre_and_scale(usual[index]) for index in scaled])
        marked_values: list[tuple[int, float]] = []
        for index, column in enumerate(columns):
            values = _codes(seen[index], usual[index]) if index in usual else _levels(column, seen[index])
            marked_values += [(index, value) for value in values]
        marked, marks = _unzipped(marked_values)
        dates = [index for index in scaled if columns[index].kind == "date"]
        cyclic, periods = _unzipped([(index, period) for index in dates for period in _cycles(usual[index])])
        return cls(
            columns=columns,
            scaled=np.array(scaled, np.intp),
            centres=centres,
            scales=scales,
            waved=len(rich),
            flagged=np.flatnonzero(np.isnan(raw).any(axis=0)),
            marked=marked.astype(np.intp),
            marks=marks,
            cyclic=cyclic.astype(np.intp),
            periods=periods,
        )._with_ramps(raw)

    @cached_property
    def is_numeric(self) -> bool:
        return all(column.kind == "number" for column in self.columns)

    @cached_property
    def plain_count(self) -> int:
        """The inputs before the waves."""
        effects = sum(table.shape[1] for table in self.effects)
        return len(self.scaled) + len(self.flagged) + len(self.marked) + 2 * len(self.cyclic) + effects

    @cached_property
    def count(self) -> int:
        return self.plain_count + 2 * self.waved + len(self.ramped)

    @cached_property
    def codes(self) -> list[tuple[int, int, float]]:
        """For each mark of a number: its place among the scaled ones, its column and its value."""
        places = {int(column): place for place, column in enumerate(self.scaled)}
        marks = zip(self.marked.tolist(), self.marks.tolist(), strict=True)
        return [(places[column], column, mark) for column, mark in marks if column in places]

    @cached_property
    def ladders(self) -> list[NDArray[np.float32]]:
        """For each number that has ramps, their floors."""
        return [self.ramps[2, self.ramped == place] for place in np.unique(self.ramped)]

    def views(self) -> list["Features"]:
        """Without waves and ramps, with waves, and with both. Each one's inputs begin with those of the one before."""
        with_waves = replace(self, ramped=self.ramped[:0], ramps=self.ramps[:, :0])
        plain = replace(with_waves, waved=0)
        distinct = {view.count: view for view in (plain, with_waves, self)}
        return list(distinct.values())

    def transform(self, raw: Raw) -> NDArray[np.float32]:
        """The networks' inputs, shaped (rows, count)."""
        inputs = self.with_heights(raw, self.standard_scores(raw)).T
        if not self.ladders:
            return inputs.T
        others, heights = np.split(inputs, [-len(self.ladders)])
        ramps = [
            (height - np.arange(len(floors), dtype=np.float32)[:, None]).clip(0, 1) + floors[:, None]
            for height, floors in zip(heights, self.ladders, strict=True)
        ]
        return np.concatenate([others, *ramps]).T

    def with_heights(self, raw: Raw, scores: Floats) -> NDArray[np.float32]:
        """The inputs as a committee takes them, with one height in place of each number's ramps."""
        heights_start = self.count - len(self.ramped)
        inputs = np.empty((heights_start + len(self.ladders), len(raw)), np.float32)
        scaling.soften(scores, self._limits, inputs)
        if self.plain_count > len(scores):
            np.concatenate(self._other_inputs(raw.T), out=inputs[len(scores) : self.plain_count])
        if self.waved:
            scaling.wave(inputs, self.waved, self.plain_count)
        if self.ladders:
            scaling.climb(inputs, frozen(self.ramped), frozen(self.ramps), heights_start)
        return inputs.T

    def effect_rows(self, cells: Raw) -> list[Indices]:
        """For each wide category, the row of its table that each cell takes. `cells` is (columns, rows)."""
        return [
            np.where(cells[index] >= 0, cells[index], len(self.columns[index].levels)).astype(np.intp)
            for index in self.wide
        ]

    def standard_scores(self, raw: Raw) -> Floats:
        """Of the scaled columns, with 0 for a missing cell or a code. They are shaped (columns, rows)."""
        cells = frozen(raw, np.float32 if raw.dtype == np.float32 else np.float64)
        scores = np.empty((len(self.scaled), len(raw)))
        if scaling.standardise(cells, *self._standards, scores):
            _refuse_infinity(self.columns, cells)
        for place, column, code in self.codes:
            scores[place, in_float32(cells[:, column]) == in_float32(code)] = 0
        return scores

    @cached_property
    def _standards(self) -> tuple[Indices, Floats, Floats]:
        return frozen(self.scaled), frozen(self.centres), frozen(self.scales)

    @cached_property
    def _limits(self) -> Floats:
        return frozen(np.outer([-np.inf, np.inf], np.ones(len(self.scaled))) if self.bounds is None else self.bounds)

    def _other_inputs(self, cells: Raw) -> list[NDArray[Any]]:
        is_marked = in_float32(cells)[self.marked] == in_float32(self.marks)[:, None]
        blocks: list[NDArray[Any]] = [np.isnan(cells[self.flagged]), is_marked]
        if len(self.cyclic):
            turns = 2 * np.pi * (cells[self.cyclic] / self.periods[:, None] % 1)
            blocks += [np.nan_to_num(np.cos(turns)), np.nan_to_num(np.sin(turns))]
        return blocks + [table[rows].T for table, rows in zip(self.effects, self.effect_rows(cells), strict=True)]

    def _with_ramps(self, raw: Raw) -> "Features":
        """Each number is cut at its quantiles, and each piece becomes an input that rises by 1 along it."""
        most = min(_MOST_RAMPS, _MOST_RAMP_CELLS // len(raw))
        pieces = min(_RAMPS_A_COLUMN, most // max(self.waved, 1))
        if not self.waved or pieces < _FEWEST_RAMPS:
            return self
        z = self.transform(_thinned(raw)).T
        ramped, ramps = [], []
        for place, values in enumerate(z[: self.waved]):
            knots = np.unique(np.quantile(values, np.linspace(0, 1, pieces + 1), method="nearest").round(2))
            for start, width in zip(knots, np.diff(knots), strict=False):
                mean = ((values - start) / width).clip(0, 1).mean()
                ramped.append(place)
                ramps.append((1 / width, -start / width - mean, -mean))
        return replace(self, ramped=np.array(ramped, np.intp), ramps=np.array(ramps, np.float32).reshape(-1, 3).T)


def in_float32(values: ArrayLike) -> NDArray[np.float32]:
    """Marks are compared like this, so that -999.9 is the same code in rows of either precision."""
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float32)


def _unzipped(pairs: list[tuple[Any, Any]]) -> Floats:
    return np.array(pairs, np.float64).reshape(-1, 2).T


def _thinned(rows: NDArray[Any]) -> NDArray[Any]:
    return rows[:: len(rows) // _SAMPLE_ROWS + 1]


def _usual(values: Floats) -> Floats:
    if not len(values):
        return values
    low, high = usual_range(values)
    return values[(low <= values) & (values <= high)]


def _codes(values: Floats, usual: Floats) -> list[float]:
    """The far values that stand again and again."""
    if len(usual) == len(values):
        return []
    rounded = in_float32(values)
    (low, high) = in_float32([usual.min(), usual.max()])
    far, counts = np.unique(values[(rounded < low) | (rounded > high)], return_counts=True)
    return list(far[counts > max(1, counts.sum() / 10)])


def _levels(column: Column, indices: Floats) -> list[float]:
    """Those that get an input of their own."""
    levels, counts = np.unique(indices[indices >= 0], return_counts=True)
    fewest = _RAREST_WIDE_LEVEL * len(indices) if len(column.levels) > MANY_LEVELS else 0
    return list(levels[counts >= max(fewest, 2)])


def _cycles(days: Floats) -> list[float]:
    return [period for period in _PERIODS if len(days) and np.ptp(days) > period and np.ptp(days % period) > 0]


def _centre_and_scale(values: Floats) -> tuple[float, float]:
    """Of the values with their outer percents pulled in, so that a long tail does not flatten the rest."""
    if not len(values):
        return 0, _UNBOUNDED
    low, high = np.percentile(values, 1, method="higher"), np.percentile(values, 99, method="lower")
    kept = values.clip(low, high) if low < high else values
    scale = kept.std() if np.ptp(kept) else _UNBOUNDED  # What was constant in training is always 0.
    return kept.mean(), scale


def _refuse_infinity(columns: list[Column], raw: Raw) -> None:
    infinite = np.isinf(raw).any(axis=0)
    if infinite.any():
        raise EvoframeError(
            f"Column {columns[infinite.argmax()].name!r} holds infinity. Replace it with a number or NaN."
        )
