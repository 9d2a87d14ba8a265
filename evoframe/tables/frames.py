"""Converts data frames of any library to pandas, and selects their columns by name."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from evoframe.errors import EvoframeError


def as_pandas(X: Any) -> pd.DataFrame | None:
    """Return a pandas frame with text for its names, or None if `X` is no data frame."""
    if isinstance(X, np.ndarray):
        return None
    if isinstance(X, pd.DataFrame):
        return X.rename(columns=str)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    # Column by column, since Polars' own conversion needs pyarrow.
    return pd.DataFrame({column.name: _as_series(column) for column in frame.iter_columns()})


def unmask(values: Any) -> Any:
    """Replace the masked cells of a masked array, or of a list of them, with missing ones. Pass anything else on."""
    if isinstance(values, list | tuple) and any(isinstance(row, np.ma.MaskedArray) for row in values):
        values = np.ma.stack(values)
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if not np.ma.is_masked(values):
        return values.data
    gap: Any = np.nan if values.dtype.kind in "biuf" else None
    if values.dtype.kind in "mM":
        gap = np.array("NaT", values.dtype)
    return np.where(values.mask, gap, values.data)


def _as_series(column: nw.Series[Any]) -> pd.Series:
    kind = column.dtype
    if isinstance(kind, nw.Datetime) and kind.time_zone is not None:
        moments = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return pd.Series(pd.DatetimeIndex(moments, tz="UTC").tz_convert(kind.time_zone))
    is_whole = kind.is_integer() and not column.null_count()
    if is_whole or kind.is_float() or isinstance(kind, nw.Datetime | nw.Duration):
        return pd.Series(column.to_numpy())
    if kind.is_integer():
        return pd.Series(column.to_list(), dtype="Int64")
    if isinstance(kind, nw.Boolean):
        return pd.Series(column.to_list(), dtype="boolean")
    return pd.Series(column.to_list(), dtype="category" if isinstance(kind, nw.Categorical | nw.Enum) else object)


def select_columns(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Select columns by their exact names, or else by names that differ only in padding and case."""
    wanted = set(names)
    positions: dict[str, list[int]] = {}
    loose_positions: dict[str, list[int]] = {}
    for position, name in enumerate(frame.columns):
        positions.setdefault(name, []).append(position)
        if name not in wanted:
            loose_positions.setdefault(name.strip().casefold(), []).append(position)
    found = {name: positions.get(name) or loose_positions.get(name.strip().casefold(), []) for name in names}
    if missing := [name for name in names if not found[name]]:
        raise EvoframeError(f"The model needs columns that are missing here: {', '.join(map(repr, missing))}.")
    if twice := [name for name in names if len(found[name]) > 1]:
        raise EvoframeError(f"The column {twice[0]!r} stands twice.")
    return frame.iloc[:, [found[name][0] for name in names]].set_axis(list(names), axis=1)
