"""Prepares training rows for a network. The estimators and `table_tasks` both use it."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Floats, Indices, Reals
from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.tables.columns import MANY_LEVELS, Column
from evoframe.tables.features import MAX_FEATURES, Features
from evoframe.tables.kernels import MAX_SCORE
from evoframe.tables.outliers import find_target_outliers
from evoframe.tables.splitting import assign_folds
from evoframe.tables.target_encoding import fit_target_encoding

_CHUNK_CELLS = 10**6
_ENCODING_FOLDS = 10


class TrainingData:
    """Holds training rows, with the features and the target's scale that were fitted to them.

    Floats in `y` are regression targets, and anything else is labels. A row of weight 0 has no say, and a row whose
    target is an outlier gets that weight.
    """

    def __init__(
        self, columns: list[Column], parsed: Reals, y: NDArray[Any], weights: Reals, group_ids: Indices, seed: Any
    ) -> None:
        rng = np.random.default_rng(seed)
        self.features = Features.fit(columns, parsed if weights.all() else parsed[weights > 0])
        self.parsed = parsed
        self.weights = weights.copy()
        self.centre, self.scale = 0.0, 1.0
        self._out_of_fold = np.empty((len(y), 0))
        if y.dtype.kind == "f":
            self._fit_target_scale(y, rng)
        self.targets = self.scale_targets(y)
        encoded = np.flatnonzero([len(column.levels) > MANY_LEVELS for column in columns])
        if len(encoded):
            self._fit_encodings(encoded, assign_folds(self.targets, group_ids, _ENCODING_FOLDS, rng))
        count = self.features.count
        if not 0 < count <= MAX_FEATURES:
            raise EvoframeError(f"The columns give {count:,} inputs, and a model needs from 1 to {MAX_FEATURES:,}.")

    def inputs(self, view: Features) -> Floats:
        """Return the rows as `view.transform` would, but with out-of-fold target encodings."""
        inputs = self._transform(view)
        inputs[:, view.plain_count - self._out_of_fold.shape[1] : view.plain_count] = self._out_of_fold
        return inputs

    def scale_targets(self, y: NDArray[Any]) -> NDArray[Any]:
        """Standardise regression targets, and return labels as they are."""
        if y.dtype.kind != "f":
            return y
        return np.asarray((y - self.centre) / self.scale).clip(-MAX_SCORE, MAX_SCORE)

    def _fit_target_scale(self, y: Reals, rng: np.random.Generator) -> None:
        rows = np.flatnonzero(self.weights)
        outliers = rows[find_target_outliers(self.parsed[rows], y[rows], int(rng.integers(2**31)))]
        self.weights[outliers] = 0
        usual = y[self.weights > 0]
        self.centre, self.scale = float(usual.mean()), float(usual.std()) or 1.0
        if len(outliers):
            message = (
                f"The target lies from {usual.min():g} to {usual.max():g}, but is far from that in {len(outliers):,} "
                f"rows, as with {y[outliers[0]]:g}. No column explains it, so those rows were left out of training."
            )
            warnings.warn(message, EvoframeWarning, stacklevel=2)

    def _fit_encodings(self, encoded: Indices, folds: Indices) -> None:
        plain = self.features.views()[0]
        kept = ~np.isin(plain.indicated, encoded)
        rest = replace(plain, indicated=plain.indicated[kept], indicator_values=plain.indicator_values[kept])
        others = self._transform(rest)
        features = replace(self.features, target_encoded=encoded)
        counts = [len(features.columns[index].levels) for index in encoded]
        levels = features.level_indices(self.parsed.T)
        tables, self._out_of_fold = fit_target_encoding(levels, counts, others, self.targets, self.weights, folds)
        self.features = replace(features, encodings=tables)

    def _transform(self, view: Features) -> Floats:
        inputs = np.empty((len(self.parsed), view.count), np.float32)
        size = max(_CHUNK_CELLS // max(view.count, 1), 1)
        for start in range(0, len(inputs), size):
            inputs[start : start + size] = view.transform(self.parsed[start : start + size])
        return inputs
