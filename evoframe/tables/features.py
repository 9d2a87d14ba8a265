"""Turns parsed columns into a network's inputs. All that is learnt is plain data, which a file or ONNX can hold."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.arrays import Floats, Indices, Reals
from evoframe.errors import EvoframeError
from evoframe.jit import frozen
from evoframe.tables import kernels
from evoframe.tables.columns import MANY_LEVELS, Column
from evoframe.tables.outliers import usual_range

MAX_FEATURES = 10_000
MAX_CLASSES = 1000

_MOST_WAVES = 300
_RAMPS_A_COLUMN = 16
_MOST_RAMPS = 320  # So a wide table has fewer for each column.
_MOST_RAMP_CELLS = 10**7  # So a long table has fewer.
_FEWEST_RAMPS = 4  # Where a column would get fewer, it gets none.
_MOST_PLAIN_VALUES = 4  # A column with no more different values than this gets no waves.
_SAMPLE_ROWS = 5000
_RAREST_OF_MANY_LEVELS = 0.01  # The share of rows from which one of many levels gets its own input.
_UNBOUNDED = 1e300
_PERIODS = (365.2425, 7.0, 1.0)  # Days.


@dataclass(frozen=True, eq=False)
class Features:
    """Defines the inputs: scaled numbers, missing flags, indicators, date cycles, target encodings, waves, ramps.

    Waves (periodic features) and ramps (a piecewise-linear encoding) let a small network bend along one column, as
    trees do. They come last, so that a network without them reads only the first inputs.
    """

    columns: list[Column]
    scaled: Indices
    """The columns that are numbers or dates. The first `wave_count` of them have waves: their cosine and sine."""
    centres: Reals
    scales: Reals
    wave_count: int
    with_missing: Indices
    """The columns that have a flag for missing cells."""
    indicated: Indices
    indicator_values: Reals
    """The value at which each `indicated` column gives 1: a level's index, or a sentinel such as -9999."""
    cyclic: Indices
    periods: Reals
    bounds: Reals | None = None
    """The lowest and the highest standard score to which each scaled column is clipped, if any."""
    target_encoded: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    encodings: list[Reals] = field(default_factory=list)
    """A table for each target-encoded column, with inputs for each level and a last row for any other cell."""
    ramped: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    ramps: Floats = field(default_factory=lambda: np.empty((3, 0), np.float32))
    """The slopes, offsets and floors. The ramp of a number z is slope * z + offset, clipped from floor to floor + 1."""

    def __post_init__(self) -> None:
        """Check the indices, since they may come from a file and the compiled loops check none."""
        count = len(self.scaled)
        shapes = self.centres.shape, self.scales.shape, self._limits.shape, self.ramps.shape
        are_sized = shapes == ((count,), (count,), (2, count), (3, len(self.ramped))) and 0 <= self.wave_count <= count
        are_known = np.isin(self.scaled, range(len(self.columns))).all() and np.isin(self.ramped, range(count)).all()
        if not (are_sized and are_known and (np.diff(self.ramped) >= 0).all()):
            raise EvoframeError("The features do not fit their columns.")

    @classmethod
    def fit(cls, columns: list[Column], parsed: Reals) -> "Features":
        """Learn all that needs no target. `TrainingData` adds the target encodings."""
        _refuse_infinity(columns, parsed)
        usual: dict[int, Reals] = {}  # The values of each number or date, without outliers.
        indicators: list[tuple[int, float]] = []
        for index, (column, cells) in enumerate(zip(columns, parsed.T, strict=True)):
            values = cells[~np.isnan(cells)].astype(np.float64)
            if column.kind == "category":
                indicators += [(index, level) for level in _find_common_levels(column, values)]
            else:
                usual[index] = _drop_outliers(values)
                indicators += [(index, sentinel) for sentinel in _find_sentinels(values, usual[index])]
        varied = [index for index in usual if len(np.unique(_subsample(usual[index]))) > _MOST_PLAIN_VALUES]
        if len(varied) > _MOST_WAVES:
            varied = []
        scaled = varied + sorted(usual.keys() - varied)
        centres, scales = _unzip([_centre_and_scale(usual[index]) for index in scaled])
        indicated, indicator_values = _unzip(indicators)
        dates = [index for index in scaled if columns[index].kind == "date"]
        cyclic, periods = _unzip([(index, period) for index in dates for period in _find_periods(usual[index])])
        return cls(
            columns=columns,
            scaled=np.array(scaled, np.intp),
            centres=centres,
            scales=scales,
            wave_count=len(varied),
            with_missing=np.flatnonzero(np.isnan(parsed).any(axis=0)),
            indicated=indicated.astype(np.intp),
            indicator_values=indicator_values,
            cyclic=cyclic.astype(np.intp),
            periods=periods,
        )._add_ramps(parsed)

    @cached_property
    def is_numeric(self) -> bool:
        return all(column.kind == "number" for column in self.columns)

    @cached_property
    def plain_count(self) -> int:
        """Return the number of inputs before the waves."""
        encodings = sum(table.shape[1] for table in self.encodings)
        return len(self.scaled) + len(self.with_missing) + len(self.indicated) + 2 * len(self.cyclic) + encodings

    @cached_property
    def count(self) -> int:
        return self.plain_count + 2 * self.wave_count + len(self.ramped)

    @cached_property
    def sentinels(self) -> list[tuple[int, int, float]]:
        """Return each sentinel's index among the scaled columns, its column and its value."""
        indices = {int(column): index for index, column in enumerate(self.scaled)}
        indicators = zip(self.indicated.tolist(), self.indicator_values.tolist(), strict=True)
        return [(indices[column], column, value) for column, value in indicators if column in indices]

    @cached_property
    def ramp_floors(self) -> list[Floats]:
        """Return the floors of the ramps of each number that has any."""
        return [self.ramps[2, self.ramped == index] for index in np.unique(self.ramped)]

    def views(self) -> list["Features"]:
        """Return the features without waves and ramps, with waves, and with both. Each extends the one before."""
        with_waves = replace(self, ramped=self.ramped[:0], ramps=self.ramps[:, :0])
        distinct = {view.count: view for view in (replace(with_waves, wave_count=0), with_waves, self)}
        return list(distinct.values())

    def transform(self, parsed: Reals) -> Floats:
        """Return the networks' inputs, shaped (rows, count)."""
        inputs = self.transform_compactly(parsed, self.standard_scores(parsed)).T
        if not self.ramp_floors:
            return inputs.T
        others, positions = np.split(inputs, [-len(self.ramp_floors)])
        ramps = [
            (position - np.arange(len(floors), dtype=np.float32)[:, None]).clip(0, 1) + floors[:, None]
            for position, floors in zip(positions, self.ramp_floors, strict=True)
        ]
        return np.concatenate([others, *ramps]).T

    def transform_compactly(self, parsed: Reals, scores: Reals) -> Floats:
        """Return the inputs as a committee takes them, with one position in index of each number's ramps."""
        ramps_start = self.count - len(self.ramped)
        inputs = np.empty((ramps_start + len(self.ramp_floors), len(parsed)), np.float32)
        kernels.soft_clip(scores, self._limits, inputs)
        if self.plain_count > len(scores):
            np.concatenate(self._other_inputs(parsed.T), out=inputs[len(scores) : self.plain_count])
        if self.wave_count:
            kernels.write_waves(inputs, self.wave_count, self.plain_count)
        if self.ramp_floors:
            kernels.write_ramp_positions(inputs, frozen(self.ramped), frozen(self.ramps), ramps_start)
        return inputs.T

    def level_indices(self, cells: Reals) -> list[Indices]:
        """Return the table row of each cell of each target-encoded column. `cells` is shaped (columns, rows)."""
        counts = {index: len(self.columns[index].levels) for index in self.target_encoded}
        return [np.where(cells[index] >= 0, cells[index], count).astype(np.intp) for index, count in counts.items()]

    def standard_scores(self, parsed: Reals) -> Reals:
        """Return the scaled columns' z-scores, shaped (columns, rows), with 0 for a missing cell or a sentinel."""
        cells = frozen(parsed, np.float32 if parsed.dtype == np.float32 else np.float64)
        scores = np.empty((len(self.scaled), len(parsed)))
        if kernels.standardise(cells, *self._scaling, scores):
            _refuse_infinity(self.columns, cells)
        for index, column, sentinel in self.sentinels:
            scores[index, as_float32(cells[:, column]) == as_float32(sentinel)] = 0
        return scores

    @cached_property
    def _scaling(self) -> tuple[Indices, Reals, Reals]:
        return frozen(self.scaled), frozen(self.centres), frozen(self.scales)

    @cached_property
    def _limits(self) -> Reals:
        return frozen(np.outer([-np.inf, np.inf], np.ones(len(self.scaled))) if self.bounds is None else self.bounds)

    def _other_inputs(self, cells: Reals) -> list[NDArray[Any]]:
        is_equal = as_float32(cells)[self.indicated] == as_float32(self.indicator_values)[:, None]
        blocks: list[NDArray[Any]] = [np.isnan(cells[self.with_missing]), is_equal]
        if len(self.cyclic):
            turns = 2 * np.pi * (cells[self.cyclic] / self.periods[:, None] % 1)
            blocks += [np.nan_to_num(np.cos(turns)), np.nan_to_num(np.sin(turns))]
        return blocks + [table[rows].T for table, rows in zip(self.encodings, self.level_indices(cells), strict=True)]

    def _add_ramps(self, parsed: Reals) -> "Features":
        """Cut each number at its quantiles, and give each piece an input that rises by 1 along it."""
        most = min(_MOST_RAMPS, _MOST_RAMP_CELLS // len(parsed))
        pieces = min(_RAMPS_A_COLUMN, most // max(self.wave_count, 1))
        if not self.wave_count or pieces < _FEWEST_RAMPS:
            return self
        z = self.transform(_subsample(parsed)).T
        ramped, ramps = [], []
        for index, values in enumerate(z[: self.wave_count]):
            knots = np.unique(np.quantile(values, np.linspace(0, 1, pieces + 1), method="nearest").round(2))
            for start, width in zip(knots, np.diff(knots), strict=False):
                mean = ((values - start) / width).clip(0, 1).mean()
                ramped.append(index)
                ramps.append((1 / width, -start / width - mean, -mean))
        return replace(self, ramped=np.array(ramped, np.intp), ramps=np.array(ramps, np.float32).reshape(-1, 3).T)


def as_float32(values: ArrayLike) -> Floats:
    """Round values for comparing, so that -999.9 is the same sentinel in rows of either precision."""
    with np.errstate(over="ignore"):
        return np.asarray(values, np.float32)


def _unzip(pairs: list[tuple[Any, Any]]) -> Reals:
    return np.array(pairs, np.float64).reshape(-1, 2).T


def _subsample(rows: NDArray[Any]) -> NDArray[Any]:
    return rows[:: len(rows) // _SAMPLE_ROWS + 1]


def _drop_outliers(values: Reals) -> Reals:
    if not len(values):
        return values
    low, high = usual_range(values)
    return values[(low <= values) & (values <= high)]


def _find_sentinels(values: Reals, usual: Reals) -> list[float]:
    """Return the outliers that occur again and again."""
    if len(usual) == len(values):
        return []
    rounded = as_float32(values)
    low, high = as_float32([usual.min(), usual.max()])
    far, counts = np.unique(values[(rounded < low) | (rounded > high)], return_counts=True)
    return list(far[counts > max(1, counts.sum() / 10)])


def _find_common_levels(column: Column, indices: Reals) -> list[float]:
    """Return the levels that get an indicator of their own."""
    levels, counts = np.unique(indices[indices >= 0], return_counts=True)
    fewest = _RAREST_OF_MANY_LEVELS * len(indices) if len(column.levels) > MANY_LEVELS else 0
    return list(levels[counts >= max(fewest, 2)])


def _find_periods(days: Reals) -> list[float]:
    return [period for period in _PERIODS if len(days) and np.ptp(days) > period and np.ptp(days % period) > 0]


def _centre_and_scale(values: Reals) -> tuple[float, float]:
    """Return the mean and deviation after winsorising by 1%, so that a long tail does not flatten the rest."""
    if not len(values):
        return 0, _UNBOUNDED
    low, high = np.percentile(values, 1, method="higher"), np.percentile(values, 99, method="lower")
    kept = values.clip(low, high) if low < high else values
    scale = kept.std() if np.ptp(kept) else _UNBOUNDED  # What was constant in training is always 0.
    return kept.mean(), scale


def _refuse_infinity(columns: list[Column], parsed: Reals) -> None:
    infinite = np.isinf(parsed).any(axis=0)
    if infinite.any():
        raise EvoframeError(
            f"Column {columns[infinite.argmax()].name!r} holds infinity. Replace it with a number or NaN."
        )
