"""Finds which stored runs belong to a plan's cases. Equal settings are not enough: the code must behave the same."""

import io
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.search.agreement import IfNoisy
from evoframe.search.evaluation.evaluators import Evaluator
from evoframe.search.loop import Loop
from evoframe.search.resume.record import Evidence
from evoframe.search.search import evaluator_for
from evoframe.storage.archives import blaming_the_file, load
from evoframe.studies.plan.cases import Case
from evoframe.studies.plan.reading import Plan
from evoframe.studies.running.runs import EVIDENCE_FORMAT
from evoframe.studies.running.store import FILE, Store, StoredCase

_RUNS_SCORED, _MOST_RUNS_PROBED = 3, 1000


def adopt_stored_runs(plan: Plan, store: Store, *, may_isolate: bool) -> None:
    """No stored case goes to two entries of the plan, and an entry's own labels have the first claim.

    With `may_isolate`, an objective that may never have run before is tried in a process of its own.
    """
    unclaimed = store.cases()
    homeless = list(plan.cases)
    for same_labels in True, False:
        for case in homeless.copy():
            candidates = [each for each in unclaimed if (each.labels == case.labels) == same_labels]
            candidates.sort(key=lambda each: each.revisions != case.revisions)
            is_isolated = case.expects_failures or (may_isolate and not same_labels)
            found = next(
                (each for each in candidates if _Claim(case, each, store, is_isolated).holds(plan.seeds)), None
            )
            if found:
                unclaimed.remove(found)
                homeless.remove(case)
                case.key = found.key
                case.is_outdated = found.revisions != case.revisions
                store.update_case(case.key, case.labels, case.identity.prints)
                if same_labels and not set(plan.seeds) <= set(store.digests(case.key)):
                    _gather_twins(case, candidates[candidates.index(found) + 1 :], store)


def _gather_twins(case: Case, others: list[StoredCase], store: Store) -> None:
    """Two commands that start one case at the same time each file it under a key of their own."""
    for other in others:
        if other.revisions == case.revisions and _Claim(case, other, store, case.expects_failures).holds([]):
            store.move_runs(other.key, case.key)


class _Claim:
    """That a stored case is this case of the plan."""

    def __init__(self, case: Case, stored: StoredCase, store: Store, is_isolated: bool) -> None:
        self._case = case
        self._stored = stored
        self._store = store
        self._is_isolated = is_isolated

    def holds(self, seeds: Sequence[int]) -> bool:
        case, stored = self._case, self._stored
        if stored.settings["algorithm's name"] != case.identity.prints["algorithm's name"]:
            return False
        if case.identity.differences(stored.settings):
            return False
        digests = self._store.digests(stored.key)
        if not digests or (case.options.get("on_error") != "skip" and self._store.has_failures(stored.key)):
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

    def _has_the_same_data(self, digests: dict[int, str | None]) -> bool:
        """The settings cover the first split. A run of format version 1 has no hash, but its scores tell as much."""
        problem = self._case.problem
        if problem.resplits and any(digest and digest != problem.digest(seed) for seed, digest in digests.items()):
            return False
        unhashed = [seed for seed, digest in digests.items() if digest is None]
        return all(map(self._gives_stored_scores, unhashed[:_RUNS_SCORED]))

    def _behaves_the_same(self, seeds: list[int]) -> bool:
        trusted = self._vouched_for(seeds[0])
        packed = self._store.evidence(self._stored.key)
        if packed is not None and not self._fits_evidence(packed, trusted):
            return False
        if len(trusted) == len(self._case.task_names):
            return True
        # A noisy run's best is its luckiest draw, so it is judged only where nothing else was stored.
        if_noisy = self._if_noisy(seeds[0]) if packed is None else IfNoisy.ACCEPT
        groups = [[seed] for seed in seeds] if self._case.problem.resplits else [seeds[:_MOST_RUNS_PROBED]]
        return all(self._gives_stored_costs(group, trusted, if_noisy) for group in groups)

    def _if_noisy(self, seed: int) -> IfNoisy:
        """Noise can hide a difference, so a noisy problem must at least keep its label or its tasks' names."""
        names = [row["task"] for row in self._store.run(self._stored.key, seed).tasks]
        is_named_alike = self._stored.labels[0] == self._case.problem_label or names == self._case.task_names
        return IfNoisy.JUDGE if is_named_alike else IfNoisy.REFUSE

    def _vouched_for(self, seed: int) -> set[int]:
        """The tasks that need no probes. A version is the user's word for one named task of one problem."""
        case, stored = self._case, self._stored
        rows = self._store.run(stored.key, seed).tasks
        trusted = set()
        for index, task in enumerate(case.problem.tasks(0)):
            had_version = stored.settings.get(f"task {index + 1}'s version", "None") != "None"
            is_named_alike = (stored.labels[0], rows[index]["task"]) == (case.problem_label, case.task_names[index])
            if not task.runs_users_code or (had_version and task.version is not None and is_named_alike):
                trusted.add(index)
        return trusted

    def _fits_evidence(self, packed: bytes, trusted: set[int]) -> bool:
        with blaming_the_file(self._store.folder / FILE, "evoframe study"):
            saved = load(io.BytesIO(packed), *EVIDENCE_FORMAT)
            seed, evidence = saved["seed"], Evidence.restored(saved["evidence"])
        if evidence.probes and len(trusted) < len(self._case.task_names):
            loop = Loop(self._case.setup(seed))
            with closing(self._evaluator(seed)) as evaluator:
                changed = evidence.probes.first_changed(loop, evaluator, trusted, self._if_noisy(seed))
            if changed is not None:
                return False
        return evidence.opening is None or evidence.opening.first_departure(self._case.setup(seed)) is None

    def _gives_stored_costs(self, seeds: list[int], trusted: set[int], if_noisy: IfNoisy) -> bool:
        """For these runs' best solutions. The seeds share one split."""
        runs = [self._store.run(self._stored.key, seed) for seed in seeds]
        with closing(self._evaluator(seeds[0])) as evaluator:
            for index, task in enumerate(evaluator.tasks):
                solutions = task.load_batch([run.solutions[index] for run in runs])
                costs = np.array([run.tasks[index]["cost"] for run in runs])
                if index not in trusted and not evaluator.confirms(index, solutions, costs, if_noisy):
                    return False
        return True

    def _gives_stored_scores(self, seed: int) -> bool:
        run = self._store.run(self._stored.key, seed)
        for task, solution, row in zip(self._case.problem.tasks(seed), run.solutions, run.tasks, strict=True):
            scores = task.scores(task.load_batch([solution])[0]) if task.metrics() else {}
            names = [name for name in scores if name in row]
            if not np.allclose(
                [scores[name] for name in names], [row[name] for name in names], atol=1e-4, equal_nan=True
            ):
                return False
        return True

    def _evaluator(self, seed: int) -> Evaluator:
        options = self._case.options
        jobs = 1 if self._is_isolated else None
        on_error = options.get("on_error", "raise")
        return evaluator_for(self._case.problem.tasks(seed), on_error, jobs, timeout=options.get("timeout"))
