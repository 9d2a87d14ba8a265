"""`evoframe export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from evoframe.cli.output import refuse_overwriting


def export(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="From `evoframe fit`, or `evoframe run --save`.")],
    file: Annotated[Path, Argument(help="The .onnx file to write.")],
) -> None:
    """Write a model with its preprocessing, or a policy, as ONNX, to run without evoframe."""
    from evoframe.estimators.model import load_model
    from evoframe.networks.policies.policy import is_policy_file, load_policy

    refuse_overwriting(model_file, file)
    load = load_policy if is_policy_file(model_file) else load_model
    load(model_file).export(file)
    print(f"Wrote {file}")
