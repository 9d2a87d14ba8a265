"""Recovers the manifest of a stored study, for a report without the plan."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from evoframe.errors import EvoframeError
from evoframe.studies.manifest import CaseManifest, Manifest, TaskManifest, Variant, compared_pairs
from evoframe.studies.plan import settings
from evoframe.studies.plan.reading import read_seeds
from evoframe.studies.running.store import Store, StoredCase

_REPORT_KEYS = ("title", "control", "ours", "seeds")
_SCORES_IN_VERSION_1 = [f"{rows}_{score}" for rows in ("train", "validation", "test") for score in ("accuracy", "r2")]


def stored_manifest(store: Store, overrides: Mapping[str, Any]) -> Manifest:
    if others := [key for key in overrides if key not in _REPORT_KEYS]:
        raise EvoframeError(
            f"{others[0]!r} needs a plan. A report on stored runs takes only {', '.join(_REPORT_KEYS)}."
        )
    manifest = replace(store.manifest() or _from_cases(store), **overrides)
    compared_pairs(manifest.algorithms, manifest.control, manifest.ours)
    return replace(manifest, seeds=read_seeds(overrides["seeds"])) if "seeds" in overrides else manifest


def _from_cases(store: Store) -> Manifest:
    """Make a manifest of all the stored cases, since format version 1 did not say which made up the last plan."""
    ages = {key: age for age, key in enumerate(store.keys_by_age())}
    stored = sorted(store.cases(), key=lambda case: ages[case.key])
    if not stored:
        raise EvoframeError(f"The study in {store.folder} has no runs yet. Give its plan to make them.")
    cases = []
    seeds: set[int] = set()
    scores: dict[str, int] = {}
    repeats = Counter[tuple[str, str]]()
    for case, problem in zip(stored, _problem_labels(stored), strict=True):
        done = list(store.digests(case.key))
        rows = store.run(case.key, done[0]).tasks
        seeds |= set(done)
        scores |= {name: -1 for name in _SCORES_IN_VERSION_1 if name in rows[0]}
        repeats[problem, case.labels[1]] += 1
        algorithm = _number_label(case.labels[1], repeats[problem, case.labels[1]])
        tasks = [_task(case, number, row["task"]) for number, row in enumerate(rows, 1)]
        cases.append(CaseManifest(case.key, problem, algorithm, tasks, settings.of_identity(case.settings)))
    problems = [Variant(label, label) for label in dict.fromkeys(case.problem for case in cases)]
    algorithms = [Variant(label, label) for label in dict.fromkeys(case.algorithm for case in cases)]
    cases.sort(key=lambda case: [each.label for each in problems].index(case.problem))
    return Manifest(store.folder.resolve().name, sorted(seeds), problems, algorithms, cases, scores)


def _problem_labels(cases: Sequence[StoredCase]) -> list[str]:
    """Label each case's problem. One that was edited under one label becomes several, whose runs are never compared.

    Two cases with equal labels and settings differed in their objective, whose hash the upgrade has dropped.
    """
    seen = Counter[str]()
    editions: dict[str, list[str]] = {}
    labels = []
    for case in cases:
        appearance = repr((case.labels, case.settings))
        seen[appearance] += 1
        data = [value for key, value in case.settings.items() if key.startswith("task 1's") and key.endswith("rows")]
        tasks = [value for key, value in case.settings.items() if key.startswith("task ")]
        has_free_rival = any(each.labels[0] == case.labels[0] and _has_free_architecture(each) for each in cases)
        edition = repr([data if has_free_rival else tasks, seen[appearance]])
        known = editions.setdefault(case.labels[0], [])
        if edition not in known:
            known.append(edition)
        labels.append(_number_label(case.labels[0], known.index(edition) + 1))
    return labels


def _has_free_architecture(case: StoredCase) -> bool:
    """Return whether a case evolves its architecture, and so has other tasks than its rivals on the same rows."""
    return "task 1's training rows" in case.settings and case.settings.get("task 1's sizes", "None") == "None"


def _task(case: StoredCase, number: int, name: str) -> TaskManifest:
    maximises = case.settings.get(f"task {number}'s maximise") == "True"
    return TaskManifest(name, "value", [-1]) if maximises else TaskManifest(name, "cost", [1])


def _number_label(label: str, number: int) -> str:
    return label if number == 1 else f"{label} ({number})"
