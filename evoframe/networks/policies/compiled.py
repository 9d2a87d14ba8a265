"""This compiles an `ef.Environment` into two functions, which a kernel calls for TILE episodes at once."""

import copy
import hashlib
from contextlib import suppress
from functools import cache, cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numpy.typing import NDArray

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvoframeError, check_number
from evoframe.jit import frozen
from evoframe.networks.architecture import Architecture
from evoframe.networks.kernels import episodes as kernels
from evoframe.networks.kernels.episodes import IS_NEW, KEY_HIGH, KEY_LOW, OBSERVATIONS, RETURN, ROUNDING, STEPS
from evoframe.networks.kernels.simd import CPU_FEATURES, TILE
from evoframe.networks.kernels.threads import map_on_threads, thread_count
from evoframe.networks.kernels.tiles import empty_tiles
from evoframe.networks.policies.actions import Actions, Box, Discrete
from evoframe.networks.policies.environment import Environment
from evoframe.networks.policies.simulator import MAX_STEPS, Frames, Simulator
from evoframe.networks.policies.tracing import FLOATS, KEEP_IN_STATE, TracedGenerator, VectorTracer
from evoframe.tasks.base import Keys

_PHYSICS_WORK = 300  # A step costs about this many multiply-adds, beside the network's.
_USUAL_STEPS = 500  # To judge whether threads pay, as a long limit says little of an episode's length.
_NO_STATES = np.empty((0, 0), np.float32)


class _Function:
    """Builds one LLVM function. Indexing it reads and writes the vectors of its block."""

    def __init__(self) -> None:
        self.module = ir.Module()
        function = ir.Function(self.module, kernels.LANE_FUNCTION, "lanes")
        self.builder = ir.IRBuilder(function.append_basic_block())
        self._block, self._outputs = function.args

    def __getitem__(self, index: int) -> Any:
        return VectorTracer(self.builder, self.builder.load(self._place(self._block, index), align=4))

    def __setitem__(self, index: int, number: Any) -> None:
        self.builder.store(VectorTracer.of(self.builder, number).value, self._place(self._block, index), align=4)

    def output(self, index: int) -> Any:
        return VectorTracer(self.builder, self.builder.load(self._place(self._outputs, index), align=4))

    def generator(self, step: Any) -> TracedGenerator:
        return TracedGenerator(self[KEY_LOW], self[KEY_HIGH], VectorTracer.of(self.builder, step))

    def numbers(self, method: str, returned: Any, count: int | None = None) -> tuple[Any, ...]:
        if not isinstance(returned, tuple | list | np.ndarray) or len(returned) != (count or len(returned) or 1):
            raise EvoframeError(f"{method} must give a tuple of {count or 'one or more'} numbers.")
        return tuple(VectorTracer.of(self.builder, number) for number in returned)

    def finish(self, ended: Any) -> str:
        bits = self.builder.bitcast(VectorTracer.of(self.builder, ended).is_true, ir.IntType(TILE))
        self.builder.ret(self.builder.zext(bits, ir.IntType(64)))
        return str(self.module)

    def _place(self, pointer: ir.Value, index: int) -> ir.Value:
        return self.builder.gep(self.builder.bitcast(pointer, FLOATS.as_pointer()), [ir.IntType(64)(index)])


class Program(NamedTuple):
    """Holds an environment as LLVM's text, for this CPU."""

    begin: str
    step: str
    observations: int
    state: int
    is_random: bool

    @property
    def vectors(self) -> int:
        return OBSERVATIONS + self.observations + self.state


def trace(environment: Environment, actions: Actions, steps: int) -> Program:
    begin = _Function()
    first_draws = begin.generator(-1)
    state = begin.numbers("start", environment.start(first_draws))
    seen = begin.numbers("observe", environment.observe(state))
    for index, number in {STEPS: 0, RETURN: 0, ROUNDING: 0, **dict(enumerate(seen + state, OBSERVATIONS))}.items():
        begin[index] = np.where(begin[IS_NEW], number, begin[index])
    begin[IS_NEW] = 0

    attributes = dict(vars(environment))
    step = _Function()
    draws = step.generator(step[STEPS])
    before = tuple(step[OBSERVATIONS + len(seen) + index] for index in range(len(state)))
    outcome = environment.step(before, actions.trace([step.output(index) for index in range(actions.width)]), draws)
    if not isinstance(outcome, tuple) or len(outcome) != 3:
        raise EvoframeError("step must give the next state, the reward, and whether the episode has ended.")
    state = step.numbers("step, like start,", outcome[0], len(state))
    seen = step.numbers("observe", environment.observe(state), len(seen))
    for name, value in attributes.items():
        if vars(environment)[name] is not value:
            raise EvoframeError(f"A step changes self.{name}. {KEEP_IN_STATE}")
    for index, number in enumerate(seen + state, OBSERVATIONS):
        step[index] = number
    # NaN passes no test for failure, so it would look like an episode that goes well for ever.
    nan_if_not_finite = sum(0 * number for number in seen + state)
    gain = outcome[1] + nan_if_not_finite - step[ROUNDING]
    total = step[RETURN] + gain
    step[ROUNDING] = total - step[RETURN] - gain  # Kahan's summation.
    step[RETURN] = total
    step[STEPS] += 1
    ended = (step[STEPS] >= steps) | (total != total) | outcome[2]
    return Program(begin.finish(0), step.finish(ended), len(seen), len(state), first_draws.draws + draws.draws > 0)


@cache
def machine_code(text: str) -> tuple[int, object]:
    """Compile a function for the kernels' CPU. Return its address, and the object that keeps it alive."""
    name = f"evoframe_{hashlib.sha256(text.encode()).hexdigest()}"
    with suppress(ImportError, AttributeError, TypeError):  # numba's engine optimises more, but it is private.
        from numba.core.compiler_lock import global_compiler_lock
        from numba.core.registry import cpu_target

        with global_compiler_lock:
            library = cpu_target.target_context.codegen().create_library(name)
            empty = library.create_ir_module(name)
            module = binding.parse_assembly(text)
            module.triple, module.data_layout = empty.triple, empty.data_layout
            module.get_function("lanes").name = name
            library.add_llvm_module(module)
            return library.get_pointer_to_function(name), library
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(features=CPU_FEATURES, jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(text), machine)
    engine.finalize_object()
    return engine.get_function_address("lanes"), engine


class CompiledSimulator(Simulator):
    chunk = 1024

    def __init__(self, environment: Environment, name: str, steps: int | None = None) -> None:
        self.environment = copy.copy(environment)  # Its constants are compiled in, so a later change must not show.
        self.code = [self.environment]
        self.name = name
        self.steps: int = environment.steps if steps is None else steps
        check_number("steps", self.steps, 1, MAX_STEPS, whole=True)
        vars(self.environment)["steps"] = self.steps  # Its goal may be to last that long.
        is_goal_outdated = self.steps != environment.steps and self.environment.goal == environment.goal
        self.goal = None if is_goal_outdated else self.environment.goal
        try:
            self.actions = _actions(environment.actions)
            program = self.program
            if trace(self.environment, self.actions, self.steps) != program:
                raise EvoframeError("Its arithmetic differs from call to call. Draw random numbers only from `rng`.")
        except Exception as error:
            cause = error if isinstance(error, EvoframeError) else f"It raised {error!r}."
            raise EvoframeError(f"The environment {name!r} cannot be compiled. {cause}") from error
        self.is_random = program.is_random
        self.episodes = environment.episodes if program.is_random else 1
        self.centres = np.zeros(program.observations)
        self.scales = np.ones(program.observations) if environment.scales is None else np.array(environment.scales)
        if self.scales.shape != self.centres.shape or not (self.scales > 0).all():
            raise EvoframeError(f"The scales of {name!r} must be {program.observations} positive numbers.")

    @cached_property
    def program(self) -> Program:
        return trace(self.environment, self.actions, self.steps)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "program"}  # It fits this CPU only.

    def settings(self) -> dict[str, Any]:
        return vars(self.environment) | {"class": type(self.environment).__name__}

    def returns(self, shape: Architecture, population: Floats, keys: Keys, episodes: int) -> Reals:
        returns, counter = np.empty((len(population), episodes)), np.zeros(1, np.int64)
        threads = min(thread_count(), -(-returns.size // TILE))
        work = returns.size * min(self.steps, _USUAL_STEPS) * (shape.weight_count + _PHYSICS_WORK)
        map_on_threads(
            lambda _: self._run_episodes(shape, population, keys, counter, returns, _NO_STATES), threads, work
        )
        if not np.isfinite(returns).all():
            raise self.not_finite_error("a state or a reward")
        return returns

    def states(self, shape: Architecture, weights: Floats, key: int, steps: int) -> Floats:
        """Return the first state of the episode that this key gives, and the state after each step up to a limit."""
        states = np.empty((min(steps, self.steps) + 1, self.program.state), np.float32)
        keys, counter = np.array([key], np.uint64), np.zeros(1, np.int64)
        return states[: self._run_episodes(shape, weights[None], keys, counter, np.empty((1, 1)), states) + 1]

    def frames(self, shape: Architecture, weights: Floats, key: int, steps: int) -> Frames:
        from evoframe.plots.animation import draw_scenes

        states = self.states(shape, weights, key, steps)
        if not np.isfinite(states).all():
            raise self.not_finite_error("a state")
        return draw_scenes([self.environment.draw(state) for state in states.tolist()])

    def _run_episodes(
        self,
        shape: Architecture,
        population: Floats,
        keys: Keys,
        counter: NDArray[np.int64],
        returns: Reals,
        states: Floats,
    ) -> int:
        return kernels.run_episodes(
            machine_code(self.program.begin)[0],
            machine_code(self.program.step)[0],
            *shape.for_kernels(),
            frozen(population, np.float32),
            frozen(keys, np.uint64),
            counter,
            empty_tiles(TILE, self.program.vectors)[0],
            kernels.episodes_scratch(shape.weight_count, shape.sizes),
            returns,
            states,
        )


def _actions(declared: Any) -> Actions:
    if isinstance(declared, Integral):
        return Discrete(int(declared))
    if np.shape(declared)[1:] != (2,):
        raise EvoframeError(f"actions must be a count, such as 3, or bounds, such as [(-1, 1)], not {declared!r:.60}.")
    return Box(*np.transpose(declared))
