"""These functions turn what earlier releases stored into today's formats, from dict to dict.

Each goes up by one version. The states of the built-in parts are upgraded in `evoframe_plugins.migrations`.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

Contents = dict[str, Any]

# Version 1 of checkpoints and studies left out settings that were None, and hashed code under these names.
_NULLABLE_IN_VERSION_1 = {
    "algorithm": ("encoding", "mutation", "trainer"),
    "mutation": ("rate",),
    "trainer": ("batch_size",),
}
_CODE_IN_VERSION_1 = ("objective", "gradient", "code", "data", "source", "test rows")


def upgrade_checkpoint(contents: Contents, version: int) -> Contents:
    return _checkpoint_2_to_3(_checkpoint_1_to_2(contents) if version == 1 else contents) | {"upgraded_from": version}


def upgrade_evidence(contents: Contents, version: int) -> Contents:
    """Upgrade what a study keeps of one run of each case, to recognise the case by."""
    probes = contents["evidence"]["probes"]
    return {"seed": contents["seed"], "record": _evidence_to_record(contents["evidence"], len(probes["costs"]))}


def upgrade_identity(stored: Mapping[str, str]) -> dict[str, str]:
    """Upgrade the settings that version 1 of a checkpoint or a study knew a run by."""
    owners = {key.rpartition("'s ")[0] for key in stored}
    unset = {
        f"{owner}'s {name}": "None" for owner in owners for name in _NULLABLE_IN_VERSION_1.get(owner.split(" ")[0], ())
    }
    return unset | {key: value for key, value in stored.items() if key.partition("'s ")[2] not in _CODE_IN_VERSION_1}


def upgrade_solution(saved: Contents) -> Contents:
    """Version 1 of a study kept a network's weights under "values"."""
    return {"weights" if key == "values" and "sizes" in saved else key: value for key, value in saved.items()}


def _checkpoint_1_to_2(contents: Contents) -> Contents:
    blank = {"genome": None, "cost": math.inf, "merit": math.inf, "violation": 0.0}
    spent = contents["spent"]
    counts = int(spent["evaluations"]) // len(contents["lowest"]), 0, 0, None, None
    bests = zip(contents["leaders"], contents["lowest"], strict=True)
    return contents | {
        "identity": upgrade_identity(contents["identities"][0]),
        "names": None,
        "spent": spent | {"rounds": spent["generations"] + 1, "last_gain": spent["evaluations"]},
        "lanes": [
            {"leader": blank | best | {"lowest": lowest}, "counts": counts, "attempts": {}} for best, lowest in bests
        ],
        "seen": [],
        "first_generation": 0,
        "proposal": dict(zip(("genomes", "skills", "train", "memories", "charge"), contents["proposal"], strict=False)),
        "training": None,
        "ledger": [],
        "revisions": dict.fromkeys(contents["parts"], 1),
        "evidence": {"probes": None, "opening": None, "is_told": False},
    }


def _checkpoint_2_to_3(contents: Contents) -> Contents:
    tasks = contents["lanes"]
    results: list[Any] = [(None, None)] * len(tasks)
    for each in contents["ledger"]:
        status = np.zeros(len(each["values"]), np.int8)
        status[each["rows"]], status[each["failed"]] = 1, 2
        results[each["task"]] = each["values"], status
    names = "evaluations", "failures", "repeats", "solved_at", "columns"
    training = contents["training"]
    return contents | {
        "unchecked": [] if contents["spent"]["rounds"] else list(range(len(tasks))),
        "counts": [dict(zip(names, task["counts"], strict=True)) | {"repeats": 0} for task in tasks],
        "incumbents": [_leader_to_incumbent(task["leader"]) for task in tasks],
        "attempts": [task["attempts"] for task in tasks],
        "training": training and (*training[0], training[1]),
        "results": results,
        "records": {"pending": contents["records"], "transfers": contents["transfers"]},
        "record": _evidence_to_record(contents["evidence"], len(tasks)),
    }


def _leader_to_incumbent(saved: Contents) -> Contents:
    """Give it the fields of every kind of incumbent that it may be. Each kind reads only its own."""
    saved = saved | {"validation": saved["merit"], "lowest_ever": saved["merit"]}
    if "retrial" in saved:
        former = saved["former"] and (saved["former"]["genome"], saved["former"]["draws"])
        saved |= dict(
            zip(("round", "size", "searched", "searched_by_last", "is_hopeful"), saved["retrial"], strict=True)
        )
        saved |= {"candidates": saved["contenders"], "former": former}
    if "shadows" in saved:
        count, costs = len(saved["costs"]), np.ascontiguousarray(saved["costs"].T)
        saved |= {"count": count, "costs": costs, "slots": np.arange(count), "pruned": saved["shadows"]}
    return saved


def _evidence_to_record(evidence: Contents, tasks: int) -> Contents:
    probes = evidence["probes"] or {"genomes": [[]] * tasks, "costs": [[]] * tasks}
    log = evidence["opening"]
    return {
        "tasks": [
            {"genomes": np.array(genomes), "table": np.array(costs, float).reshape(len(costs), -1)} if costs else {}
            for genomes, costs in zip(probes["genomes"], probes["costs"], strict=True)
        ],
        "replay": log and log | {"budget": log["limits"], "checksums": log["marks"]},
        "was_told": evidence["is_told"],
        "was_evaluated": not evidence["is_told"],
    }
