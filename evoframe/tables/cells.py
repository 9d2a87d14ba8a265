"""What text cells mean: missing values, numbers, dates and categories."""

import re
import unicodedata
import warnings
from collections import Counter
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from evoframe.errors import EvoframeError

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>"})

_SHAPES = {
    ".": re.compile(r"[+-]?(\d{1,3}(,\d\d)*(,\d{3})+(?<!^0,\d{3})|\d+|(?=\.\d))(\.\d*)?([eE][+-]?\d+)?", re.ASCII),
    ",": re.compile(r"[+-]?(\d{1,3}(\.\d{3})+(?<!^0\.\d{3})|\d+|(?=,\d))(,\d*)?([eE][+-]?\d+)?", re.ASCII),
}
_DECORATION = re.compile(r"[$€£¥%]|^\s+|(?<=\d)[\s'’](?=\d{3}\b)|\s+(?=[$€£¥%]?$)|(?<=[$€£¥])\s+")
_DATE = re.compile(
    r"\d{1,4}([-/.])\w{1,9}\1\d{2,4}\b.*|(\d{1,2}\.? )?[A-Za-z]{3,9}\.?( \d{1,2},?)? \d{4}\b.*|\d{4}-\d\d"
)
_TIME = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d))?")
_UNIT = re.compile(r"[+-]?[\d.,]*\d ?([^\W\d]{1,6}(?:/\w{1,3})?|°[CF]?)")


class Spelling(NamedTuple):
    """How a file writes numbers and dates, where its cells leave that open."""

    decimal: str | None = None
    day_first: bool | None = None


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def as_number(text: str, decimal: str) -> float:
    """NaN unless it is a number. Currency signs and separators of thousands are dropped, and 5% is 0.05."""
    bare = _DECORATION.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-")
    if bare.startswith("(") and bare.endswith(")"):  # An accountant's minus.
        bare = f"-{bare[1:-1]}"
    if not _SHAPES[decimal].fullmatch(bare):
        return np.nan
    number = float(bare.replace("," if decimal == "." else ".", "").replace(",", "."))
    return number / 100 if "%" in text else number


def looks_like_value(text: str) -> bool:
    is_number = not (np.isnan(as_number(text, ".")) and np.isnan(as_number(text, ",")))
    return is_number or any(shape.fullmatch(text) for shape in (_DATE, _TIME))


def decimal_evidence(texts: NDArray[Any]) -> str | None:
    """The decimal mark under which more of these are numbers, if there is one."""
    counts = {
        mark: sum(not np.isnan(as_number(text, mark)) for text in texts if "," in text or "." in text) for mark in ".,"
    }
    return None if counts["."] == counts[","] else max(counts, key=lambda mark: counts[mark])


def parse_numbers(name: str, texts: NDArray[Any], decimal: str | None) -> NDArray[np.float64]:
    """NaN for a word. The column's own evidence for a decimal mark comes before the file's."""
    if decimal != "," and "_" not in "".join(texts):
        with suppress(ValueError):
            return np.where(np.isfinite(plain := texts.astype(float)), plain, np.nan)
    texts = _without_unit(texts)
    mark = decimal_evidence(texts) or decimal
    if mark is None and (
        unclear := next(
            (text for text in texts if "," in text and looks_like_value(text) and not _DATE.fullmatch(text)), None
        )
    ):
        raise EvoframeError(
            f"In column {name!r}, the comma in {unclear!r} could mark decimals or thousands. "
            "Say which with --decimal ',' or --decimal '.', or convert the column to numbers."
        )
    numbers = np.array([as_number(text, mark or ".") for text in texts])
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _without_unit(texts: NDArray[Any]) -> NDArray[Any]:
    """Drop a unit that most cells end in, as in "78 kg", and turn times of day into seconds."""
    sample = texts[:200]
    if sum(bool(_TIME.fullmatch(text)) for text in sample) > len(sample) / 2:
        times = [_TIME.fullmatch(text) for text in texts]
        return np.array([f"{int(t[1]) * 3600 + int(t[2]) * 60 + int(t[3] or 0)}" if t else "-" for t in times], object)
    units = Counter(match[1] for text in sample if (match := _UNIT.fullmatch(text))).most_common(1)
    if units and units[0][1] > len(sample) / 2:
        return np.array([text.removesuffix(units[0][0]).strip() for text in texts], object)
    return texts


def parse_dates(name: str, texts: NDArray[Any], day_first: bool | None) -> tuple[pd.DatetimeIndex, bool | None]:
    """NaT for a word, and whether the day comes first if that mattered."""
    readings = {first: _dates(texts, first) for first in (False, True)}
    found = {first: np.count_nonzero(dates.notna()) for first, dates in readings.items()}
    if readings[False].equals(readings[True]):
        return readings[False], None
    if found[False] != found[True]:
        day_first = bool(found[True] > found[False])
    if day_first is None:
        example = texts[(readings[False] != readings[True]) & readings[False].notna()][0]
        raise EvoframeError(
            f"In column {name!r}, {example!r} could have the day or the month first. "
            "Say which with --day-first or --month-first, or convert the column to dates."
        )
    return readings[day_first], day_first


def mostly_dates(texts: NDArray[Any]) -> bool:
    return sum(bool(_DATE.fullmatch(text)) for text in texts[:200]) > len(texts[:200]) / 2


def _dates(texts: NDArray[Any], day_first: bool) -> pd.DatetimeIndex:
    """Each format is applied strictly, since a parser left to itself swaps day and month from cell to cell."""
    dates = pd.Series(pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)).dt.as_unit("us")
    tried: set[str | None] = {None}
    for row in np.flatnonzero(dates.isna())[:50]:
        if pd.isna(dates[row]) and (layout := _layout(texts[row], day_first)) not in tried:
            tried.add(layout)
            dates = dates.fillna(
                pd.Series(pd.to_datetime(texts, format=layout, errors="coerce", utc=True)).dt.as_unit("us")
            )
    return pd.DatetimeIndex(dates).tz_localize(None)


def _layout(text: str, day_first: bool) -> str | None:
    if short := re.fullmatch(r"\d\d?([-/.])(\d\d?|[A-Za-z]{3})\1\d\d", text):  # pandas does not guess two-digit years.
        return short[1].join(
            ["%d", "%b", "%y"] if short[2].isalpha() else ["%d", "%m", "%y"] if day_first else ["%m", "%d", "%y"]
        )
    with warnings.catch_warnings(action="ignore"):
        layout = guess_datetime_format(text, dayfirst=day_first) if _DATE.fullmatch(text) else None
    if layout and "%m" in layout and "%d" in layout:
        return (
            layout if (layout.index("%d") < layout.index("%m")) == (day_first and not layout.startswith("%Y")) else None
        )
    return layout


def category_key(value: object) -> str:
    """One spelling for 1, 1.0 and "1", and for True and "TRUE", so that a file's text meets a data frame's values."""
    text = unicodedata.normalize("NFKC", str(value)).strip()
    if text.lower() in ("true", "false"):
        return text.lower()
    return re.sub(r"^(-?\d+)\.0*$", r"\1", text)


def distinct_texts(column: pd.Series) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Each row's index into the distinct texts, or -1 where it is missing. So a text is parsed only once."""
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # Cells that hold lists or dicts.
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    texts = np.array([str(value).strip() for value in values.tolist()], object)
    present = np.array([not is_missing(text) for text in texts], bool)
    return np.append(np.where(present, present.cumsum() - 1, -1), -1)[codes], texts[present]


def commonest_spellings(texts: NDArray[Any], codes: NDArray[np.intp]) -> NDArray[Any]:
    """For each distinct text, the commonest of those that mean the same, such as "Yes" and "yes", or "1" and "1.0".

    One or two letters in another case, as in "Aa" and "aa", are another value, unless rare enough to be a slip.
    """
    counts, merged = np.bincount(codes[codes >= 0], minlength=len(texts)), texts.copy()
    commonest: dict[str, int] = {}
    for index in np.argsort(-counts, kind="stable"):
        key = category_key(texts[index])
        leader = commonest.setdefault(key.casefold(), index)
        if (
            len(key) > 2
            or key.lower() == "no"
            or counts[index] * 20 <= counts[leader]
            or key == category_key(texts[leader])
        ):
            merged[index] = texts[leader]
    return merged
