"""MFDE is multifactorial differential evolution."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np
from deap.base import Toolbox

import evoframe as ef
from evoframe_plugins.algorithms.single_task import DE
from evoframe_plugins.arrays import Reals


@dataclass(kw_only=True)
class MFDE(DE):
    """MFDE (Feng and others, 2017) is DE whose difference b - c comes from another task with probability rmp."""

    rmp: ef.Spec = 0.3

    def recipe(self, toolbox: Toolbox, context: ef.Context) -> None:
        super().recipe(toolbox, context)
        rmp = context.rmp(self.rmp)
        toolbox.register("pair", self.choose_donors, rmp)
        toolbox.register("learn", rmp.learn)

    def control(self) -> ef.Spec:
        return {"name": "de", **{each.name: getattr(self, each.name) for each in fields(DE)}}

    def choose_donors(self, rmp: Callable[..., Reals], parents: ef.Population, rng: np.random.Generator) -> ef.Matings:
        everyone, size = np.arange(len(parents)), self.context.population
        others = max(len(self.context.tasks) - 1, 1)
        strangers = (everyone + size * rng.integers(1, others + 1, len(parents))) % len(parents)
        rates = rmp(parents, parents.skills, parents.skills[strangers], rng)
        transfers = rng.random(len(parents)) < rates
        _, mates = ef.draw_mates(parents, np.where(transfers, strangers, everyone), rng)
        return ef.Matings.of(singles=np.array([everyone, mates]))._replace(rate=np.where(transfers, rates, 1))
