"""A run's state in one file, and the check that it is this run's."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from evoframe.errors import EvoframeError
from evoframe.storage.archives import blaming_the_file, read_archive, write_archive
from evoframe.storage.identity import fingerprint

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
        # An objective may change what it captures, say by logging its calls. Then a new process finds it as
        # it first was, and this one as it is now.
        identities = [self._first_identity, self._identity()]
        history = state.pop("history")
        try:
            write_archive(self.path, FORMAT, VERSION, state, identities=identities, history=history)
        finally:
            finished = time.monotonic()
            self._due = finished + max(_SHORTEST_INTERVAL, _RUNNING_PER_SAVING * (finished - started))

    def load(self, seed: int | None) -> dict[str, Any] | None:
        """The saved state, or None if there is no file yet. A seed of None accepts the file's."""
        if not self.path.exists():
            return None
        state, ours = read_archive(self.path, FORMAT, VERSION, dict), self._first_identity
        with self.reading():
            identities = [_adopting_versions(identity, ours) for identity in state["identities"]]
            theirs, their_seed = identities[0], int(state["seed"])
        differences = [] if seed in (None, their_seed) else [f"the seed was {their_seed} and is {seed}"]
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

    def reading(self) -> AbstractContextManager[None]:
        return blaming_the_file(self.path, FORMAT)

    def _identity(self) -> dict[str, str]:
        return {key: fingerprint(value) for key, value in self._identify().items() if value is not None}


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
