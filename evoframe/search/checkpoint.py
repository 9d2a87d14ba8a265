"""A run's state in one file: a NumPy .npz of arrays, with a JSON manifest that says where each belongs."""

import json
import os
import time
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.files import atomic_write
from evoframe.search.fingerprint import fingerprint

FORMAT, VERSION = "evoframe checkpoint", 1

_SHORTEST_INTERVAL = 1.0  # Seconds.
_RUNNING_PER_SAVING = 20  # So saving takes at most 5% of a run.


class Checkpoint:
    """`identify` gives all that makes this run the one it is, by name."""

    def __init__(self, path: str | os.PathLike[str], identify: Callable[[], Mapping[str, Any]]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise EvoframeError(f"checkpoint must be a file's path, such as 'run.ckpt', not {path!r}.")
        self.path, self._identify = Path(path).expanduser(), identify
        self._first_identity = self._identity()
        self._due = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def save(self, state: dict[str, Any]) -> None:
        started = time.monotonic()
        arrays: dict[str, Any] = {}
        # An objective may change what it captures, say by logging its calls. Then a new process finds it as
        # it first was, and this one as it is now.
        identities = [self._first_identity, self._identity()]
        packed = {key: value if key == "history" else _pack(value, arrays, key) for key, value in state.items()}
        manifest = {"format": FORMAT, "version": VERSION, "identities": identities, "state": packed}
        with atomic_write(self.path) as file:
            np.savez(file, manifest=np.frombuffer(json.dumps(manifest).encode(), np.uint8), **arrays)
        finished = time.monotonic()
        self._due = finished + max(_SHORTEST_INTERVAL, _RUNNING_PER_SAVING * (finished - started))

    def load(self, seed: int | None) -> dict[str, Any] | None:
        """The saved state, or None if there is no file yet. A seed of None accepts the file's."""
        if not self.path.exists():
            return None
        identities, state = self._read()
        ours = self._first_identity
        identities = [_adopting_versions(identity, ours) for identity in identities]
        theirs = identities[0]
        differences = [] if seed in (None, state["seed"]) else [f"the seed was {state['seed']} and is {seed}"]
        if ours not in identities:
            differences += [
                _difference(key, theirs.get(key), ours.get(key))
                for key in theirs | ours
                if theirs.get(key) != ours.get(key)
            ]
        if differences:
            raise EvoframeError(
                f"The checkpoint {self.path} belongs to another run: {'; '.join(differences[:4])}. "
                "Restore those, or use another file."
                + " If an objective still gives the same costs, say so with ef.Task(..., version='1')."
                * ("objective" in str(differences))
            )
        self._first_identity = theirs
        return state

    def _identity(self) -> dict[str, str]:
        return {key: fingerprint(value) for key, value in self._identify().items() if value is not None}

    def _read(self) -> tuple[list[dict[str, str]], dict[str, Any]]:
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                manifest = json.loads(arrays["manifest"].tobytes(), object_hook=lambda item: _unpack(item, arrays))
            if manifest["format"] != FORMAT:
                raise ValueError(f"it holds the format {manifest['format']!r}")
            if manifest["version"] <= VERSION:
                return manifest["identities"], manifest["state"]
        except (
            OSError,
            EOFError,
            KeyError,
            TypeError,
            ValueError,
            RuntimeError,
            MemoryError,
            zipfile.BadZipFile,
        ) as error:
            raise EvoframeError(
                f"{self.path} is damaged, or is not an evoframe checkpoint ({error}). It was left as it is."
            ) from error
        raise EvoframeError(
            f"The checkpoint {self.path} has format version {manifest['version']}. Upgrade evoframe to open it."
        )


def is_plain(value: object) -> bool:
    """Whether a checkpoint can hold it."""
    try:
        _pack(value, {}, "")
    except EvoframeError:
        return False
    return True


def _adopting_versions(theirs: dict[str, str], ours: dict[str, str]) -> dict[str, str]:
    """Where a task has been given a version since, that label stands for the code it was known by."""
    new = {
        key: label
        for key, label in ours.items()
        if key.endswith("'s version") and key.startswith("task") and key not in theirs
    }
    replaced = {key.replace("version", role) for key in new for role in ("objective", "gradient")}
    return {key: value for key, value in theirs.items() if key not in replaced} | new


def _difference(key: str, was: str | None, now: str | None) -> str:
    if f"{was}{now}".count("#"):
        return f"the {key} changed"
    return f"the {key} was {was or 'not set'} and is {now or 'not set'}"


def _pack(value: Any, arrays: dict[str, NDArray[Any]], place: str) -> Any:
    """The value as JSON, with its arrays moved to `arrays`. Whatever would not come back the same is refused."""
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        name = f"array{len(arrays)}"
        arrays[name] = np.asarray(value)
        return {"$array" if isinstance(value, np.ndarray) else "$scalar": name}
    if isinstance(value, list | tuple):
        items = [_pack(item, arrays, place) for item in value]
        return items if isinstance(value, list) else {"$tuple": items}
    if type(value) is dict and all(isinstance(key, str) and not key.startswith("$") for key in value):
        return {key: _pack(item, arrays, f"{place}[{key!r}]") for key, item in value.items()}
    if value is None or isinstance(value, int | float | str):
        return value
    raise EvoframeError(
        f"A checkpoint cannot hold {value!r:.80}, found in {place}. "
        "A part's state may hold arrays, numbers, text, lists, tuples, and dicts with text keys."
    )


def _unpack(item: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Any:
    match item:
        case {"$array": name}:
            return arrays[name]
        case {"$scalar": name}:
            return arrays[name][()]
        case {"$tuple": items}:
            return tuple(items)
    return item
