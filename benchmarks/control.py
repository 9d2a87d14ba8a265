"""Scores and policies beside their peers: python benchmarks/control.py [section ...].

The sections are scores, episodes, gym, solve, double-pole and metric. With --cpu, times are CPU time on one core,
which stays valid on a busy machine.
"""

import os
import sys
import time
import warnings

if "--cpu" in sys.argv:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    os.environ["NUMBA_NUM_THREADS"] = "1"
    time.perf_counter = time.process_time

from timing import fastest, race

# isort: split
from functools import partial

import gymnasium
import numpy as np
from scipy.stats import mannwhitneyu
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import train_test_split

import control_peers as peers
import evoframe as ef
from real_tables import listed_tables

CLASSICS = {
    "cartpole": ("CartPole-v1", 475),
    "acrobot": ("Acrobot-v1", -100),
    "mountain-car": ("MountainCarContinuous-v0", 90),
    "pendulum": ("Pendulum-v1", -200),
}
NETWORKS = 64
# The tuning for a score was designed on other tables.
IMBALANCED = """
modeldata/attrition: Attrition; modeldata/mlc_churn: churn; AER/HMDA: deny
ISLR/Default: default; modeldata/lending_club: Class
"""


def scores():
    rng = np.random.default_rng(0)
    print("Time of a score over that of MSE, for 64 networks. AUC: times faster than scikit-learn on each network.")
    for rows, inputs, hidden, classes in (300, 8, (6, 2), 2), (5000, 20, (16,), 2), (5000, 20, (16,), 5):
        X, y = rng.standard_normal((rows, inputs)), rng.integers(classes, size=rows)
        losses = "mse", "accuracy", "balanced-accuracy", "f1", "mae", "auc"
        tasks = {loss: ef.network_tasks(X, y, [hidden], loss=loss)[0] for loss in losses}
        population = tasks["mse"].start_from(NETWORKS, rng)
        # scikit-learn is timed without the networks' forward passes.
        chances = [tasks["auc"].network(weights).predict_proba(X) for weights in population]
        chances = [each[:, 1] if classes == 2 else each for each in chances]
        contenders = {loss: partial(task.evaluate, population) for loss, task in tasks.items()}
        contenders["sklearn"] = lambda y=y, chances=chances: [roc_auc_score(y, p, multi_class="ovr") for p in chances]
        times = race(contenders, seconds=0.05)
        ratios = ", ".join(f"{loss} {times[loss] / times['mse']:.2f}" for loss in losses[1:-1])
        print(f"  {rows:,} rows, {tasks['mse'].architecture}: {ratios}; AUC {times['sklearn'] / times['auc']:.0f}×")


def populations(task):
    """One from a search's start, and one from around a policy that it found."""
    rng = np.random.default_rng(0)
    yield "random", task.start_from(NETWORKS, rng)
    best = ef.run("auto", task, evaluations=2000, seed=0).best[0].solution
    yield "evolved", (best + 0.3 * rng.standard_normal((NETWORKS, len(best)))).astype(np.float32)


def episodes():
    print("64 networks with 16 episodes each. Mean returns are in brackets, on each one's own starts.")
    for name, (identifier, _) in CLASSICS.items():
        (task,) = ef.policy_tasks(name, episodes=16)
        formulations = peers.jax_formulations(identifier, task)
        for stage, population in populations(task):
            policies = list(map(task.network, population))
            weights = np.array([policy.weights for policy in policies])
            contenders = {label: partial(function, weights) for label, function in formulations.items()}
            contenders["ours"] = partial(task.evaluate, population)
            # The loop plays a 64th of the episodes.
            contenders["loop"] = partial(peers.numpy_loop, gymnasium.make(identifier), policies[:16], 1)
            times = race(contenders, rounds=2, seconds=0.05)
            jax_time, label = fastest(times, "jax")
            means = [np.mean(contenders[each]()) for each in ("ours", label)]
            print(
                f"  {name}, {stage}: {1000 * times['ours']:.2f} ms [{means[0]:.0f}], "
                f"{jax_time / times['ours']:.1f}× {label} [{means[1]:.0f}], "
                f"{NETWORKS * times['loop'] / times['ours']:,.0f}× a Gymnasium loop"
            )


def gym():
    print("30 networks with 3 episodes each, of at most 100 steps, on Gymnasium's own environments.")
    for identifier, _ in CLASSICS.values():
        (task,) = ef.policy_tasks(identifier, steps=100)
        population = task.start_from(30, np.random.default_rng(0))
        policies = list(map(task.network, population))
        make = partial(gymnasium.make, identifier, max_episode_steps=100, disable_env_checker=True)
        contenders = {
            "ours": partial(task.evaluate, population),
            "NumPy": partial(peers.numpy_loop, make(), policies, 3),
            "EvoTorch": peers.evotorch(make, policies, 3),
            "steps alone": peers.steps_alone(make(), policies, 3),
        }
        times = race(contenders, seconds=0.05)
        print(
            f"  {identifier}: {times['NumPy'] / times['ours']:.2f}× NumPy, "
            f"{times['EvoTorch'] / times['ours']:.1f}× EvoTorch. "
            f"The environment takes {times['steps alone'] / times['ours']:.0%} of our time."
        )


def solve(seeds=10):
    print(f"auto on each problem with its defaults, {seeds} seeds. The first policy plays 100 episodes in Gymnasium.")
    for name, (identifier, threshold) in CLASSICS.items():
        returns, seconds = [], []
        for seed in range(100, 100 + seeds):
            started = time.perf_counter()
            policy = ef.run("auto", ef.load_problem(name), seed=seed).best[0].network
            seconds.append(time.perf_counter() - started)
            returns.append(peers.replay(identifier, policy, 100))
        print(
            f"  {name}: mean {np.mean(returns):.1f}, worst {min(returns):.1f}, against {threshold}; "
            f"median {np.median(seconds):.1f} s, longest {max(seconds):.1f} s"
        )


def double_pole(seeds=30):
    print(f"The double pole with 10,000 evaluations a task, {seeds} seeds. An unsolved task counts as 10,000.")
    tasks, totals = ef.load_problem("double-pole"), []
    for transfer in True, False:
        results = [
            ef.run("auto", tasks, evaluations=10_000, seed=seed, transfer=transfer) for seed in range(100, 100 + seeds)
        ]
        # A task may go on with what solved ones have left of the budget, and that does not count here.
        spent = np.array([[best.solved_at or np.inf for best in result.best] for result in results])
        solved, spent = 100 * (spent <= 10_000).mean(axis=0), np.minimum(spent, 10_000)
        totals.append(spent.mean(axis=1))
        print(f"  transfer={transfer}: % solved {solved.round()}, mean evaluations {spent.mean(axis=0).round()}")
    chance = mannwhitneyu(*totals).pvalue
    print(f"  A task's mean: {totals[0].mean():,.0f} against {totals[1].mean():,.0f}; rank-sum test p = {chance:.1g}")


def metric(splits=3):
    print(f"Test F1 of the rarer class, over {splits} splits: the default model, and one with scoring='f1'.")
    warnings.simplefilter("ignore", ef.EvoframeWarning)
    means = []
    for name, (X, y) in listed_tables(IMBALANCED).items():
        labels, counts = np.unique(y, return_counts=True)
        scores = np.empty((splits, 2))
        for seed in range(splits):
            X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.34, stratify=y, random_state=seed)
            for column, scoring in enumerate([None, "f1"]):
                model = ef.EvoClassifier(scoring=scoring, random_state=seed).fit(X_train, y_train)
                scores[seed, column] = f1_score(y_test, model.predict(X_test), pos_label=labels[counts.argmin()])
        means.append(scores.mean(axis=0))
        print(f"  {name} ({counts.min() / len(y):.0%}): {means[-1][0]:.3f}, {means[-1][1]:.3f}")
    print("  mean: {:.3f}, {:.3f}".format(*np.mean(means, axis=0)))


SECTIONS = {
    "scores": scores,
    "episodes": episodes,
    "gym": gym,
    "solve": solve,
    "double-pole": double_pole,
    "metric": metric,
}

if __name__ == "__main__":
    for section in [each for each in sys.argv[1:] if each != "--cpu"] or SECTIONS:
        SECTIONS[section]()
