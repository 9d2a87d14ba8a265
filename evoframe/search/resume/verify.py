"""`find_change` decides whether stored work may be reused, for checkpoints and studies alike.

Hashing code is incomplete, and evaluating a few stored solutions again is weak evidence. So it uses both, and when in
doubt it does not reuse:

| the code and its data | spot checks                                   | then   |
|-----------------------|-----------------------------------------------|--------|
| unchanged             | agree                                         | reuse  |
| changed               | agree, and are strong: dozens, without noise  | reuse  |
| changed               | would be weak or costly, so none is made      | refuse |
| either                | differ                                        | refuse |
"""

import math
import time
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evoframe.arrays import Reals
from evoframe.errors import EvaluationError, EvoframeWarning
from evoframe.search.evaluation.inline import Evaluator
from evoframe.search.evaluation.tolerance import Verdict, are_close, has_moved, judge_mismatch
from evoframe.search.resume.code import OPTIONS, Digest, are_options_reordered, find_edits, is_data
from evoframe.search.resume.record import ResumeRecord, TaskRecord, pad_columns
from evoframe.search.resume.replay import ReplayLog, name_users_parts
from evoframe.search.state import RunState
from evoframe.tasks.spaces import Solutions

_FEW = 3  # Solutions that are checked whatever they cost.
_DOZENS = 30
_CHEAP = 1.0  # Seconds. An objective is cheap if dozens of evaluations take no longer.
_MOST = 5000

_DIFFERS = "objective changed, and gives other costs for the stored solutions"
_IS_IN_DOUBT = "objective changed, or data that it reads did ({}), and {}"
_REMEDY = " To go on from the stored costs all the same, keep its name and say ef.Task(..., version='1')."

Replay = Callable[[RunState, ReplayLog], int | None]


class Reported(NamedTuple):
    """Holds solutions that a stored result rests on, best first, and their rows of `Outcomes.table`.

    A noisy task has one solution, and a row for each of its draws.
    """

    solutions: Solutions
    table: Reals


class Change(NamedTuple):
    cause: str
    remedy: str = ""


def find_change(
    record: ResumeRecord,
    run: RunState,
    *,
    digests: Sequence[Digest],
    reported: Sequence[Reported | None],
    trusted: Collection[int],
    evaluator: Evaluator,
    replay: Replay,
    had_failures: bool,
) -> Change | None:
    """Say why stored work is not this run's, or return None if it may be reused. `trusted` tasks are not checked."""
    for index, (stored, digest) in enumerate(zip(record.tasks, digests, strict=False)):
        if are_options_reordered(stored.code or {}, digest):
            return Change(f"task {index + 1} lists its options in another order")
        if stored.is_noisy and run.tasks[index].noisy is False:
            return Change(f"task {index + 1} was found to be noisy, and now says noisy=False")
        if index not in trusted and (len(stored.table) or reported[index] or had_failures):
            checks = _SpotChecks(record, run, index, evaluator, reported[index], had_failures)
            if cause := checks.find_change(find_edits(stored.code or {}, digest)):
                return Change(f"task {index + 1}'s {cause}", _REMEDY)
    log = record.replay
    # After a change to a built-in part, a divergence would say nothing about the user's.
    if log and name_users_parts(run) and log.revisions == run.revisions and (first := replay(run, log)) is not None:
        return Change(f"the {' or '.join(name_users_parts(run))} changed, and makes generation {first} differently")
    return None


@dataclass
class _SpotChecks:
    record: ResumeRecord
    run: RunState
    index: int
    evaluator: Evaluator
    reported: Reported | None
    had_failures: bool

    @property
    def stored(self) -> TaskRecord:
        return self.record.tasks[self.index]

    def find_change(self, edits: list[str]) -> str | None:
        task = self.run.tasks[self.index]
        if not (self.record.was_evaluated and task._can_evaluate):  # The values owe nothing to this objective.
            edits = [path for path in edits if path.startswith(OPTIONS)]
        in_doubt = partial(_IS_IN_DOUBT.format, _name_edits(edits)) if edits else lambda why: None
        if not task._can_evaluate:
            return in_doubt("it has no objective to check the stored costs with")
        if self.had_failures and (edits or not (len(self.stored.table) or self.reported)):
            return in_doubt("evaluations that failed may now succeed")
        if task._discrete_space and self.stored.seen > len(self.stored.table) and any(map(is_data, edits)):
            return in_doubt("the solutions that were kept for checks may not be those that it affects")
        try:
            if task.noisy or self.stored.is_noisy:
                return in_doubt("noise would hide the effect") or (_DIFFERS if self._has_moved() else None)
            return self._compare_exactly(in_doubt, is_edited=bool(edits))
        except EvaluationError:
            if not self.record.was_told:
                raise
            return in_doubt("it fails on the stored solutions")

    def _has_moved(self) -> bool:
        """Test the reported best against its draws or, if it has none yet, the first samples against their one."""
        repeat = partial(self.evaluator.repeat, self.index)
        if self.reported and len(self.reported.table) > 1:
            return has_moved(partial(repeat, self.reported.solutions), self.reported.table)
        if len(self.stored.table) < _FEW:
            return False
        solutions, table = self._samples()
        return all(has_moved(partial(repeat, solutions[at : at + 1]), table[at : at + 1]) for at in range(_FEW))

    def _samples(self) -> Reported:
        genomes = self.stored.genomes.astype(self.run.context.encoding.lower.dtype)
        return Reported(self.run.task_runs[self.index].decode(genomes), self.stored.table)

    def _compare_exactly(self, in_doubt: Callable[[str], str | None], *, is_edited: bool) -> str | None:
        """Check the reported best and two samples, and then as many more as there is time for, or as an edit needs."""
        is_costly = in_doubt("it is too costly to check the stored costs thoroughly")
        if is_costly and _CHEAP < _DOZENS * self.stored.seconds < math.inf:
            return is_costly
        solutions, expected = self._gather()
        started = time.monotonic()
        found = self._measure(solutions[:_FEW])
        seconds = min((time.monotonic() - started) / len(found), self.stored.seconds)
        is_cheap = _DOZENS * seconds <= _CHEAP
        count = len(solutions) if is_edited else int(_CHEAP / len(self.run.tasks) / max(seconds, 1e-9))
        if is_cheap and are_close(found, expected[:_FEW]).all() and len(more := solutions[_FEW:count]):
            found = np.vstack((found, self._measure(more)))

        has_failed = np.isnan(found).all(axis=1)
        if has_failed.all() and not is_edited:
            raise EvaluationError("Every stored solution now fails, so it cannot be seen whose work this is.")
        is_wrong = ~(are_close(pad_columns(found, expected.shape[1]), expected[: len(found)]).all(axis=1) | has_failed)
        if is_wrong.any():
            row = int(is_wrong.argmax())
            return _DIFFERS if is_edited or not self._is_noisy(solutions[row : row + 1], found[row]) else None
        if has_failed.any():
            return in_doubt("it fails on some of the stored solutions")
        return None if is_cheap else is_costly

    def _gather(self) -> tuple[Any, Reals]:
        """Return the solutions to check, most important first, and their expected rows."""
        groups = ([self.reported] if self.reported else []) + ([self._samples()] if len(self.stored.table) else [])
        self._width = self.stored.columns or max(group.table.shape[1] for group in groups)
        solutions = [solution for group in groups for solution in group.solutions]
        table = np.vstack([pad_columns(group.table, self._width) for group in groups])
        first_sample = len(groups[0].table)
        order = list(dict.fromkeys([0, *range(first_sample, len(table))[: _FEW - 1], *range(len(table))]))[:_MOST]
        ordered = [solutions[row] for row in order]
        return np.array(ordered) if isinstance(groups[0].solutions, np.ndarray) else ordered, table[order]

    def _measure(self, solutions: Solutions) -> Reals:
        found = self.evaluator.measure(self.index, solutions)
        is_misshapen = self.stored.columns not in (None, found.shape[1]) and not np.isnan(found).all()
        return np.full((len(found), self._width), -np.inf) if is_misshapen else pad_columns(found, self._width)

    def _is_noisy(self, solution: Solutions, found: Reals) -> bool:
        if judge_mismatch(partial(self.evaluator.repeat, self.index, solution), found, found) is Verdict.DIFFERENT:
            return False
        message = (
            f"Task {self.run.tasks[self.index].name!r} gives two results for one solution, but its stored work took "
            "each value as exact, so its best may be a lucky draw. Say noisy=True, and start again."
        )
        if len(self.stored.table):  # Otherwise no generation has ended, and the run has yet to look for noise.
            warnings.warn(message, EvoframeWarning, stacklevel=1)
        return True


def _name_edits(paths: list[str]) -> str:
    """Name the first few edits by the last word of their paths that a user would know."""
    words = [[word for word in path.split("/")[2:] if not word.isdigit()] for path in paths]
    names = [" in ".join(each[:-3:-1]).replace("bytecode ", "code on Python ") or "its code" for each in words]
    return ", ".join(list(dict.fromkeys(names))[:3])
