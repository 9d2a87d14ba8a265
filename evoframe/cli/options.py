"""The options that override what reading a table would guess."""

from typing import Annotated

from typer import Option

_PANEL = "Reading (each is guessed if left out)"

Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether the first row holds names.", rich_help_panel=_PANEL)
]
SkipLines = Annotated[int | None, Option(min=0, help="Lines above the table.", rich_help_panel=_PANEL)]
Separator = Annotated[
    str | None,
    Option(
        help="One character, or 'tab'.",
        parser=lambda text: "\t" if text in ("tab", r"\t") else text,
        metavar="CHAR",
        rich_help_panel=_PANEL,
    ),
]
Decimal = Annotated[str | None, Option(help="The decimal mark: . or ,", metavar="CHAR", rich_help_panel=_PANEL)]
DayFirst = Annotated[
    bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.", rich_help_panel=_PANEL)
]
Sheet = Annotated[str | None, Option(help="Of a workbook.", rich_help_panel=_PANEL)]
