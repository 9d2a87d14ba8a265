"""A noisy target or constraint counts as met only on evidence that allows for repeated testing."""

import numpy as np
import pytest

import evoframe as ef
from helpers import sphere

SEEDS = range(20)
MOST_BY_LUCK = 3  # A run may err one time in twenty, and then more than 3 of 20 have a chance under 2%.


def bowl(deviation=1, sign=1, **options):
    def objective(x, rng):
        return sign * sphere(x) + deviation * rng.normal(size=len(x))

    return ef.Task(objective, [-1] * 2, 1, noisy=True, maximise=sign < 0, **options)


@pytest.mark.parametrize(("algorithm", "sign"), [("de", 1), ("ea", -1)])
def test_a_target_just_beyond_the_optimum_is_hardly_ever_reached(algorithm, sign):
    results = [ef.run(algorithm, bowl(1, sign), target=-0.02 * sign, evaluations=4000, seed=seed) for seed in SEEDS]
    assert sum(result.stopped == "target" for result in results) <= MOST_BY_LUCK
    errors = [
        (best.cost - (best.solution**2).sum()) / best.standard_error for [best] in (each.best for each in results)
    ]
    assert abs(np.mean(errors)) < 4 / np.sqrt(len(errors))


@pytest.mark.parametrize("algorithm", ["auto", "de"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_target_within_reach_is_reached_and_truly_so(algorithm, sign):
    for seed in range(3):
        result = ef.run(algorithm, bowl(0.3, sign), target=0.3 * sign, evaluations=4000, seed=seed)
        assert (result.stopped, (result.best[0].solution ** 2).sum() <= 0.3) == ("target", True)


def test_a_game_that_is_sometimes_lost_hardly_ever_passes_for_one_that_is_always_won():
    task = ef.Task(lambda x, rng: 1.0 * (rng.random(len(x)) < 0.88), [0], 1, noisy=True, maximise=True)
    stops = [ef.run("de", task, target=1, evaluations=1500, seed=seed).stopped for seed in SEEDS]
    assert stops.count("target") <= MOST_BY_LUCK


@pytest.mark.parametrize("score", [1, 0.1, 500])
def test_draws_that_all_equal_the_goal_meet_it(score):
    task = ef.Task(lambda x, rng: score * (x[:, 0] + rng.random(len(x)) > 0.8), [0], 1, noisy=True, maximise=True)
    result = ef.run("de", task, target=score, evaluations=3000, seed=0)
    assert (result.stopped, result.best[0].value, result.best[0].standard_error) == ("target", score, 0)
    task.goal = score
    result = ef.run("de", task, evaluations=3000, seed=0)
    assert (result.stopped, result.best[0].solved_at) == ("solved", result.evaluations)


@pytest.mark.parametrize(
    "excess",
    [lambda x, rng: 0.02 + rng.normal(size=len(x)), lambda x, rng: 1.0 * (rng.random(len(x)) < 0.3)],
    ids=["a mean just above zero", "passed or failed"],
)
def test_a_constraint_that_no_solution_meets_on_average_is_hardly_ever_said_to_be_met(excess):
    results = [ef.run("de", bowl(constraints=excess), evaluations=2000, seed=seed) for seed in SEEDS]
    assert sum(result.feasible for result in results) <= MOST_BY_LUCK


def test_a_noisy_constraint_that_can_be_met_is_met_and_truly_so():
    task = bowl(0.1, constraints=lambda x, rng: 0.3 - x[:, 0] + 0.1 * rng.normal(size=len(x)))
    found = [ef.run("de", task, evaluations=2000, seed=seed).best[0] for seed in SEEDS]
    assert sum(not best.feasible or best.solution[0] < 0.3 for best in found) <= MOST_BY_LUCK


@pytest.mark.parametrize("excess", [lambda x: 0.1 - x[:, 0], lambda x: 0 * x[:, 0], lambda x: 0 * x[:, 0] - 1e-300])
def test_an_exact_constraint_beside_a_noisy_cost_is_met_at_once(excess):
    for seed in range(5):
        [best] = ef.run("de", bowl(constraints=excess), generations=0, seed=seed).best
        assert (best.feasible, excess(best.solution[None]).item() <= 0) == (True, True)


@pytest.mark.filterwarnings("ignore:.*gave two results")
@pytest.mark.parametrize("way", ["stopped early", "found to be noisy"])
def test_one_lucky_draw_does_not_make_a_solution_feasible(way):
    rng, results = np.random.default_rng(0), []
    for seed in SEEDS:
        noisy = True if way == "stopped early" else None
        task = ef.Task(sphere, [-1] * 2, 1, constraints=lambda x: 1 + rng.normal(size=len(x)), noisy=noisy)
        search = ef.Search("de", task, evaluations=300 if noisy else 40, seed=seed)
        search.step()
        search.stop()
        results.append(search.result())
    assert sum(result.feasible for result in results) <= MOST_BY_LUCK


def test_a_run_that_stops_while_a_winner_is_unscored_reports_the_last_one_that_was_scored():
    search, values = ef.Search("de", bowl(), evaluations=3000, seed=0), []
    while not search.done:
        search.step()
        values.append(search.result().best[0].value)
    assert np.isnan(values).tolist() == [True, True] + [False] * (len(values) - 2)
