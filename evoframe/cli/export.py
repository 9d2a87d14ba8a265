"""`evoframe export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from evoframe.cli.output import refuse_overwriting


def export(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="From `evoframe fit`.")],
    file: Annotated[Path, Argument(help="The .onnx file to write.")],
) -> None:
    """Write a model as ONNX, with its preprocessing, to run without evoframe."""
    from evoframe.estimators.model import load_model

    refuse_overwriting(model_file, file)
    load_model(model_file).export(file)
    print(f"Wrote {file}")
