"""Parts as a run calls them: inputs are read-only, outputs are checked, and an error names its part."""

import copy
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from evoframe.errors import EvoframeError, NewerFormatError, PartError, unwrap
from evoframe.jit import freeze, frozen, kernel
from evoframe.parts.contracts import Abilities, Context, CrossoverAbilities, EncodingAbilities, Genomes, RmpAbilities
from evoframe.parts.mating import Matings, draw_donors
from evoframe.parts.population import Indices, Offspring, Population, Proposal
from evoframe.parts.records import Records
from evoframe.parts.registry import BUILT_IN, Entry
from evoframe.storage.archives import is_plain
from evoframe.storage.identity import Identity, fingerprint, instructions
from evoframe.tasks.base import BaseTask, Solutions

_OPERATORS = ("crossover", "mutation", "selection", "rmp")
_RATE_BOUNDS = frozen([0.0]), frozen([1.0])


@dataclass
class Shared:
    """What the guards of one run have in common."""

    tasks: Sequence[BaseTask]
    records: Records
    encoding: "GuardedEncoding" = field(init=False)
    has_built_in_algorithm: bool = False


class Guard:
    """Holds the run's own copy of a part, so that one object can serve many runs."""

    def __init__(self, entry: Entry, part: Any, shared: Shared) -> None:
        self.entry = entry
        self.shared = shared
        self.original = part
        self.is_built_in = entry.origin == BUILT_IN
        self.is_trusted = False
        """A built-in operator has passed the conformance suite. Among other built-in parts, it goes unchecked."""
        try:
            self.part: Any = part if isinstance(part, partial) else copy.deepcopy(part)
        except Exception as error:
            raise self.fault(
                f"cannot be copied ({error}), and a run works on its own copy of each part. "
                f"Make what {_uncopyable(part)} holds in start(context), not in the constructor."
            ) from error

    @property
    def revision(self) -> int:
        return Abilities.of(self.part).revision

    def start(self, context: Context) -> None:
        if start := Abilities.of(self.part).start:
            self.call(start, context)
        if self.is_built_in and self.entry.kind in _OPERATORS and self.shared.has_built_in_algorithm:
            encoding = self.shared.encoding
            abilities = encoding.abilities
            keeps_genomes_valid = not abilities.is_valid or self.entry.name in (abilities.crossover, abilities.mutation)
            self.is_trusted = encoding.is_built_in and keeps_genomes_valid

    def identify(self, identity: Identity, role: str) -> None:
        """Add its name, and its settings as they were given."""
        part = self.original
        given = part.keywords if isinstance(part, partial) else getattr(part, "__dict__", {})
        identity.add(role, {"name": self.entry.name})
        for setting in self.entry.parameters:
            value = given.get(setting.name, setting.default)
            is_default = fingerprint(value) == fingerprint(self.entry.default(setting))
            identity.add(role, {setting.name: value}, optional=is_default)
        if not self.is_built_in:
            if any(setting.name not in given for setting in self.entry.parameters):  # It keeps some under other names.
                identity.add(role, {name: value for name, value in given.items() if name != "state"})
            identity.add(role, {"origin": self.entry.origin})
            identity.add(role, {"revision": self.revision}, optional=self.revision == 1)
            # Another version of Python has other bytecode, and so does not compare it.
            name = f"code on Python {sys.version_info.major}.{sys.version_info.minor}"
            identity.add(role, {name: instructions(unwrap(self.entry.factory))}, optional=True)

    def saved(self) -> dict[str, Any]:
        """The attributes for a checkpoint: `state`, and any other plain data that a user's part keeps beside it."""
        attributes = {} if self.is_built_in else getattr(self.part, "__dict__", {})
        saved = {name: value for name, value in attributes.items() if is_plain(value)}
        state = Abilities.of(self.part).state
        return saved if state is None else saved | {"state": state}

    def restore(self, saved: dict[str, Any], revision: int) -> None:
        if revision > self.revision:
            raise NewerFormatError(f"holds revision {revision} of the {self.entry.label}")
        upgrade = Abilities.of(self.part).upgrade
        if upgrade and revision < self.revision:
            saved = saved | {"state": upgrade(saved["state"], revision)}
        for name, value in saved.items():
            setattr(self.part, name, value)

    def call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except EvoframeError as error:
            error.is_refusal = not isinstance(error, PartError)
            raise
        except Exception as error:
            hint = " A part's inputs are read-only: change a copy." if "read-only" in str(error) else ""
            raise self.fault(f"raised {error!r}.{hint}") from error

    def fault(self, complaint: str) -> PartError:
        return PartError(f"The {self.entry.label} {complaint}")

    def as_array(self, what: str, returned: Any, dtype: Any, *shapes: tuple[int, ...]) -> NDArray[Any]:
        try:
            array = np.asarray(returned)
            if array.dtype != dtype:
                array = array.astype(dtype, casting="same_kind")
        except (TypeError, ValueError) as error:
            raise self.fault(f"must return {what} as an array of {np.dtype(dtype)}, not {returned!r:.80}.") from error
        if array.shape not in shapes:
            raise self.fault(f"returned {what} shaped {array.shape}, not {' or '.join(map(str, shapes))}.")
        return array

    def as_genomes(self, returned: Any, *batch: int) -> Genomes:
        """Checked genomes, as one read-only table."""
        encoding = self.shared.encoding
        if self.is_trusted:
            encoding.last_checked = freeze(returned if returned.ndim == 2 else returned.reshape(-1, returned.shape[2]))
            return encoding.last_checked
        # An algorithm often proposes what its last operator returned. A user's operator may have fed that one anything.
        checked = encoding.last_checked
        if checked is not None and returned is checked and batch == (len(checked),) and self.entry.kind == "algorithm":
            return checked
        lower, upper = encoding.lower, encoding.upper
        genomes = frozen(self.as_array("genomes", returned, lower.dtype, (*batch, len(lower))))
        if genomes.ndim > 2:
            genomes = genomes.reshape(-1, len(lower))
        if not _within(genomes, lower, upper):
            row, gene = np.argwhere(~((genomes >= lower) & (genomes <= upper)))[0]
            raise self.fault(
                f"returned {genomes[row, gene]} for gene {gene}, whose bounds are {lower[gene]} and {upper[gene]}."
            )
        if encoding.abilities.is_valid and not np.all(valid := encoding.call(encoding.abilities.is_valid, genomes)):
            raise self.fault(f"returned a genome that the encoding does not allow: {genomes[np.argmin(valid)]!s:.200}.")
        encoding.last_checked = genomes
        return genomes

    def as_indices(self, what: str, returned: ArrayLike, count: int, limit: int) -> Indices:
        indices = frozen(self.as_array(what, returned, np.intp, (count,)))
        if not _below(indices, limit):
            raise self.fault(f"returned {what} from {indices.min()} to {indices.max()}, outside 0 to {limit - 1}.")
        return indices


class GuardedEncoding(Guard):
    """Operators get the encoding itself, `part`, with its bounds made read-only."""

    last_checked: Genomes | None = None

    def start(self, context: Context) -> None:
        super().start(context)
        self.abilities = EncodingAbilities.of(self.part)
        lower, upper = np.asarray(getattr(self.part, "lower", None)), np.asarray(getattr(self.part, "upper", None))
        if lower.ndim != 1 or not lower.size or lower.dtype.kind not in "biuf" or lower.shape != upper.shape:
            raise self.fault("must set lower and upper in start(), each an array with a number for every gene.")
        self.lower = self.part.lower = frozen(lower)
        self.upper = self.part.upper = frozen(upper, lower.dtype)

    @cached_property
    def reads(self) -> NDArray[np.bool_]:
        """Shaped (tasks, genes): whether the task's solution depends on the gene."""
        reads = np.zeros((len(self.shared.tasks), len(self.lower)), np.bool_)
        genes: Any = self.abilities.genes
        try:
            for task, row in enumerate(reads):
                row[slice(None) if genes is None else genes[task]] = True
        except (TypeError, LookupError) as error:
            raise self.fault(
                "has an attribute genes, which must list for each task the indices that it reads."
            ) from error
        return reads

    def sample(self, count: int, rng: Generator) -> Genomes:
        return self.as_genomes(self.call(self.part.sample, count, rng), count)

    def decode(self, genomes: Genomes, task: int) -> Solutions:
        solutions = self.call(self.part.decode, frozen(genomes), task)
        if not hasattr(solutions, "__len__") or len(solutions) != len(genomes):
            raise self.fault(f"must decode {len(genomes)} genomes to as many solutions, not to {solutions!r:.80}.")
        return solutions

    def encode(self, solutions: Solutions, genomes: Genomes, task: int) -> Genomes:
        return self.as_genomes(self.call(self.part.encode, solutions, frozen(genomes), task), len(genomes))


class GuardedCrossover(Guard):
    @cached_property
    def abilities(self) -> CrossoverAbilities:
        return CrossoverAbilities.of(self.part)

    def __call__(self, parents: Population, matings: Matings, rng: Generator) -> Genomes:
        """The children that the matings ask for, in their order."""
        crossed = len(matings.parent) - matings.copies
        count = self.abilities.parents
        rows = matings.pairs
        if count > 2:
            rows = draw_donors(parents, matings.parent[:crossed], matings.mate[:crossed], count, rng)
        children = self.cross(parents.genomes.take(rows, 0), rng)[:crossed] if crossed else parents.genomes[:0]
        if not matings.copies:
            return children
        return np.concatenate((children, parents.genomes.take(matings.parent[crossed:], 0)))

    def cross(self, parents: Genomes, rng: Generator) -> Genomes:
        """From a new array of (parents, matings, genes), the first child of each mating and then any second child."""
        children = self.call(self.part, freeze(parents), self.shared.encoding.part, rng)
        return self.as_genomes(children, 2 if len(parents) == 2 else 1, parents.shape[1])


class GuardedMutation(Guard):
    def __call__(self, genomes: Genomes, rng: Generator) -> Genomes:
        return self.as_genomes(self.call(self.part, frozen(genomes), self.shared.encoding.part, rng), len(genomes))


class GuardedSelection(Guard):
    def __call__(self, candidates: Population, count: int, rng: Generator) -> Population:
        return candidates.take(self.choose(candidates, count, rng))

    def choose(self, candidates: Population, count: int, rng: Generator) -> Indices:
        """The survivors' rows."""
        rows: Indices = self.call(self.part, candidates, count, rng)
        return rows if self.is_trusted else self.as_indices("survivors", rows, count, len(candidates))


class GuardedRmp(Guard):
    @cached_property
    def abilities(self) -> RmpAbilities:
        return RmpAbilities.of(self.part)

    def __call__(self, parents: Population, first: Indices, second: Indices, rng: Generator) -> NDArray[np.float64]:
        """The probability that each pair crosses, given its two tasks. It is 1 within a task."""
        tasks = len(self.shared.tasks)
        table = self._as_rates(self.call(self.part, parents, rng), (), (tasks, tasks))
        self.shared.records.add("rmp", table)
        if not self.abilities.draw:
            return np.where(first == second, 1.0, table[first, second] if table.ndim else table)
        rates, mixed = np.ones(len(first)), (first != second).nonzero()[0]
        rates[mixed] = self._as_rates(self.call(self.abilities.draw, first[mixed], second[mixed], rng), mixed.shape)
        return rates

    def learn(self, parents: Population, matings: Matings, children: Population) -> None:
        mate_task, parent_cost = parents.skills[matings.mate], parents.costs[matings.parent]
        self.shared.records.credit(mate_task, children.skills, children.costs < parent_cost)
        if self.abilities.learn:
            rate = np.ones(len(children)) if matings.rate is None else matings.rate
            self.call(self.abilities.learn, Offspring(children.skills, mate_task, rate, children.costs, parent_cost))

    def _as_rates(self, returned: ArrayLike, *shapes: tuple[int, ...]) -> NDArray[np.float64]:
        if self.is_trusted:
            return np.asarray(returned, np.float64)
        rates = self.as_array("rates", returned, np.float64, *shapes)
        if not _within(frozen(rates.reshape(-1, 1)), *_RATE_BOUNDS):
            raise self.fault(f"returned the rate {rates[~((rates >= 0) & (rates <= 1))][0]}. Rates lie from 0 to 1.")
        return rates


class GuardedConstraintRule(Guard):
    def __call__(self, violations: NDArray[np.float64], task: int, progress: float) -> NDArray[np.float64]:
        returned = self.call(self.part, frozen(violations), task, progress)
        counted = self.as_array("violations", returned, np.float64, violations.shape)
        if not (counted >= 0).all():
            raise self.fault("returned a violation that is negative or NaN.")
        return np.where(violations < np.inf, counted, np.inf)


class GuardedAlgorithm(Guard):
    def ask(self, rng: Generator) -> Proposal:
        proposal: Proposal = self.call(self.part.ask, rng)
        is_sound = self.is_built_in and proposal.genomes is self.shared.encoding.last_checked
        return proposal if is_sound else self.checked(proposal)

    def checked(self, proposal: object) -> Proposal:
        if not isinstance(proposal, Proposal) or not (count := len(proposal.skills)):
            raise self.fault(f"must propose at least one genome, as an ef.Proposal, not {proposal!r:.80}.")
        skills = self.as_indices("skill factors", proposal.skills, count, len(self.shared.tasks))
        return Proposal(self.as_genomes(proposal.genomes, count), skills, *proposal[2:])

    def tell(self, evaluated: Population, rng: Generator) -> None:
        self.call(self.part.tell, evaluated, rng)


def _uncopyable(part: object) -> str:
    """The class of the setting that is to blame, or else of the part."""
    for setting in getattr(part, "__dict__", {}).values():
        try:
            copy.deepcopy(setting)
        except Exception:
            return _uncopyable(setting) if hasattr(setting, "__dict__") else type(part).__name__
    return type(part).__name__


@kernel
def _within(genomes: Genomes, lower: Genomes, upper: Genomes) -> bool:
    inside = True
    for row in range(len(genomes)):
        for gene in range(len(lower)):
            inside &= (genomes[row, gene] >= lower[gene]) & (genomes[row, gene] <= upper[gene])
    return inside


@kernel
def _below(indices: Indices, limit: int) -> bool:
    inside = True
    for at in range(len(indices)):
        inside &= (indices[at] >= 0) & (indices[at] < limit)
    return inside
