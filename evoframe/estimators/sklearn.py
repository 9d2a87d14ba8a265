"""`EvoClassifier` and `EvoRegressor`."""

import warnings
from collections.abc import Collection
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from evoframe.errors import EvoframeError, EvoframeWarning, check_choice
from evoframe.estimators.fitting import search_networks
from evoframe.estimators.model import Model
from evoframe.networks.building import Hidden
from evoframe.networks.committee import Committee
from evoframe.networks.rows import as_numbers
from evoframe.parts.contracts import Spec
from evoframe.tables.cells import Spelling
from evoframe.tables.columns import understand
from evoframe.tables.dataset import MAX_CLASSES
from evoframe.tables.features import Column, Features, Raw, raw_cells

_ARRAYS: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


class _Cells(NamedTuple):
    names: list[str]
    columns: list[Column]
    raw: Raw
    day_first: bool | None = None


class _EvoEstimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        algorithm: Spec = "folds",
        *,
        hidden: Hidden | None = None,
        activation: str | None = None,
        population: int | None = None,
        evaluations: float | None = None,
        generations: int | None = None,
        seconds: float | None = None,
        keep: Collection[str] = (),
        progress: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.algorithm, self.hidden, self.activation = algorithm, hidden, activation
        self.population, self.evaluations, self.generations = population, evaluations, generations
        self.seconds, self.keep, self.progress, self.random_state = seconds, keep, progress, random_state

    def predict(self, X: Any) -> NDArray[Any]:
        outputs = self._outputs(X)
        return self.model_.decide(outputs)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file, for `ef.load_model` and the command line."""
        check_is_fitted(self)
        self.model_.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _outputs(self, X: Any) -> NDArray[np.float32]:
        if not hasattr(self, "model_"):
            check_is_fitted(self, "model_")
        is_ready = type(X) is np.ndarray and X.dtype.kind == "f" and X.shape[1:] == (self.n_features_in_,) and len(X)
        if not (is_ready or isinstance(X, pd.DataFrame) or self.model_.named):
            X = validate_data(self, X, reset=False, **_ARRAYS)
        return self.model_.outputs(X)

    def _target(self, X: Any, y: Any) -> NDArray[Any]:
        if y is None:
            raise EvoframeError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if isinstance(y, pd.Series) and y.dtype.kind in "biuO" and not y.hasnans:
            y = y.astype(object).infer_objects()  # scikit-learn would turn nullable integers and booleans into floats.
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        if (missing := pd.isna(y)).any():
            raise EvoframeError(
                f"y is NaN or missing in {missing.sum():,} rows, first at position {missing.argmax()}. Drop those rows."
            )
        if y.dtype.kind == "f" and np.isinf(y).any():
            raise EvoframeError("Input y contains infinity.")
        return y  # type: ignore[no-any-return]

    def _cells(self, X: Any) -> _Cells:
        if not isinstance(X, pd.DataFrame):
            raw = validate_data(self, X, ensure_min_samples=2, **_ARRAYS)
            names = [str(position + 1) for position in range(raw.shape[1])]
            self.ignored_: dict[str, str] = {}
            return _Cells(names, [Column(name, "number") for name in names], raw)
        frame = X.rename(columns=str)
        if frame.columns.has_duplicates or len(frame) < 2:
            raise EvoframeError("X needs at least 2 samples, and a different name for each column.")
        validate_data(self, frame, skip_check_array=True)
        keep = list(frame.columns) if self.keep == "all" else [self.keep] if isinstance(self.keep, str) else self.keep
        for name in keep:
            check_choice("column to keep", name, list(frame.columns))
        understood = understand(frame, Spelling(), keep=keep)
        if not understood.frame.shape[1]:
            raise EvoframeError(f"X has no column to learn from: {understood.ignored}. See the argument keep.")
        for note in understood.notes:
            warnings.warn(note, EvoframeWarning, stacklevel=4)
        self.ignored_ = understood.ignored
        columns = [Column.of(name, understood.frame[name]) for name in understood.frame.columns]
        return _Cells(
            list(frame.columns), columns, raw_cells(columns, understood.frame, Spelling()), understood.day_first
        )

    def _fit(
        self,
        X: Any,
        cells: _Cells,
        y: NDArray[Any],
        weights: NDArray[np.float64],
        classes: NDArray[Any] | None,
    ) -> Self:
        names, columns, raw, _ = cells
        features = Features.fit(columns, raw if weights.all() else raw[weights > 0])
        choices = [features.without_waves(), features] if features.waved else [features]
        chunks = np.array_split(raw, raw.size // 10**6 + 1)
        views = (np.concatenate([choice.transform(chunk) for chunk in chunks]) for choice in choices)
        centre, scale = (
            (0.0, 1.0) if classes is not None else (float(y[weights > 0].mean()), float(y[weights > 0].std()) or 1.0)
        )
        # Without a random_state, scikit-learn would draw from NumPy's global generator.
        source = np.random.RandomState() if self.random_state is None else check_random_state(self.random_state)
        budget = {
            name: getattr(self, name) for name in ("population", "evaluations", "generations", "seconds", "progress")
        }
        targets, seed = y if classes is not None else (y - centre) / scale, int(source.randint(2**31))
        networks, result = search_networks(
            views, targets, weights, classes is None, self.algorithm, self.hidden, self.activation, seed, **budget
        )

        committee = Committee(networks)
        if committee.inputs < features.count:
            features = features.without_waves()
        spelling = Spelling(day_first=cells.day_first)
        self.model_ = Model(
            features, committee, classes, centre, scale, names, isinstance(X, pd.DataFrame), spelling=spelling
        )
        self.history_, self.stopped_ = result.history, result.stopped
        self.architectures_ = list(dict.fromkeys(network.architecture for network in networks))
        return self


def _row_weights(sample_weight: ArrayLike | None, rows: int) -> NDArray[np.float64]:
    weights = np.ones(rows) if sample_weight is None else as_numbers("sample_weight", sample_weight, np.float64)
    if weights.shape != (rows,) or weights.min() < 0 or np.count_nonzero(weights) < 2:
        raise EvoframeError(
            f"sample_weight must be {rows:,} numbers, none negative, with at least two weights above zero."
        )
    return weights


class EvoRegressor(RegressorMixin, _EvoEstimator):  # type: ignore[misc]
    """Small networks for an amount, tuned by evolution. The arguments are those of `EvoClassifier`."""

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        cells = self._cells(X)
        amounts = check_array(self._target(cells.raw, y), ensure_2d=False, dtype=np.float64, input_name="y")
        return self._fit(X, cells, amounts, _row_weights(sample_weight, len(amounts)), classes=None)


class EvoClassifier(ClassifierMixin, _EvoEstimator):  # type: ignore[misc]
    """Small networks for a class, tuned by evolution. X is an array of numbers, or a data frame of any columns.

    Args:
        algorithm: Any registered algorithm, as a name or a dict of "name" and settings.
        hidden: The architectures, for an algorithm that takes given ones.
        activation: By default relu for `folds`, and else sigmoid.
        population, evaluations, generations: As in `ef.run`. For `folds`, the defaults follow the table's size.
        seconds: Stop searching after this long, once the present generation ends.
        keep: Columns to use even if they look like ids or free text, or "all".
        class_weight: "balanced", or a dict from labels to weights.

    Attributes:
        model_: What `save` writes. Its `committee.networks` are the networks that vote.
        architectures_: Theirs, the best first.
        history_: The search's logbook.
        stopped_: Why the search ended. After Ctrl-C it is "interrupted", and the model is the best so far.
        ignored_: The columns left out, each with the reason.
    """

    def __init__(
        self,
        algorithm: Spec = "folds",
        *,
        hidden: Hidden | None = None,
        activation: str | None = None,
        population: int | None = None,
        evaluations: float | None = None,
        generations: int | None = None,
        seconds: float | None = None,
        keep: Collection[str] = (),
        class_weight: str | dict[Any, float] | None = None,
        progress: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(algorithm, hidden=hidden, activation=activation, keep=keep, progress=progress)
        self.population, self.evaluations, self.generations = population, evaluations, generations
        self.seconds, self.random_state = seconds, random_state
        self.class_weight = class_weight

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        cells = self._cells(X)
        labels = self._target(cells.raw, y)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if not 2 <= len(classes) <= MAX_CLASSES:
            raise EvoframeError(
                f"y has {len(classes):,} class{'es' * (len(classes) > 1)}, and needs from 2 to {MAX_CLASSES:,}."
            )
        weights = _row_weights(sample_weight, len(codes)) * compute_sample_weight(self.class_weight, labels)
        self._fit(X, cells, codes, _row_weights(weights, len(codes)), classes)
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        outputs = self._outputs(X)
        return self.model_.probabilities(outputs)
