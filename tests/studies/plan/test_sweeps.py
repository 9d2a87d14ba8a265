"""Plans with sweeps and with single-task controls."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evoframe as ef
from evoframe.studies.plan.reading import read_plan
from helpers import sphere, spheres

BOWLS = {"label": "bowls", "tasks": spheres(2, 3)}


@pytest.fixture(autouse=True)
def _without_drawing(monkeypatch):
    monkeypatch.setattr("evoframe.plots.paper.render", lambda planned: (b"", b""))


def outline_of(*algorithms, problem=BOWLS, **keys):
    return read_plan(None, {"problems": [problem], "algorithms": list(algorithms), "generations": 2} | keys).manifest()


def differences(manifest, one, other):
    first, second = (next(case.settings for case in manifest.cases if case.algorithm == each) for each in (one, other))
    return {name for name in first | second if first.get(name) != second.get(name)}


def test_each_point_of_a_sweep_is_ef_run_with_those_settings(tmp_path):
    problem = {"name": "generated", "dimension": 3, "sweep": {"seed": [4]}}
    sweep = {"population": [6, 8], "crossover": {"eta": np.array([1, 20])}}
    plan = {"problems": [problem], "algorithms": ["de", {"name": "ea", "sweep": sweep}], "seeds": 2, "generations": 3}
    with ThreadPoolExecutor(1) as executor:
        study = ef.study(**plan, output=tmp_path, executor=executor, progress=False)
    assert list(study.runs)[5:9] == ["swept_seed", "population", "crossover.eta", "cost"]
    assert study.runs["algorithm"].unique()[-1] == "ea, population=8, crossover.eta=20"
    chosen = "population == 8 and `crossover.eta` == 20 and seed == 1 and task == 2"
    tasks, crossover = ef.load_problem("generated", dimension=3, seed=4), {"name": "sbx", "gene_swap": True, "eta": 20}
    alone = ef.run("ea", tasks, population=8, crossover=crossover, generations=3, seed=1)
    assert study.runs.query(chosen)["cost"].tolist() == [alone.best[1].cost]
    assert study.curves.query(chosen)[["evaluations", "cost"]].to_numpy().tolist() == [
        [entry["evaluations"], entry["best"][1]] for entry in alone.history
    ]
    assert {path.stem for path in tmp_path.glob("figures/sweep*")} == {
        "sweep-seed",
        "sweep-population",
        "sweep-crossover-eta",
    }


def test_a_plans_sweep_covers_every_algorithm_and_like_is_compared_with_like():
    assert outline_of("ea", "mfea", sweep={"population": [4, 6]}).pairs == [
        (f"mfea, population={size}", f"ea, population={size}") for size in (4, 6)
    ]
    assert outline_of({"name": "mfea", "sweep": {"rmp": [0, 1]}}).pairs == [("mfea, rmp=1", "mfea, rmp=0")]
    assert outline_of("ea", "de", "mfea", ours="de").pairs == [("de", "ea"), ("de", "mfea")]


@pytest.mark.parametrize(
    ("algorithm", "keys", "message"),
    [
        ({"sweep": {"rmp": 0.5}}, {}, "needs a list"),
        ({"sweep": [0.5]}, {}, "a list each"),
        ({"sweep": {"rmp": [0, 0]}}, {}, "each value of a sweep once"),
        ({"sweep": {"rpm": [0]}}, {}, "Did you mean 'rmp'"),
        ({"sweep": {"rmp": [0, 2]}}, {}, "'mfea, rmp=2'"),
        ({"sweep": {"rmp": [0]}, "rmp": 1}, {}, "both sets and sweeps"),
        ({"sweep": {"trainer.epochs": [1]}}, {}, "say which trainer"),
        ({"sweep": {"rmp": range(100), "population": range(100)}}, {}, "points in the sweep"),
        ({}, {"ours": "mine"}, "Unknown ours"),
        ({"name": "ea"}, {"control": "single-task"}, "No algorithm"),
    ],
)
def test_a_faulty_sweep_or_control_is_refused(algorithm, keys, message):
    with pytest.raises(ef.EvoframeError, match=message):
        outline_of({"name": "mfea"} | algorithm, **keys)


@pytest.mark.parametrize(
    ("name", "problem", "expected"),
    [
        ("mfea", BOWLS, {"algorithm", "rmp", "rmp.rate"}),
        ("mfea", {"tasks": ef.Task(lambda x: x.sum(axis=1), space=ef.Bits(5))}, {"algorithm", "rmp", "rmp.rate"}),
        ("mfde", BOWLS, {"algorithm", "rmp", "rmp.rate"}),
        ("mtes-kg", BOWLS, {"algorithm", "foreign", "period"}),
        ("auto", BOWLS, {"transfer"}),
        ("auto", "zdt1", {"transfer", "rmp", "rmp.rate"}),
        ("mo-mfea", "zdt1", {"algorithm", "rmp", "rmp.rate"}),
        ("memetic", "parity3", {"rmp"}),
        ("mfea-uda", "parity3", {"rmp", "rmp.rate", "rmp.cells", "rmp.initial", "rmp.deviation"}),
    ],
)
def test_a_single_task_control_differs_in_its_transfer_alone(name, problem, expected):
    algorithm = {"name": name, "population": 8} | ({"selection": "tournament"} if "mfea" in name else {})
    manifest = outline_of(algorithm, problem=problem, control="single-task")
    assert manifest.pairs == [(name, f"{name}, no transfer")]
    assert {each for each in differences(manifest, *manifest.pairs[0]) if each not in ("source", "mapping")} == expected


def test_algorithms_share_a_control_where_they_can_and_take_one_that_the_plan_has():
    swept = {"name": "mfea", "sweep": {"rmp": [0.1, 0.9], "population": [4, 6]}}
    manifest = outline_of(swept, "mfea2", "ea", control="single-task")
    assert dict(manifest.pairs) == {"mfea2": "ea"} | {
        f"mfea, rmp={rmp}, population={size}": f"mfea, no transfer, population={size}"
        for rmp in (0.1, 0.9)
        for size in (4, 6)
    }
    assert len(manifest.labels) == 8


def test_a_users_algorithm_names_its_control():
    class Mine(ef.Generational):
        def control(self):
            return ef.Generational

    assert outline_of(Mine, control="single-task").pairs == [("Mine", "Mine, no transfer")]


def test_patience_stops_a_run_and_tells_runs_apart(tmp_path):
    flat = {"label": "flat", "tasks": ef.Task(lambda x: np.zeros(len(x)), [0], [1])}
    plan = {"problems": [flat], "algorithms": ["ea"], "seeds": 1, "evaluations": 600, "progress": False}
    with ThreadPoolExecutor(1) as executor:
        spent = [
            ef.study(**plan, **keys, output=tmp_path, executor=executor).runs["evaluations"][0]
            for keys in ({}, {"patience": 60}, {})
        ]
    assert spent == [600, 91, 600]


def test_hypervolumes_along_a_problems_sweep_can_be_compared(tmp_path):
    task = ef.Task(lambda x: np.column_stack([sphere(x), sphere(x - 1)]), [-5] * 6, 5, objectives=2)
    problem = {"label": "bowls", "tasks": task, "sweep": {"generations": [0, 30]}}
    with ThreadPoolExecutor(1) as executor:
        study = ef.study(problems=[problem], algorithms=["nsga2"], seeds=2, output=tmp_path, executor=executor)
    brief, long = (runs["hypervolume"] for _, runs in study.runs.groupby("swept_generations"))
    assert brief.max() < long.min()
