"""A study reuses a stored run if, and only if, it is still this plan's."""

import numpy as np
import pytest

import evoframe as ef
from helpers import Lifted, sphere, spheres


@pytest.mark.parametrize(
    "tasks",
    [
        [Lifted(0), Lifted(1000)],
        [ef.Task(lambda x, by=by: by + sphere(x), [-5] * 3, 5, version="1") for by in (0, 1000)],
    ],
)
def test_two_entries_of_a_plan_never_share_runs(tasks, study_runs):
    expected = [ef.run("de", task, generations=4, seed=seed).best[0].cost for task in tasks for seed in (0, 1)]
    first = study_runs([{"label": label, "tasks": task} for label, task in zip("ab", tasks, strict=True)])
    assert first.cost.tolist() == expected
    relabelled = study_runs([{"label": label, "tasks": task} for label, task in zip("cd", tasks[::-1], strict=True)])
    assert relabelled.seconds.tolist() == first.seconds[[2, 3, 0, 1]].tolist()


def test_a_change_that_only_another_split_shows_is_noticed(study_runs):
    class Plugin:
        flipped = False

        @ef.hookimpl
        def register_problems(self):
            def problem(split=0):
                return ef.network_tasks([[0], [1], [2]], [0, 1, int(Plugin.flipped and split == 1)], [()])

            return {"splits": problem}

    ef.register(Plugin())
    first = study_runs(["splits"])
    assert study_runs(["splits"]).equals(first)
    Plugin.flipped = True
    expected = ef.run("de", ef.load_problem("splits", split=1), generations=4, seed=1).best[0].cost
    assert study_runs(["splits"]).cost[1] == expected != first.cost[1]


def test_a_study_notices_an_edit_to_a_part_that_shows_only_late(module, study_runs):
    text = "class Late:\n    n = 0\n    def __call__(s, population, rng):\n        s.n += 1\n        return {}\n"
    costs = [
        study_runs([spheres(3, 3)], [{"name": "mfea", "rmp": module(text.format(rate)).Late}], generations=70).cost
        for rate in ("0.0 if s.n < 60 else 0.0", "0.0 if s.n < 60 else 1.0")
    ]
    assert (costs[0] != costs[1]).any()


def test_a_study_never_mixes_revisions_of_a_built_in_part(study_runs, monkeypatch, tmp_path):
    first = study_runs(spheres(3))
    monkeypatch.setattr("evoframe_plugins.algorithms.DE.revision", 99, raising=False)
    assert study_runs(spheres(3)).equals(first)
    assert "before its behaviour changed" in (tmp_path / "study/tables.md").read_text()
    assert not set(study_runs(spheres(3), seeds=3).seconds) & set(first.seconds)


def test_a_study_checks_every_stored_best_and_takes_no_failures_where_none_may_be(study_runs):
    def wells(x):
        return sphere(np.abs(x) - 3)

    study_runs([ef.Task(wells, [-5] * 6, 5)], seeds=4, generations=40)
    third = ef.run("de", ef.Task(wells, [-5] * 6, 5), generations=40, seed=2).best[0]
    fenced = ef.Task(lambda x: wells(x) + 1000 * (x == third.solution).all(axis=1), [-5] * 6, 5, name="wells")
    assert study_runs([fenced], seeds=4, generations=40).cost[2] != third.cost
    with pytest.warns(ef.EvoframeWarning):
        study_runs([ef.Task(lambda x: x.sum() if x[0] > 0 else 1 / 0, [-5], [5], batch=False)], on_error="skip")
    assert "failures" not in study_runs([ef.Task(lambda x: x.sum(), [-5], [5], batch=False)])


def test_noise_hides_no_other_problem(study_runs):
    def task(deviation):
        rng = np.random.default_rng()
        return ef.Task(lambda x: sphere(x) + rng.normal(0, deviation, len(x)), [-5] * 3, 5, noisy=True)

    first = study_runs([task(0.01)])
    assert study_runs([task(0.01)]).equals(first)
    assert not set(study_runs([task(5)]).cost) & set(first.cost)
