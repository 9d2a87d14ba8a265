"""Loads a user's file as features and a target, and guesses whether that is a class or a number."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoframe.arrays import Indices, Mask, Reals
from evoframe.errors import EvoframeError, check_choice
from evoframe.tables import cells
from evoframe.tables.cells import FEW_VALUES, Spelling, category_key, distinct_texts, missing_texts
from evoframe.tables.columns import Column, TypedFrame, kind_of, parse_cells
from evoframe.tables.features import MAX_CLASSES
from evoframe.tables.identifiers import FileContext, counter_notes, is_id_name
from evoframe.tables.layout import Layout
from evoframe.tables.preparation import TrainingData
from evoframe.tables.reading import read_table
from evoframe.tables.splitting import Split, group_rows, is_time_name, split_rows
from evoframe.tables.times import Texts, are_mostly_dates

_ABBREVIATION = re.compile(r"(?!(YES|NO|TRUE|FALSE)$)[A-Z]{2,5}")


@dataclass
class Dataset:
    """Holds a file's typed features and its target, and what was found out in reading them."""

    X: pd.DataFrame
    y: NDArray[Any]
    """The labels as the file spells them, or the numbers to predict."""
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
    weights: Reals
    groups: pd.Series | None
    unused_times: pd.DataFrame
    """The columns that are left out, and still tell which rows are the latest."""

    def describe(self, path: Path) -> str:
        """Say how the file was understood, for the user to check."""
        header = "with a header" if self.header else "no header, so columns go by number"
        target = f"Target: {self.target!r}, {self.task}"
        if self.task == "classification":
            classes = sorted(set(self.y))
            target += f" with {len(classes)} classes: {_list_some(classes)}"
        lines = [f"{path}: {len(self.y):,} rows, {header}", target]
        for kind, title in {"number": "Numbers", "category": "Categories", "date": "Dates"}.items():
            if names := [name for name in self.X.columns if kind_of(self.X[name]) == kind]:
                lines.append(f"{title}: {_list_some(names)}")
        lines += [f"Ignored {name!r}: {reason}" for name, reason in self.ignored.items()]
        return "\n".join(lines)

    def split(self, test_share: float, seed: int, rows: Indices | None = None) -> Split:
        """Split these rows, or by default all, into training and test rows."""
        rows = np.arange(len(self.y)) if rows is None else rows
        train, test, method = self.split_among(rows, test_share, seed)
        if not (self.weights[rows[train]].any() and self.weights[rows[test]].any()):
            raise EvoframeError(f"The table has too few rows to hold out {test_share:.0%} of them as {method}.")
        return Split(rows[train], rows[test], method)

    def split_among(self, rows: Indices, test_share: float, seed: int) -> Split:
        """Split these rows, and return positions in `rows`. A side may be empty."""
        unused = self.unused_times.iloc[rows]
        return split_rows(self.X.iloc[rows], self.y[rows], self.groups_of(rows), test_share, seed, unused)

    def prepare(self, train: Indices, seed: int) -> tuple[TrainingData, Reals]:
        """Return these rows prepared for training, and the parsed cells of all rows."""
        X, y = self.X.iloc[train], self.y[train]
        columns = [Column.fit(name, X[name]) for name in X.columns]
        parsed = parse_cells(columns, self.X, Spelling())
        group_ids = group_rows(X, y, self.groups_of(train))
        return TrainingData(columns, parsed[train], y, self.weights[train], group_ids, seed), parsed

    def groups_of(self, rows: Indices | slice) -> pd.Series | None:
        """Return the rows' group labels, or None if there are fewer than two groups to split."""
        if self.groups is None or self.groups.iloc[rows].nunique() < 2:
            return None
        return self.groups.iloc[rows]


def _list_some(names: list[str], most: int = 12) -> str:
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
    """Read a file. Columns are given by name or by position from 1, and the target is by default the last."""
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
    table = read_table(path, layout)
    names = list(table.frame.columns)
    if target is None and is_id_name(names[-1]):
        raise EvoframeError(f"The last column, {names[-1]!r}, looks like an id. Name the target with --target.")
    target = names[-1] if target is None else _find_column(names, target)
    keep = _find_columns(names, keep)
    categories = _find_columns(names, categories)
    ignored = dict.fromkeys(_find_columns(names, ignore), "asked to")
    if group is not None:
        group = _find_column(names, group)
        if group == target:
            raise EvoframeError(f"{group!r} is the target, and cannot also be the group.")
        if group not in keep:
            ignored[group] = "it names the groups"

    outcome = _read_target(table.frame[target], task, table.spelling, np.atleast_1d(labels).tolist())
    frame = table.frame[outcome.is_labelled]
    features = frame[[name for name in names if name != target and name not in ignored]]
    context = FileContext(table.header, outcome.y, np.flatnonzero(outcome.is_labelled))
    inferred = TypedFrame(features, table.spelling, keep, categories, context)
    ignored |= inferred.ignored
    if not inferred.frame.shape[1]:
        reasons = "".join(f" {name!r}: {reason}." for name, reason in ignored.items())
        raise EvoframeError(f"{path} has no column to learn {target!r} from.{reasons} See --keep and --separator.")
    notes = table.notes + outcome.notes + inferred.notes + counter_notes(inferred.frame, keep)
    if group is None:
        notes += _suggest_groups(frame)
    return Dataset(
        X=inferred.frame,
        y=outcome.y,
        target=target,
        task=outcome.task,
        header=table.header,
        names=names,
        ignored=ignored,
        notes=notes,
        spelling=inferred.spelling,
        cells=frame[inferred.frame.columns],
        weights=np.ones(len(frame)) if table.weights is None else table.weights[outcome.is_labelled],
        groups=None if group is None else _read_groups(frame[str(group)]),
        unused_times=_read_times(frame[[name for name in ignored if name != target]], table.spelling),
    )


def _find_column(names: list[str], wanted: str | int) -> str:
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
    return [_find_column(names, each) for each in np.atleast_1d(wanted)]


def _read_times(frame: pd.DataFrame, spelling: Spelling) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    for name in frame.columns:
        if is_time_name(name) or are_mostly_dates(distinct_texts(frame[name].head(1000))[1]):
            with suppress(EvoframeError):  # A column that cannot be read may be why the user left it out.
                columns |= dict(TypedFrame(frame[[name]], spelling, keep=[name]).frame)
    return pd.DataFrame(columns, index=frame.index)


def _read_groups(column: pd.Series) -> pd.Series:
    """Number the groups. A row that names no group is a group of its own."""
    codes, texts = distinct_texts(column, missing_texts(column))
    merged = pd.factorize(np.array([category_key(text).casefold() for text in texts], object))[0]
    if len(set(merged)) < 2:
        raise EvoframeError(f"The column {column.name!r} must name at least two groups, so that one can be held out.")
    alone = len(texts) + np.arange(len(codes))
    return pd.Series(np.where(codes < 0, alone, np.append(merged, -1)[codes]), name=column.name)


def _suggest_groups(frame: pd.DataFrame) -> list[str]:
    """Suggest --group for repeated ids. Only the user knows whether new rows will come from the same subjects."""
    return [
        f"Rows share values of {name!r}. If new rows will have new ones, pass --group {name} for an honest score."
        for name in frame.columns
        if is_id_name(name) and 1 < frame[name].nunique() < 0.9 * len(frame)
    ]


class _Target(NamedTuple):
    task: str
    y: NDArray[Any]
    """Each labelled row's label as the file spells it, or its number."""
    is_labelled: Mask
    notes: list[str]


def _read_target(column: pd.Series, task: str | None, spelling: Spelling, labels: Collection[str] = ()) -> _Target:
    """Read the column. The texts in `labels` are classes although they look like missing cells."""
    name = str(column.name)
    missing = _missing_labels(column, task) - {label.strip().lower() for label in labels}
    codes, texts = distinct_texts(column, missing)
    is_labelled = codes >= 0
    notes = [] if is_labelled.all() else [_describe_unlabelled(name, column[~is_labelled])]
    column, codes = column[is_labelled], codes[is_labelled]
    if len(codes) < 4:
        raise EvoframeError(f"The table has {len(codes)} rows with a value for {name!r}, and a model needs at least 4.")

    is_nominal = isinstance(column.dtype, pd.CategoricalDtype) or cells.are_padded_codes(texts)
    if task == "classification" or (task is None and is_nominal):
        return _Target("classification", _read_labels(name, texts, codes), is_labelled, notes)
    numbers = cells.parse_numbers(name, texts, cells.learn_spelling(spelling, name, texts))
    if task is None and not _is_regression(numbers, codes):
        return _Target("classification", _read_labels(name, texts, codes), is_labelled, notes)
    is_word = np.isnan(numbers[codes])
    if is_word.any():
        row = int(is_word.argmax())
        raise EvoframeError(
            f"The target {name!r} should hold numbers, and has {texts[codes[row]]!r} in line {column.index[row]}. "
            "Mend or empty that cell, or pass --task classification."
        )
    _refuse_constant(name, numbers, texts)
    return _Target("regression", numbers[codes], is_labelled, notes)


def _missing_labels(column: pd.Series, task: str | None) -> frozenset[str]:
    """Return the texts that mean "no label". Among abbreviations such as EU and APAC, NA is one more."""
    others = distinct_texts(column)[1]
    if task != "regression" and len(others) and all(map(_ABBREVIATION.fullmatch, others)):
        return missing_texts(column) - {"na"}
    return missing_texts(column)


def _describe_unlabelled(name: str, unlabelled: pd.Series) -> str:
    note = f"Left out {len(unlabelled):,} rows that have no {name!r}."
    words = distinct_texts(unlabelled, frozenset({"", "?"}))[1]
    if len(words):
        note += f" If {words[0]!r} is a class, pass --label {words[0]}."
    return note


def _is_regression(numbers: Reals, codes: Indices) -> bool:
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if len(distinct) <= 2 or np.isnan(numbers[codes]).mean() >= 0.5:
        return False
    return len(distinct) > min(FEW_VALUES, len(codes) / 2) or bool((distinct % 1).any())


def _read_labels(name: str, texts: Texts, codes: Indices) -> NDArray[Any]:
    labels = cells.merge_spellings(texts, codes)
    _refuse_constant(name, labels, texts)
    count = len(set(labels))
    if count > MAX_CLASSES or count > max(FEW_VALUES, len(codes) / 2):
        what = "dates" if are_mostly_dates(texts) else "different labels"
        raise EvoframeError(
            f"The target {name!r} has {count:,} {what} in {len(codes):,} rows, too many for classes. "
            "Choose another with --target."
        )
    return labels[codes]


def _refuse_constant(name: str, values: NDArray[Any], texts: Texts) -> None:
    if len(set(values)) < 2:
        raise EvoframeError(
            f"The target {name!r} has one class or value only, {texts[0]!r}. Choose another with --target."
        )
