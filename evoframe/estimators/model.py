"""A fitted model: its preprocessing, its networks and its labels."""

from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.estimators.trend import continuation
from evoframe.networks.committee import Committee
from evoframe.networks.kernels.threads import map_on_threads
from evoframe.networks.network import Network, as_labels, as_probabilities
from evoframe.storage.archives import read_archive, write_archive
from evoframe.storage.model_migrations import upgrade_model
from evoframe.tables.cells import Spelling
from evoframe.tables.features import Features
from evoframe.tables.frames import as_pandas, columns_named, unmasked
from evoframe.tables.raw import Column, Raw, raw_cells, warn_of_new_levels

FORMAT = "evoframe model"
VERSION = 2

_CHUNK_CELLS = 160_000  # A chunk's inputs stay in the cache.
_ROW_MULTIPLE = 64  # A chunk fills whole tiles on any CPU.


@dataclass(eq=False, repr=False)
class Model:
    """It predicts from raw rows: a data frame, matched by column name, or an array in the training columns' order."""

    features: Features
    committee: Committee
    classes: NDArray[Any] | None
    target_centre: float
    target_scale: float
    names: list[str]
    """All the columns that it was given, those it ignored included."""
    named: bool
    """False if they had no names, and so go by position."""
    target: str | None = None
    """Where the model came from a file, one of `names`."""
    spelling: Spelling = field(default_factory=Spelling)
    slopes: NDArray[np.float64] | None = None
    """Of the straight line that an amount follows beyond the training range."""
    level_spellings: dict[str, list[str]] = field(default_factory=dict)
    """For ONNX, which matches text exactly: how else the training cells wrote each category's levels."""

    def predict(self, X: Any) -> NDArray[Any]:
        return self.decide(self.outputs(X))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes`."""
        return self.probabilities(self.outputs(X))

    def outputs(self, X: Any, spelling: Spelling | None = None) -> NDArray[np.float32]:
        raw = self._raw(X, spelling or self.spelling)
        size = max(_CHUNK_CELLS // self.committee.inputs // _ROW_MULTIPLE, 1) * _ROW_MULTIPLE
        if len(raw) <= size:
            return self._chunk_outputs(raw)
        chunks = np.split(raw, range(size, len(raw), size))
        work = len(raw) * self.committee.weight_count
        return np.concatenate(map_on_threads(lambda number: self._chunk_outputs(chunks[number]), len(chunks), work))

    def decide(self, outputs: NDArray[np.float32]) -> NDArray[Any]:
        if self.classes is None:
            return self.target_centre + self.target_scale * outputs[:, 0].astype(np.float64)
        return as_labels(outputs, self.classes)

    def probabilities(self, outputs: NDArray[np.float32]) -> NDArray[np.float64]:
        if self.classes is None:
            raise EvoframeError("A regression model has no probabilities.")
        return as_probabilities(outputs)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `ef.load_model` and `evoframe predict` read."""
        contents = vars(self) | {
            "features": asdict(self.features),
            "committee": [network.to_dict() | {"weights": network.weights} for network in self.committee.networks],
        }
        if self.classes is not None and self.classes.dtype.hasobject:
            contents["classes"] = self.classes.tolist()
        write_archive(Path(path), FORMAT, VERSION, contents)

    def export(self, path: str | PathLike[str]) -> None:
        """Write ONNX that includes the preprocessing."""
        from evoframe.estimators.onnx import ModelGraph

        by_name = self.named or len(self.features.columns) < len(self.names) or not self.features.is_numeric
        graph = ModelGraph(self.features, self.committee.networks, by_name, self.level_spellings)
        if self.classes is None:
            graph.add_amounts(self.target_centre, self.target_scale, self.slopes)
        else:
            graph.add_classes(self.classes)
        graph.write(Path(path))

    def __repr__(self) -> str:
        job = "regression" if self.classes is None else f"{len(self.classes)} classes"
        networks = self.committee.networks
        shapes = ", ".join(dict.fromkeys(str(network.architecture) for network in networks))
        return f"Model({job}, {len(self.features.columns)} columns, {len(networks)} networks of {shapes})"

    def _chunk_outputs(self, raw: Raw) -> NDArray[np.float32]:
        scores = self.features.standard_scores(raw)
        outputs = self.committee.outputs(self.features.with_heights(raw, scores))
        if self.slopes is not None:
            outputs[:, 0] += continuation(self.features, self.slopes, scores)
        return outputs

    def _raw(self, X: Any, spelling: Spelling) -> Raw:
        columns = self.features.columns
        frame = as_pandas(X)
        if frame is None:
            X = unmasked(X)
            cells = X if isinstance(X, np.ndarray) else np.array(X, object)
            names = self._names_by_position(cells.shape)
            is_plain = self.features.is_numeric and not (spelling.signs or spelling.units)
            if is_plain and cells.dtype.kind in "fiu" and len(columns) == len(names):
                return cells
            frame = pd.DataFrame(cells, columns=names)
        elif self.named:
            frame = columns_named(frame, [column.name for column in columns])
        else:
            frame = frame.set_axis(self._names_by_position(frame.shape), axis=1)
        raw = raw_cells(columns, frame, spelling)
        warn_of_new_levels(columns, frame, raw)
        return raw

    def _names_by_position(self, shape: tuple[int, ...]) -> list[str]:
        """Rows from a file may come with or without their target."""
        if shape[1:] == (len(self.names),):
            return self.names
        names = [name for name in self.names if name != self.target]
        if shape[1:] != (len(names),):
            raise EvoframeError(f"The model takes rows of {len(names)} columns, and got the shape {shape}.")
        return names


def load_model(path: str | PathLike[str]) -> Model:
    """Read a file that `evoframe fit` or an estimator's `save` wrote. It runs no code from the file."""
    return read_archive(Path(path), FORMAT, VERSION, _build, upgrade_model)


def _build(contents: dict[str, Any]) -> Model:
    columns = [Column(**each) for each in contents["features"]["columns"]]
    features = Features(**contents["features"] | {"columns": columns})
    parts: dict[str, Any] = {
        "features": features,
        "committee": Committee([Network.from_dict(each) for each in contents["committee"]], features.ladders),
        "spelling": Spelling(*contents["spelling"]),
    }
    if isinstance(contents["classes"], list):
        parts["classes"] = np.array(contents["classes"], object)
    return Model(**contents | parts)
