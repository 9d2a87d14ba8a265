"""Writes tables as LaTeX: each as a float that needs only booktabs, and all of them as a document."""

import re
import unicodedata
from collections.abc import Sequence
from functools import reduce

from evoframe.storage.escaping import for_latex
from evoframe.studies.report.table import COLUMN_GAP, Bold, Table, text_width

_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0306\u0308\u030a\u030c\u0323\u0327", "`'^~u\"rvdc", strict=True))
_GREEK = re.compile(r"GREEK SMALL LETTER (?!OMICRON)([A-Z]+)")
_WORD_PIECE = re.compile(r"[\0-\u03ff]{1,12}(?:[\s,=/(._-]|$)|[\0-\u03ff]{1,12}|.")  # A line may break after each.
_PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper, margin=2.5cm]{geometry}
\usepackage{booktabs,float}
\floatplacement{table}{H}
\setlength{\parindent}{0pt}
\sloppy
\raggedbottom
\begin{document}"""


def to_document(title: str, notes: Sequence[str], tables: Sequence[Table]) -> str:
    paragraphs = [_escape(note) + r"\par\smallskip" for note in notes]
    opening = [_PREAMBLE, rf"\section*{_escape(title)}", *paragraphs, ""]
    return "\n".join([*opening, *map(to_float, tables), r"\end{document}", ""])


def to_float(table: Table) -> str:
    widths = table.widths
    header, *body = ["  " + " & ".join(map(_cell, row, widths)) + r" \\" for row in table.rows]
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption[{_escape(table.title)}]{_escape(f'{table.title}. {table.caption}')}",
        rf"\label{{tab:{table.name}}}",
        r"\smallskip",
        r"\fontsize{8}{9.5}\selectfont",
        r"\renewcommand{\bfdefault}{b}% A bold that is no wider than the rest.",
        rf"\setlength{{\tabcolsep}}{{{COLUMN_GAP / 2:g}pt}}",
        rf"\begin{{tabular}}{{@{{}}{'l' * len(widths)}@{{}}}}",
        r"  \toprule",
        header,
        r"  \midrule",
        *body,
        r"  \bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _cell(cell: str, width: float) -> str:
    wraps = text_width(cell) > width
    text = r"\allowbreak".join(map(_escape, _WORD_PIECE.findall(cell))) if wraps else _escape(cell)
    if isinstance(cell, Bold):
        text = rf"\textbf{{{text}}}" if wraps else rf"\textbf{text}"
    return rf"\parbox[t]{{{width:.1f}pt}}{{\raggedright\strut{text}\strut}}" if wraps else text


def _escape(text: str) -> str:
    return re.sub(r"[^\x00-\x7f]", lambda match: _in_basic_fonts(match[0]), for_latex(text))


def _in_basic_fonts(sign: str) -> str:
    """Spell a character for pdfLaTeX, which stops at one that its fonts lack. As a last resort, give its code."""
    letter, *accents = list(unicodedata.normalize("NFD", sign))
    if letter.isascii() and letter.isalpha() and set(accents) <= set(_ACCENTS):
        return reduce(lambda text, accent: rf"\{_ACCENTS[accent]}{{{text}}}", accents, letter)
    if "α" <= sign <= "ω" and (greek := _GREEK.fullmatch(unicodedata.name(sign))):
        return f"$\\{greek[1].lower().replace('lamda', 'lambda')}$"  # Unicode spells it so.
    return rf"\ifdefined\Umathcode {sign}\else [U+{ord(sign):04X}]\fi{{}}"  # LuaLaTeX and XeLaTeX define it.
