"""`Guard` is the base of all guards. Those of the encoding, the algorithm and the solvers are here too."""

import copy
import sys
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from evoframe.arrays import Genomes, Indices, Mask, Reals
from evoframe.errors import EvoframeError, NewerFormatError, PartError, unwrap
from evoframe.jit import frozen, kernel
from evoframe.parts.contracts import AlgorithmTags, Context, EncodingTags, PartTags
from evoframe.parts.population import Population, Proposal
from evoframe.parts.registry import BUILT_IN, Entry
from evoframe.parts.solver import Solver
from evoframe.storage.archives import is_plain
from evoframe.storage.identity import Identity, fingerprint, instructions
from evoframe.storage.records import from_plain, to_plain
from evoframe.tasks.base import BaseTask
from evoframe.tasks.spaces import Solutions


class Guard:
    """Holds the run's own copy of a part, so that one object can serve many runs."""

    tag_class: ClassVar[type[PartTags]] = PartTags

    def __init__(self, entry: Entry, part: Any, tasks: Sequence[BaseTask]) -> None:
        self.entry = entry
        self.tasks = tasks
        self.original = part
        self.is_built_in = entry.origin == BUILT_IN
        try:
            self.part: Any = part if isinstance(part, partial) else copy.deepcopy(part)
        except Exception as error:
            raise self.fault(
                f"cannot be copied ({error}), and a run works on its own copy of each part. "
                f"Make what {_find_uncopyable(part)} holds in start(context), not in the constructor."
            ) from error
        if not self.is_built_in:
            self.tag_class.warn_of_misspellings(part, entry.label)

    @property
    def revision(self) -> int:
        return PartTags.of(self.part).revision

    def start(self, context: Context) -> None:
        if start := PartTags.of(self.part).start:
            self.call(start, context)

    def identify(self, identity: Identity, role: str) -> None:
        """Add the part's name, and its settings as they were given."""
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
            factory = unwrap(self.entry.factory)
            if not str(factory.__module__).startswith("evoframe."):  # Our wrappers for DEAP change between releases.
                # Another version of Python has other bytecode, and so does not compare it.
                name = f"code on Python {sys.version_info.major}.{sys.version_info.minor}"
                identity.add(role, {name: instructions(factory)}, optional=True)

    def save(self) -> dict[str, Any]:
        """Return the attributes for a checkpoint: `state`, and any other plain data that a user's part keeps."""
        attributes = {} if self.is_built_in else getattr(self.part, "__dict__", {})
        saved = {name: value for name, value in attributes.items() if is_plain(value)}
        state = PartTags.of(self.part).state
        return saved if state is None else saved | {"state": to_plain(state) if is_dataclass(state) else state}

    def restore(self, saved: dict[str, Any], revision: int) -> None:
        tags = PartTags.of(self.part)
        if revision > tags.revision:
            raise NewerFormatError(f"holds revision {revision} of the {self.entry.label}")
        if tags.upgrade and revision < tags.revision:
            saved = saved | {"state": tags.upgrade(saved["state"], revision)}
        if is_dataclass(tags.state):
            saved = saved | {"state": from_plain(type(tags.state), saved["state"])}
        for name, value in saved.items():
            setattr(self.part, name, value)

    def call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except EvoframeError:
            raise
        except Exception as error:
            hint = " A part's inputs are read-only: change a copy." if "read-only" in str(error) else ""
            raise self.fault(f"raised {error!r}.{hint}") from error

    def fault(self, complaint: str) -> PartError:
        return PartError(f"The {self.entry.label} {complaint}")

    def check_array(self, what: str, returned: Any, dtype: Any, *shapes: tuple[int, ...]) -> NDArray[Any]:
        """Return what the part gave as a C-ordered array of this type, which must have one of these shapes."""
        try:
            array = np.asarray(returned, order="C")
            if array.dtype != dtype:
                array = array.astype(dtype, casting="same_kind")
        except (TypeError, ValueError) as error:
            raise self.fault(f"must return {what} as an array of {np.dtype(dtype)}, not {returned!r:.80}.") from error
        if array.shape not in shapes:
            raise self.fault(f"returned {what} shaped {array.shape}, not {' or '.join(map(str, shapes))}.")
        return array

    def check_indices(self, what: str, returned: ArrayLike, count: int, limit: int) -> Indices:
        indices = frozen(self.check_array(what, returned, np.intp, (count,)))
        if not _are_below(indices, limit):
            raise self.fault(f"returned {what} from {indices.min()} to {indices.max()}, outside 0 to {limit - 1}.")
        return indices

    def check_genomes(self, encoding: "GuardedEncoding", returned: Any, *batch: int) -> Genomes:
        """Return the genomes that the part gave as one read-only table, if the encoding allows them."""
        lower, upper = encoding.lower, encoding.upper
        genomes = frozen(self.check_array("genomes", returned, lower.dtype, (*batch, len(lower))))
        if genomes.ndim > 2:
            genomes = genomes.reshape(-1, len(lower))
        if not _are_within(genomes, encoding.bounds):
            row, gene = np.argwhere(~((genomes >= lower) & (genomes <= upper)))[0]
            raise self.fault(
                f"returned {genomes[row, gene]} for gene {gene}, whose bounds are {lower[gene]} and {upper[gene]}."
            )
        if encoding.tags.is_valid and not np.all(valid := encoding.call(encoding.tags.is_valid, genomes)):
            raise self.fault(f"returned a genome that the encoding does not allow: {genomes[np.argmin(valid)]!s:.200}.")
        return genomes


class GuardedEncoding(Guard):
    """Operators get the encoding itself, `part`, with its bounds made read-only."""

    tag_class = EncodingTags

    def start(self, context: Context) -> None:
        super().start(context)
        self.tags = EncodingTags.of(self.part)
        lower, upper = np.asarray(getattr(self.part, "lower", None)), np.asarray(getattr(self.part, "upper", None))
        if lower.ndim != 1 or not lower.size or lower.dtype.kind not in "biuf" or lower.shape != upper.shape:
            raise self.fault("must set lower and upper in start(), each an array with a number for every gene.")
        self.lower = self.part.lower = frozen(lower)
        self.upper = self.part.upper = frozen(upper, lower.dtype)
        self.bounds = np.array([self.lower, self.upper])

    @cached_property
    def reads(self) -> Mask:
        """A table shaped (tasks, genes), which says whether the task's solution depends on the gene."""
        reads = np.zeros((len(self.tasks), len(self.lower)), np.bool_)
        genes: Any = self.tags.genes
        try:
            for task, row in enumerate(reads):
                row[slice(None) if genes is None else genes[task]] = True
        except (TypeError, LookupError) as error:
            raise self.fault(
                "has an attribute genes, which must list for each task the indices that it reads."
            ) from error
        return reads

    def sample(self, count: int, rng: Generator) -> Genomes:
        return self.check_genomes(self, self.call(self.part.sample, count, rng), count)

    def encode(self, solutions: Solutions, genomes: Genomes, task: int) -> Genomes:
        self.require_encode("This run")
        return self.check_genomes(self, self.call(self.part.encode, solutions, frozen(genomes), task), len(genomes))

    def require_encode(self, who: str) -> None:
        if not self.tags.encode:
            raise EvoframeError(f"{who} must turn solutions into genomes, and the {self.entry.label} has no encode().")

    def decode(self, genomes: Genomes, task: int) -> Solutions:
        solutions = self.call(self.part.decode, frozen(genomes), task)
        if not hasattr(solutions, "__len__") or len(solutions) != len(genomes):
            raise self.fault(f"must decode {len(genomes)} genomes to as many solutions, not to {solutions!r:.80}.")
        return solutions


class GuardedAlgorithm(Guard):
    tag_class = AlgorithmTags

    def start(self, context: Context) -> None:
        super().start(context)
        self.encoding: GuardedEncoding = context.encoding
        self._raw_skills = b""
        # The genomes of a built-in recipe come from its operators, whose own guards answer for them.
        is_recipe = self.is_built_in and AlgorithmTags.of(self.part).recipe is not None
        is_bare = is_recipe and self.encoding.is_built_in and not self.encoding.tags.is_valid
        self.ask: Callable[[Generator], Proposal] = partial(self.call, self.part.ask) if is_bare else self._ask
        self.tell: Callable[[Population, Generator], None] = partial(self.call, self.part.tell)

    def check_proposal(self, proposal: object) -> Proposal:
        if not isinstance(proposal, Proposal) or not (count := len(proposal.skills)):
            raise self.fault(f"must propose at least one genome, as an ef.Proposal, not {proposal!r:.80}.")
        genomes, skills, train, memories, charge = proposal
        if (raw := self.check_array("skill factors", skills, np.intp, (count,)).tobytes()) != self._raw_skills:
            self._skills = self.check_indices("skill factors", np.frombuffer(raw, np.intp), count, len(self.tasks))
            self._raw_skills = raw  # Most algorithms give the same ones in every generation.
        return Proposal(self.check_genomes(self.encoding, genomes, count), self._skills, train, memories, charge)

    def _ask(self, rng: Generator) -> Proposal:
        return self.check_proposal(self.call(self.part.ask, rng))


class GuardedSolver(Guard):
    """Stands for a user's solver, so it also has any further members of that."""

    def share(self, briefing: Solver.Briefing) -> float:
        share = self.check_array("its share", self.call(self.part.share, briefing), np.float64, ()).item()
        if not 0 <= share < np.inf:
            raise self.fault(f"returned the share {share}, and not a finite number of at least 0.")
        return float(share)

    def begin(self, briefing: Solver.Briefing, rng: Generator) -> None:
        self.call(self.part.begin, briefing, rng)

    def ask(self, briefing: Solver.Briefing, rng: Generator) -> Reals:
        returned = self.call(self.part.ask, briefing, rng)
        if np.shape(returned)[1:] != (briefing.genes,) or not len(returned):
            raise self.fault(f"must ask for an array shaped (n, {briefing.genes}), with n > 0, not {returned!r:.80}.")
        points = self.check_array("points", returned, np.float64, (len(returned), briefing.genes))
        if len(outside := points[~((points >= 0) & (points <= 1))]):
            raise self.fault(f"asked for a point with the coordinate {outside[0]}, which is outside the unit cube.")
        return points

    def tell(self, briefing: Solver.Briefing, told: Population, rng: Generator) -> bool:
        return bool(self.call(self.part.tell, briefing, told, rng))

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("part"), name)


def _find_uncopyable(part: object) -> str:
    """Name the class of the setting that cannot be copied, or else that of the part."""
    for setting in getattr(part, "__dict__", {}).values():
        try:
            copy.deepcopy(setting)
        except Exception:
            return _find_uncopyable(setting) if hasattr(setting, "__dict__") else type(part).__name__
    return type(part).__name__


@kernel
def _are_within(genomes: Genomes, bounds: Genomes) -> bool:
    inside = True
    for row in range(len(genomes)):
        for gene in range(genomes.shape[1]):
            inside &= (genomes[row, gene] >= bounds[0, gene]) & (genomes[row, gene] <= bounds[1, gene])
    return inside


@kernel
def _are_below(indices: Indices, limit: int) -> bool:
    inside = True
    for at in range(len(indices)):
        inside &= (indices[at] >= 0) & (indices[at] < limit)
    return inside
