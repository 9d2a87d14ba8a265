"""Interprets text cells as missing values, numbers and categories."""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evoframe.arrays import Indices, Mask, Reals
from evoframe.errors import EvoframeError
from evoframe.tables.times import Texts, are_lap_times, as_seconds, looks_like_date

MISSING = frozenset({"", "?", "na", "n/a", "nan", "null", "#n/a", "<na>"})
FEW_VALUES = 20
"""Up to this many different values are classes or categories, whatever else they look like."""
TIME_UNIT = ":"
"""The unit that is recorded for times of day and durations."""

_NUMBER_PATTERNS = {
    ".": re.compile(r"[+-]?(\d{1,3}(,\d\d)*(,\d{3})+(?<!^0,\d{3})|\d+|(?=\.\d))(\.\d*)?([eE][+-]?\d+)?", re.ASCII),
    ",": re.compile(r"[+-]?(\d{1,3}(\.\d{3})+(?<!^0\.\d{3})|\d+|(?=,\d))(,\d*)?([eE][+-]?\d+)?", re.ASCII),
}
_DECORATION = re.compile(r"[$€£¥%]|^\s+|(?<=\d)[\s'’](?=\d{3}\b)|\s+(?=[$€£¥%]?$)|(?<=[$€£¥])\s+")
_UNIT = re.compile(r"[+-]?[\d.,]*\d ?([^\W\d]{1,6}(?:/\w{1,3})?|°[CF]?)")
_SIGN = re.compile(r"[$€£¥%]")
_BOOLEANS = {"true": "1", "false": "0"}
_PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
_SAMPLE = 200
_TYPO_RATIO = 20  # A spelling is a typo if another is this many times as common.


class Spelling(NamedTuple):
    """Records how a file writes numbers and dates, where a few of its cells would leave that open."""

    decimal: str | None = None
    day_first: bool | None = None
    decimal_commas: tuple[str, ...] = ()
    """The columns whose own cells showed a decimal comma."""
    lap_times: tuple[str, ...] = ()
    """The columns in which 59:30 is minutes and seconds."""
    units: tuple[tuple[str, str], ...] = ()
    """Columns, each with the unit that its cells ended in, or with `TIME_UNIT`."""
    has_subheaders: bool = False
    """Whether units or further names stood under the header."""
    signs: tuple[tuple[str, str], ...] | None = ()
    """Columns, each with the percent or currency sign that its cells bore. None if a model did not record them."""

    def sign_of(self, name: str) -> str:
        return dict(self.signs or ()).get(name, "")

    def takes_bare_numbers(self, name: str) -> bool:
        """Return whether a number without a unit is clear. After 12%, or 1h 30m, a bare 12 could mean two things."""
        return self.sign_of(name) != "%" and self.unit_of(name) != TIME_UNIT

    def unit_of(self, name: str) -> str | None:
        return dict(self.units).get(name)

    def with_unit(self, name: str, unit: str) -> "Spelling":
        return self._replace(units=(*self.units, (name, unit)))


class NumberText(str):
    """Holds the text of a cell that was stored as a number, so that no decimal mark or other guess applies to it."""


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def as_number(text: str, decimal: str) -> float:
    """Parse a number, or return NaN. Currency signs and separators of thousands are dropped, and 5% is 0.05."""
    if isinstance(text, NumberText):
        return float(text)
    bare = _DECORATION.sub("", unicodedata.normalize("NFKC", text)).replace("−", "-")
    if bare.startswith("(") and bare.endswith(")"):  # An accountant's minus.
        bare = f"-{bare[1:-1]}"
    elif bare.endswith("-"):  # As SAP writes it.
        bare = f"-{bare[:-1]}"
    if not _NUMBER_PATTERNS[decimal].fullmatch(bare):
        return np.nan
    thousands = "," if decimal == "." else "."
    number = float(bare.replace(thousands, "").replace(",", "."))
    return number / 100 if "%" in text else number


def looks_like_number(text: str) -> bool:
    return not (np.isnan(as_number(text, ".")) and np.isnan(as_number(text, ",")))


def looks_like_value(text: str) -> bool:
    return looks_like_number(text) or looks_like_date(text) or not np.isnan(as_seconds(text))


def infer_decimal_mark(texts: Texts) -> str | None:
    """Return the decimal mark under which more of the texts are numbers, if there is one."""
    marked = [text for text in texts if "," in text or "." in text]
    points, commas = (sum(not np.isnan(as_number(text, mark)) for text in marked) for mark in ".,")
    if points == commas:
        return None
    return "." if points > commas else ","


def parse_numbers(name: str, texts: Texts, spelling: Spelling) -> Reals:
    """Parse a column, with NaN for words and seconds for times. For training cells, call `learn_spelling` first."""
    numbers = _parse(name, texts, spelling)
    is_number = np.isfinite(numbers)
    if spelling.signs is not None:
        is_number &= _match_sign(texts, spelling.sign_of(name)) | (numbers == 0)
    return np.where(is_number, numbers, np.nan)


def _find_sign(text: str) -> str:
    found = _SIGN.search(unicodedata.normalize("NFKC", text))
    return found[0] if found else ""


def _match_sign(texts: Texts, usual: str) -> Mask:
    """Return which texts go with the usual sign. Beside 12%, 12 is unclear. Beside $12, 12 fits and €12 does not."""
    if not _find_sign("".join(texts)):
        return np.full(len(texts), usual != "%")
    signs = np.array([_find_sign(text) for text in texts])
    if usual == "%":
        return np.asarray(signs == "%")
    return np.isin(signs, ["", usual]) if usual else np.asarray(signs != "%")


def _parse(name: str, texts: Texts, spelling: Spelling) -> Reals:
    decimal = spelling.decimal or ("," if name in spelling.decimal_commas else None)
    if decimal != "," and spelling.takes_bare_numbers(name) and "_" not in "".join(texts):
        with suppress(ValueError):
            return texts.astype(float)
    known_unit = spelling.unit_of(name)
    unit = known_unit or _usual_unit(texts)
    if unit == TIME_UNIT:
        are_laps = name in spelling.lap_times or (known_unit == TIME_UNIT and are_lap_times(texts))
        return np.array([as_seconds(text, among_times=True, among_laps=are_laps) for text in texts])
    texts = _strip_unit(texts, unit, converts=known_unit is not None)
    mark = infer_decimal_mark(texts) or decimal  # The column's own evidence comes before the file's.
    if mark is None:
        _refuse_unclear_commas(name, texts)
    return np.array([as_number(text, mark or ".") for text in texts])


def _refuse_unclear_commas(name: str, texts: Texts) -> None:
    for text in texts:
        if "," in text and looks_like_number(text):
            raise EvoframeError(
                f"In column {name!r}, the comma in {text!r} could mark decimals or thousands. "
                "Say which with --decimal ',' or --decimal '.', or convert the column to numbers."
            )


def _usual_unit(texts: Texts) -> str:
    """Return the unit that most cells end in, as in "78 kg", or `TIME_UNIT`, or else ""."""
    sample = texts[:_SAMPLE]
    if sum(not np.isnan(as_seconds(text)) for text in sample) > len(sample) / 2:
        return TIME_UNIT
    units = Counter(match[1] for match in map(_UNIT.fullmatch, sample) if match)
    unit, count = max(units.items(), key=lambda item: item[1], default=("", 0))
    return unit if count > len(sample) / 2 else ""


def _strip_unit(texts: Texts, unit: str, converts: bool = False) -> Texts:
    """Strip the unit from the texts that have it. If it `converts`, express other durations in a unit like "min"."""
    if not unit or unit == TIME_UNIT:
        return texts
    is_clear = converts and len(unit) > 1  # "m" could be metres.
    length = as_seconds(f"1 {unit}", among_times=True) if is_clear else np.nan

    def strip(text: str) -> str:
        number = text.removesuffix(unit).strip()
        if text.endswith(unit) and looks_like_number(number):
            return number
        duration = as_seconds(text, among_times=True) / length
        return text if np.isnan(duration) else NumberText(duration)

    return np.array([strip(text) for text in texts], object)


def are_padded_codes(texts: Texts) -> bool:
    """Return whether the texts are codes such as 01067, whose leading zeros show that they are no quantities."""
    digits = [text for text in texts if text.isdecimal()]
    padded = sum(len(text) > 1 and text.startswith("0") for text in digits)
    if not padded or len(digits) <= len(texts) / 2:
        return False
    return len(set(map(len, digits))) == 1 or padded >= len(digits) / 10


def category_key(value: object) -> str:
    """Return one spelling for 1, 1.0 and "1", and for True and "TRUE", so that text and typed values match."""
    text = unicodedata.normalize("NFKC", str(value)).strip()
    if text.lower() in _BOOLEANS:
        return text.lower()
    return re.sub(r"^(-?\d+)\.0*$", r"\1", text)


def loose_key(key: str) -> str:
    """Return what is left of a key after a change of case or type: "01", "1,0" and "true" all give "1"."""
    if number := re.fullmatch(r"\+?(-?)0*(\d+)(?:[.,](\d*?)0*)?", key):
        sign, whole, fraction = number.groups()
        return f"{sign}{whole}.{fraction}" if fraction else sign + whole
    return _BOOLEANS.get(key, _fold_case(key))


def _fold_case(key: str) -> str:
    return key.casefold().translate(_PLAIN_PUNCTUATION)


def learn_spelling(spelling: Spelling, name: str, texts: Texts) -> Spelling:
    """Add a column's unit, sign and decimal mark to the spelling, since new rows may be too few to show them."""
    sample = texts[:_SAMPLE]
    if unit := _usual_unit(sample):
        spelling = spelling.with_unit(name, unit)
    signs = Counter(_find_sign(text) for text in sample if looks_like_number(text))
    sign = signs.most_common(1)[0][0] if signs else ""
    if sign:
        spelling = spelling._replace(signs=(*(spelling.signs or ()), (name, sign)))
    if infer_decimal_mark(_strip_unit(sample, unit)) == ",":
        return spelling._replace(decimal_commas=(*spelling.decimal_commas, name))
    if any(":" in text for text in sample) and are_lap_times(texts):
        return spelling._replace(lap_times=(*spelling.lap_times, name))
    return spelling


def booleans_as_digits(texts: Texts) -> Texts:
    return np.array([_BOOLEANS.get(text.lower(), text) for text in texts], object)


def distinct_cells(column: pd.Series) -> tuple[Indices, list[Any]]:
    """Return each row's index into the distinct cells, or -1 for None and NaN, and those cells."""
    try:
        codes, cells = pd.factorize(column)
    except TypeError:  # Cells that hold lists or dicts.
        codes, cells = pd.factorize(column.map(str, na_action="ignore"))
    return codes, list(cells.tolist())


def distinct_texts(column: pd.Series, missing: frozenset[str] = MISSING) -> tuple[Indices, Texts]:
    """Return each row's index into the distinct texts, or -1 if it is missing, and those texts, to parse once."""
    codes, cells = distinct_cells(column)
    texts = np.array([_as_text(cell) for cell in cells], object)
    present = np.array([text.lower() not in missing for text in texts], bool)
    new_codes = np.where(present, present.cumsum() - 1, -1)
    return np.append(new_codes, -1)[codes], texts[present]


def missing_texts(column: pd.Series) -> frozenset[str]:
    """Return the texts that mean "missing" in this column. In a declared category, "NA" is a level."""
    return frozenset({""}) if isinstance(column.dtype, pd.CategoricalDtype) else MISSING


def _as_text(cell: object) -> str:
    if type(cell) is str:
        return cell.strip()
    is_number = isinstance(cell, int | float | Decimal | np.integer | np.floating) and not isinstance(cell, bool)
    return NumberText(cell) if is_number or isinstance(cell, NumberText) else str(cell).strip()


def merge_spellings(texts: Texts, codes: Indices) -> Texts:
    """Replace each text with the commonest that means the same, as "Yes" and "yes" do, or "1" and "1.0".

    One or two letters in another case, as in "Aa" and "aa", are another value, unless rare enough to be a typo.
    """
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    merged = np.array([str(text) for text in texts], object)
    commonest: dict[str, int] = {}
    for index in np.argsort(-counts, kind="stable"):
        key = category_key(texts[index])
        usual = commonest.setdefault(_fold_case(key), index)
        is_word = len(key) > 2 or key.lower() == "no"
        is_typo = counts[index] * _TYPO_RATIO <= counts[usual]
        if is_word or is_typo or key == category_key(texts[usual]):
            merged[index] = merged[usual]
    return merged
