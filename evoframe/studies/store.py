"""A study's finished runs, in one SQLite file."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.studies.trial import Outcome

FILE, VERSION = "study.sqlite", 1

_APPLICATION_ID = 0x45564F46  # "EVOF"
_SCHEMA = (
    "CREATE TABLE cases (key TEXT PRIMARY KEY, problem TEXT NOT NULL, algorithm TEXT NOT NULL, settings TEXT NOT NULL)",
    """CREATE TABLE runs (
        key TEXT NOT NULL REFERENCES cases, seed INTEGER NOT NULL,
        evaluations REAL NOT NULL, generations INTEGER NOT NULL, seconds REAL NOT NULL,
        tasks TEXT NOT NULL, curve BLOB NOT NULL, versions TEXT NOT NULL, solutions TEXT NOT NULL,
        PRIMARY KEY (key, seed))""",
    "CREATE TABLE files (name TEXT PRIMARY KEY)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


class Store:
    """Runs are filed under a hash of all that decides them, so changed settings or data never meet old results."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder, self._db = folder, connection

    def add_case(self, key: str, problem: str, algorithm: str, settings: dict[str, str]) -> None:
        with self._db:
            self._db.execute(
                "INSERT OR IGNORE INTO cases VALUES (?, ?, ?, ?)", (key, problem, algorithm, json.dumps(settings))
            )

    def add_runs(self, runs: Iterable[tuple[str, int, Outcome]]) -> None:
        rows = [
            (
                key,
                seed,
                *run[:3],
                json.dumps(run.tasks),
                run.curve.astype("<f8").tobytes(),
                json.dumps(run.versions),
                json.dumps(run.solutions),
            )
            for key, seed, run in runs
        ]
        with self._db:
            self._db.executemany("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def seeds(self, key: str) -> set[int]:
        return {seed for (seed,) in self._db.execute("SELECT seed FROM runs WHERE key = ?", (key,))}

    def runs(self, key: str) -> Iterator[tuple[int, Outcome]]:
        """By seed, and without their solutions."""
        columns = "seed, evaluations, generations, seconds, tasks, curve, versions"
        query = f"SELECT {columns} FROM runs WHERE key = ? ORDER BY seed"
        for seed, evaluations, generations, seconds, text, curve, versions in self._db.execute(query, (key,)):
            tasks = json.loads(text)
            points = np.frombuffer(curve, "<f8").reshape(-1, 2 + len(tasks))
            yield seed, Outcome(evaluations, generations, seconds, tasks, points, [], json.loads(versions))

    def solutions(self, key: str, seed: int) -> list[dict[str, Any]] | None:
        row = self._db.execute("SELECT solutions FROM runs WHERE key = ? AND seed = ?", (key, seed)).fetchone()
        return json.loads(row[0]) if row else None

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
        (application,), (version,) = (
            connection.execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
        )
    if application != _APPLICATION_ID:
        raise EvoframeError(f"{path} is not an evoframe study. It was left as it is.")
    if version > VERSION:
        raise EvoframeError(f"{path} has format version {version}. Upgrade evoframe to open it.")
