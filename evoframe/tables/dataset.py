"""A user's file as features and a target."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoframe.errors import EvoframeError, check_choice
from evoframe.tables.cells import Spelling, commonest_spellings, distinct_texts, mostly_dates, parse_numbers
from evoframe.tables.columns import FEW, is_id_name, kind_of, understand
from evoframe.tables.reading import Layout, read_table

MAX_CLASSES = 1000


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

    def describe(self, path: Path) -> str:
        """What was understood, for the user to check."""
        classes = sorted(set(self.y)) if self.task == "classification" else []
        lines = [
            f"{path}: {len(self.y):,} rows, {'with a header' if self.header else 'no header, so columns go by number'}"
        ]
        lines.append(
            f"Target: {self.target!r}, {self.task}" + f" with {len(classes)} classes: {_some(classes)}" * bool(classes)
        )
        for kind, title in {"number": "Numbers", "category": "Categories", "date": "Dates"}.items():
            if names := [name for name in self.X.columns if kind_of(self.X[name]) == kind]:
                lines.append(f"{title}: {_some(names)}")
        return "\n".join(lines + [f"Ignored {name!r}: {reason}" for name, reason in self.ignored.items()])

    def split(self, test_share: float, seed: int) -> list[NDArray[np.intp]]:
        """Training and test rows, each with its share of every class or range of values."""
        order = stratified_order(self.y, np.random.default_rng(seed))
        is_test = np.diff(np.floor(np.arange(len(order) + 1) * test_share + 0.5)) > 0
        if self.task == "classification":
            _, firsts, counts = np.unique(self.y[order], return_index=True, return_counts=True)
            is_test[firsts[counts == 1]] = False  # A class of one row must be seen in training.
        return [np.sort(order[~is_test]), np.sort(order[is_test])]


def _some(names: list[str], most: int = 12) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def stratified_order(y: NDArray[Any], rng: np.random.Generator) -> NDArray[np.intp]:
    """Rows in an order from which every k-th gives a stratified sample."""
    ranks = np.unique(y, return_inverse=True)[1]
    if ranks.max() >= max(FEW, len(y) // 10) and y.dtype.kind == "f":
        ranks = ranks * 10 // (ranks.max() + 1)
    return np.lexsort((rng.random(len(y)), ranks))


def load_dataset(
    path: Path,
    layout: Layout,
    target: str | int | None = None,
    task: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    categories: Sequence[str] = (),
) -> Dataset:
    """Columns are given by name or by position from 1. The target is by default the last."""
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
    table = read_table(path, layout)
    frame, names = table.frame, list(table.frame.columns)
    if target is None and is_id_name(names[-1]):
        raise EvoframeError(f"The last column, {names[-1]!r}, looks like an id. Name the target with --target.")
    target = names[-1] if target is None else find_column(names, target)
    ignore, keep, categories = (
        [find_column(names, each) for each in np.atleast_1d(group)] for group in (ignore, keep, categories)
    )

    codes, texts = distinct_texts(frame[target])
    if unlabelled := int((codes < 0).sum()):
        table.notes.append(f"Left out {unlabelled:,} rows that have no {target!r}.")
        frame, codes = frame[codes >= 0], codes[codes >= 0]
    if len(frame) < 4:
        raise EvoframeError(f"{path} has {len(frame)} rows with a value for {target!r}, and a model needs at least 4.")
    task, values = _target_values(target, frame[target], codes, texts, task, table.spelling)

    candidates = frame[[name for name in names if name != target and name not in ignore]]
    understood = understand(candidates, table.spelling, from_file=True, keep=keep, categories=categories)
    ignored = dict.fromkeys(ignore, "asked to") | understood.ignored
    if not understood.frame.shape[1]:
        reasons = "".join(f" {name!r}: {reason}." for name, reason in ignored.items())
        raise EvoframeError(f"{path} has no column to learn {target!r} from.{reasons} See --keep and --separator.")
    spelling = table.spelling._replace(day_first=understood.day_first)
    return Dataset(
        understood.frame,
        values[codes],
        target,
        task,
        table.header,
        names,
        ignored,
        table.notes + understood.notes,
        spelling,
    )


def find_column(names: list[str], wanted: str | int) -> str:
    text = str(wanted).strip()
    alike = [name for name in names if name.casefold() == text.casefold()]
    if text in names or len(alike) == 1:
        return text if text in names else alike[0]
    if text.isdecimal() and 1 <= int(text) <= len(names):
        return names[int(text) - 1]
    check_choice("column", text, names)
    return text


def _target_values(
    name: str, column: pd.Series, codes: NDArray[np.intp], texts: NDArray[Any], task: str | None, spelling: Spelling
) -> tuple[str, NDArray[Any]]:
    """The task, and what each distinct text stands for."""
    numbers = parse_numbers(name, texts, spelling.decimal or ("." if task == "classification" else None))
    words = np.isnan(numbers)
    distinct = len(np.unique(numbers[~words]))
    if task is None:
        are_amounts = distinct > 2 and (distinct > min(FEW, len(codes) / 2) or (numbers[~words] % 1).any())
        is_nominal = isinstance(column.dtype, pd.CategoricalDtype)
        task = "regression" if are_amounts and words[codes].mean() < 0.5 and not is_nominal else "classification"
    if task == "regression" and words.any():
        line = column.index[int(words[codes].argmax())]
        raise EvoframeError(
            f"The target {name!r} should hold numbers, and has {texts[words][0]!r} in line {line}. "
            "Mend or empty that cell, or pass --task classification."
        )
    values = numbers if task == "regression" else commonest_spellings(texts, codes)
    count = len(np.unique(values))
    if count < 2:
        raise EvoframeError(
            f"The target {name!r} has one class or value only, {texts[0]!r}. Choose another with --target."
        )
    if task == "classification" and (count > MAX_CLASSES or (count > FEW and count > len(codes) / 2)):
        what = "dates" if mostly_dates(texts) else "different labels"
        raise EvoframeError(
            f"The target {name!r} has {count:,} {what} in {len(codes):,} rows, too many for classes. "
            "Choose another with --target."
        )
    return task, values
