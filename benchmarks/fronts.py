"""Several objectives, beside the organisers' runs, DDMTOLab, pymoo and DEAP. Name the parts to run, or none for all.

Times are CPU seconds on one thread. Peers' fronts are kept in the folder that --cache names.
"""

import argparse
import json
import os
import time
import tracemalloc
from functools import partial
from pathlib import Path

import timing  # noqa: F401

# isort: split
import moocore
import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import evoframe as ef
import front_peers
from evoframe_plugins.problems.cec17 import FRONT_PROBLEMS

# None of these had a part in the design of auto for fronts. Each is a name of pymoo's, with its settings.
HELD_OUT = {
    **{f"wfg{number}": {"n_var": 12, "n_obj": 2} for number in (1, 2, 4, 6, 8)},
    **{f"wfg{number}": {"n_var": 12, "n_obj": 3} for number in (5, 7, 9)},
    "kursawe": {},
    **{name: {} for name in ("tnk", "welded_beam", "truss2d", "carside", "ctp2", "mw1", "mw3", "mw7", "mw11")},
}


def data_file(name):
    return next(Path(os.environ["EVOFRAME_DATA"]).rglob(name))


def cached(name, run):
    path = options.cache / f"{name}.json"
    if not path.exists():
        fronts, seconds = run()
        path.write_text(json.dumps({"fronts": [front.tolist() for front in fronts], "seconds": seconds}))
    kept = json.loads(path.read_text())
    return list(map(np.array, kept["fronts"])), kept["seconds"]


def timed(*arguments, **settings):
    start = time.process_time()
    ef.run(*arguments, **settings)
    return time.process_time() - start


def seconds_of(peer, *arguments):
    return peer(*arguments)[1]


def organisers():
    """mo-mfea's last population, by the organisers' IGD on their reference fronts, against their 30 runs."""
    theirs, rows = pd.read_csv(data_file("yuan2017_mo_mfea_runs.csv")), []
    for name, halves in FRONT_PROBLEMS.items():
        tasks = ef.load_problem(f"cec17mo/{name}")
        runs = [ef.run("mo-mfea", tasks, population=100, evaluations=100_000, seed=seed) for seed in options.seeds]
        for index, (task, half) in enumerate(zip(tasks, halves, strict=True)):
            reference = np.loadtxt(
                data_file({"ball": "sphere", "concave2": "concave"}.get(half.shape, half.shape) + ".pf")
            )
            ours = []
            for run in runs:
                costs = run.parts["algorithm"].parents.split(2)[index].objectives[:, : task.objectives]
                distances = cdist(reference, moocore.filter_dominated(costs)).min(axis=1)
                ours.append(np.linalg.norm(distances) / len(reference))
            igds = theirs.query(f"problem == '{name}' and task == {index + 1}")["igd"]
            rows.append([name, index + 1, np.median(ours), igds.median(), stats.mannwhitneyu(ours, igds).pvalue])
    table = pd.DataFrame(rows, columns=["problem", "task", "ours", "theirs", "p"]).sort_values("p")
    table["Holm"] = (table["p"] * np.arange(len(table), 0, -1)).cummax().clip(upper=1)
    print(table.sort_index().to_string(index=False, float_format="{:.3g}".format))
    print(f"no significant difference on {(table['Holm'] >= 0.05).sum()} of {len(table)}")


def cec17mo():
    """The median IGD of auto, and of DDMTOLab's best two."""
    beside_ddmtolab({name: ef.load_problem(f"cec17mo/{name}") for name in FRONT_PROBLEMS})


def widened():
    """The same in a wider box, since most of these optima lie at the box's centre, and one at a corner."""

    def widen(task, half):
        positions = 2 if half.shape in ("ball", "concave2") else 1
        widths = np.where(np.arange(task.dimension) < positions, 0, task.upper - task.lower)
        below, above = np.random.default_rng(0).uniform(0.05, 0.45, (2, task.dimension)) * widths
        return ef.Task(
            task.evaluate, task.lower - below, task.upper + above, objectives=task.objectives, front=task.front
        )

    beside_ddmtolab(
        {
            f"{name} widened": list(map(widen, ef.load_problem(f"cec17mo/{name}"), halves))
            for name, halves in FRONT_PROBLEMS.items()
        }
    )


def beside_ddmtolab(problems):
    rows = []
    for name, tasks in problems.items():
        fronts = {}
        for peer in "MTDE-MKTA", "MTEA-DCK":
            fronts[peer] = [
                cached(f"{peer} {name} {seed}", partial(front_peers.ddmtolab, peer, tasks, seed))[0]
                for seed in range(options.peer_seeds)
            ]
        for ours in options.algorithms:
            runs = [ef.run(ours, tasks, population=100, evaluations=100_000, seed=seed) for seed in options.seeds]
            fronts[ours] = [[front.costs for front in run.fronts] for run in runs]
        for index, task in enumerate(tasks):
            igds = {key: [moocore.igd(run[index], ref=task.front) for run in runs] for key, runs in fronts.items()}
            rows.append({"problem": name, "task": index + 1} | {key: np.median(each) for key, each in igds.items()})
    table = pd.DataFrame(rows)
    ratio = table["ratio"] = table[options.algorithms[0]] / table[["MTDE-MKTA", "MTEA-DCK"]].min(axis=1)
    print(table.to_string(index=False, float_format="{:.3g}".format))
    print(f"within 5% on {(ratio <= 1.05).sum()} of {len(table)}, under half on {(ratio < 0.5).sum()}")


def as_task(problem):
    def objective(x):
        found = problem.evaluate(x, return_as_dictionary=True)
        return (found["F"], found["G"]) if problem.n_ieq_constr else found["F"]

    constraints = True if problem.n_ieq_constr else None
    return ef.Task(objective, problem.xl, problem.xu, objectives=problem.n_obj, constraints=constraints)


def indicators(fronts):
    """For {name: a front for each seed}, the median IGD and hypervolume, against the best of all these fronts."""
    best = moocore.filter_dominated(np.concatenate([front for runs in fronts.values() for front in runs if len(front)]))
    low, span = best.min(axis=0), np.ptp(best, axis=0)
    for name, runs in fronts.items():
        scaled = [(front - low) / span if len(front) else np.full((1, len(low)), 1e9) for front in runs]
        igd = np.median([moocore.igd(front, ref=(best - low) / span) for front in scaled])
        volume = np.median([moocore.hypervolume(front, ref=np.full(len(low), 1.1)) for front in scaled])
        yield {"algorithm": name, "igd": igd, "hypervolume": volume}


def single():
    """auto, and pymoo's NSGA-II and SMS-EMOA, with 20,000 evaluations. All report as many points."""
    from pymoo.problems import get_problem

    rows = []
    for name, settings in HELD_OUT.items():
        problem = get_problem(name, **settings)
        size = 120 if problem.n_obj == 3 else 100
        fronts = {
            peer: [
                cached(f"{peer} {name} {seed}", partial(front_peers.pymoo, peer, problem, seed, 20_000, size))[0][0]
                for seed in range(options.peer_seeds)
            ]
            for peer in ("NSGA-II", "SMS-EMOA")
        }
        for ours in options.algorithms:
            runs = [ef.run(ours, as_task(problem), evaluations=20_000, seed=seed) for seed in options.seeds]
            fronts[ours] = [run.fronts[0].costs for run in runs]
        rows += [{"problem": name, "constrained": problem.n_ieq_constr > 0} | row for row in indicators(fronts)]
    table = pd.DataFrame(rows).pivot(index=["constrained", "problem"], columns="algorithm")
    print(table.to_string(float_format="{:.4g}".format))
    for metric, ascending in ("igd", True), ("hypervolume", False):
        ranks = table[metric].rank(axis=1, ascending=ascending)
        means = pd.concat([ranks.groupby("constrained").mean(), ranks.mean().to_frame("all").T])
        print(f"mean rank by {metric}\n{means.to_string(float_format='{:.2f}'.format)}")


def speed():
    """A run of NSGA-II on ZDT1. Each time is the least of three rounds, which interleave."""
    from pymoo.problems import get_problem

    (task,), problem = ef.load_problem("zdt1"), get_problem("zdt1")
    timed("nsga2", task, population=100, generations=100)
    for size, generations in (100, 250), (1000, 50):
        evaluations = size * (generations + 1)
        contenders = {
            "evoframe": partial(timed, "nsga2", task, population=size, generations=generations, seed=0),
            "pymoo": partial(seconds_of, front_peers.pymoo, "NSGA-II", problem, 0, evaluations, size),
            "pymoo, duplicates kept": partial(
                seconds_of, front_peers.pymoo, "NSGA-II, duplicates kept", problem, 0, evaluations, size
            ),
            "DEAP, logarithmic sort": partial(seconds_of, front_peers.deap, task, 0, generations, size, "log"),
        }
        times = pd.DataFrame([{name: run() for name, run in contenders.items()} for _ in range(3)]).min()
        part = 1 if size == 100 else 10  # Its default sort would take minutes, so a tenth of the run stands for it.
        times["DEAP"] = part * front_peers.deap(task, 0, generations // part, size, "standard")[1]
        print(f"{size} individuals, {generations} generations")
        for name, seconds in times.items():
            print(f"  {name}: {seconds:.3g} s, {seconds / times['evoframe']:.1f}×", flush=True)


def mkta_speed():
    """On CI_HS. A whole run of DDMTOLab's takes minutes, so --timed-evaluations can shorten both."""
    tasks, evaluations = ef.load_problem("cec17mo/CI_HS"), options.timed_evaluations
    timed("mtde-mkta", tasks, population=100, evaluations=100_000)
    ours = min(timed("mtde-mkta", tasks, population=100, evaluations=evaluations, seed=0) for _ in range(2))
    shipped = partial(front_peers.ddmtolab, "MTDE-MKTA", tasks, 0, evaluations, as_shipped=True)
    _, theirs = cached(f"MTDE-MKTA as shipped, {evaluations}", shipped)
    print(f"evoframe {ours:.3g} s, DDMTOLab {theirs:.3g} s: {theirs / ours:.0f}×")


def growth():
    """Ten times the evaluations: the least time of three, and the peak memory apart from the history."""
    for algorithm, problem in ("nsga2", "zdt1"), ("nsga2", "dtlz2"), (options.algorithms[0], "zdt1"):
        tasks, figures = ef.load_problem(problem), []
        for evaluations in 20_000, 200_000:
            seconds = min(timed(algorithm, tasks, population=100, evaluations=evaluations, seed=0) for _ in range(3))
            tracemalloc.start()
            search = ef.Search(algorithm, tasks, population=100, evaluations=evaluations, seed=0)
            while not search.done:
                search.step()
                list.__delitem__(search.history, slice(1, -1))  # A Logbook cannot delete a slice.
            figures.append((seconds, tracemalloc.get_traced_memory()[1] / 1e6))
            tracemalloc.stop()
        (short, less), (long, more) = figures
        print(
            f"{algorithm}, {problem}: {short:.3g} s and {long:.3g} s, {long / short:.1f}×; {less:.2f} and {more:.2f} MB"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (organisers, cec17mo, widened, single, speed, mkta_speed, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seeds", type=lambda count: range(int(count)), default=range(3))
    parser.add_argument("--peer-seeds", type=int, default=1)
    parser.add_argument("--timed-evaluations", type=int, default=100_000)
    parser.add_argument("--algorithms", nargs="+", default=["auto"])
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache" / "evoframe-peers")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        for part in options.parts or parts:
            print(f"\n== {part}", flush=True)
            parts[part]()
