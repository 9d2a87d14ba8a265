"""The values of every solution that a discrete task has evaluated, so that none is paid for twice."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import frozen, inlined, kernel
from evoframe.parts.population import Indices
from evoframe.tasks.outcomes import Values

Hashes = NDArray[np.uint64]
"""Two words for each solution. At 128 bits, two solutions of one run never have the same."""

_EMPTY = -1
_ATTEMPTS = 3


class Seen:
    """A hash table over two arrays that only grow, so a checkpoint need save only their ends."""

    def __init__(self) -> None:
        self.count = 0
        self.attempts: dict[str, int] = {}
        """For the hash of each solution that has failed, how often it has."""
        self._hashes: Hashes = np.empty((0, 2), np.uint64)
        self._values: Values = np.empty(0)
        self._slots = np.full(16, _EMPTY, np.intp)

    def look_up(self, codes: NDArray[np.int64]) -> tuple[Indices, Indices, Hashes]:
        """The rows of the new solutions, each solution's entry once those have been added, and their hashes."""
        hashes = np.empty((len(codes), 2), np.uint64)
        entries, new = np.empty((2, len(codes)), np.intp)
        _hash(frozen(codes, np.int64), hashes)
        slots = np.full(1 << (2 * len(codes)).bit_length(), _EMPTY, np.intp)
        found = _look_up(self._slots, self._hashes, self.count, hashes, slots, entries, new)
        return new[:found], entries, hashes.take(new[:found], 0)

    def add(self, hashes: Hashes, values: Values) -> None:
        start, end = self.count, self.count + len(hashes)
        if start == end:
            return
        if values.ndim > self._values.ndim:  # Until now every evaluation failed, so the columns were not known.
            self._values = np.full((len(self._hashes), *values.shape[1:]), np.nan)
        if end > len(self._hashes):
            self._grow(2 * end)
        self._hashes[start:end] = hashes
        self._values[start:end] = values if values.ndim == self._values.ndim else np.nan
        self.count = end
        _insert(self._slots, self._hashes, start, end)

    def settle(self, hashes: Hashes, values: Values, failed: list[int], entries: Indices) -> Values:
        """Add the new solutions, and give the values of these entries. One that failed gets a few more attempts."""
        retried = [row for row in failed if self._may_retry(hashes[row].tobytes().hex())]
        if retried:
            gaps = self.count + np.sort(retried)
            is_retried = np.isin(entries, gaps)
            self.add(np.delete(hashes, retried, 0), np.delete(values, retried, 0))
            found = np.full((len(entries), *self._values.shape[1:]), np.nan)
            found[~is_retried] = self._values[(entries - np.searchsorted(gaps, entries))[~is_retried]]
            return found
        self.add(hashes, values)
        return self._values.take(entries, 0)

    def _may_retry(self, name: str) -> bool:
        self.attempts[name] = self.attempts.get(name, 0) + 1
        return self.attempts[name] < _ATTEMPTS

    def since(self, start: int) -> dict[str, Any]:
        return {"hashes": self._hashes[start : self.count], "values": self._values[start : self.count]}

    def _grow(self, capacity: int) -> None:
        self._hashes = np.resize(self._hashes, (capacity, 2))
        self._values = np.resize(self._values, (capacity, *self._values.shape[1:]))
        self._slots = np.full(1 << (2 * capacity).bit_length(), _EMPTY, np.intp)
        _insert(self._slots, self._hashes, 0, self.count)


@inlined
def _mix(word: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def _hash(codes: NDArray[np.int64], hashes: Hashes) -> None:
    """Sums over the places, so that the places can be mixed side by side."""
    for row in range(len(codes)):
        first = second = np.uint64(0)
        for place in range(codes.shape[1]):
            word = _mix(np.uint64(codes[row, place]) + np.uint64(place + 1) * np.uint64(0x9E3779B97F4A7C15))
            first += word
            second += (word & np.uint64(0xFFFFFFFF)) * (word >> np.uint64(32))
        hashes[row, 0] = first
        hashes[row, 1] = second


@inlined
def _slot_of(slots: Indices, hashes: Hashes, first: np.uint64, second: np.uint64) -> int:
    """Where this hash is, or else the empty slot where it belongs."""
    slot = np.intp(first >> np.uint64(1)) & (len(slots) - 1)
    while slots[slot] != _EMPTY and not (hashes[slots[slot], 0] == first and hashes[slots[slot], 1] == second):
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def _insert(slots: Indices, hashes: Hashes, start: int, end: int) -> None:
    for entry in range(start, end):
        slots[_slot_of(slots, hashes, hashes[entry, 0], hashes[entry, 1])] = entry


@kernel
def _look_up(
    slots: Indices, known: Hashes, count: int, hashes: Hashes, batch_slots: Indices, entries: Indices, new: Indices
) -> int:
    found = 0
    for row in range(len(hashes)):
        entries[row] = slots[_slot_of(slots, known, hashes[row, 0], hashes[row, 1])]
        if entries[row] != _EMPTY:
            continue
        slot = _slot_of(batch_slots, hashes, hashes[row, 0], hashes[row, 1])
        if batch_slots[slot] == _EMPTY:
            batch_slots[slot] = row
            entries[row] = count + found
            new[found] = row
            found += 1
        else:
            entries[row] = entries[batch_slots[slot]]
    return found
