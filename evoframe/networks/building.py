"""`ef.network_tasks` turns a user's arrays into tasks."""

from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import ArrayLike, NDArray

from evoframe.errors import EvoframeError
from evoframe.networks.architecture import Architecture
from evoframe.networks.rows import Rows, as_rows, column_names, find_classes, match_columns
from evoframe.networks.scores import Loss, check_loss, positive_class
from evoframe.networks.task import NetworkTask, OpenNetworkTask
from evoframe.tasks.base import as_tasks

Hidden = Iterable[int | Sequence[int]]


def network_tasks(
    X: ArrayLike,
    y: ArrayLike,
    hidden: Hidden | None,
    *,
    activation: str = "sigmoid",
    loss: Loss = "mse",
    output: str | None = None,
    regression: bool | None = None,
    weights: ArrayLike | None = None,
    validation: tuple[ArrayLike, ...] | None = None,
    test: tuple[ArrayLike, ...] | None = None,
    device: str = "cpu",
) -> list[Any]:
    """Make a task for each entry of `hidden`, such as `[(6, 2), (6, 3)]`, all on the same rows, used as given.

    `hidden=None` gives one task whose architecture is evolved too.
    `validation` and `test` are `(X, y)` or `(X, y, weights)`. The best network is picked on the validation
    rows, if any. Test rows are only scored. Unless `regression` says otherwise, text, two values or
    up to 20 whole numbers in `y` are classes.

    `loss` is "mse" or "cross-entropy", which trainers can follow, or else "mae", a score to maximise ("accuracy",
    "balanced-accuracy", "f1" or "auc"), or your own `loss(targets, outputs)`, which gives a cost.
    `device="cuda"` evaluates populations on an NVIDIA GPU.
    """
    classes = find_classes(y, regression)
    train = as_rows("", X, y, weights, classes=classes)
    held_out = {
        role: _held_out(role, arrays, train, classes, column_names(X))
        for role, arrays in [("validation", validation), ("test", test)]
    }
    inputs, outputs = train.X.shape[1], train.targets.shape[1]
    check_loss(loss, classes, {"training": train, **held_out})
    default_output = _default_output(loss, classes, outputs)
    if loss == "cross-entropy" and (classes is None or output not in (None, default_output)):
        raise EvoframeError(
            "Cross-entropy needs classes, and a sigmoid output for two or a softmax for more. Use loss='mse'."
        )
    shapes = [
        Architecture((inputs, *widths, outputs), activation, output or default_output)
        for widths in hidden_widths([()] if hidden is None else hidden)
    ]
    shared: dict[str, Any] = {"loss": loss, "classes": classes, "features": column_names(X), "train": train, **held_out}
    shared["positive"] = positive_class(classes, train.y[train.counted])
    if hidden is None:
        task = OpenNetworkTask(name=f"{inputs}-?-{outputs}", activation=activation, output=shapes[0].output, **shared)
        return list(as_tasks(task, device))
    return [NetworkTask(name=str(shape), architecture=shape, **shared).on_device(device) for shape in shapes]


def _default_output(loss: Loss, classes: NDArray[Any] | None, outputs: int) -> str:
    if classes is None:
        return "identity"
    return "sigmoid" if outputs == 1 or loss in ("mse", "mae") else "softmax"


def hidden_widths(hidden: Hidden) -> list[tuple[int, ...]]:
    entries = [] if isinstance(hidden, str) or not isinstance(hidden, Iterable) else list(hidden)
    nested = [entry for entry in entries if isinstance(entry, Iterable)]
    if not entries or (len(entries) > 1 and len(nested) < len(entries)):
        raise EvoframeError(
            f"hidden must list each task's hidden widths, not {hidden!r}. "
            "[(6, 2)] is one network of two hidden layers; [(6,), (2,)] is two networks."
        )
    return [tuple(entry) if isinstance(entry, Iterable) else (entry,) for entry in entries]


def _held_out(
    role: str,
    arrays: tuple[ArrayLike, ...] | None,
    train: Rows,
    classes: NDArray[Any] | None,
    features: list[Any] | None,
) -> Rows | None:
    if arrays is None:
        return None
    if not isinstance(arrays, tuple | list) or len(arrays) not in (2, 3):
        raise EvoframeError(f"{role} must be (X, y) or (X, y, weights).")
    rows = as_rows(f"{role} ", match_columns(f"{role} X", arrays[0], features), *arrays[1:], classes=classes)
    for name, found, wanted in ("X", rows.X, train.X), ("y", rows.targets, train.targets):
        if found.shape[1] != wanted.shape[1]:
            raise EvoframeError(f"{role} {name} has {found.shape[1]} columns, and {name} has {wanted.shape[1]}.")
    return rows
