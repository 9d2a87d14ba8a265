"""A stored cost stays with its option, whatever kind of object that is."""

import enum
from types import SimpleNamespace

import numpy as np
import pytest

import evoframe as ef

pytestmark = pytest.mark.usefixtures("without_drawing")


class Metal(enum.Enum):
    STEEL, BRASS, TITANIUM = range(3)


class Alloy:
    def __init__(self, value):
        self.value = value


OPTIONS = {
    "enums": lambda: list(Metal),
    "objects": lambda: list(map(Alloy, range(3))),
    "functions": lambda: [np.sin, np.cos, np.tan],
    "lambdas": lambda: [lambda x: x, lambda x: x + 1, lambda x: x * x],
    "classes": lambda: [Alloy, Metal, dict],
    "namespaces": lambda: [SimpleNamespace(value=value) for value in range(3)],
}


@pytest.mark.parametrize(
    "options",
    OPTIONS,
)
def test_told_costs_never_pass_to_other_options(options, tmp_path):
    def search(listed):
        task = ef.Task(None, space={"option": ef.Choice(listed), "a": ef.Real(0, 1)})
        return ef.Search("de", task, seed=0, checkpoint=tmp_path / "run")

    first = search(listed := OPTIONS[options]())
    first.tell([[listed.index(design["option"]) + design["a"] for design in first.ask()[0]]])
    listed = OPTIONS[options]()
    assert search(listed).result().best[0].solution["option"] is listed[0]
    with pytest.raises(ef.EvoframeError, match="belongs to another run"):
        search(listed[::-1])


def test_reordered_options_are_never_reused_by_a_study(study_runs):
    for options in list(Metal), list(Metal)[::-1]:
        task = ef.Task(lambda p: p["metal"].value + p["a"], space={"metal": ef.Choice(options), "a": ef.Real(0, 1)})
        expected = [ef.run("de", task, generations=4, seed=seed).best[0].cost for seed in (0, 1)]
        assert study_runs([task]).cost.tolist() == expected
