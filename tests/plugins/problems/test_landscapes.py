"""The CEC17 problems and the generated family, against plain NumPy and the published figures."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import evoframe as ef
from evoframe_plugins.problems.cec17 import PROBLEMS
from evoframe_plugins.problems.landscapes import Landscape

WAVES = [(0.5**k, 2 * np.pi * 3.0**k) for k in range(21)]
TEXTBOOK = {
    "sphere": lambda z: (z**2).sum(),
    "rosenbrock": lambda z: (100 * (z[1:] - z[:-1] ** 2) ** 2 + (z[:-1] - 1) ** 2).sum(),
    "rastrigin": lambda z: (z**2 - 10 * np.cos(2 * np.pi * z) + 10).sum(),
    "ackley": lambda z: 20 + np.e - 20 * np.exp(-0.2 * (z**2).mean() ** 0.5) - np.exp(np.cos(2 * np.pi * z).mean()),
    "griewank": lambda z: 1 + (z**2).sum() / 4000 - np.cos(z / np.arange(1, len(z) + 1) ** 0.5).prod(),
    "weierstrass": lambda z: sum(a * (np.cos(b * (z + 0.5)) - np.cos(b * 0.5)).sum() for a, b in WAVES),
    "schwefel": lambda z: (418.9829 - z * np.sin(np.abs(z) ** 0.5)).sum(),
}


@pytest.mark.parametrize("name", TEXTBOOK)
@pytest.mark.parametrize("dimension", [1, 7, 50])
def test_a_function_agrees_with_its_formula(name, dimension):
    task, rng = Landscape(name, np.zeros(dimension)).task(), np.random.default_rng(0)
    points = rng.uniform(task.lower, task.upper, (60, dimension)) * np.geomspace(1, 1e-6, 60)[:, None]
    points = np.vstack([points, task.upper, task.upper * (1 - 1e-7)])
    np.testing.assert_allclose(task.evaluate(points), list(map(TEXTBOOK[name], points)), rtol=1e-11, atol=1e-9)


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_cec17_problem_is_the_published_one(name, data_file):
    facts, arrays = (
        pd.read_csv(data_file("tasks.csv")).query("problem == @name"),
        loadmat(data_file(f"{name[:-1]}.mat")),
    )
    tasks = ef.load_problem(f"cec17/{name}")
    for task, row in zip(tasks, facts.itertuples(), strict=True):
        assert (task.name, task.dimension, *task.lower[:1], *task.upper[:1]) == (
            row.function,
            row.dim,
            row.lower,
            row.upper,
        )
        rotation, shift = arrays.get(f"Rotation_Task{row.task}", np.eye(row.dim)), arrays.get(f"GO_Task{row.task}", [0])
        points = np.random.default_rng(0).uniform(row.lower, row.upper, (5, row.dim))
        expected = [TEXTBOOK[row.function](rotation @ (x - shift[0])) for x in points]
        np.testing.assert_allclose(task.evaluate(points), expected, rtol=1e-10)
        assert task.evaluate([task.optimum]) == (pytest.approx(6.4e-4, abs=1e-5) if task.name == "schwefel" else 0)
    related = ef.Relatedness(tasks, points=30_000)
    assert related.similarity.iloc[0, 1] == pytest.approx(row.published_spearman, abs=0.03)
    assert np.digitize(related.intersection.iloc[0, 1], [1e-9, 1]) == "NPC".index(name[0])


def test_a_cec17_file_must_have_its_checksum(data_file, tmp_path, monkeypatch):
    shutil.copy(data_file("CI_M.mat"), tmp_path / "CI_H.mat")
    monkeypatch.setenv("EVOFRAME_DATA", str(tmp_path))
    with pytest.raises(ef.EvoframeError, match="checksum is wrong"):
        ef.load_problem("cec17/CI_HS")
    with pytest.raises(ef.EvoframeError, match=r"Could not download NI_L\.mat"):
        ef.load_problem("cec17/NI_LS")


@pytest.mark.parametrize("settings", [{}, {"rotated": False}, {"condition": 1e4}])
def test_a_generated_task_is_lowest_at_its_optimum(settings):
    tasks = ef.load_problem("generated", count=14, dimension=[3, 8], **settings)
    assert [task.dimension for task in tasks] == [3, 8] * 7
    assert {task.name.split()[0] for task in tasks} == set(TEXTBOOK)
    for task in tasks:
        assert (np.abs(task.optimum) <= 0.8 * task.upper).all()
        others = np.random.default_rng(0).uniform(task.lower, task.upper, (2000, task.dimension))
        assert -1e-9 < task.evaluate([task.optimum]) < min(2e-4, task.evaluate(others).min())


def test_relatedness_moves_generated_tasks_together():
    problems = [ef.load_problem("generated", functions="rastrigin", relatedness=share) for share in (0, 0.7, 1)]
    unrelated, related, equal = (ef.Relatedness(tasks).similarity.iloc[0, 1] for tasks in problems)
    assert unrelated + 0.1 < related < equal == pytest.approx(1)
    assert not np.array_equal(*(ef.load_problem("generated", seed=seed)[0].optimum for seed in (0, 1)))
