"""A checkpoint holds a run's state in one file, and gives it back only to the same run."""

import io
import os
import time
import uuid
import warnings
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError, EvoframeWarning
from evoframe.parts.guards.trainer import Training
from evoframe.parts.population import Proposal
from evoframe.parts.registry import upgrade_parts
from evoframe.search import noise_check
from evoframe.search.batch import DONE, FAILED, PENDING
from evoframe.search.evaluation.inline import Evaluator
from evoframe.search.resume.code import CodeWatch
from evoframe.search.resume.record import Recorder, ResumeRecord, stack_tables
from evoframe.search.resume.verify import Replay, Reported, find_change
from evoframe.search.state import RunState
from evoframe.storage import archives, journal
from evoframe.storage.files import check_writable
from evoframe.storage.migrations import upgrade_checkpoint
from evoframe.storage.records import from_plain, restore, to_plain
from evoframe.tasks.outcomes import as_outcomes

FORMAT, VERSION = "evoframe checkpoint", 3

_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.2, 3.0  # Seconds.
_RUNNING_PER_SAVING, _LEAST_RUNNING_PER_SAVING = 25, 5
_GROWTH, _SLACK = 4, 4_000_000  # The file is written anew at this many times its size then, plus so many bytes.


class Checkpoint:
    """Each save adds a record with the state and the history since the last, so it takes no longer as a run goes on."""

    def __init__(self, path: str | os.PathLike[str], run: RunState, history: list[dict[str, Any]]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise EvoframeError(f"checkpoint must be a file's path, such as 'run.ckpt', not {path!r}.")
        self.path = Path(path).expanduser().absolute()  # A simulator may change the working directory.
        self.recorder = Recorder(len(run.tasks))
        self._is_ending = False
        self._run = run
        self._history = history
        self._identity = run.identity()
        self._code = CodeWatch(run.tasks)
        self._journal = journal.Journal(self.path)
        self._saved_generations = 0
        self._saved_solutions = [0] * len(run.tasks)
        self._saved_progress: object = None
        self._largest = 0
        self._due = 0.0

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def make_due(self) -> None:
        self._due = 0.0

    def save_if_due(self) -> None:
        if self.is_due():
            self._try_saving(is_asked=False)

    def save_last(self, *, is_asked: bool) -> None:
        """Save a run that has stopped or failed."""
        self._is_ending = True
        self._try_saving(is_asked=is_asked)

    def save_news(self, *, is_asked: bool) -> None:
        """Save unless the file has all there is. A run that only reads it must not take it from one that writes it."""
        if self._progress(is_asked) != self._saved_progress or not self.path.exists():
            self.save(is_asked=is_asked)

    def save(self, *, is_asked: bool) -> None:
        """Write what is new. If another run has written the file meanwhile, save beside it and raise an error."""
        started = time.monotonic()
        try:
            self._write(is_asked)
            self._saved_progress = self._progress(is_asked)
        except journal.Conflict:
            taken, self.path = self.path, self.path.with_stem(f"{self.path.stem}.{uuid.uuid4().hex[:8]}")
            self._journal, self._largest = journal.Journal(self.path), 0
            self.save(is_asked=is_asked)
            raise EvoframeError(
                f"Another run has written the checkpoint {taken} since this one last did. That file was left as it "
                f"is, and this run's work is saved in {self.path}. Go on from either one."
            ) from None
        finally:
            finished = time.monotonic()
            took = finished - started
            interval = min(max(_RUNNING_PER_SAVING * took, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)
            self._due = finished + max(interval, _LEAST_RUNNING_PER_SAVING * took)

    def resume(self, seed: int | None, evaluator: Evaluator, replay: Replay) -> bool:
        """Put the run in the saved state, and say whether its generation was asked for. No seed accepts the file's."""
        run = self._run
        with self._reading():
            saved = self._read()
            differences = self._identity.differences(saved["identity"])
            if seed not in (None, saved["seed"]):
                differences.insert(0, f"the seed was {saved['seed']} and is {seed}")
        if differences:
            raise self._refusal("; ".join(differences[:4]))
        with self._reading():
            record = self.recorder.record = from_plain(ResumeRecord, saved["record"])
            self._restore(saved, record)
            names = list(map(str, saved["names"] or [task.name for task in run.tasks]))  # Version 1 stored none.
            trusted = [
                at for at, task in enumerate(run.tasks) if task.version is not None and names[at] == str(task.name)
            ]
            is_asked = bool(saved["asked"])
            excess = run.rules.describe_excess(run.spent, run.batch.size - run.batch.count(PENDING), self._history)
        if excess:
            raise EvoframeError(
                f"The checkpoint {self.path} has gone beyond this run's budget: {excess}. "
                "Allow at least that much, or use another file."
            )
        digests, reported = self._code.digests, self._gather_reported()
        had_failures = any(each.failures for each in run.task_runs) or run.batch.count(FAILED) > 0
        if change := find_change(
            record,
            run,
            digests=digests,
            reported=reported,
            trusted=trusted,
            evaluator=evaluator,
            replay=replay,
            had_failures=had_failures,
        ):
            raise self._refusal(*change)
        for index, stored in enumerate(record.tasks):
            self._code.adopt(index, stored.code or {})
        if record.replay:  # The run may go on with another budget, or other workers.
            record.replay.is_open = False
        if all(saved["identity"].get(key) == value for key, value in self._identity.prints.items() if "version" in key):
            self._saved_progress = self._progress(is_asked)  # Otherwise a new version= is saved at once.
        if not run.stop_reason():
            check_writable(self.path)
        return is_asked

    def _try_saving(self, *, is_asked: bool) -> None:
        """Save, but only warn of a full disk, since ending the run would lose more."""
        try:
            self.save_news(is_asked=is_asked)
        except EvoframeError as error:
            if not isinstance(error.__cause__, OSError):
                raise
            warnings.warn(f"{error} The run goes on, and the checkpoint is as it was.", EvoframeWarning, stacklevel=1)

    def _progress(self, is_asked: bool) -> object:
        batch = self._run.batch
        return batch.number, batch.training is None, is_asked, [len(part.rows(PENDING)) for part in batch.tasks]

    def _write(self, is_asked: bool) -> None:
        if self._journal.size < self._largest and self.path.exists():
            # The last generation is repeated, since its entry changes if a noisy incumbent is evaluated again.
            self._journal.append(self._pack(is_asked, max(self._saved_generations - 1, 0), self._saved_solutions))
            self._largest += _GROWTH * _count_array_bytes(self._history[self._saved_generations :])
        else:
            self._journal.restart(self._pack(is_asked, 0, [0] * len(self._run.tasks)))
            self._largest = _GROWTH * self._journal.size + _SLACK
        self._saved_generations = len(self._history)
        self._saved_solutions = [len(each.cache.rows) if each.cache else 0 for each in self._run.task_runs]

    def _pack(self, is_asked: bool, first_generation: int, first_solutions: list[int]) -> memoryview:
        run, record, roles = self._run, self.recorder.record, self._run.context._roles
        record.was_evaluated |= run.batch.count(DONE) > 0
        digests = self._code.refresh(is_last=self._is_ending) if record.was_evaluated else self._code.digests
        for kept, digest, task in zip(record.tasks, digests, run.tasks, strict=True):
            kept.code = digest if task._can_evaluate or not (kept.code and record.was_evaluated) else kept.code
        state = {
            "seed": run.seed,
            "generator": run.rng.bit_generator.state,
            "spent": to_plain(run.spent),
            "unchecked": run.unchecked,
            "counts": list(map(to_plain, run.task_runs)),
            "incumbents": [to_plain(each.incumbent) for each in run.task_runs],
            "attempts": [each.cache.attempts if each.cache else {} for each in run.task_runs],
            "proposal": run.proposal._asdict(),
            "training": run.batch.training,
            "results": [(part.values, part.status) for part in run.batch.tasks],
            "records": to_plain(run.records),
            "parts": {role: guard.save() for role, guard in roles.items()},
            "revisions": {role: guard.revision for role, guard in roles.items()},
        }
        caches = zip(run.task_runs, first_solutions, strict=True)
        file = io.BytesIO()
        archives.dump(
            file,
            FORMAT,
            VERSION,
            state,
            identity=self._identity.prints,
            names=[str(task.name) for task in run.tasks],
            record=to_plain(record),
            asked=is_asked,
            seen=[[each.cache and each.cache.save(first) for each, first in caches]],
            first_generation=first_generation,
            history=self._history[first_generation:],
        )
        return file.getbuffer()

    def _read(self) -> dict[str, Any]:
        history: list[dict[str, Any]] = []
        seen = []
        for file in self._journal.read():
            saved = archives.load(file, FORMAT, VERSION, upgrade_checkpoint)
            history[saved["first_generation"] :] = saved["history"]
            seen += saved["seen"]
        return saved | {"history": history, "seen": seen}

    def _restore(self, saved: dict[str, Any], record: ResumeRecord) -> None:
        run = self._run
        run.seed = int(saved["seed"])
        run.rng = np.random.default_rng(run.seed)
        run.rng.bit_generator.state = saved["generator"]
        run.unchecked = [index for index in run.unchecked if index in saved["unchecked"]]
        found_noisy = [at for at, task in enumerate(run.tasks) if record.tasks[at].is_noisy and not task.noisy]
        if noise_check.treat_as_noisy(run, found_noisy):
            run.start_algorithm()
        restore(run.spent, saved["spent"])
        restore(run.records, saved["records"])
        self._history.extend(saved["history"])
        for index, task_run in enumerate(run.task_runs):
            restore(task_run, saved["counts"][index])
            restore(task_run.incumbent, saved["incumbents"][index])
            if task_run.cache:
                task_run.cache.attempts = saved["attempts"][index]
                for seen in saved["seen"]:
                    task_run.cache.restore(**seen[index])

        training = saved["training"] and Training(*saved["training"])
        if training and run.context.trainer:
            run.context.trainer.memories = training.memories
        run.make_next_batch(run.algorithm.check_proposal(Proposal(**saved["proposal"])), training)
        for part, (values, status) in zip(run.batch.tasks, saved["results"], strict=True):
            if values is not None and len(values) != len(part.genomes):
                raise ValueError("its results do not fit its proposal")
            part.values, part.status = values, status

        roles = run.context._roles
        if "upgraded_from" in saved:
            started = {
                role: {"name": guard.entry.name, "settings": getattr(guard.original, "__dict__", {}), **guard.save()}
                for role, guard in roles.items()
                if guard.is_built_in
            }
            saved["parts"] |= upgrade_parts(saved["parts"], started, saved["upgraded_from"])
        for role, guard in roles.items():
            if role in saved["parts"]:  # Otherwise it is new in this release, and keeps the state that it started in.
                guard.restore(saved["parts"][role], saved["revisions"].get(role, 1))

    def _gather_reported(self) -> list[Reported | None]:
        """Gather each task's best, and what has finished of the generation under way."""
        run, reported = self._run, list[Reported | None]()
        for task_run, incumbent, part in zip(run.task_runs, run.current_incumbents(), run.batch.tasks, strict=True):
            task, found, rows = task_run.task, incumbent.evidence(), part.rows(DONE)
            if found and part.values is not None and len(rows) and not task.noisy:
                table = as_outcomes(part.values[rows], task._signs).table
                found = np.vstack((found[0], part.genomes[rows])), stack_tables(found[1], table)
            reported.append(Reported(task_run.decode(found[0]), found[1]) if found and task._users_code else None)
        return reported

    def _refusal(self, cause: str, remedy: str = "") -> EvoframeError:
        complaint = f"The checkpoint {self.path} belongs to another run: {cause}."
        return EvoframeError(f"{complaint} Restore that, or use another file.{remedy}")

    def _reading(self) -> AbstractContextManager[None]:
        return archives.blame_the_file(self.path, FORMAT)


def _count_array_bytes(entries: list[dict[str, Any]]) -> int:
    """Count what writing the file anew would not drop."""
    return sum(value.nbytes for entry in entries for value in entry.values() if isinstance(value, np.ndarray))
