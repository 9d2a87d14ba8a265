"""A report's tables as Markdown, LaTeX and HTML."""

import unicodedata
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import reduce
from html import escape

from evoframe.storage.escaping import for_latex, for_markdown
from evoframe.studies.tabulating import Table

_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0306\u0308\u030a\u030c\u0323\u0327", "`'^~u\"rvdc", strict=True))
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 1250px; margin: 2em auto; padding: 0 1em }
section { overflow-x: auto } h2 { margin: 1.6em 0 0.2em; font-size: 1.15em } p { color: #555; margin: 0.3em 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { padding: 0.25em 0.8em; text-align: left; white-space: nowrap } th { border-bottom: 1px solid #222 }
tbody tr:nth-child(even) { background: #f4f5f7 } img { max-width: 100%; display: block; margin: 1.5em 0 }
"""


def markdown(title: str, notes: Sequence[str], tables: Sequence[Table]) -> str:
    blocks = [f"# {for_markdown(title)}", *map(for_markdown, notes)]
    for table in tables:
        header, *rows = [f"| {' | '.join(map(for_markdown, row))} |" for row in table.rows]
        blocks += [f"## {for_markdown(table.title)}", for_markdown(table.caption)]
        blocks.append("\n".join([header, "|---" * len(table.rows[0]) + "|", *rows]))
    return "\n\n".join(blocks) + "\n"


def latex(title: str, notes: Sequence[str], tables: Sequence[Table]) -> str:
    """A whole document, on a page as wide as its widest table."""
    lines = [rf"\section*{for_latex(title)}", *(for_latex(note) + r"\par" for note in notes)]
    for table in tables:
        header, *rows = [" & ".join(map(for_latex, row)) + r" \\" for row in table.rows]
        lines += ["", rf"\subsection*{for_latex(table.title)}", for_latex(table.caption)]
        lines += [
            rf"\begin{{longtable}}[l]{{{'l' * len(table.rows[0])}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
        ]
        lines += [r"\bottomrule", r"\end{longtable}"]
    widths = [sum(max(map(len, column)) + 3 for column in zip(*table.rows, strict=True)) for table in tables]
    paper = min(max(max(widths, default=0) * 0.18 + 4, 21), 500)
    preamble = [
        r"\documentclass{article}",
        rf"\usepackage[paperwidth={paper:.0f}cm, paperheight=29.7cm, margin=2cm]{{geometry}}",
        r"\usepackage{booktabs,longtable}",
        r"\setlength{\parindent}{0pt}",
        r"\setcounter{LTchunksize}{1000}",  # So that one pass aligns the columns.
    ]
    # pdfLaTeX stops at a character that its fonts lack. Such a one shows as its code; LuaLaTeX needs none of this.
    for code in sorted({ord(sign) for line in lines for sign in line if not sign.isascii()}):
        preamble.append(
            rf"\ifdefined\DeclareUnicodeCharacter\DeclareUnicodeCharacter{{{code:04X}}}{{{_in_basic_fonts(chr(code))}}}\fi"
        )
    return "\n".join([*preamble, r"\begin{document}", *lines, r"\end{document}", ""])


def _in_basic_fonts(sign: str) -> str:
    letter, *accents = list(unicodedata.normalize("NFD", sign))
    if not letter.isascii() or not letter.isalpha() or not set(accents) <= set(_ACCENTS):
        return f"[U+{ord(sign):04X}]"
    return reduce(lambda text, accent: rf"\{_ACCENTS[accent]}{{{text}}}", accents, letter)


def html_table(table: Table) -> str:
    header, *rows = table.rows
    head = "".join(f"<th>{escape(cell)}</th>" for cell in header)
    body = "\n".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows)
    heading = f"<h2>{escape(table.title)}</h2><p>{escape(table.caption)}</p>"
    return f"<section>{heading}<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></section>"


def html(title: str, notes: Sequence[str], tables: Sequence[Table], pictures: Mapping[str, bytes]) -> str:
    """One page that needs no other file. `pictures` are PNG."""
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>'
    images = [
        f'<img alt="{escape(name)}" src="data:image/png;base64,{b64encode(png).decode()}">'
        for name, png in pictures.items()
    ]
    parts = [f"<h1>{escape(title)}</h1>", *(f"<p>{escape(note)}</p>" for note in notes), *map(html_table, tables)]
    return "\n".join([head, *parts, "<h2>Figures</h2>" * bool(images), *images, "</html>\n"])
