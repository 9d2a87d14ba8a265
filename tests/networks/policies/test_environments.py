"""Compiled environments: their arithmetic, and their physics against Gymnasium and SciPy."""

import math
import pickle
from dataclasses import dataclass
from itertools import pairwise

import gymnasium
import numpy as np
import pytest
from scipy import stats
from scipy.integrate import solve_ivp

import evoframe as ef

GYMNASIUM = {
    "cartpole": "CartPole-v1",
    "acrobot": "Acrobot-v1",
    "pendulum": "Pendulum-v1",
    "mountain-car": "MountainCarContinuous-v0",
}


@dataclass
class Formula(ef.Environment):
    """Its state holds two random numbers, and what a function makes of them."""

    function: object
    actions = 2
    steps = 300

    def start(self, rng):
        return self.step(None, None, rng)[0]

    def step(self, state, action, rng):
        x, y = rng.uniform(-40, 40), rng.normal(1, 2)
        return (x, y, *self.function(x, y)), 0.1, False


def states(task, solution=None, key=0):
    solution = np.zeros(task.dimension) if solution is None else solution
    return task.simulator.states(task.architecture, task.network(solution).weights, key, 1000).astype(float)


def everything(x, y):
    total = x
    total += y
    return [
        *(x + y, 1 - x, x * y, 2 / y, -x, +x, x // 3, x % 3, x**3, abs(y) ** 0.7, 2**y, total, x),
        *(x < y, x <= 0, x > y, x >= 0, np.floor(y) == 1, np.ceil(y) != 1, (x > 0) & (y > 0), (x > 0) | ~(y > 0)),
        *(np.where(x > 0, y, 7), np.sign(x), np.minimum(x, y), np.maximum(0, y), np.clip(x, -1, y * y), np.rint(y)),
        *(np.sin(x), np.cos(x), np.tan(x / 30), np.exp(y), np.log(abs(x)), np.tanh(y), np.sqrt(abs(x)), np.square(y)),
        *(np.arctan(y), np.arctan2(y, x), np.arcsin(x / 50), np.arccos(x / 50), np.hypot(x, y), np.float64(2) * x),
    ]


def test_compiled_arithmetic_agrees_with_numpy():
    x, y, *results = states(ef.policy_tasks(Formula(everything))[0]).T
    expected = np.array([everything(a, b) for a, b in zip(x, y, strict=True)], float)
    np.testing.assert_allclose(np.transpose(results), expected, rtol=1e-5, atol=2e-6)


def test_random_numbers_have_their_distributions_and_are_independent():
    (task,) = ef.policy_tasks(Formula(lambda x, y: ()))
    x, y = np.concatenate([states(task, key=key) for key in range(10)]).T
    assert stats.kstest(x, stats.uniform(-40, 80).cdf).pvalue > 1e-3
    assert stats.kstest(y, stats.norm(1, 2).cdf).pvalue > 1e-3
    assert abs(np.corrcoef([x[1:], x[:-1], y[1:], np.roll(x, 301)[1:]]) - np.eye(4)).max() < 0.07


def test_a_long_episodes_return_does_not_drift():
    (task,) = ef.policy_tasks(Formula(lambda x, y: ()), steps=50_000, episodes=1)
    assert task.evaluate(np.zeros((1, task.dimension)))[0] == pytest.approx(5000, rel=1e-6)


@pytest.mark.parametrize(("name", "identifier"), GYMNASIUM.items())
def test_each_step_agrees_with_gymnasium(name, identifier):
    """Good policies and bad ones, so that episodes end in each way."""
    task, theirs = ef.load_problem(name)[0], gymnasium.make(identifier)
    population = task.start_from(60, np.random.default_rng(0))
    order = task.evaluate(population).argsort()
    assert task.simulator.steps == theirs.spec.max_episode_steps
    for solution in population[order[[0, 30, -2, -1]]]:
        policy, path, total = task.network(solution), states(task, solution), 0
        theirs.reset(seed=0)
        for step in range(1, len(path)):
            theirs.unwrapped.state = path[step - 1].copy()
            action = policy.act(task.simulator.environment.observe(path[step - 1]))
            assert theirs.action_space.contains(action)
            observation, reward, terminated, truncated, _ = theirs.step(action)
            np.testing.assert_allclose(task.simulator.environment.observe(path[step]), observation, 1e-4, 1e-4)
            assert (terminated or truncated) == (step == len(path) - 1)
            total += reward
        assert task.returns([solution], 1)[0, 0] == pytest.approx(total, rel=1e-4)


@pytest.mark.parametrize(("name", "identifier"), GYMNASIUM.items())
def test_starts_are_spread_as_gymnasiums(name, identifier):
    task, theirs = ef.policy_tasks(name, steps=1)[0], gymnasium.make(identifier).unwrapped
    ours = np.array([states(task, key=key)[0] for key in range(300)])
    others = np.array([theirs.reset(seed=seed) and theirs.state for seed in range(300)])
    assert stats.ks_2samp(ours, others).pvalue.min() > 1e-3


def test_the_double_pole_follows_wielands_equations():
    half = np.array([0.5, 0.35])
    mass = 0.2 * half

    def slopes(_, state, force):
        angle, spin = state[2::2], state[3::2]
        torque = 2e-6 * spin / (mass * half) - 9.8 * np.sin(angle)
        pull = mass * half * spin**2 * np.sin(angle) + 0.75 * mass * torque * np.cos(angle)
        cart = (force - 5e-4 * np.sign(state[1]) + pull.sum()) / (1 + (mass * (1 - 0.75 * np.cos(angle) ** 2)).sum())
        poles = -0.75 * (cart * np.cos(angle) + torque) / half
        return [state[1], cart, spin[0], poles[0], spin[1], poles[1]]

    tasks = ef.load_problem("double-pole")
    assert [task.simulator.environment.short_length for task in tasks] == [0.45, 0.5, 0.55, 0.6, 0.65, 0.7]
    task = tasks[-1]
    solution = task.start_from(1, np.random.default_rng(0))[0] / 20
    path, policy = states(task, solution), task.network(solution)
    np.testing.assert_allclose(path[0], [0, 0, math.radians(1), 0, 0, 0])
    for before, after in pairwise(path):
        exact = solve_ivp(slopes, (0, 0.02), before, args=(policy.act(before)[0],), rtol=1e-8, atol=1e-9)
        np.testing.assert_allclose(after, exact.y[:, -1], atol=2e-5)
    is_within = (abs(path[:, ::2]) <= [2.4, math.radians(36), math.radians(36)]).all(axis=1)
    assert is_within.tolist() == [True] * (len(path) - 1) + [False]
    assert task.evaluate([solution])[0] == len(path) - 2
    assert (task.noisy, task.goal) == (False, 100_000)


def test_a_value_depends_on_its_solution_and_key_alone():
    (task,) = ef.policy_tasks("cartpole", hidden=[(5, 3)], episodes=3)
    rng = np.random.default_rng(0)
    population, keys = task.start_from(150, rng), rng.integers(2**64, size=150, dtype=np.uint64)
    alone = [task.sample(population[row : row + 1], keys[row : row + 1])[0] for row in range(150)]
    assert task.sample(population, keys).tolist() == alone
    assert pickle.loads(pickle.dumps(task)).sample(population, keys).tolist() == alone
    assert task.sample(population, keys[::-1]).tolist() != alone
    assert task.sample(population[:0], keys[:0]).shape == (0,)
    population[1, 0] = np.nan
    assert np.isnan(task.sample(population, keys)).nonzero()[0].tolist() == [1]


def test_a_problems_constants_may_be_numbers_or_lists():
    def names(**settings):
        return [task.name for task in ef.load_problem("pendulum", **settings)]

    assert names(max_torque=1) == ["pendulum, max_torque=1"]
    assert names(gravity=[10, 2], length=2) == ["pendulum, length=2", "pendulum, gravity=2, length=2"]
    assert len(names(gravity=9, hidden=[(2,), (3,)])) == 6
    assert ef.load_problem("cartpole", steps=50)[0].goal == 50
    for settings, message in [
        ({"mass": [1, 2], "length": [1]}, "equally long"),
        ({"mass": 0}, "mass must be"),
        ({"weight": 1}, "Unknown setting"),
    ]:
        with pytest.raises(ef.EvoframeError, match=message):
            names(**settings)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, y: [x if x > 0 else y], "Use np.where"),
        (lambda x, y: [max(x, y)], "np.maximum"),
        (lambda x, y: [math.sin(x)], "np.sin in place of math.sin"),
        (lambda x, y: [[1, 2][x > 0]], "in place of an index"),
        (lambda x, y: [np.sinh(x)], "cannot use np.sinh"),
        (lambda x, y: [np.ones(2) * x], "one number at a time"),
        (lambda x, y: [1 / 0], "raised ZeroDivisionError"),
    ],
)
def test_what_cannot_be_compiled_is_explained(function, message):
    with pytest.raises(ef.EvoframeError, match=f"'Formula' cannot be compiled.*{message}"):
        ef.policy_tasks(Formula(function))


class Counting(ef.Environment):
    actions = 2

    def start(self, rng):
        self.time = 0
        return (0,)

    def step(self, state, action, rng):
        self.time += 1
        return state, self.time, False


class Hoarding(Counting):
    def start(self, rng):
        self.target = rng.random()
        return (0,)

    def step(self, state, action, rng):
        return state, 2 * self.target, False


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        (Counting(), "changes self.time"),
        (Hoarding(), "kept from an earlier call"),
        (Formula(lambda x, y: [np.random.default_rng().random()]), "only from `rng`"),
    ],
)
def test_what_would_be_frozen_into_a_constant_is_refused(environment, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.policy_tasks(environment)


def test_nan_is_an_error_and_not_an_episode_that_never_fails():
    with pytest.raises(ef.EvoframeError, match="'Formula' gave a state or a reward that is NaN"):
        ef.run("ea", ef.policy_tasks(Formula(lambda x, y: [np.sqrt(x + 39)])), generations=1, seed=0)
