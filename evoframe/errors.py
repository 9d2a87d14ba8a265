"""These are the errors and the warning that evoframe raises, and the checks that word them."""

import difflib
import math
from collections.abc import Collection
from functools import partial
from numbers import Integral, Real
from typing import Any

_LARGEST = 1e300  # It leaves a float room for a product or two.


class EvoframeError(ValueError):
    """Something that a user or a plugin gave us is wrong. The message names the cause."""

    solution: Any = None
    """The input of an evaluation that failed: one solution, or the batch if it took several at once."""
    result: Any = None
    """The `ef.Result` so far, if the error ended a run. It is None if no evaluation had finished."""


class EvaluationError(EvoframeError):
    """An evaluation raised, hung or killed its process. `on_error="skip"` lets a run go on after these."""


class NewerFormatError(Exception):
    """A later release wrote the file."""


class PartError(EvoframeError):
    """A part broke its contract, as opposed to refusing what it was given."""


class EvoframeWarning(UserWarning):
    """Something went wrong that the run can live with."""


def check_number(
    name: str,
    value: object,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    whole: bool = False,
    optional: bool = False,
) -> None:
    """Refuse a setting unless it is a finite number from `low` to `high`, or else optional and None."""
    if optional and value is None:
        return
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if is_number and low <= value <= high and abs(value) <= _LARGEST:  # type: ignore[operator, arg-type]
        return
    limits = f" from {low:,} to {high:,}" if high < math.inf else f" of at least {low:,}" if low > -math.inf else ""
    raise EvoframeError(f"{name} must be a {'whole' if whole else 'finite'} number{limits}, not {value!r:.80}.")


def check_choice(what: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that is not among the choices, and say what would be right."""
    if value in list(choices):
        return
    names = [str(choice) for choice in choices]
    close = difflib.get_close_matches(str(value).lower(), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    offer = f"Choose from: {', '.join(names)}." if names else "There are none."
    raise EvoframeError(f"Unknown {what} {value!r}.{hint} {offer}")


def name_of(thing: object) -> str:
    thing = unwrap(thing)
    return str(getattr(thing, "__name__", type(thing).__name__))


def unwrap(thing: object) -> object:
    return thing.func if isinstance(thing, partial) else thing
