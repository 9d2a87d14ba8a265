"""Defines a fitted model, with its preprocessing, its networks and its labels, and the model's file."""

from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvoframeError
from evoframe.estimators.trend import extrapolate
from evoframe.networks.committee import Committee
from evoframe.networks.kernels.threads import map_on_threads
from evoframe.networks.network import Network, as_labels, as_probabilities
from evoframe.storage.archives import read_archive, write_archive
from evoframe.storage.model_migrations import upgrade_model
from evoframe.tables.cells import Spelling
from evoframe.tables.columns import Column, parse_cells, warn_of_new_levels
from evoframe.tables.features import Features
from evoframe.tables.frames import as_pandas, select_columns, unmask

FORMAT = "evoframe model"
VERSION = 2

_CHUNK_CELLS = 160_000  # A chunk's inputs stay in the cache.
_ROW_MULTIPLE = 64  # A chunk fills whole tiles on any CPU.
_STORED_KEYS = {  # The fields of `Features` that have another name in the file.
    "wave_count": "waved",
    "with_missing": "flagged",
    "indicated": "marked",
    "indicator_values": "marks",
    "target_encoded": "wide",
    "encodings": "effects",
}


@dataclass(eq=False, repr=False)
class Model:
    """Predicts from a data frame, matched by column name, or from an array in the training columns' order."""

    features: Features
    committee: Committee
    classes: NDArray[Any] | None
    target_centre: float
    target_scale: float
    names: list[str]
    """The names of all the training table's columns, including those that were ignored."""
    named: bool
    """Whether the columns had names. If not, they go by position."""
    target: str | None = None
    """The target's name among `names`, if the model was fitted to a file."""
    spelling: Spelling = field(default_factory=Spelling)
    slopes: Reals | None = None
    """The slopes of the straight line that a regression follows beyond the training range."""
    level_spellings: dict[str, list[str]] = field(default_factory=dict)
    """The other spellings that each category's levels had in training, for ONNX, which matches text exactly."""

    def predict(self, X: Any) -> NDArray[Any]:
        return self.to_predictions(self.outputs(X))

    def predict_proba(self, X: Any) -> Reals:
        """Return the probabilities, with a column for each of `classes`."""
        return self.to_probabilities(self.outputs(X))

    def outputs(self, X: Any, spelling: Spelling | None = None) -> Floats:
        parsed = self._parse(X, spelling or self.spelling)
        size = max(_CHUNK_CELLS // self.committee.inputs // _ROW_MULTIPLE, 1) * _ROW_MULTIPLE
        if len(parsed) <= size:
            return self._chunk_outputs(parsed)
        chunks = np.split(parsed, range(size, len(parsed), size))
        work = len(parsed) * self.committee.weight_count
        return np.concatenate(map_on_threads(lambda number: self._chunk_outputs(chunks[number]), len(chunks), work))

    def to_predictions(self, outputs: Floats) -> NDArray[Any]:
        if self.classes is None:
            return self.target_centre + self.target_scale * outputs[:, 0].astype(np.float64)
        return as_labels(outputs, self.classes)

    def to_probabilities(self, outputs: Floats) -> Reals:
        if self.classes is None:
            raise EvoframeError("A regression model has no probabilities.")
        return as_probabilities(outputs)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which `ef.load_model` and `evoframe predict` read."""
        contents = vars(self) | {
            "features": {_STORED_KEYS.get(name, name): value for name, value in asdict(self.features).items()},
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
            graph.add_regression_output(self.target_centre, self.target_scale, self.slopes)
        else:
            graph.add_class_outputs(self.classes)
        graph.write(Path(path))

    def __repr__(self) -> str:
        job = "regression" if self.classes is None else f"{len(self.classes)} classes"
        networks = self.committee.networks
        shapes = ", ".join(dict.fromkeys(str(network.architecture) for network in networks))
        return f"Model({job}, {len(self.features.columns)} columns, {len(networks)} networks of {shapes})"

    def _chunk_outputs(self, parsed: Reals) -> Floats:
        scores = self.features.standard_scores(parsed)
        outputs = self.committee.outputs(self.features.transform_compactly(parsed, scores))
        if self.slopes is not None:
            outputs[:, 0] += extrapolate(self.features, self.slopes, scores)
        return outputs

    def _parse(self, X: Any, spelling: Spelling) -> Reals:
        columns = self.features.columns
        frame = as_pandas(X)
        if frame is None:
            X = unmask(X)
            cells = X if isinstance(X, np.ndarray) else np.array(X, object)
            names = self._names_by_position(cells.shape)
            is_plain = self.features.is_numeric and not (spelling.signs or spelling.units)
            if is_plain and cells.dtype.kind in "fiu" and len(columns) == len(names):
                return cells
            frame = pd.DataFrame(cells, columns=names)
        elif self.named:
            frame = select_columns(frame, [column.name for column in columns])
        else:
            frame = frame.set_axis(self._names_by_position(frame.shape), axis=1)
        parsed = parse_cells(columns, frame, spelling)
        warn_of_new_levels(columns, frame, parsed)
        return parsed

    def _names_by_position(self, shape: tuple[int, ...]) -> list[str]:
        """Return the names for unnamed columns. Rows from a file may come with or without their target."""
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
    names = {key: name for name, key in _STORED_KEYS.items()}
    stored = {names.get(key, key): value for key, value in contents["features"].items()}
    features = Features([Column(**each) for each in stored.pop("columns")], **stored)
    parts: dict[str, Any] = {
        "features": features,
        "committee": Committee([Network.from_dict(each) for each in contents["committee"]], features.ramp_floors),
        "spelling": Spelling(*contents["spelling"]),
    }
    if isinstance(contents["classes"], list):
        parts["classes"] = np.array(contents["classes"], object)
    return Model(**contents | parts)
