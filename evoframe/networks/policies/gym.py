"""This runs a Gymnasium environment. Copies of it step side by side, so that their networks act in one call."""

import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from operator import call, or_
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoframe.arrays import Floats, Reals
from evoframe.errors import EvaluationError, EvoframeError, check_number
from evoframe.networks.architecture import Architecture
from evoframe.networks.policies.actions import Actions, Box, Discrete
from evoframe.networks.policies.policy import Actors
from evoframe.networks.policies.simulator import MAX_STEPS, Frames, Simulator
from evoframe.tasks.base import Keys

try:
    import gymnasium
    from gymnasium import spaces, wrappers
except ImportError as error:
    raise EvoframeError("Gymnasium needs the gym extra: pip install '.[gym]' in evoframe's folder.") from error


_MOST_COPIES = 128
_ENDLESS = 20_000  # The most steps in an episode of an environment that states no limit.
_WIDEST_RANGE = 1e4  # Bounds that lie further apart only stand for infinity.
_REWARD_PRESERVING = (
    gymnasium.ObservationWrapper,
    gymnasium.ActionWrapper,
    wrappers.TimeLimit,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.FrameStackObservation,
)


class GymSimulator(Simulator):
    episodes = 3
    is_random = True
    chunk = 8

    def __init__(
        self, source: str | Callable[..., Any], name: str, settings: Mapping[str, Any], steps: int | None = None
    ) -> None:
        check_number("steps", steps, 1, MAX_STEPS, whole=True, optional=True)
        self.name = name
        self._source = source
        self._make = (
            partial(source, **settings) if callable(source) else partial(_make_by_id, source, steps, **settings)
        )
        self._open_pool()
        with self._borrow(2) as (environment, _):
            self.code = [source, type(environment.unwrapped)]
            self.actions = _actions(environment.action_space)
            self.centres, self.scales = _ranges(environment.observation_space)
            _refuse_running_means(environment)
            self.steps = _step_limit(environment, steps)
            self.goal = _threshold(environment, self.steps)
            self._settings = {**_make_arguments(environment), **settings}

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_idle"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open_pool()

    def settings(self) -> dict[str, Any]:
        return self._settings

    def returns(self, shape: Architecture, population: Floats, keys: Keys, episodes: int) -> Reals:
        actors = Actors(shape, population, self.actions)
        members = np.arange(len(population), dtype=np.int64).repeat(episodes)
        seeds = [seed for key in keys.tolist() for seed in _seeds(key, episodes)]
        returns = np.empty(len(seeds))
        with self._borrow(min(len(seeds), _MOST_COPIES)) as copies:
            for first in range(0, len(seeds), _MOST_COPIES):
                batch = slice(first, first + _MOST_COPIES)
                returns[batch] = self._run_episodes(copies, actors, members[batch], seeds[batch])
        if not np.isfinite(returns).all():
            raise self.not_finite_error("a reward")
        return returns.reshape(-1, episodes)

    def frames(self, shape: Architecture, weights: Floats, key: int, steps: int) -> Frames:
        from PIL import Image

        actors, member = Actors(shape, weights[None], self.actions), np.zeros(1, np.int64)
        make = self._make if callable(self._source) else partial(self._make, render_mode="rgb_array")
        with self._wrap_errors(), closing(make()) as environment:
            if environment.render_mode != "rgb_array":
                raise EvoframeError("To be animated, it must be made with render_mode='rgb_array'.")
            observation, _ = environment.reset(seed=_seeds(key, 1)[0])
            for _ in range(min(steps, self.steps or steps)):
                yield Image.fromarray(environment.render())
                (action,) = self.actions.to_list(actors.act(member, [observation]))
                observation, _, terminated, truncated, _ = environment.step(action)
                if terminated or truncated:
                    return

    def _run_episodes(self, copies: list[Any], actors: Actors, members: NDArray[np.int64], seeds: list[int]) -> Reals:
        """Run one episode for each member, and give its return. The lists hold only those that are still running."""
        observations: Any = [copy.reset(seed=seed)[0] for copy, seed in zip(copies, seeds, strict=False)]
        steppers = [copy.step for copy in copies[: len(seeds)]]
        returns, running, totals = np.empty(len(seeds)), np.arange(len(seeds)), np.zeros(len(seeds))
        for _ in range(self.steps or _ENDLESS):
            actions = self.actions.to_list(actors.act(members, observations))
            observations, rewards, terminated, truncated, _ = zip(*map(call, steppers, actions), strict=True)
            totals += np.array(rewards, np.float64).reshape(len(totals))
            if any(terminated) or any(truncated):
                returns[running] = totals
                going = [row for row, ended in enumerate(map(or_, terminated, truncated)) if not ended]
                if not going:
                    return returns
                running, members, totals = running[going], members[going], totals[going]
                steppers = [steppers[row] for row in going]
                observations = [observations[row] for row in going]
        if self.steps is None:
            raise EvoframeError(
                f"An episode has not ended after {_ENDLESS:,} steps. Give policy_tasks a limit: steps=."
            )
        returns[running] = totals
        return returns

    def _open_pool(self) -> None:
        self._idle: list[Any] = []
        weakref.finalize(self, _close, self._idle)

    @contextmanager
    def _borrow(self, count: int) -> Iterator[list[Any]]:
        """Lend copies that no other thread has. After an error they may be in any state, so they are closed."""
        copies: list[Any] = []
        try:
            with self._wrap_errors():
                while len(copies) < count:
                    copies.append(self._take())
                if len({id(copy.unwrapped) for copy in copies}) < count:
                    raise EvoframeError("The function must make a new environment each time that it is called.")
                yield copies
        except BaseException:
            _close(copies)
            raise
        self._idle += copies

    def _take(self) -> Any:
        try:
            return self._idle.pop()
        except IndexError:
            environment = self._make()
        if not isinstance(environment, gymnasium.Env):
            raise EvoframeError(f"The function must make a gymnasium.Env, not {environment!r:.60}.")
        return environment

    @contextmanager
    def _wrap_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = error if isinstance(error, EvoframeError | gymnasium.error.Error) else f"It raised {error!r}."
            raise EvaluationError(f"The environment {self.name!r} failed. {cause}") from error


def _make_by_id(name: str, steps: int | None, /, **settings: Any) -> Any:
    options: dict[str, Any] = {"disable_env_checker": True, "max_episode_steps": steps}
    return gymnasium.make(name, **options | settings)


def _wrappers_of(environment: Any) -> Iterator[Any]:
    while isinstance(environment, gymnasium.Wrapper):
        yield environment
        environment = environment.env


def _refuse_running_means(environment: Any) -> None:
    for wrapper in _wrappers_of(environment):
        if getattr(wrapper, "update_running_mean", False):
            raise EvoframeError(
                f"Its wrapper {type(wrapper).__name__} learns from each episode, so a policy would score differently "
                "on every copy, and again where you use it. Remove it, or set its update_running_mean to False."
            )


def _step_limit(environment: Any, steps: int | None) -> int | None:
    own: int | None = environment.spec and environment.spec.max_episode_steps
    if steps and own and steps > own:
        raise EvoframeError(f"It ends episodes after {own:,} steps. For more, make it with max_episode_steps={steps}.")
    return steps or own


def _threshold(environment: Any, steps: int | None) -> float | None:
    """Return the registered reward threshold, unless another step limit or a wrapper may have outdated it."""
    spec = environment.spec
    if spec is None or steps != gymnasium.registry.get(spec.id, spec).max_episode_steps:
        return None
    keeps_rewards = all(isinstance(wrapper, _REWARD_PRESERVING) for wrapper in _wrappers_of(environment))
    return spec.reward_threshold if keeps_rewards else None


def _make_arguments(environment: Any) -> dict[str, Any]:
    """Return what a user's function passed to Gymnasium. Returns vary too much by chance to show a change in it."""
    spec = environment.spec
    if spec is None:
        return {}
    plain = {name: value for name, value in spec.kwargs.items() if isinstance(value, str | int | float)}
    plain.pop("render_mode", None)
    return plain | {"id": spec.id, "wrappers": [wrapper.name for wrapper in spec.additional_wrappers]}


def _close(environments: list[Any]) -> None:
    for environment in environments:
        environment.close()


def _seeds(key: int, episodes: int) -> list[int]:
    """Return a seed for each episode. They have 31 bits, which any simulator's own generator takes."""
    return (np.random.SeedSequence(key).generate_state(episodes) >> 1).tolist()  # type: ignore[no-any-return]


def _actions(space: Any) -> Actions:
    if isinstance(space, spaces.Discrete):
        return Discrete(int(space.n), int(space.start))
    if isinstance(space, spaces.Box):
        return Box(space.low, space.high, space.dtype)
    raise EvoframeError(f"Its actions are {space!s:.80}, and a policy needs Discrete or Box ones.")


def _ranges(space: Any) -> tuple[Reals, Reals]:
    """Return each observation's middle and half its range, or 0 and 1 where the bounds say nothing."""
    if not isinstance(space, spaces.Box) or len(space.shape) != 1:
        raise EvoframeError(
            f"Its observations are {space!s:.80}, and a policy needs a flat Box. "
            "Give a function that wraps it in gymnasium.wrappers.FlattenObservation."
        )
    low, high = (np.clip(bound.astype(np.float64), -1e30, 1e30) for bound in (space.low, space.high))
    is_bounded = (low < high) & (high - low <= _WIDEST_RANGE)
    return np.where(is_bounded, (low + high) / 2, 0), np.where(is_bounded, (high - low) / 2, 1)
