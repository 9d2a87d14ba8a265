"""Policies for Gymnasium's environments and compiled ones: acting, searching, saving, and failing."""

import json
from functools import partial
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from PIL import Image

import evoframe as ef
from helpers import onnx_session

PLANE = spaces.Box(np.float32([2, -np.inf]), np.float32([6, np.inf]))


class Corridor(gymnasium.Env):
    """It pays the sum of each action's numbers, for a random number of steps. `fault` replaces what it gives."""

    render_mode = "rgb_array"

    def __init__(self, actions=None, observations=PLANE, fault=None):
        self.action_space, self.observation_space, self.fault = actions or spaces.Discrete(3), observations, fault

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.np_random.integers(1, 9)
        return self.np_random.uniform(2, 6, 2), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.left -= 1
        outcome = self.np_random.uniform(2, 6, 2), np.sum(action), self.left == 0, False, {}
        return self.fault(*outcome) if self.fault else outcome

    def render(self):
        return np.full((4, 4, 3), 25 * self.left, np.uint8)


def forward(task, solution, observation):
    """In plain NumPy, on the scaled observation that a solution's weights take."""
    values = (observation - task.simulator.centres) / task.simulator.scales
    *hidden, last = task.architecture.layers(solution.astype(float))
    for layer in hidden:
        values = np.tanh(values @ layer[:-1] + layer[-1])
    return values @ last[:-1] + last[-1]


SPACES = [
    (spaces.Discrete(2), lambda sums: int(sums[0] > 0)),
    (spaces.Discrete(4, start=-1), lambda sums: sums.argmax() - 1),
    (spaces.Box(0.1, 0.7, (2, 2)), lambda sums: np.float32(0.4 + 0.3 * np.tanh(sums)).reshape(2, 2).clip(0.1, 0.7)),
    (spaces.Box(0, np.inf, (2,), np.float64), lambda sums: sums.clip(0)),
    (spaces.Box(-3, 3, (1,), np.int64), lambda sums: np.rint(3 * np.tanh(sums)).astype(int)),
]


@pytest.mark.parametrize(("space", "choose"), SPACES, ids=[str(space) for space, _ in SPACES])
def test_returns_agree_with_a_plain_loop(space, choose):
    """There are more episodes than copies of the environment."""
    (task,) = ef.policy_tasks(partial(Corridor, space), hidden=[(40, 3)], episodes=5)
    population = np.random.default_rng(0).normal(0, 0.5, (30, task.dimension)).astype(np.float32)
    assert (task.simulator.centres.tolist(), task.simulator.scales.tolist()) == ([4, 0], [2, 1])
    environment, expected = Corridor(space), np.zeros((30, 5))
    for member, episode in np.ndindex(expected.shape):
        seed = int(np.random.SeedSequence(7).generate_state(5)[episode]) >> 1
        (observation, _), has_ended = environment.reset(seed=seed), False
        while not has_ended:
            observation, reward, has_ended, _, _ = environment.step(
                choose(forward(task, population[member], observation))
            )
            expected[member, episode] += reward
    np.testing.assert_allclose(task.returns(population, seed=7), expected, atol=1e-3)
    keys = np.array([7, 8] * 15, np.uint64)
    np.testing.assert_allclose(task.sample(population, keys)[::2], expected.mean(axis=1)[::2], atol=1e-3)


@pytest.mark.parametrize("space", [space for space, _ in SPACES], ids=str)
def test_a_saved_or_exported_policy_acts_as_before(space, tmp_path):
    (task,), rng = ef.policy_tasks(partial(Corridor, space)), np.random.default_rng(0)
    policy, observations = task.network(rng.standard_normal(task.dimension)), rng.uniform(-6, 6, (50, 2))
    policy.save(tmp_path / "policy.evo")
    loaded = ef.load_policy(tmp_path / "policy.evo")
    actions = [loaded.act(observation) for observation in observations]
    assert all(map(space.contains, actions))
    np.testing.assert_array_equal(actions, policy.act(observations))
    policy.export(tmp_path / "policy.onnx")
    session = onnx_session(tmp_path / "policy.onnx")
    (exported,) = session.run(["actions"], {"observations": np.float32(observations)})
    assert exported.dtype == space.dtype
    np.testing.assert_allclose(exported, actions, atol=1e-5, strict=True)
    in_a_study = task.load_solution(json.loads(json.dumps(policy.to_dict())))
    np.testing.assert_array_equal(actions, in_a_study.act(observations))
    for observation, message in ([1, 2, 3], "must be 2 numbers"), ([1, np.nan], "NaN"), (([1, 2], {}), "2 numbers"):
        with pytest.raises(ef.EvoframeError, match=message):
            loaded.act(observation)


def test_tasks_may_differ_in_environment_physics_and_architecture():
    environments = ["CartPole-v1", {"name": "Pendulum-v1", "g": 2}, {"name": "acrobot", "torque": 2}]
    tasks = ef.policy_tasks(environments, hidden=[(), (3,)], steps=20)
    assert [task.name for task in tasks[1::2]] == [
        "CartPole-v1, 4-3-1",
        "Pendulum-v1, g=2, 3-3-1",
        "acrobot, torque=2, 6-3-3",
    ]
    result = ef.run("mfea-uda", tasks, population=4, generations=1, seed=0)
    assert gymnasium.make("Pendulum-v1").action_space.contains(result.best[2].network.act([1, 0, 0]))


@pytest.mark.parametrize(
    ("environment", "steps", "goal"),
    [
        ("CartPole-v1", None, 475),
        ("CartPole-v1", 5000, None),
        ("acrobot", 500, -85),
        ("acrobot", 80, None),
        ("cartpole", 80, 80),
        (lambda: wrappers.FlattenObservation(gymnasium.make("Acrobot-v1")), None, -100),
        (lambda: gymnasium.make("Acrobot-v1", max_episode_steps=80), None, None),
        (lambda: wrappers.TransformReward(gymnasium.make("Acrobot-v1"), lambda reward: reward / 10), None, None),
    ],
)
def test_a_goal_holds_only_for_the_episodes_and_rewards_that_it_was_set_for(environment, steps, goal):
    assert ef.policy_tasks(environment, steps=steps)[0].goal == goal


def test_a_checkpoint_is_refused_once_a_function_makes_other_physics(tmp_path):
    def run(g):
        tasks = ef.policy_tasks(lambda: gymnasium.make("Pendulum-v1", g=g), steps=2)
        ef.run("ea", tasks, population=2, generations=1, checkpoint=tmp_path / "run")

    run(10)
    with pytest.raises(ef.EvoframeError, match="g was 10 and is 9"):
        run(9)


def _endless(observation, reward, *_):
    return observation, 1, False, False, {}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda *_: 1 / 0, "'Corridor' failed. It raised ZeroDivisionError"),
        (lambda observation, *rest: (observation * np.nan, *rest), "observation is NaN"),
        (lambda observation, *rest: (observation[:1], *rest), "must be 2 numbers"),
        (lambda observation, reward, *rest: (observation, np.nan, *rest), "gave a reward that is NaN"),
        (_endless, "has not ended after 50 steps.*steps="),
    ],
)
def test_a_faulty_environment_is_named(fault, message, monkeypatch):
    monkeypatch.setattr("evoframe.networks.policies.gym._ENDLESS", 50)
    with pytest.raises(ef.EvoframeError, match=message):
        ef.run("ea", ef.policy_tasks(partial(Corridor, fault=fault)), population=2, generations=1)


def test_steps_end_an_endless_episode():
    (task,) = ef.policy_tasks(partial(Corridor, fault=_endless), steps=12)
    assert task.evaluate(np.zeros((1, task.dimension))) == [12]


ONE = Corridor()


@pytest.mark.parametrize(
    ("environments", "settings", "message"),
    [
        ("FrozenLake-v1", {}, "Discrete.*FlattenObservation"),
        (partial(Corridor, observations=spaces.Box(0, 1, (2, 2))), {}, "flat Box"),
        (partial(Corridor, spaces.MultiBinary(2)), {}, "Discrete or Box"),
        ("CartPol-v1", {}, "Did you mean.*CartPole"),
        ("cartpol", {}, "Did you mean 'cartpole'"),
        (ONE, {}, "a function that makes"),
        (lambda: ONE, {}, "a new environment each time"),
        (lambda: 3, {}, "must make a gymnasium.Env"),
        (lambda: wrappers.NormalizeObservation(Corridor()), {}, "NormalizeObservation learns"),
        (lambda: wrappers.NormalizeReward(Corridor()), {}, "NormalizeReward learns"),
        (lambda: gymnasium.make("CartPole-v1"), {"steps": 600}, "max_episode_steps=600"),
        ([], {}, "at least one"),
        ("cartpole", {"steps": 0}, "steps must be"),
        ("cartpole", {"episodes": 0}, "episodes must be"),
        ("cartpole", {"hidden": [(900, 900)]}, "number of weights"),
    ],
)
def test_an_unsuitable_environment_is_refused(environments, settings, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.policy_tasks(environments, **settings)


@pytest.mark.parametrize("environment", ["cartpole", "acrobot", "pendulum", "mountain-car", "double-pole", Corridor])
def test_an_animation_moves(environment, tmp_path):
    (task,) = ef.policy_tasks(environment)
    task.animate(np.ones(task.dimension), tmp_path / "episode.gif", steps=4, seed=1)
    with Image.open(tmp_path / "episode.gif") as animation:
        assert 2 <= animation.n_frames <= 5


def test_the_command_saves_and_animates_the_chosen_policy(evoframe, tmp_path):
    files = "--save", tmp_path / "policy.evo", "--animate", tmp_path / "policy.gif"
    status, output, _ = evoframe(
        "run",
        "double-pole",
        "--with",
        "short_length=[0.1, 0.3]",
        "--with",
        "steps=30",
        "--task",
        2,
        *files,
        "--seed",
        0,
    )
    assert (status, "by auto" in output) == (0, True)
    assert str(ef.load_policy(tmp_path / "policy.evo").architecture) == "6-10-1"
    assert (tmp_path / "policy.gif").read_bytes().startswith(b"GIF")
    assert evoframe("export", tmp_path / "policy.evo", tmp_path / "policy.onnx")[0] == 0
    assert onnx_session(tmp_path / "policy.onnx").get_inputs()[0].shape == ["rows", 6]
    assert evoframe("run", "CartPole-v1", "--evaluations", 100, "--hidden", 2, "--with", "steps=5")[0] == 0
    status, _, errors = evoframe("run", "parity3", *files)
    assert (status, "are for policies" in errors) == (2, True)


def test_the_command_fails_if_no_solution_is_feasible(evoframe):
    task = ef.Task(lambda x: x[:, 0], [0], 1, constraints=lambda x: x + 1)
    ef.register(SimpleNamespace(register_problems=ef.hookimpl(lambda: {"hopeless": lambda: [task]})), name="mine")
    assert evoframe("run", "hopeless", "-a", "ea", "--generations", 1)[0] == 1


def test_the_reported_return_is_not_the_luckiest_draw():
    (task,) = ef.policy_tasks("pendulum", episodes=1)
    best = ef.run("ea", task, evaluations=3000, seed=0).best[0]
    assert abs(best.value - task.returns([best.solution], 2000, seed=1).mean()) < 4 * best.standard_error


def test_a_solved_task_spends_no_more_and_its_policy_can_start_a_run():
    tasks = ef.load_problem("cartpole", half_length=0.5)
    result = ef.run("ea", tasks, seed=0)
    assert (result.stopped, result.best[0].value) == ("solved", 500)
    assert result.best[0].solved_at == result.evaluations < 30_000
    np.testing.assert_allclose(tasks[0]._read_start(result.best[0].network)[0], result.best[0].solution, atol=1e-5)


@pytest.mark.parametrize("environment", ["pendulum", "Pendulum-v1"])
def test_workers_and_resuming_change_nothing(environment, tmp_path):
    run = partial(ef.run, "mfea-uda", ef.policy_tasks(environment, [(2,), (3,)], steps=5), population=10, seed=0)
    whole = run(generations=3)

    class Stop:
        @ef.hookimpl
        def generation_finished(self, search):
            if len(search.history) == 2:
                raise KeyboardInterrupt

    with pytest.warns(ef.EvoframeWarning, match="Interrupted"):
        run(generations=3, checkpoint=tmp_path / "run", observers=[Stop])
    resumed = run(generations=3, checkpoint=tmp_path / "run", jobs=2)
    assert [best.value for best in resumed.best] == [best.value for best in whole.best]


def test_a_late_failure_loses_nothing(tmp_path):
    steps_left = [1500]

    def tiring(*outcome):
        steps_left[0] -= 1
        assert steps_left[0] > 0
        return outcome

    tasks = ef.policy_tasks(partial(Corridor, fault=tiring))
    run = partial(ef.run, "ea", tasks, population=10, generations=12, seed=0)
    with pytest.raises(ef.EvoframeError, match="raised AssertionError") as caught:
        run(checkpoint=tmp_path / "run")
    assert caught.value.result.best[0].network.act([3, 3]) in range(3)
    steps_left[0] = np.inf
    assert run(checkpoint=tmp_path / "run").best[0].value == run().best[0].value
