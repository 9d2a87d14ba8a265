"""The problems with several objectives, against their formulas in plain NumPy, one solution at a time."""

import numpy as np
import pytest
from numpy import cos, pi, sin, sqrt
from scipy.io import loadmat
from scipy.spatial.distance import cdist

import evoframe as ef

G = {
    "sphere": lambda z: sum(z**2),
    "abs": lambda z: 9 * np.mean(abs(z)),
    "rosenbrock": lambda z: sum(100 * (z[:-1] ** 2 - z[1:]) ** 2 + (1 - z[:-1]) ** 2),
    "rastrigin": lambda z: sum(z**2 - 10 * cos(2 * pi * z) + 10),
    "ackley": lambda z: 20 + np.e - 20 * np.exp(-0.2 * sqrt(np.mean(z**2))) - np.exp(np.mean(cos(2 * pi * z))),
    "griewank": lambda z: 1 + sum(z**2) / 4000 - np.prod(cos(z / sqrt(np.arange(1, len(z) + 1)))),
}
SHAPES = {
    "circle": lambda q, a: [q * cos(pi * a / 2), q * sin(pi * a / 2)],
    "concave": lambda q, a: [a, q * (1 - (a / q) ** 2)],
    "convex": lambda q, a: [a, q * (1 - sqrt(a / q))],
    "concave2": lambda q, a, b: SHAPES["concave"](q, (a + b) / 2),
    "ball": lambda q, a, b: [*SHAPES["circle"](q * cos(pi * a / 2), b), q * sin(pi * a / 2)],
}
CEC17 = {
    "CI_HS": [("circle sphere", 50, 100, 0, ""), ("concave abs", 50, 100, 0, "")],
    "CI_MS": [("concave rosenbrock", 10, 5, 0, ""), ("circle abs", 10, 5, 1, "Mcm2")],
    "CI_LS": [("circle rastrigin", 50, 2, 0, ""), ("convex ackley", 50, 1, 0, "")],
    "PI_HS": [("convex sphere", 50, 100, 0, ""), ("convex rastrigin", 50, 100, [0] * 39 + [0.1] * 10, "")],
    "PI_MS": [("circle sphere", 50, 1, [0] * 24 + [0.2] * 25, "Mpm1"), ("concave rastrigin", 50, 1, 0, "Mpm2")],
    "PI_LS": [("circle griewank", 50, 50, 0, ""), ("circle ackley", 50, 100, [0] * 24 + [20] * 25, "")],
    "NI_HS": [("circle rosenbrock", 50, 80, 0, ""), ("convex sphere", 50, 80, 0, "")],
    "NI_MS": [("ball rosenbrock", 20, 20, 0, ""), ("concave2 sphere", 20, 20, 0, "Mnm2")],
    "NI_LS": [("ball griewank", 25, 50, 20, ""), ("concave2 ackley", 50, 100, 0, "")],
}


def sample(task):
    return np.random.default_rng(0).uniform(task.lower, task.upper, (5, task.dimension))


@pytest.mark.parametrize("name", CEC17)
def test_cec17_pairs(name, data_file):
    matrices = [loadmat(data_file(f"{file}.mat"))[file] if file else None for *_, file in CEC17[name]]
    tasks = ef.load_problem(f"cec17mo/{name}")
    for task, matrix, (words, size, bound, shift, _) in zip(tasks, matrices, CEC17[name], strict=True):
        shape, g = words.split()
        p = 2 if shape in ("ball", "concave2") else 1
        assert task.upper.tolist() == [1] * p + [bound] * (size - p)
        assert task.lower.tolist() == [0] * p + [0 if name == "PI_MS" else -bound] * (size - p)
        matrix = np.eye(size - p) if matrix is None else matrix
        expected = [SHAPES[shape](1 + G[g](matrix @ (x[p:] - shift)), *x[:p]) for x in sample(task)]
        np.testing.assert_allclose(task.evaluate(sample(task)), expected, rtol=1e-10)
        best = sample(task)
        best[:, p:] = np.add(shift, g == "rosenbrock")
        assert cdist(task.evaluate(best), task.front).min(axis=1).max() < 0.02


def zdt(number, x):
    f, g = x[0], 1 + 9 * np.mean(x[1:])
    if number == 4:
        g = 1 + 10 * len(x[1:]) + sum(x[1:] ** 2 - 10 * cos(4 * pi * x[1:]))
    if number == 6:
        f, g = 1 - np.exp(-4 * x[0]) * sin(6 * pi * x[0]) ** 6, 1 + 9 * np.mean(x[1:]) ** 0.25
    h = 1 - (f / g) ** 2 if number in (2, 6) else 1 - sqrt(f / g) - (number == 3) * f / g * sin(10 * pi * f)
    return [f, g * h]


def dtlz(number, x):
    (a, b), y = x[:2], x[2:]
    g = sum((y - 0.5) ** 2)
    if number in (1, 3):
        g = 100 * (len(y) + g - sum(cos(20 * pi * (y - 0.5))))
    if number == 1:
        return np.array([a * b, a * (1 - b), 1 - a]) * (1 + g) / 2
    if number == 7:
        g = 1 + 9 * np.mean(y)
        return [a, b, (1 + g) * (3 - sum(x[:2] / (1 + g) * (1 + sin(3 * pi * x[:2]))))]
    g = sum(y**0.1) if number == 6 else g
    a, b = (a**100, b**100) if number == 4 else (a, (1 + 2 * g * b) / (2 + 2 * g)) if number > 4 else (a, b)
    return SHAPES["ball"](1 + g, a, b)


@pytest.mark.parametrize(("plain", "number"), [(zdt, n) for n in (1, 2, 3, 4, 6)] + [(dtlz, n) for n in range(1, 8)])
def test_zdt_and_dtlz(plain, number):
    (task,) = ef.load_problem(f"{plain.__name__}{number}")
    np.testing.assert_allclose(task.evaluate(sample(task)), [plain(number, x) for x in sample(task)], rtol=1e-10)

    best = np.random.default_rng(0).random((3000, task.dimension)) ** (0.01 if (plain, number) == (dtlz, 4) else 1)
    best[:, task.objectives - 1 :] = 0.5 if plain is dtlz and number < 6 else 0
    reached, front = task.evaluate(best), task.front[::10]
    assert cdist(front, reached).min(axis=1).mean() < 0.03
    assert not (reached[:, None] < front - 1e-4).all(axis=2).any()
