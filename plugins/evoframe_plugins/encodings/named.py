"""This encoding holds named variables in a box of genes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.encodings.box import check_width, tasks_for

Genes = NDArray[np.intp]

_CHOSEN, _PASSED_OVER = 0.75, 0.25  # The genes that are written for the options of a choice.
_FINEST_GRID = 1e-15
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, the usual multiplier for a hash.


class Layout:
    """Says where a task's variables lie among the genes that it reads, for a solver that treats choices as choices."""

    def __init__(self, space: Mapping[str, ef.Real | ef.Choice], places: Mapping[str, Genes], genes: Genes) -> None:
        own = {name: np.searchsorted(genes, places[name]) for name in space}
        self._genes = len(genes)
        self._numbers = [(own[name][0], each) for name, each in space.items() if not isinstance(each, ef.Choice)]
        self.choices = [own[name] for name, each in space.items() if isinstance(each, ef.Choice)]
        self.sizes = list(map(len, self.choices))

    @property
    def grid(self) -> Reals:
        """The share of each gene that a whole number has, or 0. On a log scale it is that of the largest."""
        grid = np.zeros(self._genes)
        for gene, variable in self._numbers:
            if isinstance(variable, ef.Integer):
                share = 1 - variable.to_unit(np.array([variable.upper - 0.5])).item()
                grid[gene] = 1 / round(1 / max(share, _FINEST_GRID))
        return grid

    def designs(self, points: Reals) -> tuple[Reals, Genes]:
        """Return the numbers' genes, each integer's in the middle of its share, and the chosen options' places."""
        numbers = np.empty((len(points), len(self._numbers)))
        for column, (gene, variable) in enumerate(self._numbers):
            is_whole = isinstance(variable, ef.Integer)
            numbers[:, column] = variable.to_unit(variable.from_unit(points[:, gene])) if is_whole else points[:, gene]
        return numbers, np.column_stack([_highest(points[:, genes], points) for genes in self.choices])

    def points(self, numbers: Reals, options: Genes) -> Reals:
        points = np.full((len(numbers), self._genes), _PASSED_OVER)
        points[:, [gene for gene, _ in self._numbers]] = numbers
        for genes, chosen in zip(self.choices, options.T, strict=True):
            points[np.arange(len(points)), genes[chosen]] = _CHOSEN
        return points


class Named:
    """Tasks share the gene of a number by its name, and each scales it to its own bounds.

    A choice has a gene for each option, and takes the option with the highest. So no operator sees an order in them.
    """

    def start(self, context: ef.Context) -> None:
        self._spaces = [task.space.variables for task in tasks_for(context, "named")]
        for task, space in zip(context.tasks, self._spaces, strict=True):
            for name, each in space.items():
                if isinstance(each, ef.Real) and not each.log:
                    check_width(task, f"for {name}", each.lower, each.upper, is_whole=isinstance(each, ef.Integer))
        self._options: dict[str, ef.Choice] = {}
        self._numbers: dict[tuple[str, int | None], int] = {}
        self._places = [{name: self._genes_of(name, space[name]) for name in space} for space in self._spaces]
        self.genes = [np.sort(np.concatenate(list(places.values()))) for places in self._places]
        self._layouts = list(map(Layout, self._spaces, self._places, self.genes))
        self.lower = np.zeros(len(self._numbers))
        self.upper = np.ones(len(self._numbers))

    def layout(self, task: int) -> Layout:
        return self._layouts[task]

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
                encoded[:, genes] = np.where(chosen[:, None] == np.arange(len(genes)), _CHOSEN, _PASSED_OVER)
            else:
                encoded[:, genes[0]] = variable.to_unit(np.array(values, np.float64))
        return encoded

    def _genes_of(self, name: str, variable: ef.Real | ef.Choice) -> Genes:
        """Return a variable's genes. Equal options of one name share a gene."""
        keys: list[tuple[str, int | None]] = [(name, None)]
        if isinstance(variable, ef.Choice):
            known = self._options.setdefault(name, variable)
            known = ef.Choice([*known.options, *(each for each in variable.options if not known.allows(each))])
            self._options[name] = known
            keys = [(name, known.place(option)) for option in variable.options]
        return np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys])


def _highest(genes: ef.Genomes, all_genes: ef.Genomes) -> list[int]:
    """Return each row's highest gene. Genes tie when they are clipped to a bound, and a hash then decides."""
    words = np.ascontiguousarray(all_genes, np.float64).view(np.uint64)
    mixed = (words.sum(axis=1, keepdims=True) + np.arange(genes.shape[1], dtype=np.uint64)) * _MIXER
    mixed = (mixed ^ mixed >> np.uint64(32)) * _MIXER
    is_highest = genes == genes.max(axis=1, keepdims=True)
    return np.where(is_highest, mixed | np.uint64(1), 0).argmax(axis=1).tolist()  # type: ignore[no-any-return]
