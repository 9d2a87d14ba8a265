"""Chooses the held-out rows. A score can be believed only if they are as new to the model as later rows will be."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from evoframe.arrays import Indices, Mask
from evoframe.errors import EvoframeError
from evoframe.tables.cells import FEW_VALUES

_TIME_NAME = re.compile(r"(?i:(^|[\W_])(year|date|datetime|timestamp)([\W_]?key)?$)|[a-z](Year|Date|Timestamp)$")
_STEP_NAME = re.compile(r"(?i)(t|ts|time|epoch|step|period|hour|day|week|month|quarter|yr)([\W_]+\w{1,5}\W?)?")
_IN_ORDER = 0.9  # The share of steps that go one way, or the correlation with the rows' order.
_MOST_COPIES = 10


class Split(NamedTuple):
    train: Indices
    test: Indices
    method: str
    """The rule that chose the test rows, in words for the user."""


def strata(y: NDArray[Any]) -> Indices:
    """Return each row's class, or the tenth of the numeric targets that it lies in."""
    ranks = np.unique(y, return_inverse=True)[1]
    if y.dtype.kind == "f" and ranks.max() >= max(FEW_VALUES, len(y) // 10):
        return np.asarray(ranks * 10 // (ranks.max() + 1))
    return ranks


def group_rows(X: pd.DataFrame, y: NDArray[Any], groups: pd.Series | None = None) -> Indices:
    """Return a group id for each row, from 0. Duplicates share one, and so do rows with one label in `groups`."""
    copies = _number_duplicates(X, y)
    if groups is None:
        return copies
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    members = pd.factorize(groups)[0]
    count = members.max() + 1
    if count < 2:
        raise EvoframeError("All rows are in one group, so none can be held out. There must be at least two groups.")
    # Two groups that hold copies of one row stay together too.
    nodes = count + copies.max() + 1
    links = coo_array((np.ones(len(y)), (members, count + copies)), (nodes, nodes))
    _, components = connected_components(links, directed=False)
    joined: Indices = pd.factorize(components[members])[0]
    has_giant_group = np.bincount(joined).max() > max(len(y) / 2, np.bincount(members).max())
    return members if has_giant_group else joined


def _number_duplicates(X: pd.DataFrame, y: NDArray[Any]) -> Indices:
    """Give duplicate rows one id, unless they are alike by chance, as in a table of a few categories."""
    apart = np.arange(len(X))
    alike = _number_rows(X)
    distinct = alike.max() + 1
    if distinct in (1, len(X)):
        return apart
    with_target = _number_rows(pd.DataFrame({"row": alike, "target": y}))
    targets_differ = with_target.max() + 1 > 1.2 * distinct
    if targets_differ and len(X) > _MOST_COPIES * distinct:  # Many trials of each setting.
        has_fractions = y.dtype.kind == "f" and (y % 1).any()
        return with_target if has_fractions else apart
    shares = [column.value_counts(normalize=True, dropna=False) for _, column in X.items()]
    has_measures = any(
        types.is_any_real_numeric_dtype(kind) and len(each) > FEW_VALUES
        for kind, each in zip(X.dtypes, shares, strict=True)
    )
    chance_of_a_match = np.prod([(each**2).sum() for each in shares])
    is_crowded = not has_measures and distinct * chance_of_a_match >= 0.5
    return apart if is_crowded else alike


def _number_rows(frame: pd.DataFrame) -> Indices:
    return pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]


def assign_folds(y: NDArray[Any], group_ids: Indices, count: int, rng: np.random.Generator) -> Indices:
    """Return each row's fold, stratified and with whole groups. Fewer groups than `count` give fewer folds."""
    ranks, _ = _rank_groups(y, group_ids, rng)
    return np.asarray(ranks % count)


def _rank_groups(y: NDArray[Any], group_ids: Indices, rng: np.random.Generator) -> tuple[Indices, int]:
    """Order the groups so that every k-th is a stratified sample. Return each row's rank, and the group count."""
    _, firsts, members, sizes = np.unique(group_ids, return_index=True, return_inverse=True, return_counts=True)
    magnitudes = np.log2(sizes).astype(int)  # So that large and small groups are spread evenly too.
    order = np.lexsort((rng.random(len(firsts)), magnitudes, strata(y)[firsts]))
    return order.argsort()[members], len(firsts)


def split_rows(
    X: pd.DataFrame,
    y: NDArray[Any],
    groups: pd.Series | None,
    test_share: float,
    seed: int,
    unused: pd.DataFrame | None = None,
) -> Split:
    """Split by groups if there are any, by time if the table is in date order, and else at random.

    Floats in `y` are regression targets. `unused` are columns that are no features, but may give the order.
    """
    columns = [column for frame in (X, unused) if frame is not None for _, column in frame.items()]
    times = _find_time_column(columns) if groups is None else None
    if times is not None:
        is_test = _select_latest(times, test_share)
        if len(np.unique(y[~is_test])) > 1:
            return Split(np.flatnonzero(~is_test), np.flatnonzero(is_test), f"the latest rows by {times.name!r}")
    group_ids = group_rows(X, y, groups)
    is_test = _sample_groups(y, group_ids, test_share, np.random.default_rng(seed))
    method = "random rows" if groups is None else f"whole groups of {groups.name!r}"
    if groups is None and group_ids.max() + 1 < len(y):
        method += ", with repeated rows kept together"
    if times is not None:
        method += f", since the target varies only in the latest rows by {times.name!r}"
    return Split(np.flatnonzero(~is_test), np.flatnonzero(is_test), method)


def _sample_groups(y: NDArray[Any], group_ids: Indices, share: float, rng: np.random.Generator) -> Mask:
    ranks, count = _rank_groups(y, group_ids, rng)
    is_chosen = np.diff(np.floor(np.arange(count + 1) * share + 0.5)) > 0
    is_test: Mask = is_chosen[ranks]
    if y.dtype.kind != "f":  # Each class must be seen in training.
        for label in set(y) - set(y[~is_test]):
            is_test &= group_ids != group_ids[np.argmax(y == label)]
    return is_test


def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.search(name) or _STEP_NAME.fullmatch(name))


def _find_time_column(columns: list[pd.Series]) -> pd.Series | None:
    """Return the column of times by which the rows are ordered, if any."""
    filled = [column for column in columns if column.count() > len(column) / 2]
    numbers = {str(column.name): column for column in filled if types.is_any_real_numeric_dtype(column)}
    dates = [column for column in filled if types.is_datetime64_any_dtype(column)]
    dates += [column for name, column in numbers.items() if _TIME_NAME.search(name)]
    by_name = {name.casefold(): column for name, column in numbers.items()}
    if {"year", "month"} <= by_name.keys():  # Two years alone are too few to cut.
        dates.append((by_name["year"] * 12 + by_name["month"]).rename("year and month"))
    for column in dates:
        if _is_in_order(column.dropna().rank().to_numpy(float)):
            return column
    for name, column in numbers.items():
        # An hour or a day that starts again is a place in a cycle, and says nothing of which rows are later.
        if _STEP_NAME.fullmatch(name) and column.nunique() >= 3 and column.dropna().is_monotonic_increasing:
            return column
    return None


def _is_in_order(ranks: NDArray[Any]) -> bool:
    """Return whether the ranks rise or fall, perhaps with a few out of place or in several series over one period."""
    distinct = len(np.unique(ranks))
    if distinct < 3:
        return False
    steps = np.sign(np.diff(ranks))
    one_way = max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) / np.count_nonzero(steps)
    are_series = one_way >= _IN_ORDER and distinct <= len(ranks) / 2
    follows_rows = abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) >= _IN_ORDER
    return bool(one_way == 1 or are_series or follows_rows)


def _select_latest(dates: pd.Series, share: float) -> Mask:
    """Select the latest rows. The rows of one date stay together, and those without a date are trained on."""
    ranks = dates.rank(method="min", na_option="top").to_numpy(float)
    starts = np.unique(ranks[dates.notna()])[1:]
    rows_before = starts - 1
    cut = starts[np.abs(rows_before - (1 - share) * len(ranks)).argmin()]
    return np.asarray(ranks >= cut)
