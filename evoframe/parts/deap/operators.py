"""Wraps DEAP's operators as parts."""

import inspect
import random
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from deap.base import Fitness

from evoframe.arrays import Genomes, Reals
from evoframe.errors import EvoframeError, check_choice, name_of
from evoframe.parts.contracts import Context, Encoding, Spec
from evoframe.parts.deap.spaces import adapt_to_genes
from evoframe.parts.population import Population
from evoframe.parts.registry import registry

_PREFIXES = {"crossover": "cx", "mutation": "mut", "selection": "sel"}
_REFUSED = {
    **dict.fromkeys(
        ["selRoulette", "selStochasticUniversalSampling"],
        "it favours high values, and evoframe minimises. Use selection='roulette'",
    ),
    **dict.fromkeys(
        ["cxESBlend", "cxESTwoPoint", "cxESTwoPoints", "mutESLogNormal"],
        "it needs a strategy vector on each individual, and genomes have none",
    ),
    "cxMessyOnePoint": "it changes the genome's length. Use cxOnePoint",
}
_FOR_OBJECTIVES = (
    "selNSGA2",
    "selNSGA3",
    "selSPEA2",
    "selLexicase",
    "selEpsilonLexicase",
    "selAutomaticEpsilonLexicase",
)
_global_random = threading.RLock()


@cache
def fitness_class(weights: tuple[float, ...]) -> type[Fitness]:
    """Make the class of fitness with these weights, as DEAP wants one for each. Its instances can be pickled."""
    members = {"weights": weights, "__reduce__": lambda self: (_make_fitness, (weights,), vars(self))}
    return type("Fitness", (Fitness,), members)


def _make_fitness(weights: tuple[float, ...]) -> Fitness:
    return fitness_class(weights)()


class _Candidate(list[float]):
    def __init__(self, genes: list[float], fitness: Fitness, row: int) -> None:
        super().__init__(genes)
        self.fitness, self.row = fitness, row


class _Adapter:
    """The operator works on lists, since slices of a NumPy row are views, and a swap of views loses one side."""

    def __init__(self, operator: Callable[..., Any]) -> None:
        self.operator, self.__name__ = operator, name_of(operator)

    def start(self, context: Context) -> None:
        if (name := deap_name(self.operator)) and not name.startswith("sel"):
            self.operator = adapt_to_genes(name, self.operator, context.encoding.part, context.tasks)

    def _bind_bounds(self, encoding: Encoding) -> Callable[..., Any]:
        parameters = inspect.signature(self.operator).parameters
        bounds = {"low": encoding.lower.tolist(), "up": encoding.upper.tolist()}
        missing = [
            name for name in bounds if name in parameters and parameters[name].default is inspect.Parameter.empty
        ]
        given = {name: parameters[name].default for name in bounds if name in parameters and name not in missing}
        if any(np.any(np.less(bound, encoding.lower) | np.greater(bound, encoding.upper)) for bound in given.values()):
            raise EvoframeError(
                f"{self.__name__} works on genes, which lie from {encoding.lower.min()} to {encoding.upper.max()} "
                "whatever the task's bounds are. Leave out low and up."
            )
        return partial(self.operator, **{name: bounds[name] for name in missing})


class _Crossover(_Adapter):
    def __call__(self, parents: Genomes, encoding: Encoding, rng: np.random.Generator) -> Genomes:
        mate = self._bind_bounds(encoding)
        with _seed_globals(rng):
            children = [mate(first, second) for first, second in zip(*parents.tolist(), strict=True)]
        return _clip(children, encoding).swapaxes(0, 1)


class _Mutation(_Adapter):
    def __call__(self, genomes: Genomes, encoding: Encoding, rng: np.random.Generator) -> Genomes:
        mutate = self._bind_bounds(encoding)
        with _seed_globals(rng):
            return _clip([mutate(genome)[0] for genome in genomes.tolist()], encoding)


class _Selection(_Adapter):
    """With several objectives, a selection that is made for them gets them all. Any other gets the joint rank."""

    def start(self, context: Context) -> None:
        self.context = context

    def __call__(self, candidates: Population, count: int, rng: np.random.Generator) -> list[int]:
        objectives = self.context.tasks[candidates.skills.item(0)].objectives if candidates.ranked else 1
        name = deap_name(self.operator)
        if objectives == 1 or (name and name not in _FOR_OBJECTIVES):
            return self._select(candidates, candidates.costs[:, None], count, rng)

        # DEAP's sorting takes equal costs for equals, and knows no constraints. So it sees only the feasible ones.
        violations = self.context.counted(candidates.violations, candidates.skills.item(0))
        rows = np.flatnonzero((violations == 0) & np.isfinite(candidates.objectives[:, 0]))
        if len(rows) <= count:
            return candidates.costs.argsort(kind="stable")[:count].tolist()  # type: ignore[no-any-return]
        costs = candidates.objectives[rows, :objectives]
        return rows[self._select(candidates.take(rows), costs, count, rng)].tolist()  # type: ignore[no-any-return]

    def _select(self, members: Population, costs: Reals, count: int, rng: np.random.Generator) -> list[int]:
        fitnesses = map(fitness_class((-1.0,) * costs.shape[1]), costs.tolist())
        individuals = list(map(_Candidate, members.genomes.tolist(), fitnesses, range(len(members))))
        with _seed_globals(rng):
            return [survivor.row for survivor in self.operator(individuals, count)]


def from_deap(kind: str, operator: Callable[..., Any], **settings: Any) -> object:
    """Make a "crossover", "mutation" or "selection" of your own function in DEAP's style. DEAP's own need no call.

    `low` and `up` default to the encoding's bounds, and children are clipped to those.
    """
    adapters = {"crossover": _Crossover, "mutation": _Mutation, "selection": _Selection}
    check_choice("kind of DEAP operator", kind, adapters)
    operator = partial(operator, **settings)
    name = deap_name(operator)
    check_not_refused(name)
    if name and not name.startswith(_PREFIXES[kind]):
        raise EvoframeError(f"DEAP's {name} is not a {kind}. Their names start with {_PREFIXES[kind]!r}.")
    return adapters[kind](operator)


def check_not_refused(name: str | None) -> None:
    if name in _REFUSED:
        raise EvoframeError(f"DEAP's {name} would be wrong here: {_REFUSED[name]}.")


def adapt_if_deap(kind: str, spec: Spec) -> Spec:
    settings: dict[str, Any] = dict(spec) if isinstance(spec, Mapping) else {"name": spec}
    operator = settings.pop("name", None)
    if isinstance(operator, str) and (entry := registry().entries(kind).get(operator)):
        operator = entry.factory
    return from_deap(kind, operator, **settings) if deap_name(operator) else spec


def deap_name(operator: object) -> str | None:
    while isinstance(operator, partial):
        operator = operator.func
    return operator.__name__ if inspect.isfunction(operator) and operator.__module__.startswith("deap.") else None


def _clip(genomes: list[Any], encoding: Encoding) -> Genomes:
    return np.clip(genomes, encoding.lower, encoding.upper)  # type: ignore[no-any-return]


@contextmanager
def _seed_globals(rng: np.random.Generator) -> Iterator[None]:
    """Lend DEAP the two global generators that it draws from, seeded from the run's, and then put them back."""
    with _global_random:
        python_state, numpy_state = random.getstate(), np.random.get_state(legacy=False)
        seed = rng.bytes(16)
        try:
            random.seed(seed)
            np.random.seed(np.frombuffer(seed, np.uint32))
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
