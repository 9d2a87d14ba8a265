"""A listener only watches a run. A run has no listener that nobody asked for, but for its history."""

from typing import Any

import pluggy
from deap.tools import Logbook

from evoframe.errors import EvoframeError
from evoframe.parts.population import Population
from evoframe.search.incumbents.lowest import Incumbent
from evoframe.search.state import RunState


class Listener:
    """`Search` calls its listeners in turn."""

    def batch_filled(self, run: RunState) -> None:
        """Hear that `run.batch` has all its values. Nothing else has changed yet."""

    def batch_recorded(self, run: RunState, evaluated: Population | None) -> str | None:
        """Hear that the incumbents have the batch, and the algorithm `evaluated`, if the batch was a generation.

        Return a reason to stop the run, or None.
        """
        return None

    def run_stopped(self, run: RunState) -> None:
        """Hear that the run has stopped. Part of `run.batch` may have been evaluated."""


class History(Listener):
    """Writes an entry for each generation. A round of re-evaluation amends the last one."""

    def __init__(self) -> None:
        self.logbook = Logbook()

    def batch_recorded(self, run: RunState, evaluated: Population | None) -> None:
        entry = describe_standing(run, [task_run.incumbent for task_run in run.task_runs], run.spent.evaluations)
        if evaluated is None:
            self.logbook[-1] = self.logbook[-1] | entry
            return
        self.logbook.append(entry)
        if run.records.pending:
            self.add_records(run)

    def add_records(self, run: RunState) -> None:
        """Move what has been recorded into the last entry."""
        records, entry = run.records, self.logbook[-1]
        if taken := entry.keys() & records.pending.keys():
            raise EvoframeError(
                f"Cannot record {min(taken)!r}, since the history has such an entry already. "
                f"Choose a name other than {', '.join(sorted(entry))}."
            )
        entry |= records.pending
        records.pending = {}


class Observers(Listener):
    """Calls the `generation_finished` hooks of plugins."""

    def __init__(self, hooks: pluggy.HookRelay, search: Any) -> None:
        self._hooks = hooks
        self._search = search

    def batch_recorded(self, run: RunState, evaluated: Population | None) -> str | None:
        is_vetoed = evaluated is not None and any(self._hooks.generation_finished(search=self._search))
        return "observer" if is_vetoed else None


def describe_standing(run: RunState, incumbents: list[Incumbent], evaluations: float) -> dict[str, Any]:
    """Return the loop's own entries in the history."""
    entry = {
        "generation": run.spent.generations,
        "evaluations": evaluations / len(incumbents),
        "best": [incumbent.lowest for incumbent in incumbents],
    }
    for name in run.history_entries:
        entry[name] = [incumbent.history_value(name) for incumbent in incumbents]
    return entry
