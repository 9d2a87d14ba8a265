"""This checks a user's arrays, and turns them into a network's inputs and targets."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evoframe.arrays import Floats, Mask, Reals
from evoframe.errors import EvoframeError
from evoframe.jit import frozen
from evoframe.networks.kernels.tiles import TiledRows, as_tiles

_MAX_GUESSED_CLASSES = 20


@dataclass(frozen=True, eq=False, repr=False)
class Rows:
    """Holds the inputs `X` with their labels or values `y`, and each row's weight."""

    X: Floats
    y: NDArray[Any]
    weights: Reals
    targets: Floats
    """The wanted outputs: 0 or 1 for two classes, one-hot for more, and `y` for regression."""
    spare: Mask | None = None
    """Training rows that a table offers to an algorithm which needs validation rows to pick on."""

    def __post_init__(self) -> None:
        for array in self.X, self.y, self.weights, self.targets:
            array.setflags(write=False)

    @cached_property
    def counted(self) -> NDArray[np.int64]:
        """The indices of the rows that have weight. Kernels skip the rest, as 0 times an overflowed loss is NaN."""
        return np.flatnonzero(self.weights)

    @cached_property
    def shares(self) -> Floats:
        return frozen(self.weights / self.weights.sum(), np.float32)

    @cached_property
    def tiled(self) -> TiledRows:
        rows = slice(None) if len(self.counted) == len(self) else self.counted
        shares = as_tiles(self.shares[rows, None], pad=0)
        return TiledRows(as_tiles(self.X[rows]), as_tiles(self.targets[rows]), shares, len(self.counted))

    @cached_property
    def moments(self) -> tuple[Reals, Reals]:
        """The mean of each input, and its standard deviation or 1 if it is constant."""
        X = self.X if len(self.counted) == len(self) else self.X[self.counted]
        deviations = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0, dtype=np.float64), 1)
        return X.mean(axis=0, dtype=np.float64), deviations

    @cached_property
    def standardised(self) -> "Rows":
        return self.standardise_by(*self.moments)

    def standardise_by(self, mean: Reals, deviation: Reals) -> "Rows":
        return replace(self, X=((self.X - mean) / deviation).astype(np.float32))

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.X, self.y, self.weights, self.targets, self.spare)  # Tiles fit this CPU only.

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        return f"Rows({len(self):,} × {self.X.shape[1]})"


def as_numbers(name: str, values: ArrayLike, dtype: type[np.floating] = np.float32) -> NDArray[Any]:
    """Return a copy of the values as floats, and refuse any that are not finite."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise EvoframeError(f"{name} has masked values. Fill them, or leave out their rows.")
    try:
        with np.errstate(over="ignore"):
            numbers = np.asarray(values).astype(dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise EvoframeError(f"{name} must be a dense array of numbers: {error}") from error
    if not np.isfinite(numbers).all():
        place = np.argwhere(~np.isfinite(np.atleast_1d(numbers)))[0].tolist()
        raise EvoframeError(f"{name} holds NaN, infinity or a number beyond {np.dtype(dtype)}, first at index {place}.")
    return numbers


def as_inputs(name: str, values: ArrayLike, columns: int | None = None) -> Floats:
    inputs = as_numbers(name, values)
    if inputs.ndim != 2 or not inputs.shape[1] or columns not in (None, inputs.shape[1]):
        raise EvoframeError(f"{name} must be shaped (rows, {columns or 'features'}), not {inputs.shape}.")
    return inputs


def _as_frame(X: Any) -> Any:
    """Wrap a pandas, Polars or Arrow frame in one interface. Return None for anything else."""
    if isinstance(X, np.ndarray | list):  # These need not wait for the import.
        return None
    import narwhals

    frame = narwhals.from_native(X, eager_only=True, pass_through=True)
    return frame if isinstance(frame, narwhals.DataFrame) else None


def column_names(X: object) -> list[Any] | None:
    frame = _as_frame(X)
    return None if frame is None else list(frame.columns)


def match_columns(name: str, X: Any, features: list[Any] | None) -> Any:
    """Put a data frame's columns in the order that training had them. Spaces around a name do not count."""
    names = column_names(X)
    if features is None or names is None or names == features:
        return X
    places = {str(each).strip(): place for place, each in enumerate(names)}
    if missing := [feature for feature in features if str(feature).strip() not in places]:
        raise EvoframeError(f"{name} lacks the columns {missing}, which the training rows have.")
    order = [names.index(each) if each in names else places[str(each).strip()] for each in features]
    return _as_frame(X)[:, order].to_numpy()


def find_classes(y: ArrayLike, regression: bool | None) -> NDArray[Any] | None:
    """Return the sorted labels, or None for regression."""
    labels = _as_column(y)
    is_one_hot = labels.ndim > 1 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all()
    if regression is None and is_one_hot:
        raise EvoframeError("y looks one-hot. Pass the labels, y.argmax(axis=1), or else regression=True.")
    if regression or (regression is None and labels.ndim > 1):
        return None
    if labels.dtype.kind == "f":
        as_numbers("y", labels, np.float64)
    try:
        classes = np.unique(labels)
    except TypeError as error:
        raise EvoframeError(f"y mixes kinds of label, or has missing ones: {error}") from error
    if regression is None and len(classes) > 2 and classes.dtype.kind in "fiuO":
        values = np.array(classes.tolist())  # Looks through an object array.
        many = len(classes) > _MAX_GUESSED_CLASSES
        if values.dtype.kind == "f" and (many or (as_numbers("y", values, np.float64) % 1).any()):
            return None
        if values.dtype.kind in "iu" and many:
            raise EvoframeError(
                f"y has {len(classes):,} different integers, which could be amounts or classes. "
                "Pass regression=True or regression=False."
            )
    if len(classes) < 2:
        raise EvoframeError(f"y needs at least two classes, and has {classes.tolist()}.")
    return frozen(classes)


def as_rows(
    role: str, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, *, classes: NDArray[Any] | None
) -> Rows:
    """Check the arrays and make `Rows` of them. `role` starts their names in messages, as in "test X"."""
    inputs = as_inputs(f"{role}X", X)
    labels = _as_column(y).copy()
    if len(inputs) != len(labels) or not len(inputs):
        raise EvoframeError(
            f"{role}X has {len(inputs):,} rows and {role}y has {len(labels):,}. They need the same number, above 0."
        )
    row_weights = np.ones(len(inputs)) if weights is None else as_numbers(f"{role}weights", weights, np.float64)
    if row_weights.shape != (len(inputs),) or row_weights.min() < 0 or not row_weights.any():
        raise EvoframeError(f"{role}weights must be {len(inputs):,} numbers, one a row, none negative and not all 0.")
    if classes is None:
        targets = as_inputs(f"{role}y", labels.reshape(len(labels), -1))
        labels = labels.astype(np.float64)
    else:
        if labels.ndim > 1:
            raise EvoframeError(f"{role}y must be one column of labels, not shaped {labels.shape}.")
        one_hot = labels[:, None] == classes
        if not one_hot.any(axis=1).all():
            unknown = labels[~one_hot.any(axis=1)].tolist()[0]
            raise EvoframeError(f"{role}y has the label {unknown!r}, which no training row has.")
        targets = one_hot[:, 1:] if len(classes) == 2 else one_hot
    return Rows(frozen(inputs), frozen(labels), frozen(row_weights), frozen(targets, np.float32))


def _as_column(y: ArrayLike) -> NDArray[Any]:
    labels = np.asarray(y)
    if labels.ndim not in (1, 2):
        raise EvoframeError(f"y must be shaped (rows,) or (rows, outputs), not {labels.shape}.")
    return labels[:, 0] if labels.shape[1:] == (1,) else labels
