"""An algorithm that keeps proposing solutions that are in the cache is given some that are not.

Repeats cost no evaluations, so without this a run could spin for ever, or end with most of a small space unseen.
"""

from collections.abc import Callable, Iterator

import numpy as np

from evoframe.arrays import Genomes, Indices
from evoframe.parts.guards.base import GuardedEncoding
from evoframe.search.evaluation.cache import EvaluationCache
from evoframe.tasks.spaces import Solutions

REPEATS_PER_UNSEEN = 10
"""An algorithm may propose this many solutions for each new one, before it is given any."""
PATIENCE = 100
"""The repeats beyond that allowance at which unseen solutions are added."""

_TRIES = 4  # Candidates for each solution that is wanted.
_CHUNK = 256


class UnseenSolutions:
    """Finds genomes whose solutions a task's cache does not have."""

    def __init__(
        self, cache: EvaluationCache, encoding: GuardedEncoding, task: int, decode: Callable[[Genomes], Solutions]
    ) -> None:
        self._cache = cache
        self._encoding = encoding
        self._task = task
        self._decode = decode
        self._listed = 0  # So many of the space's first solutions are known to be in the cache.

    def find_repeats(self, genomes: Genomes) -> Indices:
        """Return the rows whose solutions are in the cache."""
        return np.flatnonzero([key in self._cache.rows for key in self._cache.hash(self._decode(genomes))])

    def find(self, near: Genomes, count: int, rng: np.random.Generator) -> Genomes:
        """Return up to `count` unseen genomes, as close to these as will do. There may be none in reach."""
        found: dict[bytes, Genomes] = {}
        for genomes in self._draw_candidates(near, _TRIES * count, rng):
            keys = self._cache.hash(self._decode(genomes))
            found |= {key: genome for key, genome in zip(keys, genomes, strict=True) if key not in self._cache.rows}
            if len(found) >= count:
                break
        return np.array([*found.values()][:count], near.dtype).reshape(-1, near.shape[1])

    def _draw_candidates(self, near: Genomes, tries: int, rng: np.random.Generator) -> Iterator[Genomes]:
        """Yield neighbours that differ in 1, 2, 4 or more genes, then random genomes, and then the space in order."""
        genes = int(self._encoding.reads[self._task].sum())
        for doubling in range(genes.bit_length() - 1):
            if len(neighbours := self._perturb(rng.choice(near, tries), 2**doubling / genes, rng)):
                yield neighbours
        hosts = self._encoding.sample(_CHUNK, rng)
        yield hosts
        if self._encoding.tags.encode:
            yield from self._list_space(hosts)

    def _perturb(self, genomes: Genomes, rate: float, rng: np.random.Generator) -> Genomes:
        """Draw each gene anew with this probability or, in an order, move it to a random place."""
        encoding, length = self._encoding, genomes.shape[1]
        is_changed = rng.random(genomes.shape) < rate
        if encoding.tags.is_order:
            places = np.where(is_changed, rng.uniform(-1, length, genomes.shape), np.arange(length))
            genomes = np.take_along_axis(genomes, places.argsort(axis=1), axis=1)
        else:
            genomes = np.where(is_changed, encoding.sample(len(genomes), rng), genomes)
        is_valid = encoding.tags.is_valid
        return genomes[np.asarray(encoding.call(is_valid, genomes), np.bool_)] if is_valid else genomes

    def _list_space(self, hosts: Genomes) -> Iterator[Genomes]:
        """Yield the space's first solutions. Of one more than the cache holds, at least one is unseen."""
        space = self._cache.space
        for first in range(self._listed, len(self._cache.rows) + 1, _CHUNK):
            last = int(min(first + _CHUNK, space.count))
            solutions = space.batch([space.solution_at(number) for number in range(first, last)])
            genomes = self._encoding.encode(solutions, hosts[: last - first], self._task)
            if first == self._listed and len(self.find_repeats(genomes)) == _CHUNK:
                self._listed = last
            yield genomes
