"""Weka's Attribute-Relation File Format. SciPy's reader refuses strings, accents, weights and sparse rows."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from evoframe.errors import EvoframeError
from evoframe.tables.grids import MAX_COLUMNS, lines_of

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%'"][^\s,{}%]*|['"]""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_ISO_DATE = "yyyy-MM-dd'T'HH:mm:ss"
# The letters of Java's SimpleDateFormat. A run of letters that is not listed goes by its first letter.
_DATE_FIELDS = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j", "EEEE": "%A"}
_DATE_FIELDS |= {"E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f"}
_DATE_FIELDS |= {"Z": "%z", "X": "%z", "z": "%Z"}
_MOST_CELLS = 500_000_000  # Of sparse rows, written out. A dense file within the size limit has no more.

Line = tuple[int, list[str]]
"""A line's number and its tokens, still in their quotes."""


class _Attribute(NamedTuple):
    name: str
    kind: str
    details: list[str]
    """A nominal attribute's values, or a date's format."""


def read_arff(text: str) -> tuple[pd.DataFrame, NDArray[np.float64] | None]:
    """The rows, typed as declared and indexed by their lines, and their weights if any has one."""
    lines = _token_lines(text)
    attributes = _read_header(lines)
    if len(attributes) * text.count("{") > _MOST_CELLS:
        raise EvoframeError(f"The sparse rows hold more than the limit of {_MOST_CELLS:,} cells.")
    rows = {}
    weights = []
    for line, tokens in lines:
        has_weight = len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}")
        weights.append(_weight(line, tokens[-2]) if has_weight else 1.0)
        rows[line] = _row(line, tokens[:-3] if has_weight else tokens, attributes)
    cells = pd.DataFrame(list(rows.values()), list(rows), range(len(attributes)), object)
    frame = pd.DataFrame({each.name: _typed(each, cells[position]) for position, each in enumerate(attributes)})
    is_weighted = any(weight != 1 for weight in weights)
    return frame, np.array(weights) if is_weighted else None


def _token_lines(text: str) -> Iterator[Line]:
    for line, content in enumerate(lines_of(text), 1):
        tokens = [token for token in _TOKEN.findall(content) if not token.startswith("%")]
        if "'" in tokens or '"' in tokens:
            raise EvoframeError(f"Line {line} leaves a quote open.")
        if tokens:
            yield line, tokens


def _unquoted(token: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        if len(code) == 1:
            return _CONTROLS.get(code, code)
        return chr(int(code[1:], 16) if code.startswith("u") else int(code, 8))

    return _ESCAPE.sub(character, token[1:-1]) if token[0] in "'\"" else token


def _read_header(lines: Iterator[Line]) -> list[_Attribute]:
    attributes: dict[str, _Attribute] = {}
    for line, (keyword, *tokens) in lines:
        if keyword.lower() == "@data" and attributes:
            return list(attributes.values())
        if keyword.lower() != "@attribute":
            continue
        while "{" in tokens and "}" not in tokens and (more := next(lines, None)):
            tokens += more[1]
        attribute = _attribute(line, tokens)
        if attribute.name in attributes:
            raise EvoframeError(f"Line {line} declares {attribute.name!r} a second time.")
        if len(attributes) == MAX_COLUMNS:
            raise EvoframeError(f"Line {line} declares too many attributes. The limit is {MAX_COLUMNS:,} columns.")
        attributes[attribute.name] = attribute
    raise EvoframeError("An ARFF file needs @attribute lines, and then @data.")


def _attribute(line: int, tokens: list[str]) -> _Attribute:
    match tokens:
        case [name, "{", *values] if "}" in values:
            levels = dict.fromkeys(map(_unquoted, values[: values.index("}")]))
            return _Attribute(_unquoted(name), "nominal", list(levels))
        case [name, kind, *_] if kind.lower().startswith(("numeric", "real", "integer")):  # A range may follow.
            return _Attribute(_unquoted(name), "number", [])
        case [name, kind, *details] if kind.lower() in ("string", "date"):
            return _Attribute(_unquoted(name), kind.lower(), list(map(_unquoted, details)))
    raise EvoframeError(f"Line {line} must declare a numeric, nominal, string or date attribute: {' '.join(tokens)!r}.")


def _weight(line: int, token: str) -> float:
    weight = float(pd.to_numeric(token, errors="coerce"))
    if not 0 <= weight < np.inf:
        raise EvoframeError(f"Line {line} has the weight {token!r}, which must be a number and not negative.")
    return weight


def _row(line: int, tokens: list[str], attributes: list[_Attribute]) -> list[str | None]:
    if tokens[0] == "{":
        return _sparse_row(line, tokens[1:-1], attributes)
    if len(tokens) != len(attributes):
        raise EvoframeError(f"Line {line} has {len(tokens)} values where the header declares {len(attributes)}.")
    return [_cell(token) for token in tokens]


def _sparse_row(line: int, tokens: list[str], attributes: list[_Attribute]) -> list[str | None]:
    """A value that is left out is 0, which for a nominal attribute is its first value."""
    row: list[str | None] = [each.details[0] if each.kind == "nominal" else "0" for each in attributes]
    places = tokens[::2]
    if len(tokens) % 2 or not all(place.isdecimal() and int(place) < len(row) for place in places):
        raise EvoframeError(f"Line {line} must pair each value with an attribute's number, from 0 to {len(row) - 1}.")
    for place, token in zip(places, tokens[1::2], strict=True):
        row[int(place)] = _cell(token)
    return row


def _cell(token: str) -> str | None:
    return None if token == "?" else _unquoted(token)


def _typed(attribute: _Attribute, cells: pd.Series) -> pd.Series:
    column: Any
    if attribute.kind == "number":
        column = pd.to_numeric(cells, errors="coerce")
    elif attribute.kind == "date":
        layout = _date_layout(attribute.details[0] if attribute.details else _ISO_DATE)
        column = pd.to_datetime(cells, format=layout, errors="coerce", utc="%z" in layout.lower())
    elif attribute.kind == "nominal":
        column = cells.where(cells.isin(attribute.details)).astype(pd.CategoricalDtype(attribute.details))
    else:  # Strings that never repeat are no categories.
        column = cells if cells.dropna().is_unique else cells.astype("category")
    unread = column.isna() & cells.notna()
    if unread.any():
        line = unread.idxmax()
        raise EvoframeError(
            f"Line {line} has {cells[line]!r}, which the declaration of {attribute.name!r} does not allow."
        )
    return pd.Series(column)


def _date_layout(pattern: str) -> str:
    def field(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1] or "'"
        if match[2] not in _DATE_FIELDS:
            raise EvoframeError(f"The date format {pattern!r} has the letter {match[2]!r}, which cannot be read.")
        return _DATE_FIELDS.get(match[0], _DATE_FIELDS[match[2]])

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", field, pattern)
