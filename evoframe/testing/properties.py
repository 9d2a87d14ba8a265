"""These properties must hold of every part. Each check raises PartError, with what to fix."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle
import numpy as np
from hypothesis import strategies as st

from evoframe.errors import PartError
from evoframe.jit import frozen
from evoframe.networks.network import Network
from evoframe.parts.guards.operators import GuardedOperator
from evoframe.parts.mating import Matings, pair_within_tasks
from evoframe.parts.population import Population
from evoframe.search.search import Search
from evoframe.storage.archives import is_plain
from evoframe.storage.identity import OPAQUE, fingerprint
from evoframe.tasks.outcomes import Outcomes
from evoframe.testing.scenarios import GENERATIONS, POPULATION, Scenario
from evoframe.testing.strategies import SEEDS, genomes, populations

_NOT_REPEATABLE = (
    "gave two results for one seed. Draw from the rng argument alone, "
    "and keep what changes on the instance, not on its class or in a global."
)


def handles_edge_cases(scenario: Scenario, draw: st.DrawFn) -> None:
    """Check the inputs and the generators, besides the shapes and bounds that the run's guards check."""
    search, twin, seed = scenario.search(), scenario.search(), draw(SEEDS)
    inputs = _draw_inputs(scenario.kind, search, draw)
    before = _digest(inputs)
    with _watch_global_generators():
        first, second = (_call(scenario.kind, each, inputs, np.random.default_rng(seed)) for each in (search, twin))
    if _digest(inputs) != before:
        raise PartError("changed its input. Change a copy.")
    if _digest(first) != _digest(second):
        raise PartError(_NOT_REPEATABLE)


def round_trips(scenario: Scenario, draw: st.DrawFn) -> None:
    encoding, index = scenario.search().context.encoding, draw(st.integers(0, len(scenario.tasks) - 1))
    task, sources = scenario.tasks[index], draw(genomes(encoding.part))
    hosts, solutions = draw(genomes(encoding.part, len(sources))), encoding.decode(sources, index)
    if not _are_same(encoding.decode(sources[-1:], index)[0], solutions[-1]):
        raise PartError("decodes a genome differently alone and in a batch. Treat each row by itself.")
    if not encoding.tags.encode:
        return
    encoded = encoding.encode(solutions, hosts, index)
    if not all(map(_are_same, encoding.decode(encoded, index), solutions)):
        raise PartError(f"loses a solution of task {task.name!r}: decode(encode(solutions, ...)) must give them back.")
    if (encoded != hosts)[:, ~encoding.reads[index]].any():
        raise PartError(f"encodes into genes that task {task.name!r} does not read. Copy those from `genomes`.")


def repeats(scenario: Scenario) -> None:
    with _watch_global_generators():
        first, second = (_finish(scenario.search()) for _ in range(2))
    if first != second:
        raise PartError(_NOT_REPEATABLE)


def resumes(scenario: Scenario) -> None:
    with TemporaryDirectory() as folder:
        for _ in range(GENERATIONS // 2):
            search = scenario.search(checkpoint=Path(folder, "run"))
            search.step()
            search.step()
            search.save()
        resumed = _finish(scenario.search(checkpoint=Path(folder, "run")))
    if resumed != _finish(scenario.search()):
        guard = search.context._roles.get(scenario.kind)
        unsaved = [name for name, value in getattr(guard and guard.part, "__dict__", {}).items() if not is_plain(value)]
        complaint = (
            "takes another course after a checkpoint. Keep all that changes in self.state, as arrays and JSON values."
        )
        raise PartError(f"{complaint} A checkpoint cannot hold: {', '.join(unsaved)}." if unsaved else complaint)


def costs_are_repeatable(scenario: Scenario) -> None:
    search = scenario.search()
    for task, solutions in zip(search.tasks, search.ask(), strict=True):
        keys = np.arange(len(solutions), dtype=np.uint64) if task.noisy else None
        before, values = _digest(solutions), task._measure(solutions, keys)
        if _digest(solutions) != before:
            raise PartError(f"has a task, {task.name!r}, that changes the solutions it is given. Change a copy.")
        alone = task._measure(solutions[-1:], None if keys is None else keys[-1:])
        if not np.allclose(alone, values[-1], rtol=1e-5, equal_nan=True):
            raise PartError(f"has a task, {task.name!r}, whose cost for a solution depends on chance or on its batch.")


def _draw_inputs(kind: str, search: Search, draw: st.DrawFn) -> Any:
    encoding, tasks = search.context.encoding, len(search.tasks)
    if kind == "selection":
        candidates = draw(populations(encoding.part, size=draw(st.sampled_from([2, 1, 3])) * POPULATION))
        return _add_outcomes(candidates, search, draw)
    if kind == "constraint rule":
        return frozen(np.abs(draw(populations(encoding.part)).costs)), draw(st.floats(0, 1))
    if kind in ("rmp", "source"):
        return [_add_outcomes(draw(populations(encoding.part, tasks, POPULATION)), search, draw) for _ in range(2)]
    if kind in ("crossover", "mapping"):
        return draw(populations(encoding.part, tasks, POPULATION))
    batch = draw(genomes(encoding.part))
    return encoding.decode(batch, 0) if kind == "trainer" else batch


def _add_outcomes(members: Population, search: Search, draw: st.DrawFn) -> Population:
    """Turn costs into ranks, with the real ones beside them, if a task has constraints or several objectives."""
    if not any(task.is_constrained or task.objectives > 1 for task in search.tasks):
        return members
    rng, count = np.random.default_rng(draw(SEEDS)), len(members)
    others = rng.integers(-2, 3, (count, max(task.objectives for task in search.tasks) - 1))
    objectives = np.column_stack((members.costs, others)).astype(np.float64)
    is_constrained = np.array([task.is_constrained for task in search.tasks])[members.skills]
    constraints = rng.integers(-2, 3, (count, 1)) * is_constrained[:, None].astype(float)
    violations = constraints[:, 0].clip(min=0)
    failed = members.costs == np.inf
    objectives[failed] = violations[failed] = np.inf
    outcomes = Outcomes(objectives, violations, constraints)
    return Population(members.genomes, search.context.ranks(outcomes, members.skills), members.skills, outcomes)


def _call(kind: str, search: Search, inputs: Any, rng: np.random.Generator) -> Any:
    guard: Any = search.context._roles[kind]
    if isinstance(guard, GuardedOperator):
        guard.set_checks(is_checked=True)
    match kind:
        case "encoding":
            solutions = guard.decode(inputs, 0)
            return guard.sample(len(inputs), rng), guard.encode(
                solutions, inputs, 0
            ) if guard.tags.encode else solutions
        case "crossover":
            return guard(inputs, pair_within_tasks(inputs, rng), rng)
        case "selection":
            return guard(inputs, POPULATION, rng)
        case "trainer":
            return guard.train_tasks({0: (inputs, [{} for _ in inputs])}, rng)
        case "constraint rule":
            return guard(inputs[0], 0, inputs[1])
        case "mapping":
            donors = rng.integers(len(inputs), size=rng.integers(1, 2 * len(inputs)))
            shifts = rng.integers(1, max(len(search.tasks), 2), len(donors))
            return guard(donors, (inputs.skills[donors] + shifts) % len(search.tasks), inputs, rng)
        case "source":
            parents, children = inputs
            first = guard(parents.skills, parents, rng)
            guard.learn(parents, Matings.of(singles=np.array([np.arange(len(parents)), first * POPULATION])), children)
            return first, guard(parents.skills, children, rng)
        case "rmp":
            parents, children = inputs
            strangers = rng.permutation(len(parents))
            first = guard(parents, parents.skills, parents.skills[strangers], rng)
            matings = pair_within_tasks(parents, rng)._replace(
                parent=np.arange(len(parents)), mate=strangers, rate=first
            )
            guard.learn(parents, matings, children)
            return first, guard(children, parents.skills, parents.skills[strangers], rng)
    return guard(inputs, rng)


def _finish(search: Search) -> str:
    while not search.done:
        search.step()
    return _digest(
        [repr(list(search.history)), search._run.proposal.genomes, [best.genome for best in search.result().best]]
    )


def _digest(value: Any) -> str:
    match value:
        case Population():
            return _digest([value.genomes, value.costs, value.skills])
        case Network():
            return _digest(value.to_dict())
        case list() | tuple():
            return fingerprint(list(map(_digest, value)))
    plain = fingerprint(value)
    return fingerprint(cloudpickle.dumps(value)) if plain == OPAQUE else plain


def _are_same(one: Any, other: Any) -> bool:
    """Compare two solutions to the rounding of float32. A network is its architecture and its weights."""
    if isinstance(one, Network):
        return bool(one.architecture == other.architecture) and _are_same(one.weights, other.weights)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_are_same, one, other))
    if np.asarray(one).dtype.kind != "f" or np.shape(one) != np.shape(other):
        return _digest(one) == _digest(other)
    return bool(np.allclose(one, other, rtol=1e-5, atol=1e-5))


@contextmanager
def _watch_global_generators() -> Iterator[None]:
    def states() -> str:
        return _digest([hash(random.getstate()[1]), np.random.get_state(legacy=False)])  # noqa: NPY002

    before = states()
    yield
    if states() != before:
        raise PartError("draws from, or seeds, the global generator of numpy.random or random. Use the rng argument.")
