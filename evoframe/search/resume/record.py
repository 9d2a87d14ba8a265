"""What a run keeps so that it can be known by its behaviour: a hash of users' code is neither complete nor stable."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from evoframe.errors import EvoframeWarning
from evoframe.search.agreement import IfNoisy
from evoframe.search.blas import one_blas_thread
from evoframe.search.budget import Budget
from evoframe.search.evaluation.evaluators import Evaluator
from evoframe.search.loop import Loop, Setup
from evoframe.storage.identity import fingerprint, instructions
from evoframe.tasks.base import BaseTask

_MOST_PROBES, _MOST_PROBED_GENES = 30, 5000  # For a task, and over all tasks. Each task has at least two probes.
_REPLAYED, _REPLAYED_WITH_TRAINING = 50, 2  # Generations.
_ROUNDING = 1e-5


@dataclass
class Probes:
    """For each task, evaluated genomes to try again: the best, and some of the first, which lie all over the space."""

    genomes: list[list[list[float]]]
    costs: list[list[Any]]
    code: list[str]
    """A hash of each task's own functions. It decides nothing, but after an edit no probe is too costly to try."""

    @classmethod
    def from_ledger(cls, loop: Loop) -> Self:
        probes = cls([[] for _ in loop.tasks], [[] for _ in loop.tasks], list(map(_code, loop.tasks)))
        probes.gather(loop)
        return probes

    def gather(self, loop: Loop) -> None:
        """Fill up from the ledger. One generation may be too small for that."""
        most = min(max(_MOST_PROBED_GENES // loop.context.encoding.lower.size // len(loop.tasks), 2), _MOST_PROBES)
        for index, task in enumerate(loop.tasks):
            room = most - len(self.costs[index]) if task.runs_users_code else 0
            if room > 0 and len(rows := loop.ledger.succeeded(index)[:room]):
                self.genomes[index] += loop.genomes[index][rows].tolist()
                self.costs[index] += task.outcomes(loop.ledger.values(index)).table[rows].tolist()

    def with_leaders(self, loop: Loop) -> Self:
        probes = type(self)(self.genomes.copy(), self.costs.copy(), self.code)  # Both share `code`.
        for index, lane in enumerate(loop.lanes):
            genome, expected = lane.leader.genome, lane.leader.probe()
            if lane.task.runs_users_code and genome is not None and expected is not None:
                probes.genomes[index] = [genome.tolist(), *self.genomes[index]]
                probes.costs[index] = [np.asarray(expected).tolist(), *self.costs[index]]
                for member, costs in lane.leader.further_probes():
                    probes.genomes[index].append(member.tolist())
                    probes.costs[index].append(costs.tolist())
        return probes

    def first_changed(
        self, loop: Loop, evaluator: Evaluator, trusted: Collection[int], if_noisy: IfNoisy = IfNoisy.JUDGE
    ) -> int | None:
        """The first task that now gives other costs, if any does."""
        encoding = loop.context.encoding
        for index, task in enumerate(loop.tasks):
            if self.costs[index] and task.can_evaluate and index not in trusted:
                solutions = loop.lanes[index].decode(np.array(self.genomes[index], encoding.lower.dtype))
                code = _code(task)
                was_edited = code != self.code[index]
                if not evaluator.confirms(index, solutions, np.array(self.costs[index]), if_noisy, was_edited):
                    return index
                self.code[index] = code  # It has passed them all, so the next resume need not try them all again.
        return None


@dataclass
class Opening:
    """The first generations of a run with a user's parts. Told the same values, the same parts propose the same."""

    seed: int
    limits: dict[str, Any]
    workers: int
    revisions: dict[str, int]
    marks: list[list[float]] = field(default_factory=list)
    """One for each proposal."""
    values: list[Any] = field(default_factory=list)
    """For each task, the values of all its solutions so far."""
    is_open: bool = True

    @classmethod
    def of(cls, loop: Loop) -> Self | None:
        if not users_code_in_parts(loop):
            return None
        return cls(loop.seed, loop.setup.budget.limits, loop.setup.workers, loop.assembly.revisions)

    def note(self, loop: Loop) -> None:
        """Call it when the ledger is full."""
        told = [loop.ledger.values(task) for task in range(len(loop.tasks))]
        if self.values and any(
            len(new) and new.shape[1:] != old.shape[1:] for old, new in zip(self.values, told, strict=True)
        ):
            self.is_open = False
            return
        self.marks.append(_mark(loop))
        if self.values:
            told = [np.concatenate((old, new)) if len(new) else old for old, new in zip(self.values, told, strict=True)]
        self.values = told
        self.is_open = len(self.marks) < (_REPLAYED_WITH_TRAINING if loop.assembly.trainer else _REPLAYED)

    def first_departure(self, setup: Setup) -> int | None:
        """The first generation that these parts now make differently, if any. It evaluates nothing."""
        loop = Loop(replace(setup, budget=Budget(setup.tasks, **self.limits), workers=self.workers))
        if not users_code_in_parts(loop):
            return None
        if loop.assembly.revisions != self.revisions:
            return None  # A built-in part has changed, so a departure would say nothing about the user's.
        untold = list(self.values)
        with one_blas_thread, warnings.catch_warnings(action="ignore", category=EvoframeWarning):
            loop.begin(self.seed)
            for generation, mark in enumerate(self.marks):
                if loop.needs_training:
                    loop.train()
                if not np.allclose(_mark(loop), mark, rtol=0, atol=_ROUNDING * max(mark[0], 1)):
                    return generation
                for task, size in enumerate(loop.ledger.sizes):
                    loop.ledger.batches[task], untold[task] = np.split(untold[task], [size])
                loop.advance(loop.solutions())
                loop.prepare()
        return None


@dataclass
class Evidence:
    probes: Probes | None = None
    """None before the first generation has ended."""
    opening: Opening | None = None
    is_told: bool = False
    """Whether values came through `tell`. The task's own objective then need not work."""

    def note(self, loop: Loop) -> None:
        """Call it when the ledger is full."""
        if self.probes is None:
            self.probes = Probes.from_ledger(loop)
        elif loop.spent.rounds < _MOST_PROBES:
            self.probes.gather(loop)
        if self.opening and self.opening.is_open:
            self.opening.note(loop)

    def all_probes(self, loop: Loop) -> Probes:
        return (self.probes or Probes.from_ledger(loop)).with_leaders(loop)

    def saved(self) -> dict[str, Any]:
        return {
            "probes": self.probes and vars(self.probes),
            "opening": self.opening and vars(self.opening),
            "is_told": self.is_told,
        }

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        """Its opening is closed, as the run may go on with another budget or other workers."""
        probes = saved["probes"] and Probes(**saved["probes"])
        opening = saved["opening"] and Opening(**saved["opening"] | {"is_open": not saved["opening"]["marks"]})
        return cls(probes, opening, saved["is_told"])


def users_code_in_parts(loop: Loop) -> list[str]:
    """In words, what of the user's has a say in the proposals."""
    own = [guard.entry.label for guard in loop.assembly.roles.values() if not guard.is_built_in]
    descends_users_code = any(task.runs_users_code and task.version is None for task in loop.tasks)
    return [*own, "gradient"] if loop.assembly.trainer and descends_users_code else own


def _code(task: BaseTask) -> str:
    return fingerprint(list(map(instructions, task.functions))) if task.runs_users_code else ""


def _mark(loop: Loop) -> list[float]:
    """A few numbers that change with the proposal, but hardly with its last bits. The first is their scale."""
    genomes = np.nan_to_num(loop.proposal.genomes.astype(np.float64), posinf=0, neginf=0).ravel()
    skills = loop.proposal.skills
    scale = float(np.sqrt((genomes**2).sum()))
    rates = np.asarray(loop.assembly.shared.records.pending.get("rmp", 0), np.float64)
    weights = np.cos(np.arange(max(len(genomes), len(skills))))
    genes_sum, skills_sum = (float((values * weights[: len(values)]).sum()) for values in (genomes, skills))
    size, mean_rate = (max(scale, 1) * number for number in (len(skills), float(rates.mean())))
    return [scale, genes_sum, skills_sum, size, mean_rate]
