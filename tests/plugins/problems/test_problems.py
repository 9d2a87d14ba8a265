import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import evoframe as ef
from evoframe_plugins.problems import tables


def test_parity():
    tasks = ef.load_problem("parity9")
    assert [task.name for task in tasks] == ["9-6-2-1", "9-6-3-1", "9-6-4-1"]
    rows = {
        "".join(str(int(bit)) for bit in row): label
        for row, label in zip(tasks[0].train.X, tasks[0].train.y, strict=True)
    }
    assert rows == {f"{number:09b}": number.bit_count() % 2 for number in range(512)}
    with pytest.raises(ef.EvoframeError, match="bits must be a whole number from 1 to 20"):
        ef.load_problem("parity64")


def test_tic_tac_toe_is_the_uci_table(data_file):
    assert sorted(map(",".join, tables.final_boards().to_numpy())) == sorted(
        data_file("tic-tac-toe.data").read_text().split()
    )


@pytest.mark.parametrize(
    ("name", "file", "first", "classes"),
    [
        ("tic-tac-toe", None, "27-5-2-1", [332, 626]),
        ("ionosphere", "ionosphere.data", "34-5-2-1", [126, 225]),
        ("breast-cancer", "breast-cancer-wisconsin.data", "9-6-2-1", [458, 241]),
        ("credit", "crx.data", "46-6-2-1", [307, 383]),
    ],
)
def test_tables_are_split_by_class_and_scaled(name, file, first, classes, data_file):
    if file:
        data_file(file)
    task = ef.load_problem(name)[0]
    train, test = (np.unique(rows.y, return_counts=True)[1] for rows in (task.train, task.test))
    assert (task.name, (train + test).tolist()) == (first, classes)
    assert test == pytest.approx(0.3 * np.array(classes), abs=1)
    assert (task.train.X.min(), task.train.X.max()) == (0, 1)
    assert (
        ef.run("ea", task, evaluations=6000, seed=0).best[0].scores["test_accuracy"] > max(classes) / sum(classes) + 0.1
    )


def test_scaling_and_imputation_never_see_a_test_row():
    table = pd.DataFrame(
        {"row": np.arange(40.0), "x": [np.nan, 1, 2, 7] * 10, "kind": ["a", "b"] * 20, "y": [0, 1] * 20}
    )
    problem = tables.table_problem([()])(lambda: table)
    (before,) = problem()
    order = np.concatenate([before.train.X[:, 0], before.test.X[:, 0]]).argsort()
    held_out = np.flatnonzero(order >= len(before.train))
    table.loc[held_out, ["x", "kind"]] = [1e6, "unseen"]
    (after,) = problem()
    np.testing.assert_array_equal(after.train.X, before.train.X)
    assert after.test.X[:, 1].min() > 1e4


IONOSPHERE = "".join(f"{','.join([str(row)] * 34)},{'g' if row < 225 else 'b'}\n" for row in range(351))


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a loopback server offers in UCI's place."""
    (tmp_path / "site/ionosphere").mkdir(parents=True)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr("evoframe_plugins.problems.tables.REPOSITORY", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("EVOFRAME_DATA", raising=False)
        yield tmp_path / "site/ionosphere/ionosphere.data"
        server.shutdown()


def test_a_download_is_checked_and_then_cached(served):
    served.write_text("<html>Sign in to this network</html>")
    with pytest.raises(ef.EvoframeError, match=r"Could not download ionosphere\.data"):
        ef.load_problem("ionosphere")
    served.write_text(IONOSPHERE)
    first = ef.load_problem("ionosphere")[0]
    served.unlink()
    np.testing.assert_array_equal(ef.load_problem("ionosphere")[0].train.X, first.train.X)


def test_offline_the_message_names_the_file_and_where_to_put_it(monkeypatch, tmp_path):
    monkeypatch.delenv("EVOFRAME_DATA", raising=False)
    with pytest.raises(ef.EvoframeError, match=r"crx\.data.*put it in .*cache.*EVOFRAME_DATA"):
        ef.load_problem("credit")


def test_a_local_file_is_found_at_any_depth_and_checked(monkeypatch, tmp_path):
    monkeypatch.setenv("EVOFRAME_DATA", str(tmp_path))
    (file := tmp_path / "a/b/ionosphere.data").parent.mkdir(parents=True)
    file.write_text("\ufeff" + IONOSPHERE.replace("\n", "\r\n\r\n"), encoding="utf-8")
    assert len(ef.load_problem("ionosphere")[0].train) == 245
    file.write_text(IONOSPHERE[: IONOSPHERE.index("350")])
    with pytest.raises(ef.EvoframeError, match=r"not the expected file.*'b': 125"):
        ef.load_problem("ionosphere")


@pytest.mark.parametrize("number", [1, 2, 3])
def test_monk_rules_are_the_uci_tables(number, data_file):
    label, *attributes = np.loadtxt(data_file(f"monks-{number}.test"), usecols=range(7), dtype=int).T
    one_hot = np.hstack([column[:, None] == np.unique(column) for column in attributes])
    task = ef.load_problem(f"monk{number}")[0]
    ours = [(*row, y) for rows in (task.train, task.test) for row, y in zip(rows.X, rows.y, strict=True)]
    assert sorted(ours) == sorted(map(tuple, np.column_stack([one_hot, label])))


@pytest.mark.parametrize(
    ("name", "file", "shape"), [("heart", "heart.dat", (178, 13)), ("blood", "transfusion.data", (493, 4))]
)
def test_mgadnns_tables_are_split_66_to_34(name, file, shape, data_file):
    data_file(file)
    assert ef.load_problem(name)[0].train.X.shape == shape
    (task,) = ef.load_problem(name, hidden=None)
    assert len(task.train) + len(task.validation) == shape[0]


@pytest.mark.parametrize(("name", "bayes_error"), [("twonorm", 0.023), ("ringnorm", 0.013)])
def test_breimans_problems_have_their_published_errors(name, bayes_error):
    task = ef.load_problem(name)[0]
    model = QuadraticDiscriminantAnalysis().fit(task.train.X, task.train.y)
    assert 1 - model.score(task.test.X, task.test.y) == pytest.approx(bayes_error, abs=0.008)


@pytest.mark.parametrize("name", ["rosenbrock", "ravine"])
def test_ravines_have_true_gradients(name):
    (task,) = ef.load_problem(name, dimension=4)
    x = np.random.default_rng(0).uniform(-2, 2, (1, 4))
    steps = 1e-6 * np.eye(4)
    np.testing.assert_allclose(
        task.gradient(x)[0], (task.evaluate(x + steps) - task.evaluate(x - steps)) / 2e-6, rtol=1e-5
    )
    assert task.evaluate([[name == "rosenbrock"] * 4]) == 0
    assert name == "rosenbrock" or np.linalg.cond(task.gradient(np.eye(4))) == pytest.approx(1e5)
