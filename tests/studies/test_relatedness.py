import numpy as np
import pytest
from scipy.stats import spearmanr

import evoframe as ef
from evoframe_plugins.problems.landscapes import Landscape
from helpers import reference_loss, sphere

GRID = np.stack(np.meshgrid(*[(np.arange(100) + 0.5) / 100] * 2), axis=-1).reshape(-1, 2)


def plane(name, bound, shift=0):
    return ef.Task(Landscape(name, np.full(2, float(shift))), [-bound] * 2, bound, optimum=[shift] * 2, name=name)


@pytest.mark.parametrize(
    ("helper", "helped", "published"),
    [
        (("sphere", 100, 0), ("ackley", 32), 1),
        (("sphere", 100, 10), ("ackley", 32), 0.9978),
        (("sphere", 100, 50), ("ackley", 32), 0.8734),
        (("ackley", 32), ("rastrigin", 5), 0.2927),
    ],
)
def test_synergy_has_the_published_values(helper, helped, published):
    synergy = ef.Relatedness([plane(*helper), plane(*helped)], points=GRID).synergy
    assert synergy.iloc[0, 1] == pytest.approx(published, abs=0.03)


def test_unknown_optima_are_searched_for_and_maximising_turns_a_task_over():
    tasks = [
        ef.Task(sphere, [-5] * 2, 5, name="$low"),
        ef.Task(lambda x: -sphere(x - [0, 2]), [-5] * 2, 5, maximise=True, name="<high>"),
    ]
    related = ef.Relatedness(tasks)
    (pair,) = related.to_frame().to_dict("records")
    assert pair["similarity"] > 0.6
    assert pair["intersection"] == "partial"
    assert np.isnan(pair["first helps second"])  # A bowl never misleads.
    assert "&lt;high&gt;" in related._repr_html_()
    related.plot().canvas.draw()


def test_networks_agree_with_numpy_and_finite_differences():
    tasks = ef.load_problem("parity3", hidden=[(3,), (2,)])
    result = ef.run("mfea-uda", tasks, generations=60, seed=0)
    genes, points = result.parts["encoding"].genes, np.random.default_rng(0).uniform(0.3, 0.7, (150, 16))

    def cost(task, genome):
        rows = tasks[task].train
        return reference_loss(10 * genome[genes[task]] - 5, tasks[task].architecture, "mse", rows.X, rows.targets)

    def cosines(task):
        descents = np.array([[cost(task, x - h) - cost(task, x + h) for h in 1e-6 * np.eye(16)] for x in points])
        homeward = result.best[0].genome - points
        return np.vecdot(descents, homeward) / np.linalg.norm(descents, axis=1) / np.linalg.norm(homeward, axis=1)

    related, own, other = ef.Relatedness(result, points=points), cosines(0), cosines(1)
    expected = spearmanr(*([cost(task, x) for x in points] for task in (0, 1))).statistic
    assert related.similarity.iloc[0, 1] == pytest.approx(expected, abs=1e-3)
    assert related.synergy.iloc[1, 0] == pytest.approx(np.where(other > 0, 1, -1.0 * (other < own))[own < 0].mean())


def test_a_scaled_copy_neither_helps_nor_harms_and_infinite_costs_rank_last():
    rugged = plane("rastrigin", 5)
    scaled = ef.Task(lambda x: 3 * rugged.evaluate(x), [-5] * 2, 5, optimum=[0, 0])
    assert ef.Relatedness([rugged, scaled]).synergy.iloc[0, 1] == 0
    halves = [
        ef.Task(lambda x, side=side: np.where(side * x[:, 0] > 0, sphere(x), np.inf), [-1] * 2, 1) for side in (1, -1)
    ]
    assert ef.Relatedness(halves).similarity.iloc[0, 1] < -0.5
