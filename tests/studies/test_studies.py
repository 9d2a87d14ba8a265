import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoframe as ef
from evoframe.studies.plan.reading import BUILT_IN_PLANS, read_plan
from helpers import assert_same_run, messy_frame, sphere, spheres

PLAN = {"problems": ["parity3"], "algorithms": ["ea", "mfea-uda"], "seeds": 3, "generations": 10}


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, *arguments):
        self.submitted += 1
        return super().submit(*arguments)


@pytest.fixture
def study(tmp_path):
    def run(folder="out", **changes):
        with Counting(3) as executor:
            finished = ef.study(output=tmp_path / folder, executor=executor, progress=False, **PLAN | changes)
        finished.submitted = executor.submitted
        return finished

    return run


def assert_same_numbers(one, other):
    pd.testing.assert_frame_equal(one.drop(columns="seconds"), other.drop(columns="seconds"), check_exact=True)


def test_a_run_equals_ef_run_and_a_table_is_split_by_the_seed(study, tmp_path):
    finished = study(problems=["monk1"], algorithms=["ea", "mgadnn"], generations=1, population=4)
    for algorithm, settings in ("ea", {}), ("mgadnn", {"hidden": None}):
        alone = ef.run(algorithm, ef.load_problem("monk1", split=2, **settings), generations=1, population=4, seed=2)
        rows = finished.runs.query("seed == 2 and algorithm == @algorithm")
        assert rows[["cost", "test_accuracy"]].to_numpy().tolist() == [
            [row["cost"], row["test_accuracy"]] for row in alone.rows()
        ]
        X = alone.best[0].task.test.X
        np.testing.assert_array_equal(
            finished.solutions("monk1", algorithm, 2)[0].predict(X), alone.best[0].network.predict(X)
        )
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/runs.csv"), finished.runs)


def test_only_new_work_runs_and_changed_settings_are_never_mixed(study):
    first = study()
    assert [first.submitted, study().submitted, study(seeds=5).submitted] == [6, 0, 4]
    assert study(algorithms=[{"name": "ea", "label": "control"}, "de"]).submitted == 3
    longer = study(generations=20)
    assert (longer.submitted, set(longer.runs["generations"])) == (6, {20})
    assert study(problems=[{"name": "parity3", "activation": "tanh"}]).submitted == 6
    pd.testing.assert_frame_equal(study().runs, first.runs)


def test_a_users_table_and_a_change_to_it(evoframe, tmp_path):
    (tmp_path / "plan.toml").write_text(
        'seeds = 9\ngenerations = 3\nalgorithms = ["ea"]\nproblems = [{name = "t.csv", target = "y"}]'
    )
    costs = []
    for rows in 60, 61:
        X, y = messy_frame(rows)
        X.assign(y=y, z=1).to_csv(tmp_path / "t.csv", index=False)
        status, out, err = evoframe("study", tmp_path / "plan.toml", "-o", tmp_path / "out", "--seeds", 2, "--jobs", 1)
        assert (status, "report.html" in out) == (0, True), err
        costs.append(pd.read_csv(tmp_path / "out/runs.csv")["cost"])
    assert len(costs[0]) == 6
    assert (costs[0] != costs[1]).all()


def test_parts_defined_here_reach_other_processes_and_give_the_same_numbers(study, tmp_path):
    class Plugin:
        @ef.hookimpl
        def register_rmp_strategies(self):
            return {"coin": lambda population, rng: rng.random()}

    ef.register(Plugin())
    tasks = [ef.Task(lambda x: sphere(x - 1), [-5] * size, 5) for size in (2, 3)]
    plan = {"problems": [{"label": "mine", "tasks": tasks}], "algorithms": [{"name": "mfea", "rmp": "coin"}, "de"]}
    assert_same_numbers(
        ef.study(output=tmp_path / "processes", jobs=2, progress=False, **PLAN | plan).runs, study(**plan).runs
    )


def test_a_failing_run_and_a_crashing_one_are_reported_and_the_rest_go_on(tmp_path):
    def fails(population, rng):
        return 1 / 0

    algorithms = [
        "ea",
        {"name": "mfea", "rmp": fails},
        {"name": "mfea", "label": "crash", "rmp": lambda population, rng: os._exit(3)},
    ]
    with pytest.warns(ef.EvoframeWarning, match="2 runs failed"):
        finished = ef.study(output=tmp_path, jobs=2, progress=False, **PLAN | {"algorithms": algorithms, "seeds": 1})
    assert set(finished.runs["algorithm"]) == {"ea"}
    assert ["worker was lost" in finished.failures[0].cause, "ZeroDivisionError" in finished.failures[1].cause] == [
        True,
        True,
    ]
    assert "ZeroDivisionError" in (tmp_path / "report.html").read_text()


@pytest.mark.filterwarnings("default")
def test_the_exit_status_tells_of_a_failure(evoframe, tmp_path):
    (tmp_path / "p.toml").write_text(
        'seeds = 1\nproblems = [{name = "parity2", activation = "step"}]\nalgorithms = ["gradient"]'
    )
    status, out, err = evoframe("study", tmp_path / "p.toml", "-o", tmp_path / "out", "--jobs", 1)
    assert (status, "Failed runs" in out, "step activation" in err) == (1, True, True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 3}, "Did you mean 'seeds'"),
        ({"seeds": [1, 1]}, "stands twice"),
        ({"seeds": 10**9}, "seeds must be"),
        ({"control": "de"}, "Unknown control"),
        ({"problems": "parity3"}, "a list of problems"),
        ({"algorithms": ["ea", {"name": "ea"}]}, "Give each a label"),
        ({"algorithms": ["ea", {"name": "mfea", "rpm": 1}]}, "'mfea' on 'parity3'.*'rpm'"),
        ({"problems": ["parity3", "rosenbrock"]}, "'mfea-uda' on 'rosenbrock'"),
        ({"problems": ["missing.csv"]}, "Cannot read missing.csv"),
    ],
)
def test_the_whole_plan_is_checked_before_anything_is_written(study, tmp_path, changes, message):
    with pytest.raises(ef.EvoframeError, match=message):
        study(**changes)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", BUILT_IN_PLANS)
def test_built_in_plans_are_sound(name, data_file):
    data_file({"cec17": "CI_H.mat", "cec17mo": "Mcm2.mat"}.get(name, "ionosphere.data"))
    sizes = {"thesis": 28 * 4, "mgadnn": 7 * 11, "overstep": 4 * 6, "cec17": 9 * 12, "cec17mo": 9 * 7, "control": 8}
    assert len(read_plan(name, {}).cases) == sizes[name]


@pytest.mark.parametrize(("name", "message"), [("report.html", "did not write"), ("study.sqlite", "as a study's file")])
def test_a_users_own_file_is_left_alone(study, tmp_path, name, message):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("mine " * 100)
    with pytest.raises(ef.EvoframeError, match=message):
        study()
    assert (tmp_path / "out" / name).read_text() == "mine " * 100


@pytest.mark.parametrize(
    ("pragma", "message"), [("user_version = 99", "Upgrade evoframe"), ("application_id = 1", "not an evoframe study")]
)
def test_a_newer_or_foreign_database_is_refused(study, tmp_path, pragma, message):
    study(seeds=1)
    with closing(sqlite3.connect(tmp_path / "out/study.sqlite")) as connection:
        connection.execute(f"PRAGMA {pragma}")
    with pytest.raises(ef.EvoframeError, match=message):
        study()


def saved_runs(folder):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/study.sqlite?mode=rw", uri=True)) as connection,
    ):
        return connection.execute("SELECT count(*) FROM runs").fetchone()[0]
    return 0


@pytest.fixture(params=["local", "dask"])
def backend(request):
    if request.param == "local":
        yield ["--jobs", "2"], None
        return
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, **options) as cluster:
        yield ["--scheduler", cluster.scheduler_address], cluster


@pytest.mark.skipif(os.name != "posix", reason="it signals process groups")
def test_kills_lost_workers_and_twin_commands_give_an_unbroken_studys_numbers(backend, study, tmp_path):
    options, cluster = backend
    (tmp_path / "p.toml").write_text(
        'seeds = 40\ngenerations = 150\nproblems = ["parity3"]\nalgorithms = ["ea", "mfea-uda"]'
    )
    command = [sys.executable, "-m", "evoframe", "study", tmp_path / "p.toml", "-o", tmp_path / "broken", *options]

    def start():
        before, process = saved_runs(tmp_path / "broken"), subprocess.Popen(command, start_new_session=True)
        while saved_runs(tmp_path / "broken") == before and process.poll() is None:
            time.sleep(0.005)
        return process

    for stop, status in (signal.SIGINT, 130), (signal.SIGKILL, -9):
        process = start()
        saved = saved_runs(tmp_path / "broken")
        os.killpg(process.pid, stop)
        assert process.wait(60) == status
        assert saved <= saved_runs(tmp_path / "broken") < 80
    twins = [subprocess.Popen(command), start()]
    if cluster:
        os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)
    assert [process.wait(120) for process in twins] == [0, 0]
    runs = pd.read_csv(tmp_path / "broken/runs.csv", converters={"cost": float, "train_accuracy": float})
    assert_same_numbers(runs, study(seeds=40, generations=150).runs)


NASTY = ["=1+1", "<script>x</script>", r"[a]_b & $\input{x} 5% #|~^", "η 数 Nguyễn é"]


def test_labels_stay_text(study, tmp_path):
    algorithms = [{"name": "mfea", "label": label, "rmp": number / 4} for number, label in enumerate(NASTY)]
    finished = study(algorithms=algorithms, problems=[{"name": "parity3", "label": "../" + NASTY[2]}], title=NASTY[1])
    folder = tmp_path / "out"
    assert pd.read_csv(folder / "runs.csv")["algorithm"].unique().tolist() == ["'=1+1", *NASTY[1:]]
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert ("<script" in page + finished._repr_html_(), "&lt;script&gt;" in page, 'src="data:image/png' in page) == (
        False,
        True,
        True,
    )
    assert r"\<script\>" in (folder / "tables.md").read_text(encoding="utf-8")
    assert [path.read_bytes()[:4] for path in folder.glob("figures/*")] == [b"%PDF"] * 2
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "tables.tex"], cwd=folder, capture_output=True
    )
    assert done.returncode == 0, done.stdout[-2000:]
    assert b"Overfull" not in done.stdout


def test_ef_run_spreads_a_costly_objective():
    import loky

    expected = ef.run("mfea", spheres(2, 3), generations=3, seed=0)
    tasks = [ef.Task(lambda x: (x**2).sum(axis=1), [-5] * size, 5) for size in (2, 3)]
    with Counting(3) as threads, loky.ProcessPoolExecutor(2) as processes:
        for executor in threads, processes:
            assert_same_run(ef.run("mfea", tasks, generations=3, seed=0, executor=executor), expected)
        assert threads.submitted == 4 * 60 + 2  # Each task repeats one, to see whether there is noise.
        with pytest.raises(ef.EvoframeError, match=r"task 'bad'.*ZeroDivisionError"):
            ef.run("ea", ef.Task(lambda x: 1 / 0, [0], [1], name="bad"), executor=processes)


JUNK = st.recursive(
    st.sampled_from(
        [0, -1, 2, 3.5, 10**18, float("nan"), True, None, "", "ea", "mfea", "parity2", "sbx", "x.csv", "single-task"]
    ),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                ["name", "label", "tasks", "rmp", "hidden", "population", "crossover", "sweep", "rmp.rate"]
            ),
            inner,
            max_size=3,
        )
    ),
    max_leaves=6,
)


@given(
    st.dictionaries(
        st.sampled_from(["problems", "algorithms", "seeds", "control", "evaluations", "title", "ours", "sweep"]),
        JUNK,
        max_size=2,
    )
)
def test_any_plan_is_sound_or_refused_clearly(keys):
    try:
        plan = read_plan(None, {"problems": ["parity2"], "algorithms": ["ea"]} | keys)
    except ef.EvoframeError as refusal:
        message = str(refusal)
    else:
        message = ""
        assert plan.seeds
        assert {label for pair in plan.manifest().pairs for label in pair} <= set(plan.manifest().labels)
    assert "Error(" not in message
