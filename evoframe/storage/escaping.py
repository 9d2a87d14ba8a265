"""Users' text stays text in whatever we write it into."""

import re

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_HARMLESS = re.compile(r"[+-]((\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?)?")
_LATEX = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "−": "$-$",
    "≈": r"$\approx$",
}


def for_spreadsheet(label: object) -> str:
    """Quote text so that it never runs as a formula. A number or a lone sign is safe as it is."""
    text = str(label)
    return f"'{text}" if text.startswith(_FORMULA_STARTS) and not _HARMLESS.fullmatch(text) else text


def for_latex(text: str) -> str:
    # The braces keep a leading [ or * from joining the command before it.
    return "{" + _one_line(text).translate(str.maketrans(_LATEX)) + "}"


def for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _one_line(text))


def _one_line(text: str) -> str:
    return "".join(sign if sign.isprintable() else " " for sign in text)
