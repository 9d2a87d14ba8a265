"""A file's target column: its task, and each row's label or amount."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.tables import cells
from evoframe.tables.cells import FEW, Spelling, Texts
from evoframe.tables.times import mostly_dates

MAX_CLASSES = 1000

_ABBREVIATION = re.compile(r"(?!(YES|NO|TRUE|FALSE)$)[A-Z]{2,5}")


class Target(NamedTuple):
    task: str
    y: NDArray[Any]
    """For each labelled row, its label as the file spells it, or its amount."""
    is_labelled: NDArray[np.bool_]
    notes: list[str]


def read_target(column: pd.Series, task: str | None, spelling: Spelling, labels: Collection[str] = ()) -> Target:
    """`labels` are classes although they look like missing cells."""
    name = str(column.name)
    missing = _missing_labels(column, task) - {label.strip().lower() for label in labels}
    codes, texts = cells.distinct_texts(column, missing)
    is_labelled = codes >= 0
    notes = [] if is_labelled.all() else [_unlabelled_note(name, column[~is_labelled])]
    column, codes = column[is_labelled], codes[is_labelled]
    if len(codes) < 4:
        raise EvoframeError(f"The table has {len(codes)} rows with a value for {name!r}, and a model needs at least 4.")

    is_nominal = isinstance(column.dtype, pd.CategoricalDtype) or cells.are_padded_codes(texts)
    if task == "classification" or (task is None and is_nominal):
        return Target("classification", _labels(name, texts, codes), is_labelled, notes)
    numbers = cells.parse_numbers(name, texts, cells.learn_spelling(spelling, name, texts))
    if task is None and not _are_amounts(numbers, codes):
        return Target("classification", _labels(name, texts, codes), is_labelled, notes)
    is_word = np.isnan(numbers[codes])
    if is_word.any():
        row = int(is_word.argmax())
        raise EvoframeError(
            f"The target {name!r} should hold numbers, and has {texts[codes[row]]!r} in line {column.index[row]}. "
            "Mend or empty that cell, or pass --task classification."
        )
    _refuse_constant(name, numbers, texts)
    return Target("regression", numbers[codes], is_labelled, notes)


def _missing_labels(column: pd.Series, task: str | None) -> frozenset[str]:
    """Among abbreviations such as EU and APAC, NA is one more."""
    others = cells.distinct_texts(column)[1]
    if task != "regression" and len(others) and all(_ABBREVIATION.fullmatch(text) for text in others):
        return cells.missing_texts(column) - {"na"}
    return cells.missing_texts(column)


def _unlabelled_note(name: str, unlabelled: pd.Series) -> str:
    note = f"Left out {len(unlabelled):,} rows that have no {name!r}."
    words = cells.distinct_texts(unlabelled, frozenset({"", "?"}))[1]
    if len(words):
        note += f" If {words[0]!r} is a class, pass --label {words[0]}."
    return note


def _are_amounts(numbers: NDArray[np.float64], codes: NDArray[np.intp]) -> bool:
    distinct = np.unique(numbers[~np.isnan(numbers)])
    if len(distinct) <= 2 or np.isnan(numbers[codes]).mean() >= 0.5:
        return False
    return len(distinct) > min(FEW, len(codes) / 2) or bool((distinct % 1).any())


def _labels(name: str, texts: Texts, codes: NDArray[np.intp]) -> NDArray[Any]:
    labels = cells.commonest_spellings(texts, codes)
    _refuse_constant(name, labels, texts)
    count = len(set(labels))
    if count > MAX_CLASSES or count > max(FEW, len(codes) / 2):
        what = "dates" if mostly_dates(texts) else "different labels"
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
