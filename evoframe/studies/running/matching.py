"""Finds which stored runs belong to a plan's cases. Equal settings are not enough: the code must behave the same."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.search.evaluation.workers import make_evaluator
from evoframe.search.resume.code import Digest, find_edits
from evoframe.search.resume.record import ResumeRecord, TaskRecord, stack_tables
from evoframe.search.resume.verify import Reported, find_change
from evoframe.search.search import replay
from evoframe.studies.plan.cases import Case
from evoframe.studies.plan.reading import Plan
from evoframe.studies.running.store import Store, StoredCase
from evoframe.tasks.base import BaseTask, TaskTags

_RUNS_SCORED, _MOST_RUNS_CHECKED = 3, 1000
_UNKNOWN_CODE: Digest = {"/code": "unknown"}


def adopt_stored_runs(plan: Plan, store: Store, *, may_isolate: bool) -> None:
    """Give each case its stored runs. No stored case goes to two, and a case's own labels have the first claim.

    With `may_isolate`, an objective that may never have run before is tried in a process of its own.
    """
    unclaimed = store.cases()
    unmatched = list(plan.cases)
    for same_labels in True, False:
        for case in unmatched.copy():
            is_isolated = case.expects_failures or (may_isolate and not same_labels)
            alike = [each for each in unclaimed if (each.labels == case.labels) == same_labels]
            candidates = [_Candidate(case, each, store, is_isolated) for each in alike if _has_settings(case, each)]
            candidates.sort(key=lambda each: (each.is_edited(), each.stored.revisions != case.revisions))
            if found := next((each for each in candidates if each.matches(plan.seeds)), None):
                unclaimed.remove(found.stored)
                unmatched.remove(case)
                found.adopt()
                if same_labels and not set(plan.seeds) <= set(store.digests(case.key)):
                    # Two commands that start one case at the same time each file it under a key of their own.
                    for twin in candidates[candidates.index(found) + 1 :]:
                        if twin.stored.revisions == case.revisions and twin.matches([]):
                            store.move_runs(twin.stored.key, case.key)


def _has_settings(case: Case, stored: StoredCase) -> bool:
    is_same_algorithm = stored.settings["algorithm's name"] == case.identity.prints["algorithm's name"]
    return is_same_algorithm and not case.identity.differences(stored.settings)


@dataclass(eq=False)
class _Candidate:
    """Holds a stored case that has the settings of this case of the plan."""

    case: Case
    stored: StoredCase
    store: Store
    is_isolated: bool

    def __post_init__(self) -> None:
        blank = ResumeRecord([TaskRecord() for _ in self.case.task_names], was_evaluated=True)
        self.seed, self.record = self.store.record(self.stored.key) or (None, blank)  # Version 1 kept none.
        if self.stored.labels[0] != self.case.problem_label:
            for task in self.record.tasks:  # Without a hash, only its label said that it was the same code.
                task.code = _UNKNOWN_CODE if task.code is None else task.code

    def is_edited(self) -> bool:
        pairs = zip(self.record.tasks, self.case.problem.code.digests, strict=True)
        return any(find_edits(task.code or {}, digest) for task, digest in pairs)

    def matches(self, seeds: Sequence[int]) -> bool:
        case, stored = self.case, self.stored
        digests = self.store.digests(stored.key)
        if not digests or (case.options.get("on_error") != "skip" and self.store.has_failures(stored.key)):
            return False
        if stored.revisions != case.revisions and not all(seed in digests for seed in seeds):
            return False  # New runs must not be mixed with those of an earlier revision.
        try:
            return self._has_the_same_data(digests) and self._behaves_the_same(list(digests))
        except EvoframeError as error:
            if stored.labels != case.labels:
                return False
            raise EvoframeError(
                f"The stored runs of {case.algorithm_label!r} on {case.problem_label!r} cannot be checked: {error} "
                "A task with a version= is not checked."
            ) from error

    def adopt(self) -> None:
        case, code = self.case, self.case.problem.code
        case.key = self.stored.key
        case.is_outdated = self.stored.revisions != case.revisions
        self.store.update_case(case.key, case.labels, case.identity.prints)
        for index, task in enumerate(self.record.tasks):
            code.adopt(index, task.code or {})
        if self.is_edited() or any(task.code is None for task in self.record.tasks):
            for task, digest in zip(self.record.tasks, code.refresh(), strict=True):
                task.code = digest
            self.store.update_record(case.key, self.seed, self.record)

    def _has_the_same_data(self, digests: dict[int, str | None]) -> bool:
        # The settings cover the first split. A run of format version 1 has no hash, but its scores tell as much.
        problem = self.case.problem
        if problem.resplits and any(digest and digest != problem.digest(seed) for seed, digest in digests.items()):
            return False
        unhashed = [seed for seed, digest in digests.items() if digest is None]
        return all(map(self._gives_stored_scores, unhashed[:_RUNS_SCORED]))

    def _gives_stored_scores(self, seed: int) -> bool:
        run = self.store.run(self.stored.key, seed)
        for task, solution, row in zip(self.case.problem.tasks(seed), run.solutions, run.tasks, strict=True):
            tags = TaskTags.of(task)
            scores = tags.scores(tags.load_batch([solution])[0]) if tags.metrics() else {}
            if not all(np.isclose(scores[name], row[name], atol=1e-4, equal_nan=True) for name in scores.keys() & row):
                return False
        return True

    def _behaves_the_same(self, seeds: list[int]) -> bool:
        trusted, first = self._find_trusted(seeds[0]), seeds[0] if self.seed is None else self.seed
        is_all_trusted = len(trusted) == len(self.case.task_names)
        if is_all_trusted and not self.record.replay:
            return True
        if is_all_trusted or not self.case.problem.resplits:
            return self._is_unchanged(self.record, first, seeds[:_MOST_RUNS_CHECKED], trusted)
        # Each seed has its own split, and the samples are only those of the first.
        bare = ResumeRecord([TaskRecord(is_noisy=task.is_noisy) for task in self.record.tasks], was_evaluated=True)
        return self._is_unchanged(self.record, first, [first] * (first in seeds), trusted) and all(
            self._is_unchanged(bare, seed, [seed], trusted) for seed in seeds if seed != first
        )

    def _is_unchanged(self, record: ResumeRecord, split: int, seeds: list[int], trusted: set[int]) -> bool:
        run, options = self.case.make_run(split), self.case.options
        reported = [None if at in trusted else self._gather(task, at, seeds) for at, task in enumerate(run.tasks)]
        jobs = 1 if self.is_isolated else None
        with closing(
            make_evaluator(run.tasks, options.get("on_error", "raise"), jobs, None, options.get("timeout"))
        ) as evaluator:
            digests = self.case.problem.code.digests
            return not find_change(
                record,
                run,
                digests=digests,
                reported=reported,
                trusted=trusted,
                evaluator=evaluator,
                replay=replay,
                had_failures=self.store.has_failures(self.stored.key),
            )

    def _find_trusted(self, seed: int) -> set[int]:
        """Find the tasks that need no check. A version is the user's word for one named task of one problem."""
        case, stored = self.case, self.stored
        rows = self.store.run(stored.key, seed).tasks
        trusted = set()
        for index, task in enumerate(case.problem.tasks(0)):
            had_version = stored.settings.get(f"task {index + 1}'s version", "None") != "None"
            is_named_alike = (stored.labels[0], rows[index]["task"]) == (case.problem_label, case.task_names[index])
            if not task._users_code or (had_version and task.version is not None and is_named_alike):
                trusted.add(index)
        return trusted

    def _gather(self, task: BaseTask, index: int, seeds: list[int]) -> Reported | None:
        """Gather what these runs report for one task: every best and every front, or one run's noisy best."""
        solutions, tables = [], []
        is_noisy = task.noisy or self.record.tasks[index].is_noisy
        for seed in seeds:
            run = self.store.run(self.stored.key, seed)
            row, table = run.tasks[index], run.checks[index] if run.checks else None
            if is_noisy and table:
                return Reported(TaskTags.of(task).load_batch([run.solutions[index]]), np.array(table))
            front = self.store.fronts(self.stored.key, seed).get(index + 1) if task.objectives > 1 else None
            if front and len(front.costs):
                solutions += front.solutions
                tables.append(np.column_stack((front.costs, np.zeros(len(front.costs)))))
            elif not is_noisy and "standard_error" not in row:
                unknown = [np.nan] * (task.objectives - 1)
                solutions.append(run.solutions[index])
                tables.append(np.array(table or [[row["cost"], *unknown, row.get("violation", np.nan)]]))
        return Reported(TaskTags.of(task).load_batch(solutions), stack_tables(*tables)) if tables else None
