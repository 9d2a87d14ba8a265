"""A fitted model: its preprocessing, its networks and its labels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.networks.committee import Committee
from evoframe.networks.kernels.threads import map_on_threads
from evoframe.networks.network import Network, as_labels, as_probabilities
from evoframe.storage.archives import read_archive, write_archive
from evoframe.tables.cells import Spelling
from evoframe.tables.features import Column, Features, Raw, raw_cells

FORMAT, VERSION = "evoframe model", 1

_CHUNK_CELLS = 100_000  # A chunk's features stay in the L2 cache.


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

    def predict(self, X: Any) -> NDArray[Any]:
        return self.decide(self.outputs(X))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes`."""
        return self.probabilities(self.outputs(X))

    def outputs(self, X: Any, spelling: Spelling | None = None) -> NDArray[np.float32]:
        raw = self._raw(X, spelling or self.spelling)
        size = max(_CHUNK_CELLS // self.features.count // 64, 1) * 64

        def chunk(number: int) -> NDArray[np.float32]:
            return self.committee.outputs(self.features.transform(raw[number * size : (number + 1) * size]))

        if len(raw) <= size:
            return chunk(0)
        return np.concatenate(map_on_threads(chunk, -(-len(raw) // size), len(raw) * self.committee.weight_count))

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
        networks = [asdict(network.architecture) | {"weights": network.weights} for network in self.committee.networks]
        classes = self.classes.tolist() if self.classes is not None and self.classes.dtype.hasobject else self.classes
        contents = vars(self) | {"features": asdict(self.features), "committee": networks, "classes": classes}
        write_archive(Path(path), FORMAT, VERSION, contents)

    def export(self, path: str | PathLike[str]) -> None:
        """Write ONNX that includes the preprocessing."""
        from evoframe.estimators.onnx import export

        export(self, Path(path))

    def __repr__(self) -> str:
        job = "regression" if self.classes is None else f"{len(self.classes)} classes"
        shapes = ", ".join(dict.fromkeys(str(network.architecture) for network in self.committee.networks))
        return (
            f"Model({job}, {len(self.features.columns)} columns, {len(self.committee.networks)} networks of {shapes})"
        )

    def _raw(self, X: Any, spelling: Spelling) -> Raw:
        columns = self.features.columns
        if isinstance(X, pd.DataFrame) and self.named:
            return raw_cells(columns, _match(X.rename(columns=str), [column.name for column in columns]), spelling)
        cells = X if isinstance(X, pd.DataFrame | np.ndarray) else np.array(X, object)
        names = self.names
        if self.target and cells.shape[1:] != (len(names),):
            names = [name for name in names if name != self.target]
        if cells.shape[1:] != (len(names),):
            raise EvoframeError(f"The model takes rows of {len(names)} columns, and got the shape {cells.shape}.")
        if (
            isinstance(cells, np.ndarray)
            and cells.dtype.kind in "fiu"
            and len(columns) == len(names)
            and self.features.is_numeric
        ):
            return cells
        return raw_cells(columns, pd.DataFrame(cells).set_axis(names, axis=1), spelling)


def load_model(path: str | PathLike[str]) -> Model:
    """Read a file that `evoframe fit` or an estimator's `save` wrote. It runs no code from the file."""
    return read_archive(Path(path), FORMAT, VERSION, _build)


def _build(contents: dict[str, Any]) -> Model:
    features = Features(
        **contents["features"] | {"columns": [Column(**each) for each in contents["features"]["columns"]]}
    )
    networks = [Network.from_dict(each) for each in contents["committee"]]
    classes = np.array(contents["classes"], object) if isinstance(contents["classes"], list) else contents["classes"]
    parts: dict[str, Any] = {
        "features": features,
        "committee": Committee(networks),
        "classes": classes,
        "spelling": Spelling(*contents["spelling"]),
    }
    return Model(**contents | parts)


def _match(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """These columns, by their exact names or else by names that differ in case alone."""
    loose = {name.strip().casefold(): name for name in frame.columns if name not in names}
    found = {name: name if name in frame.columns else loose.get(name.casefold()) for name in names}
    if missing := [name for name in names if found[name] is None]:
        raise EvoframeError(f"The model needs columns that are missing here: {', '.join(map(repr, missing))}.")
    if (matched := frame[list(found.values())]).shape[1] != len(names):
        raise EvoframeError(f"The column {matched.columns[matched.columns.duplicated()][0]!r} stands twice.")
    return matched.set_axis(list(names), axis=1)
