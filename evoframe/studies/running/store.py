"""A study's finished runs, in one SQLite file."""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.storage.archives import blaming_the_file
from evoframe.storage.files import writing
from evoframe.storage.identity import from_version_1
from evoframe.studies.manifest import Manifest
from evoframe.studies.plan.cases import Case
from evoframe.studies.running.runs import RunRecord, SavedFront

FILE, VERSION = "study.sqlite", 2

_APPLICATION_ID = 0x45564F46  # "EVOF"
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
    """CREATE TABLE runs (
        key TEXT NOT NULL REFERENCES cases, seed INTEGER NOT NULL,
        evaluations REAL NOT NULL, generations INTEGER NOT NULL, seconds REAL NOT NULL,
        tasks TEXT NOT NULL, curve BLOB NOT NULL, versions TEXT NOT NULL, solutions TEXT NOT NULL, data TEXT,
        PRIMARY KEY (key, seed))""",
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
        """Those that have runs, from the most runs to the fewest."""
        query = """SELECT key, problem, algorithm, settings, revisions FROM cases
            JOIN (SELECT key, count(*) AS runs FROM runs GROUP BY key) USING (key) ORDER BY runs DESC, cases.rowid"""
        return [
            StoredCase(key, (problem, algorithm), json.loads(settings), json.loads(revisions))
            for key, problem, algorithm, settings, revisions in self._db.execute(query)
        ]

    def keys_by_age(self) -> list[str]:
        return [key for (key,) in self._db.execute("SELECT key FROM cases ORDER BY rowid")]

    def manifest(self) -> Manifest | None:
        """Of the plan that was run last. Format version 1 had none."""
        row = self._db.execute("SELECT contents FROM outline").fetchone()
        with blaming_the_file(self.folder / FILE, "evoframe study"):
            return None if row is None else Manifest.from_dict(json.loads(row[0]))

    def keep_manifest(self, manifest: Manifest) -> None:
        with self._db:
            self._db.execute("DELETE FROM outline")
            self._db.execute("INSERT INTO outline VALUES (?)", (json.dumps(manifest.to_dict()),))

    def update_case(self, key: str, labels: tuple[str, str], settings: dict[str, str]) -> None:
        with self._db:
            self._db.execute(
                "UPDATE cases SET problem = ?1, algorithm = ?2, settings = ?3 "
                "WHERE key = ?4 AND (problem, algorithm, settings) != (?1, ?2, ?3)",
                (*labels, json.dumps(settings), key),
            )

    def add_runs(self, runs: Iterable[tuple[Case, int, RunRecord]]) -> None:
        """A case is stored with its first run."""
        with self._db:
            for case, seed, run in runs:
                if run.evidence is not None:
                    self._add_case(case, run.evidence)
                self._add_run(case.key, seed, run)

    def _add_case(self, case: Case, evidence: bytes) -> None:
        self._db.execute(
            "INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (key) DO UPDATE SET evidence = coalesce(evidence, excluded.evidence)",
            (case.key, *case.labels, json.dumps(case.identity.prints), json.dumps(case.revisions), evidence),
        )

    def _add_run(self, key: str, seed: int, run: RunRecord) -> None:
        effort = run.evaluations, run.generations, run.seconds
        curve = run.curve.astype("<f8").tobytes()
        tasks, versions, solutions = map(json.dumps, (run.tasks, run.versions, run.solutions))
        self._db.execute(
            "INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (key, seed, *effort, tasks, curve, versions, solutions, run.data),
        )
        for task, (costs, members) in run.fronts:
            front = costs.shape[1], costs.astype("<f8").tobytes(), json.dumps(members)
            self._db.execute("INSERT OR IGNORE INTO fronts VALUES (?, ?, ?, ?, ?, ?)", (key, seed, task, *front))

    def front_costs(self, key: str) -> dict[tuple[int, int], NDArray[np.float64]]:
        """By seed and the task's number."""
        rows = self._db.execute("SELECT seed, task, objectives, costs FROM fronts WHERE key = ?", (key,))
        return {(seed, task): _matrix(costs, objectives) for seed, task, objectives, costs in rows}

    def fronts(self, key: str, seed: int) -> dict[int, SavedFront]:
        """By the task's number."""
        query = "SELECT task, objectives, costs, solutions FROM fronts WHERE key = ? AND seed = ?"
        return {
            task: SavedFront(_matrix(costs, objectives), json.loads(solutions))
            for task, objectives, costs, solutions in self._db.execute(query, (key, seed))
        }

    def move_runs(self, source: str, target: str) -> None:
        """Those whose seeds the target lacks."""
        with self._db:
            self._db.execute("UPDATE OR IGNORE runs SET key = ? WHERE key = ?", (target, source))
            self._db.execute("UPDATE OR IGNORE fronts SET key = ? WHERE key = ?", (target, source))

    def has_failures(self, key: str) -> bool:
        """Whether any of its runs skipped a failed evaluation."""
        query = """SELECT 1 FROM runs WHERE key = ? AND instr(tasks, '"failures": ')"""
        return self._db.execute(query, (key,)).fetchone() is not None

    def evidence(self, key: str) -> bytes | None:
        return self._db.execute("SELECT evidence FROM cases WHERE key = ?", (key,)).fetchone()[0]  # type: ignore[no-any-return]

    def digests(self, key: str) -> dict[int, str | None]:
        """For each seed that has a run, the hash of its data, if that was stored."""
        return dict(self._db.execute("SELECT seed, data FROM runs WHERE key = ? ORDER BY seed", (key,)))

    def runs(self, key: str) -> Iterator[tuple[int, RunRecord]]:
        """By seed, and without their solutions."""
        for seed, *row in self._db.execute(f"SELECT seed, {_RUN}, '[]' FROM runs WHERE key = ? ORDER BY seed", (key,)):
            yield seed, _trial(*row)

    def run(self, key: str, seed: int) -> RunRecord:
        query = f"SELECT {_RUN}, solutions FROM runs WHERE key = ? AND seed = ?"
        return _trial(*self._db.execute(query, (key, seed)).fetchone())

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
        """The tables and figures of an earlier report would pass for this one's."""
        with self._db:
            stale = {name for (name,) in self._db.execute("SELECT name FROM files")} - set(names)
            for path in [*self.folder.glob("tables/*.tex"), *self.folder.glob("figures/*.pdf")]:
                if path.relative_to(self.folder).as_posix() in stale:
                    with writing(path):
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
            upgrade(connection, version)


def upgrade(connection: sqlite3.Connection, version: int) -> None:
    """Within a transaction, so that the file is either upgraded whole or left as it was."""
    connection.execute("ALTER TABLE cases ADD COLUMN revisions TEXT NOT NULL DEFAULT '{}'")
    connection.execute("ALTER TABLE cases ADD COLUMN evidence BLOB")
    connection.execute("ALTER TABLE runs ADD COLUMN data TEXT")
    for statement in _NEW_IN_VERSION_2:
        connection.execute(statement)
    connection.create_function("new_settings", 1, lambda text: json.dumps(from_version_1(json.loads(text))))
    connection.create_function("new_solutions", 1, lambda text: json.dumps(list(map(_renamed, json.loads(text)))))
    connection.execute("UPDATE cases SET settings = new_settings(settings)")
    connection.execute("UPDATE runs SET solutions = new_solutions(solutions)")
    connection.execute(f"PRAGMA user_version = {VERSION}")


def _renamed(solution: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept a network's weights under "values"."""
    if "sizes" in solution:
        solution["weights"] = solution.pop("values")
    return solution


def _matrix(data: bytes, columns: int) -> NDArray[np.float64]:
    return np.frombuffer(data, "<f8").reshape(-1, columns)


def _trial(
    evaluations: float, generations: int, seconds: float, tasks: str, curve: bytes, versions: str, solutions: str
) -> RunRecord:
    rows = json.loads(tasks)
    points = _matrix(curve, 2 + len(rows))
    return RunRecord(evaluations, generations, seconds, rows, points, json.loads(solutions), json.loads(versions))
