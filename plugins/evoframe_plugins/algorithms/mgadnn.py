"""MGADNN (Li and Mo, 2021) evolves a network's structure, learning rate and weights, and trains every child."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

import evoframe as ef
from evoframe_plugins.encodings.hybrid import Hybrid


@dataclass(kw_only=True)
class MGADNN(ef.Generational):
    """Evolves an architecture. Each child is trained with dropout, and worse ones survive too, for diversity."""

    encoding: ef.Spec | None = "hybrid"
    crossover: ef.Spec = "one-point"
    mutation: ef.Spec | None = "hybrid"
    selection: ef.Spec = "mgadnn"
    trainer: ef.Spec | None = field(default_factory=lambda: {"name": "momentum", "batch_size": 16})
    dropout: float = 0.2
    """The trainer's dropout, unless it has its own."""

    problem_settings: ClassVar[dict[str, Any]] = {"hidden": None}

    def __post_init__(self) -> None:
        ef.check_number("dropout", self.dropout, 0, 0.99)

    def start(self, context: ef.Context) -> None:
        super().start(context)
        if context.trainer and context.trainer.tags.dropout is None:
            context.trainer.part.dropout = self.dropout

    def tell(self, evaluated: ef.Population, rng: np.random.Generator) -> None:
        super().tell(evaluated, rng)
        encoding = self.context.encoding.part
        if isinstance(encoding, Hybrid):
            shapes = encoding.hidden(self.parents.genomes)
            widths = [width for hidden in shapes for width in hidden]
            self.context.record(depth=len(widths) / len(shapes), width=sum(widths) / max(len(widths), 1))


@dataclass(kw_only=True)
class GADNN(MGADNN):
    """This is MGADNN's baseline, in which only the best survive."""

    selection: ef.Spec = "elitist"
