"""Named variables in a box of genes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.encodings.box import tasks_for

Genes = NDArray[np.intp]

_TIE_BREAK = 1e-12


class Named:
    """Tasks share the gene of a number by its name, and each scales it to its own bounds.

    A choice has a gene for each option, and takes the option with the highest. So no operator sees an order in them.
    """

    def start(self, context: ef.Context) -> None:
        self._spaces = [task.space.variables for task in tasks_for(context, "named")]
        self._options: dict[str, ef.Choice] = {}
        self._numbers: dict[tuple[str, int | None], int] = {}
        self._places = [{name: self._genes_of(name, space[name]) for name in space} for space in self._spaces]
        self.genes = [np.sort(np.concatenate(list(places.values()))) for places in self._places]
        self.lower = np.zeros(len(self._numbers))
        self.upper = np.ones(len(self._numbers))

    def sample(self, count: int, rng: np.random.Generator) -> ef.Genomes:
        return rng.random((count, len(self.lower)))

    def decode(self, genomes: ef.Genomes, task: int) -> list[dict[str, Any]]:
        columns = []
        for name, variable in self._spaces[task].items():
            genes = genomes[:, self._places[task][name]]
            if isinstance(variable, ef.Choice):
                columns.append([variable.options[place] for place in _highest(genes, genomes[:, self.genes[task]])])
            else:
                columns.append(variable.from_unit(genes[:, 0]).tolist())
        return [dict(zip(self._spaces[task], values, strict=True)) for values in zip(*columns, strict=True)]

    def encode(self, solutions: Sequence[Mapping[str, Any]], genomes: ef.Genomes, task: int) -> ef.Genomes:
        encoded = genomes.copy()
        for name, variable in self._spaces[task].items():
            genes = self._places[task][name]
            values = [solution[name] for solution in solutions]
            if isinstance(variable, ef.Choice):
                chosen = np.array([variable.place(value) for value in values])
                encoded[:, genes] = np.where(chosen[:, None] == np.arange(len(genes)), 0.75, 0.25)
            else:
                encoded[:, genes[0]] = variable.to_unit(np.array(values, np.float64))
        return encoded

    def _genes_of(self, name: str, variable: ef.Real | ef.Choice) -> Genes:
        """Equal options of one name share a gene."""
        keys: list[tuple[str, int | None]] = [(name, None)]
        if isinstance(variable, ef.Choice):
            known = self._options.setdefault(name, variable)
            known = ef.Choice([*known.options, *(each for each in variable.options if not known.allows(each))])
            self._options[name] = known
            keys = [(name, known.place(option)) for option in variable.options]
        return np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys])


def _highest(genes: ef.Genomes, all_genes: ef.Genomes) -> list[int]:
    """Genes tie when they are clipped to a bound. The first must not win then, so a hash of the genome decides."""
    hashes = np.sin(1e4 * (1 + all_genes.sum(axis=1, keepdims=True)) * np.arange(1, genes.shape[1] + 1) ** 2)
    return (genes + _TIE_BREAK * hashes).argmax(axis=1).tolist()  # type: ignore[no-any-return]
