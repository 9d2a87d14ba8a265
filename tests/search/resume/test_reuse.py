"""Checkpoints and studies reuse stored work by one table: what the code's hash says, and what spot checks say."""

import collections
import datetime
import itertools
import os
from types import SimpleNamespace

import numpy as np
import pytest

import evoframe as ef
from helpers import assert_same_run, sphere

pytestmark = pytest.mark.usefixtures("without_drawing")

SECONDS = collections.deque()  # No hash looks into it.
REFUSED = "objective changed.*version="


@pytest.fixture(autouse=True)
def _clock(monkeypatch):
    """An evaluation takes no time, but for what it adds to SECONDS."""
    SECONDS.clear()
    for name in "evaluation.inline", "resume.verify", "resume.code":
        clock = SimpleNamespace(monotonic=lambda: float(sum(SECONDS)), time=lambda: 0, perf_counter=lambda: 0)
        monkeypatch.setattr(f"evoframe.search.{name}.time", clock)


def cheap(objective, **options):
    return ef.Task(objective, [-5] * 3, 5, name="mine", **options)


def costly(objective, **options):
    return cheap(lambda x: SECONDS.append(60 * len(x)) or objective(x), **options)


def noisy(objective, **options):
    return cheap(lambda x, rng: objective(x) + rng.normal(size=len(x)), noisy=True, **options)


@pytest.fixture(params=["checkpoint", "study"])
def is_reused(request, resume, study_runs):
    """Run a task in the same place as before, and say whether the stored work was kept."""
    stored = []

    def with_checkpoint(task):
        try:
            resume(task)
        except ef.EvoframeError as error:
            if "objective changed" not in str(error) or "version=" not in str(error):
                raise
            return False
        return True

    def with_study(task):
        runs = study_runs([{"label": "mine", "tasks": task}])
        stored.append(runs)
        return runs.equals(stored[0])  # Even the seconds: nothing was run again.

    return with_checkpoint if request.param == "checkpoint" else with_study


# Each edit changes a cost only in a corner that no run has been to, so only the hash can see it.
SOURCES = {
    "a constant": "def cost(x): return bowl(x, {})",
    "a helper": "def bonus(): return {}\ndef cost(x): return bowl(x, bonus())",
    "a default": "def cost(x, bonus={}): return bowl(x, bonus)",
    "a closure": "def make(bonus): return lambda x: bowl(x, bonus)\ncost = make({})",
    "an index after an ellipsis": "def cost(x): return bowl(x, np.arange(99)[..., {}])",
    "a namespace that two helpers read": (
        "import types\nCONFIG = types.SimpleNamespace(base=0, bonus={})\n"
        "def first(): return CONFIG.base\ndef second(): return CONFIG.bonus\n"
        "def cost(x): return bowl(x, first() + second())"
    ),
    "a partial": "import functools\ncost = functools.partial(bowl, bonus={})",
    "a global dict": "PRICES = dict(steel=dict(bonus={}))\ndef cost(x): return bowl(x, PRICES['steel']['bonus'])",
    "a long list": "TABLE = [0] * 99 + [{}]\ndef cost(x): return bowl(x, TABLE[-1])",
    "an array": "TABLE = np.array([0, {}])\ndef cost(x): return bowl(x, TABLE[-1])",
    "a frame": "import pandas\nTABLE = pandas.DataFrame(dict(a=[{}]))\ndef cost(x): return bowl(x, TABLE.a[0])",
    "an object": "class Rig:\n def __call__(self, x): return bowl(x, self.bonus)\ncost = Rig()\ncost.bonus = {}",
    "a class": "class Settings: bonus = {}\ndef cost(x): return bowl(x, Settings.bonus)",
    "an enum": "import enum\nclass Bonus(enum.Enum): A = {}\ndef cost(x): return bowl(x, Bonus.A.value)",
    "a namespace": "import argparse\nargs = argparse.Namespace(b={})\ndef cost(x): return bowl(x, args.b)",
    "a cached helper": "import functools\n@functools.cache\ndef b(): return {}\ndef cost(x): return bowl(x, b())",
}
BOWL = "import numpy as np\ndef bowl(x, bonus): return (x**2).sum(axis=1) - bonus * (abs(x - 4) < 1e-3).all(axis=1)\n"


@pytest.mark.parametrize("source", SOURCES)
def test_an_edit_that_no_spot_check_could_see_is_refused_if_checks_are_weak(source, module, resume):
    def task(bonus, comment=""):
        return costly(module(comment + BOWL + SOURCES[source].format(bonus)).cost)

    first = resume(task(0))
    assert_same_run(resume(task(0, "# A comment moves every line.\n")), first)
    SECONDS.clear()
    with pytest.raises(ef.EvoframeError, match=REFUSED):
        resume(task(99))
    assert not SECONDS


@pytest.mark.parametrize(("kind", "may_be_reused"), [(cheap, True), (costly, False), (noisy, False)])
def test_changed_code_that_gives_the_same_costs_is_reused_only_after_strong_checks(kind, may_be_reused, is_reused):
    is_reused(kind(sphere))
    assert is_reused(kind(sphere))
    assert is_reused(kind(lambda x: np.square(x).sum(axis=1))) == may_be_reused


@pytest.mark.parametrize("kind", [cheap, costly, noisy])
def test_unchanged_code_that_gives_other_costs_is_not_reused(kind, is_reused, monkeypatch):
    task = kind(lambda x: sphere(x - float(os.environ["CENTRE"])))
    monkeypatch.setenv("CENTRE", "-2")
    is_reused(task)
    assert is_reused(task)
    monkeypatch.setenv("CENTRE", "2")
    assert not is_reused(task)


@pytest.mark.parametrize("kind", [cheap, costly])
def test_the_reported_best_is_always_checked(kind, resume):
    fenced = collections.deque()
    task = kind(lambda x: sphere(x) + np.isin(x[:, 0], list(fenced)))
    fenced.append(resume(task, generations=20).best[0].solution[0])
    with pytest.raises(ef.EvoframeError, match=REFUSED):
        resume(task, generations=20)


def test_an_unchanged_costly_objective_is_checked_on_a_few_solutions_only(resume):
    resume(costly(sphere))
    SECONDS.clear()
    resume(costly(sphere))
    assert 60 <= sum(SECONDS) <= 3 * 60


@pytest.mark.parametrize("kind", [costly, noisy])
def test_the_version_that_a_refusal_names_lets_the_run_go_on(kind, resume):
    resume(kind(sphere))
    assert resume(kind(lambda x: np.square(x).sum(axis=1), version="1"), generations=8).generations == 8


@pytest.mark.parametrize("role", ["constraints", "equalities", "returned"])
@pytest.mark.parametrize("limit", [50, 200])
def test_a_moved_limit_is_noticed_though_every_solution_meets_both(role, limit, is_reused):
    limits = collections.deque([100])

    def excess(x):
        return np.column_stack((x[:, 0] - 9, x.sum(axis=1) - limits[0]))

    task = {
        "constraints": cheap(sphere, constraints=excess),
        "equalities": cheap(sphere, equalities=excess, tolerance=1000),
        "returned": cheap(lambda x: (sphere(x), excess(x)), constraints=True),
    }[role]
    is_reused(task)
    assert is_reused(task)
    limits[0] = limit
    assert not is_reused(task)


def test_a_further_constraint_is_noticed(is_reused):
    is_reused(cheap(sphere, constraints=lambda x: x[:, :1] - 9))
    assert not is_reused(cheap(sphere, constraints=lambda x: x[:, :2] - 9))


def test_a_study_with_another_capacity_reports_what_fresh_runs_do(study_runs):
    weights, values = np.random.default_rng(0).integers(1, 20, (2, 40)).astype(float)
    for capacity in 320, 300, 340:
        task = ef.Task(
            lambda x: x @ values,
            space=ef.Bits(40),
            maximise=True,
            constraints=lambda x, most=capacity: x @ weights - most,
        )
        fresh = [ef.run("ea", task, generations=4, seed=seed).best[0] for seed in range(4)]
        runs = study_runs([task], ["ea"], seeds=4)
        assert runs.value.tolist() == [best.solution @ values for best in fresh]
        assert runs.feasible.tolist() == [best.solution @ weights <= capacity for best in fresh]


def test_a_noisy_optimum_that_moves_by_less_than_the_noise_is_noticed(is_reused):
    def task(centre):
        return noisy(lambda x: sphere(x - centre))

    is_reused(task(0))
    assert is_reused(task(0))
    assert not is_reused(task(0.01))


def test_a_reordered_dict_is_an_edit(resume):
    def task(weights):
        return costly(lambda x: sphere(x) + (abs(x - 4) < 1e-3) @ list(weights.values()))

    resume(task({"a": 0, "b": 0, "c": -1e9}))
    with pytest.raises(ef.EvoframeError, match=REFUSED):
        resume(task({"c": -1e9, "a": 0, "b": 0}))


READERS = {
    "a literal": "def read(): return open({name!r})",
    "a global": "NAME = {name!r}\ndef read(): return open(NAME)",
    "a global path": "import pathlib\nPATH = pathlib.Path({name!r}).absolute()\ndef read(): return PATH.open()",
    "a name in a folder": "import pathlib\nHERE = pathlib.Path.cwd()\ndef read(): return (HERE / {name!r}).open()",
}
READING = "\ndef cost(x):\n with read() as file: return bowl(x, float(file.read()))"


@pytest.mark.parametrize(
    ("reader", "name"),
    [
        *((reader, "bonus.txt") for reader in READERS),
        ("a literal", "bonus-{today}.txt"),
        ("a global", "bonus-{today}.txt"),
    ],
)
def test_an_edited_data_file_is_noticed_where_checks_are_weak(reader, name, module, is_reused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = name.format(today=datetime.date.today())
    task = costly(module(BOWL + READERS[reader].format(name=name) + READING).cost)
    (tmp_path / name).write_text("0")
    is_reused(task)
    (tmp_path / name).write_text("0")
    assert is_reused(task)
    (tmp_path / name).write_text("9")
    assert not is_reused(task)


@pytest.mark.parametrize("count", [8, 500])
def test_an_edited_price_of_a_solution_that_was_evaluated_is_noticed(count, resume):
    prices = [10.0 + item for item in range(count)]
    task = ef.Task(lambda design: prices[design["item"]], space={"item": ef.Integer(0, count - 1)}, noisy=False)
    assert resume(task, "ea", None).stopped == "exhausted"
    for item in range(1, count, count // 8):
        price, prices[item] = prices[item], 1.0
        with pytest.raises(ef.EvoframeError, match=REFUSED):
            resume(task, "ea", None)
        prices[item] = price


PUCK = """
import evoframe as ef
DRAG = {}
class Puck(ef.Environment):
    actions, steps = ((-1, 1),), 5
    def start(self, rng):
        return rng.uniform(-1, 1), 0
    def step(self, state, action, rng):
        x, velocity = state
        return (x + velocity, DRAG * velocity + {} * action[0]), -(x**2), False
"""


@pytest.mark.parametrize("edit", [(0.91, 0.1), (0.9, 0.11)])
def test_an_edit_to_a_users_environment_is_noticed(edit, module, is_reused):
    def tasks(*constants):
        return ef.policy_tasks(module(PUCK.format(*constants)).Puck(), hidden=[()], episodes=1)

    is_reused(tasks(0.9, 0.1))
    assert is_reused(tasks(0.9, 0.1))
    assert not is_reused(tasks(*edit))


@pytest.mark.parametrize("kind", [costly, noisy])
def test_two_entries_with_one_function_name_are_two_problems(kind, study_runs):
    def entry(label, centre):
        return {"label": label, "tasks": kind(lambda x: sphere(x - centre))}

    expected = [
        ef.run("de", entry("", centre)["tasks"], generations=4, seed=seed).best[0].cost
        for centre in (0, 0.01)
        for seed in (0, 1)
    ]
    assert study_runs([entry("near", 0)]).cost.tolist() == expected[:2]
    assert study_runs([entry("far", 0.01)]).cost.tolist() == expected[2:]
    assert study_runs([entry("near", 0), entry("far", 0.01)]).cost.tolist() == expected


KEEPERS = {
    "a counter": "calls = 0\ndef keep(x):\n global calls\n calls += 1",
    "a list": "LOG = []\ndef keep(x): LOG.append(x)",
    "a dict": "TALLY = dict(calls=0, floor=1)\ndef keep(x): TALLY['calls'] += 1",
    "a memo": "MEMO = {}\ndef keep(x): MEMO[x.tobytes()] = len(x)",
    "an attribute": "def keep(x): keep.calls += 1\nkeep.calls = 0",
    "an object": "class Log: last = None\nLOG = Log()\ndef keep(x): LOG.last = x",
    "a file": "def keep(x):\n with open('calls.log', 'a') as log: print(len(x), file=log)",
}
KEEPING = "\ndef cost(x): return keep(x) or (x**2).sum(axis=1)"


@pytest.mark.parametrize("keeper", KEEPERS)
def test_an_objective_that_keeps_count_of_its_calls_is_unchanged(keeper, module, is_reused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = noisy(module(KEEPERS[keeper] + KEEPING).cost)
    is_reused(task)
    assert is_reused(task)
    assert is_reused(noisy(module(KEEPERS[keeper] + KEEPING).cost))  # As in a new process.


def test_a_log_that_begins_late_in_a_run_is_no_edit(resume, tmp_path, monkeypatch):
    """Hashing takes a second here, and so is not due again before the run ends."""
    monkeypatch.setattr("evoframe.search.resume.code.time.monotonic", itertools.count().__next__)
    close = []
    task = noisy(lambda x: close.extend(x[sphere(x) < 0.3]) or sphere(x))
    search = ef.Search("de", task, generations=20, seed=0, checkpoint=tmp_path / "run")
    search.step()
    search.save()
    assert not close
    search.finish()
    assert close
    assert resume(task, generations=21).generations == 21
