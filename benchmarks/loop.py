"""The loop's own cost: its time around an algorithm in NumPy, and the code that a plain generation passes through.

Run it in the environments of two releases to compare them.
"""

import sys
import time

import timing  # noqa: F401

# isort: split
import numpy as np

import evoframe as ef


class Timed:
    """A plugin in plain NumPy, which counts the time spent in itself."""

    inside = 0.0

    def start(self, context):
        self.skills = np.arange(len(context.tasks)).repeat(context.population)
        self.state = {"mean": context.encoding.upper / 2}

    @staticmethod
    def counted(function):
        def wrapper(*arguments):
            start = time.perf_counter()
            result = function(*arguments)
            Timed.inside += time.perf_counter() - start
            return result

        return wrapper

    @counted
    def ask(self, rng):
        return ef.Proposal(rng.normal(self.state["mean"], 0.1, (len(self.skills), 30)).clip(0, 1), self.skills)

    @counted
    def tell(self, evaluated, rng):
        self.state["mean"] = evaluated.genomes[evaluated.costs.argsort()[:10]].mean(axis=0)


def overhead():
    task = ef.Task(Timed.counted(lambda x: (x * x).sum(axis=1)), [-5] * 30, 5)
    blend = Timed.counted(lambda parents, encoding, rng: 0.3 * parents + 0.7 * parents[::-1])
    noise = Timed.counted(lambda genomes, encoding, rng: rng.normal(genomes, 0.01).clip(0, 1))
    best = Timed.counted(lambda candidates, count, rng: candidates.costs.argsort()[:count])
    parts = {"name": "ea", "crossover": lambda p, e, r: blend(p, e, r), "mutation": lambda g, e, r: noise(g, e, r)}
    plugins = {"an algorithm": Timed, "three operators": parts | {"selection": lambda c, n, r: best(c, n, r)}}
    for name, algorithm in plugins.items():
        for count in 1, 2:
            times = []
            for _ in range(9):
                Timed.inside = 0.0
                taken = ef.run(algorithm, [task] * count, population=50, generations=2000, seed=0).seconds
                times.append((taken - Timed.inside) / 2000 * 1e6)
            print(f"{name} in NumPy, {count} task(s): the loop adds {np.median(times):.1f} µs a generation")


def functions_called(step):
    """Return the named functions of evoframe that `step` calls. Comprehensions and compiled kernels do not count."""
    called = set()

    def note(frame, event, _):
        code = frame.f_code
        if event == "call" and frame.f_globals.get("__name__", "").startswith("evoframe"):
            called.add((code.co_filename, code.co_qualname))

    sys.setprofile(note)
    step()
    sys.setprofile(None)
    return {(file, name) for file, name in called if not (name.endswith(">") or file.startswith("<"))}


def path():
    valley = ef.Task(lambda x: (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1), [-2] * 5, 2)
    search, paths = ef.Search("auto", valley, evaluations=3000, seed=0), []
    while not search.done:
        paths.append(functions_called(search.step))
    updates = [each for each in paths if any(name == "Cma.update" for _, name in each)]
    for kind, chosen in ("generation", paths), ("generation that updates CMA-ES", updates):
        median = sorted(chosen, key=len)[len(chosen) // 2]
        print(f"auto's median {kind}: {len(median)} functions in {len(dict(median))} files")


if __name__ == "__main__":
    overhead()
    path()
