"""Defines `EvoClassifier` and `EvoRegressor`."""

import warnings
from collections.abc import Collection
from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d, compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvoframeError, EvoframeWarning, check_choice
from evoframe.estimators import trend
from evoframe.estimators.fitting import search_networks
from evoframe.estimators.model import Model
from evoframe.estimators.tuning import Metric, find_score
from evoframe.networks.building import Hidden
from evoframe.networks.committee import Committee
from evoframe.networks.rows import as_numbers
from evoframe.networks.scores import positive_class
from evoframe.parts.contracts import Spec
from evoframe.tables.cells import Spelling
from evoframe.tables.columns import Column, TypedFrame, parse_cells, training_spellings
from evoframe.tables.features import MAX_CLASSES
from evoframe.tables.frames import as_pandas, unmask
from evoframe.tables.preparation import TrainingData
from evoframe.tables.splitting import group_rows

_BUDGET = ("population", "evaluations", "generations", "seconds", "progress")
_ARRAYS: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}


class _Cells(NamedTuple):
    names: list[str]
    named: bool
    typed: pd.DataFrame
    columns: list[Column]
    parsed: Reals
    spelling: Spelling
    level_spellings: dict[str, list[str]]


@dataclass(eq=False, repr=False)
class _EvoEstimator(BaseEstimator):  # type: ignore[misc]
    algorithm: Spec = "folds"
    _: KW_ONLY
    hidden: Hidden | None = None
    activation: str | None = None
    population: int | None = None
    evaluations: float | None = None
    generations: int | None = None
    seconds: float | None = None
    keep: Collection[str] = ()
    scoring: str | None = None
    progress: bool = False
    random_state: int | np.random.RandomState | None = None

    def predict(self, X: Any) -> NDArray[Any]:
        outputs = self._outputs(X)
        return self.model_.to_predictions(outputs)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to one file, for `ef.load_model` and the command line."""
        check_is_fitted(self)
        self.model_.save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _outputs(self, X: Any) -> Floats:
        if "model_" not in vars(self):  # Quicker than scikit-learn's check, which then gives the error.
            check_is_fitted(self, "model_")
        is_floats = type(X) is np.ndarray and X.dtype.kind == "f"
        if is_floats and X.shape[1:] == (self.n_features_in_,) and len(X):
            return self.model_.outputs(X)
        frame = as_pandas(X)
        if frame is not None:
            return self.model_.outputs(frame)
        X = unmask(X)
        return self.model_.outputs(X if self.model_.named else validate_data(self, X, reset=False, **_ARRAYS))

    def _check_target(self, X: Any, y: Any) -> NDArray[Any]:
        if y is None:
            raise EvoframeError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if isinstance(y, pd.Series) and y.dtype.kind in "biuO" and not y.hasnans:
            y = y.astype(object).infer_objects()  # scikit-learn would turn nullable integers and booleans into floats.
        y = column_or_1d(unmask(y), warn=True)
        check_consistent_length(X, y)
        missing = pd.isna(y)
        if missing.any():
            raise EvoframeError(
                f"y is NaN or missing in {missing.sum():,} rows, first at position {missing.argmax()}. Drop those rows."
            )
        if y.dtype.kind == "f" and np.isinf(y).any():
            raise EvoframeError("Input y contains infinity.")
        return y  # type: ignore[no-any-return]

    def _read_cells(self, X: Any) -> _Cells:
        frame = as_pandas(X)
        if frame is not None:
            return self._read_frame(frame)
        parsed = validate_data(self, unmask(X), ensure_min_samples=2, **_ARRAYS)
        names = [str(position + 1) for position in range(parsed.shape[1])]
        columns = [Column(name, "number") for name in names]
        self.ignored_: dict[str, str] = {}
        return _Cells(names, False, pd.DataFrame(parsed, copy=False), columns, parsed, Spelling(), {})

    def _read_frame(self, frame: pd.DataFrame) -> _Cells:
        names = list(frame.columns)
        if frame.columns.has_duplicates or len(frame) < 2:
            raise EvoframeError("X needs at least 2 samples, and a different name for each column.")
        validate_data(self, frame, skip_check_array=True)
        keep = self._check_keep(names)
        inferred = TypedFrame(frame, Spelling(), keep=keep)
        typed = inferred.frame
        self.ignored_ = inferred.ignored
        if not typed.shape[1]:
            raise EvoframeError(f"X has no column to learn from: {self.ignored_}. See the argument keep.")
        dropped = [f"{name!r} ({reason})" for name, reason in self.ignored_.items() if name not in keep]
        if dropped:
            inferred.notes.append(f"These columns were left out: {', '.join(dropped)}. See the argument keep.")
        for note in inferred.notes:
            warnings.warn(note, EvoframeWarning, stacklevel=4)
        columns = [Column.fit(name, typed[name]) for name in typed.columns]
        parsed = parse_cells(columns, typed, Spelling())
        return _Cells(names, True, typed, columns, parsed, inferred.spelling, training_spellings(columns, frame))

    def _check_keep(self, names: list[str]) -> list[str]:
        if isinstance(self.keep, str) and self.keep == "all":
            return names
        keep = [self.keep] if isinstance(self.keep, str) else list(self.keep)
        for name in keep:
            check_choice("column to keep", name, names)
        return keep

    def _make_metric(self, y: NDArray[Any], weights: Reals, classes: NDArray[Any] | None) -> Metric | None:
        if self.scoring is None:
            return None
        return Metric(find_score(self.scoring, classes is None), weights, positive_class(classes, y[weights > 0]))

    def _fit(
        self,
        cells: _Cells,
        y: NDArray[Any],
        weights: Reals,
        groups: ArrayLike | None,
        classes: NDArray[Any] | None,
        metric: Metric | None,
    ) -> Self:
        # Without a random_state, scikit-learn would draw from NumPy's global generator.
        source = np.random.RandomState() if self.random_state is None else check_random_state(self.random_state)
        seed = int(source.randint(2**31))
        group_ids = group_rows(cells.typed, y, _check_groups(groups, len(y)))
        training = TrainingData(cells.columns, cells.parsed, y, weights, group_ids, [seed, 1])
        slopes = None
        if classes is None:
            training.features = replace(training.features, bounds=trend.fit_bounds(training))
            slopes = trend.fit_slopes(training)

        budget = {name: value for name, value in self.get_params(deep=False).items() if name in _BUDGET}
        networks, result = search_networks(
            training, group_ids, self.algorithm, self.hidden, self.activation, seed, metric, **budget
        )
        widest = max(network.architecture.sizes[0] for network in networks)
        features = next(view for view in training.features.views() if view.count == widest)
        self.model_ = Model(
            features=features,
            committee=Committee(networks, features.ramp_floors),
            classes=classes,
            target_centre=training.centre,
            target_scale=training.scale,
            names=cells.names,
            named=cells.named,
            spelling=cells.spelling,
            slopes=slopes,
            level_spellings=cells.level_spellings,
        )
        self.history_ = result.history
        self.stopped_ = result.stopped
        self.architectures_ = list(dict.fromkeys(network.architecture for network in networks))
        return self


def _check_groups(groups: ArrayLike | None, rows: int) -> pd.Series | None:
    if groups is None:
        return None
    labels = np.asarray(unmask(groups), object)
    if labels.shape != (rows,) or pd.isna(labels).any():
        raise EvoframeError(f"groups must be {rows:,} labels, one for each row, with none missing.")
    return pd.Series(labels)


def _check_weights(sample_weight: ArrayLike | None, rows: int) -> Reals:
    weights = np.ones(rows) if sample_weight is None else as_numbers("sample_weight", sample_weight, np.float64)
    if weights.shape != (rows,) or weights.min() < 0 or np.count_nonzero(weights) < 2:
        raise EvoframeError(
            f"sample_weight must be {rows:,} numbers, none negative, with at least two weights above zero."
        )
    return weights


class EvoRegressor(RegressorMixin, _EvoEstimator):  # type: ignore[misc]
    """Predicts a number with small networks that evolution tunes. The arguments are those of `EvoClassifier`."""

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Fit the model. Rows with the same label in `groups`, such as one patient's, stay in one fold."""
        cells = self._read_cells(X)
        targets = check_array(self._check_target(cells.parsed, y), ensure_2d=False, dtype=np.float64, input_name="y")
        weights = _check_weights(sample_weight, len(targets))
        return self._fit(cells, targets, weights, groups, None, self._make_metric(targets, weights, None))


@dataclass(eq=False, repr=False, kw_only=True)
class EvoClassifier(ClassifierMixin, _EvoEstimator):  # type: ignore[misc]
    """Predicts a class with small networks that evolution tunes. X is an array of numbers, or any data frame.

    Args:
        algorithm: Any registered algorithm, as a name or a dict of "name" and settings.
        hidden: The architectures, for an algorithm that takes given ones.
        activation: By default relu for `folds`, and else sigmoid.
        population, evaluations, generations: As in `ef.run`. For `folds`, the defaults follow the table's size.
        seconds: Stop searching after this long, once the present generation ends.
        keep: Columns to use even if they look like ids or free text, or "all".
        scoring: Tune the trained networks for "f1", "balanced-accuracy", "accuracy" or "auc", or for "mae" of numbers.
        class_weight: "balanced", or a dict from labels to weights.

    Attributes:
        model_: What `save` writes. Its `committee.networks` are the networks that vote.
        architectures_: Those networks' architectures, the best first.
        history_: The search's logbook.
        stopped_: Why the search ended. After Ctrl-C it is "interrupted", and the model is the best so far.
        ignored_: The columns left out, each with the reason.
    """

    class_weight: str | dict[Any, float] | None = None

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Fit the model. Rows with the same label in `groups`, such as one patient's, stay in one fold."""
        cells = self._read_cells(X)
        labels = self._check_target(cells.parsed, y)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if not 2 <= len(classes) <= MAX_CLASSES:
            found = "1 class" if len(classes) == 1 else f"{len(classes):,} classes"
            raise EvoframeError(f"y has {found}, and needs from 2 to {MAX_CLASSES:,}.")
        given = _check_weights(sample_weight, len(codes))
        weights = _check_weights(given * compute_sample_weight(self.class_weight, labels), len(codes))
        self._fit(cells, codes, weights, groups, classes, self._make_metric(labels, given, classes))
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Reals:
        outputs = self._outputs(X)
        return self.model_.to_probabilities(outputs)
