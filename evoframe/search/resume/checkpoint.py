"""A run's state in one file, and the check that it is this run's."""

import io
import math
import os
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from evoframe.errors import EvaluationError, EvoframeError
from evoframe.parts.population import Proposal
from evoframe.search.evaluation.evaluators import Evaluator
from evoframe.search.loop import Loop
from evoframe.search.resume.record import Evidence, users_code_in_parts
from evoframe.storage import archives, journal
from evoframe.storage.identity import from_version_1

FORMAT, VERSION = "evoframe checkpoint", 2

_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.2, 3.0  # Seconds.
_RUNNING_PER_SAVING, _LEAST_RUNNING_PER_SAVING = 25, 5
_GROWTH, _SLACK = 4, 4_000_000  # The file is written anew at this many times its size then, plus so many bytes.


class Checkpoint:
    """Each save adds a record with the state and the history since the last, so it takes no longer as a run goes on."""

    def __init__(self, path: str | os.PathLike[str], loop: Loop) -> None:
        if not isinstance(path, str | os.PathLike):
            raise EvoframeError(f"checkpoint must be a file's path, such as 'run.ckpt', not {path!r}.")
        self.path = Path(path).expanduser()
        self._loop = loop
        self._identity = loop.identity()
        self._journal = journal.Journal(self.path)
        self._saved_generations = 0
        self._saved_solutions = [0] * len(loop.tasks)
        self._largest = 0
        self._due = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def make_due(self) -> None:
        self._due = 0.0

    def save(self, evidence: Evidence, is_asked: bool) -> None:
        started = time.monotonic()
        history = self._loop.history
        try:
            is_appended = self._journal.size < self._largest and self._journal.append(
                self._record(evidence, is_asked, max(self._saved_generations - 1, 0), self._saved_solutions)
            )
            if not is_appended:
                self._journal.restart(self._record(evidence, is_asked, 0, [0] * len(self._loop.tasks)))
                self._largest = _GROWTH * self._journal.size + _SLACK
            else:  # Writing it anew would not drop these.
                self._largest += _GROWTH * _array_bytes(history[self._saved_generations :])
            self._saved_generations = len(history)
            self._saved_solutions = [lane.seen.count if lane.seen else 0 for lane in self._loop.lanes]
        finally:
            finished = time.monotonic()
            took = finished - started
            interval = min(max(_RUNNING_PER_SAVING * took, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)
            self._due = finished + max(interval, _LEAST_RUNNING_PER_SAVING * took)

    def resume(self, seed: int | None, evaluator: Evaluator) -> tuple[Evidence, bool]:
        """Put the loop in the saved state, and give the evidence and whether the generation was asked for.

        A seed of None accepts the file's.
        """
        loop = self._loop
        with self._reading():
            saved = self._read()
            differences = self._identity.differences(saved["identity"])
            if seed not in (None, saved["seed"]):
                differences.insert(0, f"the seed was {saved['seed']} and is {seed}")
        if differences:
            raise self._refusal("; ".join(differences[:4]))
        with self._reading():
            loop.restore(saved)
            evidence = Evidence.restored(saved["evidence"])
            trusted = self._vouched_for(saved["names"])
            is_asked = saved["asked"]
            excess = loop.setup.budget.excess(loop.spent, loop.history)
        if excess:
            raise EvoframeError(
                f"The checkpoint {self.path} has gone beyond this run's budget: {excess}. "
                "Allow at least that much, or use another file."
            )
        self._check_behaviour(evidence, evaluator, trusted)
        return evidence, is_asked

    def _check_behaviour(self, evidence: Evidence, evaluator: Evaluator, trusted: list[int]) -> None:
        loop = self._loop
        changed = None
        with suppress(EvaluationError) if evidence.is_told else nullcontext():
            changed = evidence.all_probes(loop).first_changed(loop, evaluator, trusted)
        if changed is not None:
            raise self._refusal(
                f"task {changed + 1}'s objective changed, and gives other costs for the stored solutions",
                " To go on from the stored costs all the same, keep its name and say ef.Task(..., version='1').",
            )
        departure = evidence.opening.first_departure(loop.setup) if evidence.opening else None
        if departure is not None:
            own = " or ".join(users_code_in_parts(loop))
            raise self._refusal(f"the {own} changed, and makes generation {departure} differently")

    def _vouched_for(self, names: Sequence[str] | None) -> list[int]:
        """The tasks that have a version, and the name that they were stored under. Version 1 stored no names."""
        tasks = enumerate(self._loop.tasks)
        return [at for at, task in tasks if task.version is not None and (names is None or names[at] == task.name)]

    def _refusal(self, differences: str, remedy: str = "") -> EvoframeError:
        complaint = f"The checkpoint {self.path} belongs to another run: {differences}."
        return EvoframeError(f"{complaint} Restore that, or use another file.{remedy}")

    def _record(
        self, evidence: Evidence, is_asked: bool, first_generation: int, first_solutions: list[int]
    ) -> memoryview:
        """It repeats the last generation that was saved, whose entry changes if noisy leaders are evaluated again."""
        loop = self._loop
        seen = [lane.seen and lane.seen.since(first) for lane, first in zip(loop.lanes, first_solutions, strict=True)]
        file = io.BytesIO()
        archives.dump(
            file,
            FORMAT,
            VERSION,
            loop.saved(),
            identity=self._identity.prints,
            names=[task.name for task in loop.tasks],
            evidence=evidence.saved(),
            asked=is_asked,
            seen=[seen],
            first_generation=first_generation,
            history=loop.history[first_generation:],
        )
        return file.getbuffer()

    def _read(self) -> dict[str, Any]:
        with self.path.open("rb") as file:
            if not journal.is_journal(file):
                return archives.load(file, FORMAT, VERSION, upgrade)
            history: list[dict[str, Any]] = []
            seen = []
            for record in journal.records(file):
                saved = archives.load(io.BytesIO(record), FORMAT, VERSION, upgrade)
                history[saved["first_generation"] :] = saved["history"]
                seen += saved["seen"]
        return saved | {"history": history, "seen": seen}

    def _reading(self) -> AbstractContextManager[None]:
        return archives.blaming_the_file(self.path, FORMAT)


def _array_bytes(entries: list[dict[str, Any]]) -> int:
    return sum(value.nbytes for entry in entries for value in entry.values() if isinstance(value, np.ndarray))


def upgrade(contents: dict[str, Any], version: int) -> dict[str, Any]:
    """Version 1 knew users' code by a hash. Its best solutions now serve as the probes."""
    blank = {"genome": None, "cost": math.inf, "merit": math.inf, "violation": 0.0}
    spent = contents["spent"]
    counts = int(spent["evaluations"]) // len(contents["lowest"]), 0, 0, None, None
    leaders = zip(contents["leaders"], contents["lowest"], strict=True)
    return contents | {
        "identity": from_version_1(contents["identities"][0]),
        "names": None,
        "spent": spent | {"rounds": spent["generations"] + 1, "last_gain": spent["evaluations"]},
        "lanes": [
            {"leader": blank | leader | {"lowest": lowest}, "counts": counts, "attempts": {}}
            for leader, lowest in leaders
        ],
        "seen": [],
        "proposal": Proposal(*contents["proposal"])._asdict(),
        "training": None,
        "ledger": [],
        "revisions": dict.fromkeys(contents["parts"], 1),
        "evidence": Evidence().saved(),
    }
