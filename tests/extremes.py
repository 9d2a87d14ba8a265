"""Tries every setting at values that make no sense, under a cap on memory. It prints each that is not handled."""

import faulthandler
import inspect
import resource
import tempfile
import warnings
from functools import partial

import numpy as np

import evoframe as ef
from evoframe.parts.registry import KINDS, registry
from evoframe.testing.scenarios import usual_tasks
from helpers import sphere

VALUES = [0, -1, np.nan, np.inf, 1e300, 10**18, 10**400, 10**9, "text", None, [], [-1]]
X = np.random.default_rng(0).standard_normal((30, 2))
FUNCTIONS, _, _, NETWORKS, OPEN = usual_tasks()
SMALL = {"population": 4, "evaluations": 700, "seconds": 0.003, "seed": 0}


def with_part(kind, name, setting, value):
    """It counts as refused only if every kind of task refuses it."""
    spec = {"name": name.replace("<bits>", "3"), setting: value}
    if kind == "problem":
        return ef.run("ea", ef.load_problem(spec.pop("name"), **spec), **SMALL)
    algorithm = spec if kind == "algorithm" else {"name": "gradient" if kind == "trainer" else "mfea", kind: spec}
    for tasks in NETWORKS, OPEN:
        try:
            return ef.run(algorithm, tasks, **SMALL | {"evaluations": 5000})
        except ef.EvoframeError:
            pass
    return ef.run(algorithm, FUNCTIONS, **SMALL)


def settings_of(function, *skipped):
    return [name for name in inspect.signature(function).parameters if name not in skipped]


def trials():
    for kind in KINDS:
        for name, entry in registry().entries(kind).items():
            for parameter in entry.parameters:
                yield f"{kind} {name}: {parameter.name}", partial(with_part, kind, name, parameter.name)
    study = {"problems": ["parity3"], "algorithms": ["ea"], "seeds": 1, "generations": 1, "jobs": 1, "progress": False}
    calls = {
        "run": (
            partial(ef.run, algorithm="ea", tasks=FUNCTIONS, **SMALL),
            settings_of(ef.run, "checkpoint", "seconds"),
        ),
        "Task": (
            lambda **settings: ef.run(
                "auto", ef.Task(**{"objective": sphere, "lower": [0], "upper": 1} | settings), **SMALL
            ),
            settings_of(ef.Task, "batch"),
        ),
        "network_tasks": (partial(ef.network_tasks, X=X, y=X[:, 0] > 0, hidden=[2]), settings_of(ef.network_tasks)),
        "Relatedness": (
            lambda **settings: ef.Relatedness(**{"tasks": FUNCTIONS} | settings).similarity,
            settings_of(ef.Relatedness),
        ),
        "deap_toolbox": (partial(ef.deap_toolbox, task=FUNCTIONS[0]), settings_of(ef.deap_toolbox)),
        "EvoClassifier": (
            lambda **settings: ef.EvoClassifier(**{"population": 2, "seconds": 0} | settings).fit(X, X[:, 0] > 0),
            settings_of(ef.EvoClassifier, "seconds", "class_weight", "random_state"),  # scikit-learn checks those two.
        ),
    }
    keys = ["seeds", "jobs", "population", "control", "problems", "algorithms"]
    calls["study"] = lambda **changes: ef.study(output=tempfile.mkdtemp(dir="."), **study | changes), keys
    for name, (call, settings) in calls.items():
        for setting in settings:
            yield f"{name}: {setting}", lambda value, call=call, setting=setting: call(**{setting: value})


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30))
    warnings.simplefilter("ignore", ef.EvoframeWarning)
    for label, trial in trials():
        for value in VALUES:
            faulthandler.dump_traceback_later(60, exit=True)
            try:
                trial(value)
            except Exception as error:
                cause = error.__cause__ if isinstance(error, ef.EvoframeError) else error
                if (
                    cause is error
                    or (cause and f"{type(cause).__name__}(" in str(error))
                    or "Unable to allocate" in str(error)
                ):
                    print(f"{label}={value!r:.20}: {error!r:.160}", flush=True)
    print("done")
