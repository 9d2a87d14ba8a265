"""Keeps a study's finished runs in one SQLite file."""

import io
import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evoframe.arrays import Reals
from evoframe.errors import EvoframeError
from evoframe.search.resume.record import ResumeRecord
from evoframe.storage.archives import blame_the_file, dump, load
from evoframe.storage.files import report_write_errors
from evoframe.storage.migrations import upgrade_evidence, upgrade_identity, upgrade_solution
from evoframe.storage.records import from_plain, to_plain
from evoframe.studies.manifest import Manifest
from evoframe.studies.plan.cases import Case
from evoframe.studies.running.runs import RunRecord, SavedFront

FILE, VERSION = "study.sqlite", 3

_APPLICATION_ID = 0x45564F46  # "EVOF"
_EVIDENCE_FORMAT = "evoframe evidence", 2
_CHECKS = "checks TEXT NOT NULL DEFAULT '[]'"
_NEW_IN_VERSION_2 = (
    """CREATE TABLE fronts (
        key TEXT NOT NULL REFERENCES cases, seed INTEGER NOT NULL, task INTEGER NOT NULL,
        objectives INTEGER NOT NULL, costs BLOB NOT NULL, solutions TEXT NOT NULL, PRIMARY KEY (key, seed, task))""",
    "CREATE TABLE outline (contents TEXT NOT NULL)",
)
_SCHEMA = (
    """CREATE TABLE cases (
        key TEXT PRIMARY KEY, problem TEXT NOT NULL, algorithm TEXT NOT NULL, settings TEXT NOT NULL,
        revisions TEXT NOT NULL, evidence BLOB)""",
    f"""CREATE TABLE runs (
        key TEXT NOT NULL REFERENCES cases, seed INTEGER NOT NULL,
        evaluations REAL NOT NULL, generations INTEGER NOT NULL, seconds REAL NOT NULL,
        tasks TEXT NOT NULL, curve BLOB NOT NULL, versions TEXT NOT NULL, solutions TEXT NOT NULL, data TEXT,
        {_CHECKS}, PRIMARY KEY (key, seed))""",
    "CREATE TABLE files (name TEXT PRIMARY KEY)",
    *_NEW_IN_VERSION_2,
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)
_RUN = "evaluations, generations, seconds, tasks, curve, versions"


class StoredCase(NamedTuple):
    key: str
    labels: tuple[str, str]
    settings: dict[str, str]
    revisions: dict[str, int]


class Store:
    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self._db = connection

    def cases(self) -> list[StoredCase]:
        """Return the cases that have runs, from the most runs to the fewest."""
        query = """SELECT key, problem, algorithm, settings, revisions FROM cases
            JOIN (SELECT key, count(*) AS runs FROM runs GROUP BY key) USING (key) ORDER BY runs DESC, cases.rowid"""
        return [
            StoredCase(key, (problem, algorithm), json.loads(settings), json.loads(revisions))
            for key, problem, algorithm, settings, revisions in self._db.execute(query)
        ]

    def keys_by_age(self) -> list[str]:
        return [key for (key,) in self._db.execute("SELECT key FROM cases ORDER BY rowid")]

    def manifest(self) -> Manifest | None:
        """Return the manifest of the plan that was run last. Format version 1 had none."""
        row = self._db.execute("SELECT contents FROM outline").fetchone()
        with blame_the_file(self.folder / FILE, "evoframe study"):
            return None if row is None else Manifest.from_dict(json.loads(row[0]))

    def keep_manifest(self, manifest: Manifest) -> None:
        with self._db:
            self._db.execute("DELETE FROM outline")
            self._db.execute("INSERT INTO outline VALUES (?)", (json.dumps(manifest.to_dict()),))

    def update_case(self, key: str, labels: tuple[str, str], settings: dict[str, str]) -> None:
        with self._db:
            row = *labels, json.dumps(settings), key
            self._db.execute("UPDATE cases SET problem = ?, algorithm = ?, settings = ? WHERE key = ?", row)

    def add_runs(self, runs: Iterable[tuple[Case, int, RunRecord]]) -> None:
        """Store runs. A case is stored with its first run, and keeps that run's `ResumeRecord`."""
        with self._db:
            for case, seed, run in runs:
                if not self._db.execute("SELECT 1 FROM cases WHERE key = ?", (case.key,)).fetchone():
                    self._add_case(case, seed, run.resume)
                self._add_run(case.key, seed, run)

    def _add_case(self, case: Case, seed: int, record: ResumeRecord | None) -> None:
        for task, digest in zip(record.tasks if record else (), case.problem.code.refresh(), strict=False):
            task.code = digest
        settings, revisions = json.dumps(case.identity.prints), json.dumps(case.revisions)
        row = case.key, *case.labels, settings, revisions, record and _pack_record(seed, record)
        self._db.execute("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?)", row)

    def _add_run(self, key: str, seed: int, run: RunRecord) -> None:
        effort = run.evaluations, run.generations, run.seconds
        curve = run.curve.astype("<f8").tobytes()
        tasks, versions, solutions = map(json.dumps, (run.tasks, run.versions, run.solutions))
        self._db.execute(
            "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (key, seed, *effort, tasks, curve, versions, solutions, run.data, json.dumps(run.checks)),
        )
        for task, (costs, members) in run.fronts:
            front = costs.shape[1], costs.astype("<f8").tobytes(), json.dumps(members)
            self._db.execute("INSERT OR IGNORE INTO fronts VALUES (?, ?, ?, ?, ?, ?)", (key, seed, task, *front))

    def front_costs(self, key: str) -> dict[tuple[int, int], Reals]:
        """Return a case's fronts, by seed and the task's number."""
        rows = self._db.execute("SELECT seed, task, objectives, costs FROM fronts WHERE key = ?", (key,))
        return {(seed, task): _matrix(costs, objectives) for seed, task, objectives, costs in rows}

    def fronts(self, key: str, seed: int) -> dict[int, SavedFront]:
        """Return a run's fronts, by the task's number."""
        query = "SELECT task, objectives, costs, solutions FROM fronts WHERE key = ? AND seed = ?"
        return {
            task: SavedFront(_matrix(costs, objectives), json.loads(solutions))
            for task, objectives, costs, solutions in self._db.execute(query, (key, seed))
        }

    def move_runs(self, source: str, target: str) -> None:
        """Move to the target those of the source's runs whose seeds it lacks."""
        with self._db:
            self._db.execute("UPDATE OR IGNORE runs SET key = ? WHERE key = ?", (target, source))
            self._db.execute("UPDATE OR IGNORE fronts SET key = ? WHERE key = ?", (target, source))

    def has_failures(self, key: str) -> bool:
        """Say whether any of a case's runs skipped a failed evaluation."""
        query = """SELECT 1 FROM runs WHERE key = ? AND instr(tasks, '"failures": ')"""
        return self._db.execute(query, (key,)).fetchone() is not None

    def record(self, key: str) -> tuple[int | None, ResumeRecord] | None:
        """Return a case's `ResumeRecord`, if it has one, and the seed of the run that it is from."""
        (packed,) = self._db.execute("SELECT evidence FROM cases WHERE key = ?", (key,)).fetchone()
        if packed is None:
            return None
        with blame_the_file(self.folder / FILE, "evoframe study"):
            saved = load(io.BytesIO(packed), *_EVIDENCE_FORMAT, upgrade_evidence)
            return saved["seed"], from_plain(ResumeRecord, saved["record"])

    def update_record(self, key: str, seed: int | None, record: ResumeRecord) -> None:
        with self._db:
            self._db.execute("UPDATE cases SET evidence = ? WHERE key = ?", (_pack_record(seed, record), key))

    def digests(self, key: str) -> dict[int, str | None]:
        """Return, for each seed that has a run, the hash of its data, if that was stored."""
        return dict(self._db.execute("SELECT seed, data FROM runs WHERE key = ? ORDER BY seed", (key,)))

    def runs(self, key: str) -> Iterator[tuple[int, RunRecord]]:
        """Yield a case's runs by seed, without their solutions."""
        for seed, *row in self._db.execute(f"SELECT seed, {_RUN} FROM runs WHERE key = ? ORDER BY seed", (key,)):
            yield seed, _as_run(*row, "[]", "[]")

    def run(self, key: str, seed: int) -> RunRecord:
        query = f"SELECT {_RUN}, solutions, checks FROM runs WHERE key = ? AND seed = ?"
        return _as_run(*self._db.execute(query, (key, seed)).fetchone())

    def claim(self, names: list[str]) -> None:
        """Note that the study writes these files, and refuse if one is there and is someone else's."""
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            ours = {name for (name,) in self._db.execute("SELECT name FROM files")}
            if taken := [name for name in names if name not in ours and (self.folder / name).exists()]:
                raise EvoframeError(
                    f"The study would overwrite {self.folder / taken[0]}, which it did not write. "
                    "Move it, or choose another folder."
                )
            self._db.executemany("INSERT OR IGNORE INTO files VALUES (?)", [(name,) for name in names])

    def remove_files_except(self, names: Collection[str]) -> None:
        """Remove an earlier report's other tables and figures, which would pass for this one's."""
        with self._db:
            stale = {name for (name,) in self._db.execute("SELECT name FROM files")} - set(names)
            for path in [*self.folder.glob("tables/*.tex"), *self.folder.glob("figures/*.pdf")]:
                if path.relative_to(self.folder).as_posix() in stale:
                    with report_write_errors(path):
                        path.unlink(missing_ok=True)
            self._db.executemany("DELETE FROM files WHERE name = ?", [(name,) for name in stale])


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    path = folder / FILE
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EvoframeError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    try:
        with closing(sqlite3.connect(path, timeout=120)) as connection:
            _prepare(connection, path)
            yield Store(folder, connection)
    except sqlite3.Error as error:
        raise EvoframeError(
            f"Cannot use {path} as a study's file: {error}. Runs that were saved are still in it."
        ) from error


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")  # Two commands may find the file empty at once.
        if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            for statement in _SCHEMA:
                connection.execute(statement)
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if application != _APPLICATION_ID:
            raise EvoframeError(f"{path} is not an evoframe study. It was left as it is.")
        if version > VERSION:
            raise EvoframeError(f"{path} has format version {version}. Upgrade evoframe to open it.")
        if version < VERSION:
            _upgrade(connection, version)


def _upgrade(connection: sqlite3.Connection, version: int) -> None:
    """Upgrade the file. Call it within a transaction, so that the file is either upgraded whole or left as it was."""
    if version == 1:
        connection.execute("ALTER TABLE cases ADD COLUMN revisions TEXT NOT NULL DEFAULT '{}'")
        connection.execute("ALTER TABLE cases ADD COLUMN evidence BLOB")
        connection.execute("ALTER TABLE runs ADD COLUMN data TEXT")
        for statement in _NEW_IN_VERSION_2:
            connection.execute(statement)
        connection.create_function("new_settings", 1, lambda text: json.dumps(upgrade_identity(json.loads(text))))
        connection.create_function(
            "new_solutions", 1, lambda text: json.dumps([*map(upgrade_solution, json.loads(text))])
        )
        connection.execute("UPDATE cases SET settings = new_settings(settings)")
        connection.execute("UPDATE runs SET solutions = new_solutions(solutions)")
    connection.execute(f"ALTER TABLE runs ADD COLUMN {_CHECKS}")
    connection.execute(f"PRAGMA user_version = {VERSION}")


def _pack_record(seed: int | None, record: ResumeRecord) -> bytes:
    file = io.BytesIO()
    dump(file, *_EVIDENCE_FORMAT, {"seed": seed, "record": to_plain(record)})
    return file.getvalue()


def _matrix(data: bytes, columns: int) -> Reals:
    return np.frombuffer(data, "<f8").reshape(-1, columns)


def _as_run(
    evaluations: float, generations: int, seconds: float, tasks: str, curve: bytes, versions: str, *texts: str
) -> RunRecord:
    """Make a run of its row. `texts` has its solutions and its checks."""
    rows, (solutions, checks) = json.loads(tasks), map(json.loads, texts)
    points = _matrix(curve, 2 + len(rows))
    return RunRecord(evaluations, generations, seconds, rows, points, solutions, json.loads(versions), checks=checks)
