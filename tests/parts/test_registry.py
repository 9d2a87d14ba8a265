import json
from dataclasses import dataclass

import numpy as np
import pytest

import evoframe as ef
from helpers import assert_same_run, python, spheres


def plugin(hook, parts, name="Mine"):
    return type(name, (), {hook: ef.hookimpl(lambda self: parts)})()


def constant(population, rng, rate=0.25):
    return rate


def recorded_rmp(rmp):
    return ef.run("mfea", spheres(2, 2), rmp=rmp, generations=1).history[-1]["rmp"]


def test_a_registered_part_works_by_name_and_registering_again_replaces_it():
    ef.register(plugin("register_rmp_strategies", {"mine": constant}))
    assert (recorded_rmp("mine"), recorded_rmp({"name": "mine", "rate": 0.5})) == (0.25, 0.5)
    ef.register(plugin("register_rmp_strategies", {"mine": lambda population, rng: 0.75}))
    assert recorded_rmp("mine") == 0.75
    with pytest.raises(ef.EvoframeError, match=r"but evoframe has that name\. Give yours another, such as 'my-fixed'"):
        ef.register(plugin("register_rmp_strategies", {"fixed": constant}))
    assert recorded_rmp("mine") == 0.75


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (plugin("register_crossover", {}), "Unknown hook 'register_crossover'. Did you mean 'register_crossovers'"),
        (type("Bare", (), {"register_mutations": lambda self: {}})(), "Mark register_mutations with @ef.hookimpl"),
        (plugin("register_mutations", [constant]), "must return a dict from names to classes or functions"),
        (type("Odd", (), {"run_started": ef.hookimpl(lambda self, engine: None)})(), "'engine'"),
    ],
)
def test_a_bad_plugin_is_refused(bad, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.register(bad)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algorithm": "mfea_uda"}, "Unknown algorithm 'mfea_uda'. Did you mean 'mfea-uda'"),
        ({"crossover": "polynomial"}, "'polynomial' is a mutation, not a crossover. Choose from: sbx, de"),
        ({"crossover": {"name": "sbx", "etta": 1}}, "crossover 'sbx': Unknown setting 'etta'. Did you mean 'eta'"),
        ({"crossover": {"eta": 1}}, "needs a 'name'"),
        ({"algorithm": "ea", "rmp": 1}, "algorithm 'ea': Unknown setting 'rmp'. Choose from: encoding, crossover"),
        ({"mutation": 0.1}, r"needs __call__\(genomes, encoding, rng\)"),
        ({"encoding": object()}, r"needs start\(context\)"),
    ],
)
def test_an_unknown_part_or_setting_says_what_would_be_right(settings, message):
    with pytest.raises(ef.EvoframeError, match=message):
        ef.run(**{"algorithm": "mfea", "tasks": spheres(2), **settings})


@pytest.mark.parametrize(
    ("kind", "part", "message"),
    [
        ("mutation", lambda genomes, encoding, rng: genomes + 2, "for gene 0, whose bounds are 0.0 and 1.0"),
        ("mutation", lambda genomes, encoding, rng: genomes * np.nan, "returned nan"),
        ("mutation", lambda genomes, encoding, rng: genomes[:, :1], r"shaped \(60, 1\), not \(60, 2\)"),
        ("mutation", lambda genomes, encoding, rng: None, "must return genomes as an array of float64, not None"),
        ("mutation", lambda genomes, encoding, rng: genomes.fill(0), "inputs are read-only: change a copy"),
        ("crossover", lambda parents, encoding, rng: parents[0], "returned genomes shaped"),
        ("crossover", lambda parents, encoding, rng: 1 / 0, "raised ZeroDivisionError"),
        ("selection", lambda candidates, count, rng: np.arange(count) - 1, "survivors from -1 to 28"),
        ("selection", lambda candidates, count, rng: candidates.costs.sort(), "read-only"),
        ("selection", lambda candidates, count, rng: candidates.costs[:count], "as an array of int"),
        ("rmp", lambda population, rng: 2, "rate 2.0"),
        ("rmp", lambda population, rng: [0.5], r"not \(\) or \(2, 2\)"),
    ],
)
def test_a_part_that_misbehaves_is_named(kind, part, message):
    hook = "register_rmp_strategies" if kind == "rmp" else f"register_{kind}s"
    ef.register(plugin(hook, {"faulty": part}, name="Culprit"))
    with pytest.raises(ef.EvoframeError, match=rf"The {kind} 'faulty' \(from Culprit\) .*{message}"):
        ef.run("mfea", spheres(2, 2), **{kind: "faulty"})


def test_a_stateful_object_serves_many_runs_alike():
    class Fading:
        def __init__(self):
            self.state = {"rate": 1.0}

        def __call__(self, population, rng):
            self.state["rate"] *= 0.9
            return self.state["rate"]

    fading = Fading()
    assert_same_run(*(ef.run("mfea", spheres(2, 3), rmp=fading, generations=9, seed=0) for _ in range(2)))


@dataclass
class ShrinkingStrategy:
    """Stands for CMA-ES and SHADE: it keeps a model and no population, and its generations change size."""

    def start(self, context):
        self.context, self.state = (
            context,
            {"size": 40, "means": context.encoding.upper * np.full((len(context.tasks), 1), 0.9)},
        )

    def ask(self, rng):
        skills = np.arange(len(self.state["means"])).repeat(self.state["size"])
        means = self.state["means"][skills]
        return ef.Proposal(rng.normal(means, 0.05).clip(0, 1), skills)

    def tell(self, evaluated, rng):
        for task, members in enumerate(evaluated.split(len(self.context.tasks))):
            self.state["means"][task] = members.genomes[members.costs.argsort()[:3]].mean(axis=0)
        self.state["size"] = max(self.state["size"] - 3, 7)


def test_an_algorithm_that_is_no_recipe_fits_the_loop(tmp_path):
    whole = ef.run(ShrinkingStrategy, spheres(2, 3), evaluations=500, seed=0)
    assert 493 < whole.evaluations <= 500
    assert max(best.cost for best in whole.best) < 0.1
    for evaluations in 100, 500:
        resumed = ef.run(ShrinkingStrategy, spheres(2, 3), evaluations=evaluations, seed=0, checkpoint=tmp_path / "run")
    assert_same_run(resumed, whole)


def test_installed_plugins_load_beside_broken_ones(tmp_path):
    offer = "import evoframe as ef\n@ef.hookimpl\ndef {}(): return {{{!r}: lambda population, rng: 1}}".format
    sources = {
        "crashes": "import no_such_module",
        "duplicate": offer("register_rmp_strategies", "fixed"),
        "misspelt": offer("register_rmps", "other"),
        "sound": offer("register_rmp_strategies", "always"),
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
        (info := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[evoframe]\nmain = {name}\n")
    done = python("-m", "evoframe", "plugins", "--json", PYTHONPATH=str(tmp_path))
    listing = json.loads(done.stdout)
    origins = {part["name"]: part["origin"] for part in listing["parts"]}
    assert (origins["always"], origins["fixed"]) == ("sound 1.0", "evoframe")
    assert list(listing["broken"]) == ["crashes:main", "duplicate:main", "misspelt:main"]
    assert done.stderr.count("warning: Skipped the plugin") == 3
    assert "no_such_module" in done.stderr


def test_importing_loads_nothing_heavy():
    script = (
        "import sys, evoframe.cli; print(sorted({'numba', 'sklearn', 'pandas', 'evoframe_plugins'} & set(sys.modules)))"
    )
    assert python("-c", script).stdout.strip() == "[]"
