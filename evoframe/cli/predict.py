"""`evoframe predict`."""

import csv
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from evoframe.cli import options
from evoframe.cli.output import print_notes
from evoframe.storage.escaping import for_spreadsheet


def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="From `evoframe fit`.")],
    file: Annotated[Path, Argument(help="Raw rows, with or without the target.")],
    header: options.Header = None,
    skip_lines: options.SkipLines = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    day_first: options.DayFirst = None,
    sheet: options.Sheet = None,
) -> None:
    """Print a prediction for each row as CSV, with each class's probability."""
    from evoframe.estimators.model import load_model
    from evoframe.tables.reading import Layout, read_table

    model = load_model(model_file)
    layout = Layout(header, skip_lines, separator, decimal, day_first, sheet)
    table = read_table(file, layout, model.names, model.spelling)
    print_notes(table.notes)
    spelling = model.spelling._replace(decimal=table.spelling.decimal)
    if day_first is not None:
        spelling = spelling._replace(day_first=day_first)
    outputs = model.outputs(table.frame if table.header else table.frame.to_numpy(), spelling)

    writer = csv.writer(sys.stdout, lineterminator="\n")
    if model.classes is None:
        writer.writerow(["prediction"])
        writer.writerows([amount] for amount in model.decide(outputs).tolist())
    else:
        writer.writerow(["prediction", *(f"probability_{label}" for label in model.classes)])
        for label, chances in zip(model.decide(outputs), model.probabilities(outputs).tolist(), strict=True):
            writer.writerow([for_spreadsheet(label), *(f"{chance:.6f}" for chance in chances)])
