import json
import os
import signal
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest

import evoframe as ef
from evoframe.parts.registry import Registry
from helpers import messy_frame


def test_run_prints_a_table_and_shows_progress_apart(evoframe):
    status, out, err = evoframe("run", "parity8", "--evaluations", 300, "--seed", 0)
    assert status == 0
    assert all(text in out for text in ("mfea-uda", "8-6-2-1", "8-6-4-1", "train accuracy"))
    assert "100%" in err


def test_run_reports_test_accuracy_on_a_real_table(evoframe, data_file):
    data_file("ionosphere.data")
    tasks = json.loads(evoframe("run", "ionosphere", "--seed", 0, "--json")[1])["tasks"]
    assert min(task["train_accuracy"] for task in tasks) > 0.95
    assert min(task["test_accuracy"] for task in tasks) > 0.8


def test_options_reach_the_run(evoframe, tmp_path):
    options = (
        "-a mfea --hidden 3,2 --hidden 4 --population 10 --generations 8 --seed 2 --set rmp=0.9 --with activation=tanh"
    )
    files = "--checkpoint", tmp_path / "run.ckpt", "--plot", tmp_path / "run.png"
    status, out, _ = evoframe(
        "run", "parity4", *options.split(), "--set", 'crossover={name="sbx", eta=9}', *files, "--json"
    )
    tasks = ef.load_problem("parity4", hidden=[(3, 2), (4,)], activation="tanh")
    expected = ef.run("mfea", tasks, population=10, generations=8, seed=2, rmp=0.9, crossover={"name": "sbx", "eta": 9})
    assert (status, json.loads(out)["tasks"]) == (0, expected.rows())
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "run.ckpt").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ionosfere", "Did you mean 'ionosphere'"),
        ("parity8 --hidden six", "--hidden takes widths"),
        ("parity8 --set rmp", "NAME=VALUE"),
        ("parity8 --set rpm=1", "Unknown setting 'rpm'"),
        ("parity8 --with name=x", "Unknown setting 'name'"),
        ("parity8 --population 0", "population must be"),
        ("parity8 --plot run.doc", "picture format"),
    ],
)
def test_a_mistake_gives_one_message_and_status_2(evoframe, arguments, message):
    status, out, err = evoframe("run", *arguments.split())
    assert (status, out, len(err.strip().splitlines())) == (2, "", 1)
    assert message in err


def test_plugins_lists_parts_with_their_defaults(evoframe):
    parts = {(part["kind"], part["name"]): part for part in json.loads(evoframe("plugins", "--json")[1])["parts"]}
    assert parts["crossover", "sbx"]["settings"] == {"eta": 2, "gene_swap": False}
    assert parts["algorithm", "ea"]["settings"]["crossover"] == {"name": "sbx", "gene_swap": True}
    assert parts["selection", "elitist"]["settings"] == {}
    assert "success-history" in evoframe("plugins", "--kind", "rmp")[1]


@pytest.mark.parametrize(
    "arguments", ["monk1 -a mgadnn", "parity4 -a memetic", "rosenbrock -a gradient --set trainer=overstep"]
)
def test_run_asks_the_problem_for_the_kind_of_task_that_the_algorithm_needs(evoframe, arguments):
    status, out, _ = evoframe("run", *arguments.split(), "--evaluations", 4000, "--seed", 0, "--json")
    assert status == 0
    assert json.loads(out)["tasks"][0]["cost"] < 0.1


def test_ctrl_c_stops_fit_and_saves_nothing(evoframe, tmp_path):
    frame, y = messy_frame(60)
    frame.assign(bought=y).to_csv(tmp_path / "table.csv", index=False)
    ef.register(SimpleNamespace(generation_finished=ef.hookimpl(lambda: signal.raise_signal(signal.SIGINT))))
    with warnings.catch_warnings(action="ignore"):
        assert evoframe("fit", tmp_path / "table.csv", "--output", tmp_path / "model")[0] == 130
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ("run pendulum --generations 1 --save a --plot b.png --animate c.gif --checkpoint d", "a b.png c.gif d"),
        ("fit table.csv --seed 0 --seconds 0.1", "table.evoframe"),
        ("study plan.toml --jobs 1 --output results", "results/report.html results/study.sqlite"),
        ("plugins new mine", "mine/pyproject.toml"),
    ],
)
def test_output_goes_where_it_was_asked_for_if_a_plugin_changes_directory(
    evoframe, tmp_path, monkeypatch, arguments, written
):
    frame, y = messy_frame(60)
    frame.assign(bought=y).to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "plan.toml").write_text('seeds = 2\ngenerations = 1\nproblems = ["parity3"]\nalgorithms = ["ea"]')
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    entries = Registry.entries

    def load_elsewhere(registry, kind):
        os.chdir(elsewhere)
        return entries(registry, kind)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Registry, "entries", load_elsewhere)  # As a plugin may do when it is first imported.
    assert evoframe(*arguments.split())[0] == 0
    assert Path.cwd().samefile(elsewhere)
    assert not list(elsewhere.iterdir())
    assert all((tmp_path / name).is_file() for name in written.split())
