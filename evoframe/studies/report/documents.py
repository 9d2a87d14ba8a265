"""Writes a report as Markdown and as HTML."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from evoframe.storage.escaping import for_markdown
from evoframe.studies.report.table import Bold, Table

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; max-width: 1100px; margin: 2em auto; padding: 0 1em }
section { overflow-x: auto } h2 { margin: 1.6em 0 0.2em; font-size: 1.15em } p { color: #555; margin: 0.3em 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { padding: 0.25em 0.8em; text-align: left; vertical-align: top; max-width: 28em; overflow-wrap: break-word }
th { border-bottom: 1px solid #222; vertical-align: bottom } tbody tr:nth-child(even) { background: #f4f5f7 }
figure { display: inline-block; vertical-align: top; width: 490px; max-width: 100%; margin: 1em 2em 1em 0 }
img { width: 100% } figcaption { color: #555; font-size: 13px } nav { margin: 0.8em 0 } nav a { margin-right: 1em }
@media print { table { font-size: 8pt } figure { width: 88mm; margin: 0; break-inside: avoid } nav { display: none } }
"""


class RenderedFigure(NamedTuple):
    file: str
    """The PDF's path in the study's folder."""
    caption: str
    pdf: bytes
    png: bytes


def to_markdown(title: str, notes: Sequence[str], tables: Sequence[Table]) -> str:
    blocks = [f"# {for_markdown(title)}", *map(for_markdown, notes)]
    for table in tables:
        header, *rows = [f"| {' | '.join(map(_markdown_cell, row))} |" for row in table.rows]
        blocks += [f"## {for_markdown(table.title)}", for_markdown(table.caption)]
        blocks.append("\n".join([header, "|---" * len(table.rows[0]) + "|", *rows]))
    return "\n\n".join(blocks) + "\n"


def to_html(title: str, notes: Sequence[str], tables: Sequence[Table], figures: Sequence[RenderedFigure]) -> str:
    """Return the report as one page that needs no other file."""
    lines = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title><style>{_STYLE}</style>',
        f"<h1>{escape(title)}</h1>",
        *(f"<p>{escape(note)}</p>" for note in notes),
    ]
    links = [f'<a href="#{table.name}">{escape(table.title)}</a>' for table in tables]
    if figures:
        links.append('<a href="#figures">Figures</a>')
    lines.append(f"<nav>{' '.join(links)}</nav>")
    for table in tables:
        lines += [f'<div id="{table.name}">', *map(html_table, table.side_by_side()), "</div>"]
    if figures:
        lines += ['<h2 id="figures">Figures</h2>', *map(_html_figure, figures)]
    return "\n".join([*lines, "</html>\n"])


def html_table(table: Table) -> str:
    header, *rows = table.rows
    head = "".join(f"<th>{escape(cell)}</th>" for cell in header)
    body = "\n".join(f"<tr>{''.join(map(_html_cell, row))}</tr>" for row in rows)
    heading = f"<h2>{escape(table.title)}</h2><p>{escape(table.caption)}</p>"
    return f"<section>{heading}<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></section>"


def _markdown_cell(cell: str) -> str:
    return f"**{for_markdown(cell.strip())}**" if isinstance(cell, Bold) else for_markdown(cell)


def _html_cell(cell: str) -> str:
    return f"<td><b>{escape(cell)}</b></td>" if isinstance(cell, Bold) else f"<td>{escape(cell)}</td>"


def _html_figure(figure: RenderedFigure) -> str:
    image = f'<img alt="{escape(figure.caption)}" src="data:image/png;base64,{b64encode(figure.png).decode()}">'
    return f"<figure>{image}<figcaption>{escape(figure.caption)} <code>{figure.file}</code></figcaption></figure>"
