"""The cache holds the values of every solution that a discrete task has evaluated, so that none is paid for twice."""

from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import frozen, kernel
from evoframe.search.batch import FAILED, TaskBatch
from evoframe.tasks.outcomes import Values
from evoframe.tasks.spaces import Solutions, Space

_ATTEMPTS = 3  # For a solution whose evaluation fails.


class EvaluationCache:
    """Knows each solution by a hash of 128 bits, which no two solutions of one run share."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.rows: dict[bytes, int] = {}
        """Each solution's row in the table of values, by its hash. It only grows, so a save needs only its end."""
        self.attempts: dict[str, int] = {}
        """The number of times that each failing solution has failed, by its hash."""
        self._values: Values = np.empty(0)

    @property
    def is_complete(self) -> bool:
        return len(self.rows) >= self.space.count

    def hash(self, solutions: Solutions) -> list[bytes]:
        words = np.empty((len(solutions), 2), np.uint64)
        _hash(frozen(self.space.codes(solutions), np.int64), words)
        return _as_bytes(words)

    def drop_seen(self, batch: TaskBatch) -> None:
        """Leave only new solutions in the batch, each once, and point its `places` at the table of values."""
        rows, new, kept, places = self.rows, dict[bytes, int](), [], []
        for at, key in enumerate(self.hash(batch.solutions)):
            place = rows.get(key, new.get(key))
            if place is None:
                place = new[key] = len(rows) + len(new)
                kept.append(at)
            places.append(place)
        batch.places = np.array(places) if batch.places is None else np.take(places, batch.places)
        batch.genomes, batch.hashes = batch.genomes.take(kept, 0), list(new)
        is_array = isinstance(batch.solutions, np.ndarray)
        batch.solutions = batch.solutions.take(kept, 0) if is_array else [batch.solutions[at] for at in kept]

    def add(self, batch: TaskBatch) -> Values:
        """Add a batch's values, and return those of its `places`. A solution that failed gets a few more attempts."""
        assert batch.places is not None
        values = np.empty(0) if batch.values is None else batch.values
        self._write(values)
        proposed = self._values.take(batch.places, 0)
        hashes = batch.hashes
        if batch.status is not None:
            retried = [row for row in batch.rows(FAILED).tolist() if self._may_retry(hashes[row].hex())]
            hashes = [key for row, key in enumerate(hashes) if row not in retried]
            self._write(np.delete(values, retried, 0))
        self._index(hashes)
        return proposed

    def save(self, first: int) -> dict[str, Any]:
        """Return the entries from this one on."""
        latest = list(islice(reversed(self.rows), len(self.rows) - first))
        hashes = np.frombuffer(b"".join(reversed(latest)), np.uint64).reshape(-1, 2)
        return {"hashes": hashes, "values": self._values[first : len(self.rows)]}

    def restore(self, hashes: NDArray[np.uint64], values: Values) -> None:
        """Add entries that `save` gave."""
        self._write(values)
        self._index(_as_bytes(hashes))

    def _write(self, values: Values) -> None:
        """Put values in the table after the last entry's."""
        start, end = len(self.rows), len(self.rows) + len(values)
        if values.ndim > self._values.ndim:  # Until now every evaluation failed, so the columns were not known.
            self._values = np.full((len(self._values), *values.shape[1:]), np.nan)
        if end > len(self._values):
            self._values = np.resize(self._values, (2 * end, *self._values.shape[1:]))
        self._values[start:end] = values if values.ndim == self._values.ndim else np.nan

    def _index(self, hashes: list[bytes]) -> None:
        self.rows.update(zip(hashes, range(len(self.rows), len(self.rows) + len(hashes)), strict=True))

    def _may_retry(self, name: str) -> bool:
        self.attempts[name] = self.attempts.get(name, 0) + 1
        return self.attempts[name] < _ATTEMPTS


def _as_bytes(words: NDArray[np.uint64]) -> list[bytes]:
    return words.view("V16").ravel().tolist()  # type: ignore[no-any-return]


@kernel
def _hash(codes: NDArray[np.int64], hashes: NDArray[np.uint64]) -> None:
    """Mix each place by SplitMix64's finaliser, and sum over the places, so that they can be mixed side by side."""
    for row in range(len(codes)):
        first = second = np.uint64(0)
        for place in range(codes.shape[1]):
            word = np.uint64(codes[row, place]) + np.uint64(place + 1) * np.uint64(0x9E3779B97F4A7C15)
            word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            word ^= word >> np.uint64(31)
            first += word
            second += (word & np.uint64(0xFFFFFFFF)) * (word >> np.uint64(32))
        hashes[row, 0] = first
        hashes[row, 1] = second
