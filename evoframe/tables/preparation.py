"""Training rows as a network takes them. The estimators and `table_tasks` both prepare their tables here."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.tables.effects import fit_effects
from evoframe.tables.extremes import wild_targets
from evoframe.tables.features import MAX_FEATURES, Features, Floats
from evoframe.tables.raw import MANY_LEVELS, Column, Raw
from evoframe.tables.scaling import FARTHEST
from evoframe.tables.splitting import Indices

_CHUNK_CELLS = 10**6


@dataclass
class Prepared:
    features: Features
    raw: Raw
    weights: Floats
    """Those given, with 0 for a row whose target is wild."""
    crossed: Floats
    """Each row's effects, as the rows of other folds show them."""
    centre: float = 0.0
    scale: float = 1.0

    def inputs(self, view: Features) -> NDArray[np.float32]:
        """For training, so not quite `view.transform`: a row's effects do not know its own target."""
        inputs = _transformed(view, self.raw)
        inputs[:, view.plain_count - self.crossed.shape[1] : view.plain_count] = self.crossed
        return inputs

    def targets(self, y: NDArray[Any]) -> NDArray[Any]:
        """Labels as they are, and amounts standardised."""
        if y.dtype.kind != "f":
            return y
        return np.asarray((y - self.centre) / self.scale).clip(-FARTHEST, FARTHEST)


def prepare(
    columns: list[Column], raw: Raw, y: NDArray[Any], weights: Floats, bundles: Indices, rng: np.random.Generator
) -> Prepared:
    """Floats in `y` are amounts, and anything else is labels. A row of weight 0 has no say."""
    features = Features.fit(columns, raw if weights.all() else raw[weights > 0])
    prepared = Prepared(features, raw, weights, np.empty((len(y), 0)))
    if y.dtype.kind == "f":
        _standardise_amounts(prepared, y, rng)
    wide = [index for index, column in enumerate(columns) if len(column.levels) > MANY_LEVELS]
    if wide:
        _add_effects(prepared, np.array(wide), prepared.targets(y), bundles, rng)
    count = prepared.features.count
    if not 0 < count <= MAX_FEATURES:
        raise EvoframeError(f"The columns give {count:,} inputs, and a model needs from 1 to {MAX_FEATURES:,}.")
    return prepared


def _standardise_amounts(prepared: Prepared, y: Floats, rng: np.random.Generator) -> None:
    rows = np.flatnonzero(prepared.weights)
    wild = rows[wild_targets(prepared.raw[rows], y[rows], int(rng.integers(2**31)))]
    prepared.weights = prepared.weights.copy()
    prepared.weights[wild] = 0
    usual = y[prepared.weights > 0]
    prepared.centre = float(usual.mean())
    prepared.scale = float(usual.std()) or 1.0
    if len(wild):
        warnings.warn(
            f"The target lies from {usual.min():g} to {usual.max():g}, but is far from that in {len(wild):,} rows, "
            f"as with {y[wild[0]]:g}. No column explains it, so those rows were left out of training.",
            EvoframeWarning,
            stacklevel=2,
        )


def _add_effects(
    prepared: Prepared, wide: Indices, y: NDArray[Any], bundles: Indices, rng: np.random.Generator
) -> None:
    plain = prepared.features.views()[0]
    is_narrow = ~np.isin(plain.marked, wide)
    others = _transformed(replace(plain, marked=plain.marked[is_narrow], marks=plain.marks[is_narrow]), prepared.raw)
    features = replace(prepared.features, wide=wide)
    counts = [len(features.columns[index].levels) for index in wide]
    levels = features.effect_rows(prepared.raw.T)
    effects, prepared.crossed = fit_effects(levels, counts, others, y, prepared.weights, bundles, rng)
    prepared.features = replace(features, effects=effects)


def _transformed(view: Features, raw: Raw) -> NDArray[np.float32]:
    inputs = np.empty((len(raw), view.count), np.float32)
    size = max(_CHUNK_CELLS // max(view.count, 1), 1)
    for start in range(0, len(raw), size):
        inputs[start : start + size] = view.transform(raw[start : start + size])
    return inputs
