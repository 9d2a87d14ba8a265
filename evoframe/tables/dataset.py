"""A user's file as features and a target."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoframe.errors import EvoframeError, check_choice
from evoframe.tables.cells import Spelling, category_key, distinct_texts, missing_texts
from evoframe.tables.columns import kind_of, understand
from evoframe.tables.identifiers import Source, counter_notes, is_id_name
from evoframe.tables.preparation import Prepared, prepare
from evoframe.tables.raw import Column, Raw, raw_cells
from evoframe.tables.reading import Layout, read_table
from evoframe.tables.splitting import Indices, Split, bundle_rows, is_time_name, split_rows
from evoframe.tables.target import read_target
from evoframe.tables.times import mostly_dates


@dataclass
class Dataset:
    X: pd.DataFrame
    y: NDArray[Any]
    """Labels as the file spells them, or numbers."""
    target: str
    task: str
    header: bool
    names: list[str]
    """All of the file's columns."""
    ignored: dict[str, str]
    notes: list[str]
    spelling: Spelling
    cells: pd.DataFrame
    """The columns of `X` as the file has them."""
    weights: NDArray[np.float64]
    groups: pd.Series | None
    unused_times: pd.DataFrame
    """Columns that are left out, and still tell which rows are the latest."""

    def describe(self, path: Path) -> str:
        """What was understood, for the user to check."""
        header = "with a header" if self.header else "no header, so columns go by number"
        target = f"Target: {self.target!r}, {self.task}"
        if self.task == "classification":
            classes = sorted(set(self.y))
            target += f" with {len(classes)} classes: {_some(classes)}"
        lines = [f"{path}: {len(self.y):,} rows, {header}", target]
        for kind, title in {"number": "Numbers", "category": "Categories", "date": "Dates"}.items():
            if names := [name for name in self.X.columns if kind_of(self.X[name]) == kind]:
                lines.append(f"{title}: {_some(names)}")
        lines += [f"Ignored {name!r}: {reason}" for name, reason in self.ignored.items()]
        return "\n".join(lines)

    def split(self, test_share: float, seed: int, rows: Indices | None = None) -> Split:
        """Of all rows, or of these."""
        rows = np.arange(len(self.y)) if rows is None else rows
        train, test, method = self.split_among(rows, test_share, seed)
        if not (self.weights[rows[train]].any() and self.weights[rows[test]].any()):
            raise EvoframeError(f"The table has too few rows to hold out {test_share:.0%} of them as {method}.")
        return Split(rows[train], rows[test], method)

    def split_among(self, rows: Indices, test_share: float, seed: int) -> Split:
        """As places in `rows`. A side may be empty."""
        unused = self.unused_times.iloc[rows]
        return split_rows(self.X.iloc[rows], self.y[rows], self.groups_of(rows), test_share, seed, unused)

    def prepare(self, train: Indices, seed: int) -> tuple[Prepared, Raw]:
        """These rows, prepared for training, and all rows as raw numbers."""
        X, y = self.X.iloc[train], self.y[train]
        columns = [Column.of(name, X[name]) for name in X.columns]
        raw = raw_cells(columns, self.X, Spelling())
        bundles = bundle_rows(X, y, self.groups_of(train))
        return prepare(columns, raw[train], y, self.weights[train], bundles, np.random.default_rng(seed)), raw

    def groups_of(self, rows: Indices | slice) -> pd.Series | None:
        """None also if they are all in one group, which could not be split further."""
        if self.groups is None or self.groups.iloc[rows].nunique() < 2:
            return None
        return self.groups.iloc[rows]


def _some(names: list[str], most: int = 12) -> str:
    listed = ", ".join(names[:most])
    return listed if len(names) <= most else f"{listed} and {len(names) - most:,} more"


def load_dataset(
    path: Path,
    layout: Layout,
    target: str | int | None = None,
    task: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    categories: Sequence[str] = (),
    group: str | int | None = None,
    labels: Sequence[str] = (),
) -> Dataset:
    """Columns are given by name or by position from 1. The target is by default the last."""
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
    table = read_table(path, layout)
    names = list(table.frame.columns)
    if target is None and is_id_name(names[-1]):
        raise EvoframeError(f"The last column, {names[-1]!r}, looks like an id. Name the target with --target.")
    target = names[-1] if target is None else find_column(names, target)
    keep = _find_columns(names, keep)
    categories = _find_columns(names, categories)
    ignored = dict.fromkeys(_find_columns(names, ignore), "asked to")
    if group is not None:
        group = find_column(names, group)
        if group == target:
            raise EvoframeError(f"{group!r} is the target, and cannot also be the group.")
        if group not in keep:
            ignored[group] = "it names the groups"

    outcome = read_target(table.frame[target], task, table.spelling, np.atleast_1d(labels).tolist())
    frame = table.frame[outcome.is_labelled]
    understood = understand(
        frame[[name for name in names if name != target and name not in ignored]],
        table.spelling,
        keep=keep,
        categories=categories,
        source=Source(table.header, outcome.y, np.flatnonzero(outcome.is_labelled)),
    )
    ignored |= understood.ignored
    if not understood.frame.shape[1]:
        reasons = "".join(f" {name!r}: {reason}." for name, reason in ignored.items())
        raise EvoframeError(f"{path} has no column to learn {target!r} from.{reasons} See --keep and --separator.")
    notes = table.notes + outcome.notes + understood.notes + counter_notes(understood.frame, keep)
    if group is None:
        notes += _subject_notes(frame)
    return Dataset(
        X=understood.frame,
        y=outcome.y,
        target=target,
        task=outcome.task,
        header=table.header,
        names=names,
        ignored=ignored,
        notes=notes,
        spelling=understood.spelling,
        cells=frame[understood.frame.columns],
        weights=np.ones(len(frame)) if table.weights is None else table.weights[outcome.is_labelled],
        groups=None if group is None else _groups(frame[str(group)]),
        unused_times=_times(frame[[name for name in ignored if name != target]], table.spelling),
    )


def find_column(names: list[str], wanted: str | int) -> str:
    text = str(wanted).strip()
    alike = [name for name in names if name.strip().casefold() == text.casefold()]
    if text in names:
        return text
    if len(alike) == 1:
        return alike[0]
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return names[int(text) - 1]
    check_choice("column", text, names)
    return text


def _find_columns(names: list[str], wanted: Sequence[str]) -> list[str]:
    return [find_column(names, each) for each in np.atleast_1d(wanted)]


def _times(frame: pd.DataFrame, spelling: Spelling) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    for name in frame.columns:
        if is_time_name(name) or _holds_dates(frame[name]):
            with suppress(EvoframeError):  # A column that cannot be read may be why the user left it out.
                columns |= dict(understand(frame[[name]], spelling, keep=[name]).frame)
    return pd.DataFrame(columns, index=frame.index)


def _holds_dates(column: pd.Series) -> bool:
    _, texts = distinct_texts(column.head(1000))
    return mostly_dates(texts)


def _groups(column: pd.Series) -> pd.Series:
    """A row that names no group is a group of its own."""
    codes, texts = distinct_texts(column, missing_texts(column))
    merged = pd.factorize(np.array([category_key(text).casefold() for text in texts], object))[0]
    if len(set(merged)) < 2:
        raise EvoframeError(f"The column {column.name!r} must name at least two groups, so that one can be held out.")
    alone = len(texts) + np.arange(len(codes))
    return pd.Series(np.where(codes < 0, alone, np.append(merged, -1)[codes]), name=column.name)


def _subject_notes(frame: pd.DataFrame) -> list[str]:
    """The table cannot tell whether new rows will come from the same subjects, so the user must."""
    return [
        f"Rows share values of {name!r}. If new rows will have new ones, pass --group {name} for an honest score."
        for name in frame.columns
        if is_id_name(name) and 1 < frame[name].nunique() < 0.9 * len(frame)
    ]
