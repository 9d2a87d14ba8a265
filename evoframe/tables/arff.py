"""Reads Weka's Attribute-Relation File Format. SciPy's reader refuses strings, accents, weights and sparse rows."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from evoframe.arrays import Reals
from evoframe.errors import EvoframeError
from evoframe.tables.grids import MAX_COLUMNS, iter_lines

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%'"][^\s,{}%]*|['"]""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_ISO_DATE = "yyyy-MM-dd'T'HH:mm:ss"
# The letters of Java's SimpleDateFormat. A run of letters that is not listed goes by its first letter.
_DATE_FIELDS = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j", "EEEE": "%A"}
_DATE_FIELDS |= {"E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f"}
_DATE_FIELDS |= {"Z": "%z", "X": "%z", "z": "%Z"}
_MOST_CELLS = 500_000_000  # Limits sparse rows to the cells that the largest dense file could hold.

Line = tuple[int, list[str]]
"""A line's number and its tokens, still in their quotes."""


class _Attribute(NamedTuple):
    name: str
    kind: str
    details: list[str]
    """A nominal attribute's values, or a date's format."""


def read_arff(text: str) -> tuple[pd.DataFrame, Reals | None]:
    """Return the rows, typed as declared and indexed by their lines, and their weights if any has one."""
    lines = _tokenise(text)
    attributes = _read_header(lines)
    if len(attributes) * text.count("{") > _MOST_CELLS:
        raise EvoframeError(f"The sparse rows hold more than the limit of {_MOST_CELLS:,} cells.")
    rows = {}
    weights = []
    for line, tokens in lines:
        has_weight = len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}")
        weights.append(_parse_weight(line, tokens[-2]) if has_weight else 1.0)
        rows[line] = _parse_row(line, tokens[:-3] if has_weight else tokens, attributes)
    cells = pd.DataFrame(list(rows.values()), list(rows), range(len(attributes)), object)
    frame = pd.DataFrame(
        {each.name: _convert_column(each, cells[position]) for position, each in enumerate(attributes)}
    )
    is_weighted = any(weight != 1 for weight in weights)
    return frame, np.array(weights) if is_weighted else None


def _tokenise(text: str) -> Iterator[Line]:
    for line, content in enumerate(iter_lines(text), 1):
        tokens = [token for token in _TOKEN.findall(content) if not token.startswith("%")]
        if "'" in tokens or '"' in tokens:
            raise EvoframeError(f"Line {line} leaves a quote open.")
        if tokens:
            yield line, tokens


def _unquote(token: str) -> str:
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
        attribute = _parse_attribute(line, tokens)
        if attribute.name in attributes:
            raise EvoframeError(f"Line {line} declares {attribute.name!r} a second time.")
        if len(attributes) == MAX_COLUMNS:
            raise EvoframeError(f"Line {line} declares too many attributes. The limit is {MAX_COLUMNS:,} columns.")
        attributes[attribute.name] = attribute
    raise EvoframeError("An ARFF file needs @attribute lines, and then @data.")


def _parse_attribute(line: int, tokens: list[str]) -> _Attribute:
    match tokens:
        case [name, "{", *values] if "}" in values:
            levels = dict.fromkeys(map(_unquote, values[: values.index("}")]))
            return _Attribute(_unquote(name), "nominal", list(levels))
        case [name, kind, *_] if kind.lower().startswith(("numeric", "real", "integer")):  # A range may follow.
            return _Attribute(_unquote(name), "number", [])
        case [name, kind, *details] if kind.lower() in ("string", "date"):
            return _Attribute(_unquote(name), kind.lower(), list(map(_unquote, details)))
    raise EvoframeError(f"Line {line} must declare a numeric, nominal, string or date attribute: {' '.join(tokens)!r}.")


def _parse_weight(line: int, token: str) -> float:
    weight = float(pd.to_numeric(token, errors="coerce"))
    if not 0 <= weight < np.inf:
        raise EvoframeError(f"Line {line} has the weight {token!r}, which must be a number and not negative.")
    return weight


def _parse_row(line: int, tokens: list[str], attributes: list[_Attribute]) -> list[str | None]:
    if tokens[0] == "{":
        return _parse_sparse_row(line, tokens[1:-1], attributes)
    if len(tokens) != len(attributes):
        raise EvoframeError(f"Line {line} has {len(tokens)} values where the header declares {len(attributes)}.")
    return [_parse_cell(token) for token in tokens]


def _parse_sparse_row(line: int, tokens: list[str], attributes: list[_Attribute]) -> list[str | None]:
    """Parse a row of indices and values. A value that is left out is 0, or a nominal attribute's first value."""
    row: list[str | None] = [each.details[0] if each.kind == "nominal" else "0" for each in attributes]
    indices = tokens[::2]
    if len(tokens) % 2 or not all(index.isdecimal() and int(index) < len(row) for index in indices):
        raise EvoframeError(f"Line {line} must pair each value with an attribute's number, from 0 to {len(row) - 1}.")
    for index, token in zip(indices, tokens[1::2], strict=True):
        row[int(index)] = _parse_cell(token)
    return row


def _parse_cell(token: str) -> str | None:
    return None if token == "?" else _unquote(token)


def _convert_column(attribute: _Attribute, cells: pd.Series) -> pd.Series:
    column: Any
    if attribute.kind == "number":
        column = pd.to_numeric(cells, errors="coerce")
    elif attribute.kind == "date":
        date_format = _convert_date_format(attribute.details[0] if attribute.details else _ISO_DATE)
        column = pd.to_datetime(cells, format=date_format, errors="coerce", utc="%z" in date_format.lower())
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


def _convert_date_format(pattern: str) -> str:
    def field(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1] or "'"
        if match[2] not in _DATE_FIELDS:
            raise EvoframeError(f"The date format {pattern!r} has the letter {match[2]!r}, which cannot be read.")
        return _DATE_FIELDS.get(match[0], _DATE_FIELDS[match[2]])

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", field, pattern)
