"""A setting is honoured or refused, and never dropped or swapped."""

import enum
import itertools
from decimal import Decimal

import numpy as np
import pytest
from deap import tools

import evoframe as ef
from evoframe import testing
from helpers import sphere, spheres

pytestmark = pytest.mark.usefixtures("without_drawing")


def first(x):
    return 1.0 * x[:, 0]


@pytest.mark.parametrize("objectives", [1, 2])
@pytest.mark.parametrize(
    "space", [{"space": ef.Bits(60)}, {"space": ef.Permutation(30)}, {"lower": [0] * 3, "upper": 1}]
)
def test_auto_honours_its_batch_and_refuses_solvers_that_it_cannot_use(space, objectives):
    task = ef.Task(None, **space, objectives=objectives)
    assert len(ef.Search("auto", task, batch=200, seed=0).ask()[0]) >= 200
    for solvers in [["no-such-solver"], *[["cma-es"]] * ("space" in space)]:
        with pytest.raises(ef.EvoframeError, match="solver"):
            ef.Search("auto", task, solvers=solvers)


@pytest.mark.parametrize("algorithm", ["ea", "mfea", "nsga2"])
@pytest.mark.parametrize("space", [ef.Bits(9), ef.Permutation(9)])
@pytest.mark.parametrize("setting", [{"crossover": "sbx"}, {"crossover": "bounded-sbx"}, {"mutation": "polynomial"}])
def test_an_operator_for_reals_is_refused_on_bits_and_orders_though_it_is_the_default(setting, space, algorithm):
    task = ef.Task(None, space=space, objectives=1 + (algorithm == "nsga2"))
    ef.Search(algorithm, task)
    with pytest.raises(ef.EvoframeError, match="needs real genes"):
        ef.Search(algorithm, task, **setting)


BOX = {"lower": [0, 0], "upper": 1}


@pytest.mark.parametrize(
    ("setting", "useless", "useful"),
    [
        ({"gradient": np.cos}, {"space": ef.Bits(2)}, BOX),
        ({"gradient": np.cos}, {"space": {"a": ef.Real(0, 1)}}, BOX),
        ({"gradient": np.cos}, BOX | {"objectives": 2}, BOX),
        ({"optimum": [0, 1]}, {"space": ef.Permutation(2)}, BOX),
        ({"front": [[0, 1]]}, BOX, BOX | {"objectives": 2}),
        ({"front_size": 10}, BOX, BOX | {"objectives": 2}),
        ({"tolerance": 0.1}, BOX, BOX | {"equalities": first}),
        ({"tolerance": 0.1}, BOX | {"constraints": first}, BOX | {"equalities": True}),
    ],
)
def test_a_task_refuses_a_setting_that_it_has_no_use_for(setting, useless, useful):
    ef.Task(None, **useful, **setting)
    with pytest.raises(ef.EvoframeError, match=f"{next(iter(setting))}= is for a task with"):
        ef.Task(None, **useless, **setting)


@pytest.mark.parametrize(
    ("way", "name"),
    [
        *itertools.product(["statistic", "record"], ["best", "evaluations", "generation", "violation"]),
        ("statistic", "rmp"),
        ("record", "rmp"),
    ],
)
def test_a_users_entry_never_replaces_one_that_the_history_has(way, name):
    def run(name):
        class Recording:
            def start(self, context):
                self.record = context.record

            def __call__(self, genomes, encoding, rng):
                self.record(**{name: -7})
                return genomes

        stats = tools.Statistics()
        stats.register(name, lambda individuals: -7)
        setting = {"stats": stats} if way == "statistic" else {"mutation": Recording}
        return ef.run("mfea", spheres(2, 2, constraints=lambda x: x[:, 0] - 9), generations=2, seed=0, **setting)

    assert set(np.ravel(run("mine").history[-1]["mine"])) == {-7}
    with pytest.raises(ef.EvoframeError, match=f"Cannot record '{name}'"):
        run(name)


class Stepper:
    def share(self, briefing):
        return 1

    def begin(self, briefing, rng):
        pass

    def ask(self, briefing, rng):
        return briefing.draw(2, rng)

    def tell(self, briefing, told, rng):
        return True


@pytest.mark.parametrize("objectives", [1, 2])
@pytest.mark.parametrize(
    ("method", "body", "message"),
    [
        *((method, lambda *_: 1 / 0, "raised ZeroDivisionError") for method in ("share", "begin", "ask", "tell")),
        ("start", lambda self, context: 1 / 0, "raised ZeroDivisionError"),
        ("share", lambda *_: -1, "returned the share -1"),
        ("ask", lambda *_: np.full((1, 2), 1.5), "asked for a point with the coordinate 1.5"),
        ("ask", lambda *_: np.full((1, 2), np.nan), "asked for a point with the coordinate nan"),
    ],
)
def test_a_solvers_error_names_the_solver(method, body, message, objectives):
    task = ef.Task(lambda x: x[:, :objectives], **BOX, objectives=objectives)
    with pytest.raises(ef.EvoframeError, match=f"solver 'Mine' {message}"):
        ef.run("auto", task, solvers=[type("Mine", (Stepper,), {method: body})], evaluations=3000, seed=0)


class Plain:
    """It has no encode."""

    def start(self, context):
        self.tasks = context.tasks_of(ef.Task, "it")
        length = max(task.dimension for task in self.tasks)
        self.lower, self.upper = np.zeros(length), np.ones(length)

    def sample(self, count, rng):
        return rng.random((count, len(self.lower)))

    def decode(self, genomes, task):
        box = self.tasks[task]
        return np.minimum(box.lower + genomes[:, : box.dimension] * (box.upper - box.lower), box.upper)


@pytest.mark.parametrize("algorithm", ["ea", "mfea", "de", "auto"])
def test_an_encoding_needs_no_encode(algorithm):
    for best in ef.run(algorithm, spheres(2, 3), encoding=Plain, evaluations=900, seed=0).best:
        assert best.cost == sphere(best.solution[None]).item() < 0.5


def test_an_encoding_without_encode_conforms_and_is_refused_only_where_one_is_needed():
    assert "resumes exactly" in testing.check("encoding", Plain, spheres(2, 3), examples=3)
    tasks = spheres(2, gradient=lambda x: 2 * x)
    for setting, who in ({"start": [[1, 1]]}, "start="), ({"trainer": "adam"}, "trainer"):
        with pytest.raises(ef.EvoframeError, match=f"{who} must turn solutions into genomes.*'Plain' has no encode"):
            ef.Search("ea", tasks, encoding=Plain, **setting)


@pytest.mark.parametrize(
    ("kind", "base", "wrong", "right"),
    [
        ("encoding", Plain, "isvalid", "is_valid"),
        ("encoding", Plain, "encod", "encode"),
        ("encoding", Plain, "revison", "revision"),
        ("algorithm", ef.Generational, "standin", "stand_in"),
    ],
)
def test_a_misspelt_tag_is_warned_of(kind, base, wrong, right):
    def search(member):
        return ef.Search(**{"algorithm": "ea", kind: type("Mine", (base,), {member: 1})}, tasks=spheres(2))

    search(f"{right}_count")
    with pytest.warns(ef.EvoframeWarning, match=f"'Mine' has a member '{wrong}'.*Did you mean '{right}'"):
        search(wrong)


def round_in_place(batch):
    np.round(batch, out=batch)


NAMED = {"space": {"a": ef.Real(0, 9), "metal": ef.Choice(["steel", "brass"])}}


@pytest.mark.parametrize(
    ("space", "edit"),
    [
        (BOX, round_in_place),
        (BOX, lambda batch: batch.sort(axis=0)),
        ({"space": ef.Bits(9)}, lambda batch: batch.fill(0)),
        (NAMED, lambda batch: batch[-1].update(a=round(batch[-1]["a"]))),
        (NAMED, lambda batch: batch[0].update(metal="gold")),
        (NAMED, lambda batch: batch.reverse()),
    ],
)
def test_costs_of_solutions_that_were_edited_after_ask_are_refused(space, edit):
    search = ef.Search("ea", ef.Task(None, **space), seed=0)
    [batch] = search.ask()
    costs, original = np.arange(len(batch)), repr(batch[0])
    edit(batch)
    with pytest.raises(ef.EvoframeError, match="changed after ask"):
        search.tell([costs])
    assert repr(search.ask()[0][0]) == original
    search.tell([costs])
    assert repr(search.result().best[0].solution) == original


def test_an_edit_is_noticed_though_ask_was_called_again_before_it():
    search = ef.Search("ea", ef.Task(None, **BOX), seed=0)
    [batch] = search.ask()
    assert len(search.ask()[0]) == len(batch)
    round_in_place(batch)
    with pytest.raises(ef.EvoframeError, match="changed after ask"):
        search.tell([sphere(batch)])


def test_a_note_added_to_an_asked_solution_is_no_edit():
    search = ef.Search("ea", ef.Task(None, **NAMED), seed=0)
    [batch] = search.ask()
    for design in batch:
        design["measured"] = design["a"]
    search.tell([[design["measured"] for design in batch]])
    assert search.result().best[0].solution.keys() == {"a", "metal"}


Grade = enum.IntEnum("Grade", "LOW HIGH")


@pytest.mark.parametrize(
    "options",
    [
        [None, 1],
        [None, "a"],
        [1, 2.5],
        [True, 2],
        list(Grade),
        [(1, 2), (3, 4)],
        [Decimal(1), np.sin],
        [2**70, 1],
        [{}, []],
    ],
    ids=str,
)
def test_an_option_comes_back_as_the_object_that_it_was_also_in_a_frame(options):
    def objective(design):
        share = design["a"] + (design["option"] is options[1])
        return [share, 2 - share]

    task = ef.Task(objective, space={"option": ef.Choice(options), "a": ef.Real(0, 1)}, objectives=2)
    [front] = ef.run("nsga2", task, generations=0, seed=0).fronts
    expected = [options[int(share > 1)] for share in front.values[:, 0]]
    assert all(design["option"] is option for design, option in zip(front.solutions, expected, strict=True))
    assert [(type(each), each) for each in front.to_frame()["option"]] == [(type(each), each) for each in expected]


def bowl(lower, upper, is_named, centre=1.2345):
    if is_named:
        return ef.Task(lambda design: (design["depth"] - centre) ** 2, space={"depth": ef.Real(lower, upper)})
    return ef.Task(lambda x: (x[:, 1] - centre) ** 2, [0, lower], [1, upper])


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(("lower", "upper"), [(-1e20, 1e20), (-1e13, 5), (-1e30, 0), (0, 1e31), (-1e300, 1e300)])
def test_bounds_too_wide_to_resolve_are_refused(lower, upper, is_named):
    with pytest.raises(ef.EvoframeError, match=f"too wide to search: {'for depth' if is_named else 'at index 1'}"):
        ef.Search("auto", bowl(lower, upper, is_named))


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(("lower", "upper", "centre"), [(-1e12, 1e12, 1.2345), (0, 1e30, 1.2345), (1e20, 2e20, 1.2e20)])
def test_the_widest_bounds_that_are_allowed_are_resolved(lower, upper, centre, is_named):
    result = ef.run(
        "auto", bowl(lower, upper, is_named, centre), target=(1e-3 * centre) ** 2, evaluations=30_000, seed=0
    )
    assert result.stopped == "target"


def test_a_log_scale_may_be_of_any_width():
    task = ef.Task(lambda design: np.log(design["a"] / 3) ** 2, space={"a": ef.Real(1e-100, 1e100, log=True)})
    assert ef.run("auto", task, evaluations=300, seed=0).best[0].solution["a"] == pytest.approx(3, rel=1e-3)


def test_an_error_in_a_built_in_joint_evaluation_is_not_hidden(parity, monkeypatch):
    monkeypatch.setattr("evoframe.networks.task._JointLosses.__call__", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ef.run("mfea", parity, generations=1)


def test_an_error_in_a_users_joint_evaluation_is_not_hidden():
    class Joint(ef.Task):
        joint_evaluation = staticmethod(lambda tasks: lambda batches: list(map(ef.Task.evaluate, tasks, batches)))

    with pytest.raises(ef.EvaluationError, match=r"'second'.*ZeroDivisionError"):
        ef.run("mfea", [Joint(first, **BOX), Joint(lambda x: 1 / 0, **BOX, name="second")])


def test_a_task_named_by_a_number_has_that_name_in_runs_checkpoints_and_studies(resume, study_runs):
    tasks = [ef.Task(sphere, **BOX, name=name) for name in (2000, 0, np.float64(0.5))]
    assert (
        resume(tasks).names
        == resume(tasks).names
        == study_runs([tasks], seeds=1).task_name.tolist()
        == ["2000", "0", "0.5"]
    )
