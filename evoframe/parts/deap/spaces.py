"""Says which of DEAP's operators suit which genes. On the wrong kind they ruin the search without complaint."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from evoframe.errors import EvoframeError
from evoframe.parts.contracts import Encoding, EncodingTags
from evoframe.tasks.base import BaseTask
from evoframe.tasks.function import Task
from evoframe.tasks.spaces import Box, Named
from evoframe.tasks.variables import Integer

_FOR_ORDERS = ("cxOrdered", "cxPartialyMatched", "cxUniformPartialyMatched")
_KEEP_ORDERS = (*_FOR_ORDERS, "mutShuffleIndexes", "mutInversion")
_FOR_REALS = ("cxBlend", "cxSimulatedBinary", "cxSimulatedBinaryBounded", "mutGaussian", "mutPolynomialBounded")


def adapt_to_genes(
    name: str, operator: Callable[..., Any], encoding: Encoding, tasks: Sequence[BaseTask]
) -> Callable[..., Any]:
    """Return the operator of this name, or one that does its job on these genes. It is an error if none does."""
    tags = EncodingTags.of(encoding)
    is_real = encoding.lower.dtype.kind == "f"
    is_binary = not is_real and bool((encoding.upper <= 1).all()) and not tags.is_order
    if name == "mutFlipBit" and not is_binary:
        raise _refusal(name, "it needs genes that are bits", "Give the task space=ef.Bits(n)")
    if name in _FOR_ORDERS and (is_real or tags.bits):
        raise _refusal(name, "it needs a genome that is an order", "Give the task space=ef.Permutation(n)")
    if tags.is_order and name not in _KEEP_ORDERS:
        raise _refusal(name, "it would repeat numbers of an order", f"Use one of {', '.join(_KEEP_ORDERS)}")
    if name in _FOR_REALS and not is_real:
        raise _refusal(name, "it needs real genes", "For bits, use cxTwoPoint or cxUniform, and mutFlipBit")
    if name == "mutUniformInt" and is_real:
        return _adapt_uniform_int(operator, tasks)
    return operator


def _adapt_uniform_int(operator: Any, tasks: Sequence[BaseTask]) -> Callable[..., Any]:
    # Each whole number has an equal share of its gene, so a uniform gene is a uniform integer.
    settings = operator.keywords if isinstance(operator, partial) else {}
    for task in tasks:
        bounds = _integer_bounds(task)
        if bounds is None:
            raise _refusal(
                "mutUniformInt",
                f"not all variables of task {task.name!r} are integers on a plain scale",
                "Say integers=True, or use only ef.Integer",
            )
        for name, bound in zip(("low", "up"), bounds, strict=True):
            if np.any(np.resize(settings.get(name, bound), len(bound)) != bound):
                raise _refusal(
                    "mutUniformInt", f"its {name} is not the bound of task {task.name!r}", "Leave out low and up"
                )
    return partial(_redraw, **{name: value for name, value in settings.items() if name not in ("low", "up")})


def _integer_bounds(task: BaseTask) -> tuple[Any, Any] | None:
    match task.space if isinstance(task, Task) else None:
        case Box(lower=lower, upper=upper, integers=integers) if integers.all():
            return lower, upper
        case Named(variables=variables):
            plain = [each for each in variables.values() if isinstance(each, Integer) and not each.log]
            if len(plain) == len(variables):
                return [each.lower for each in plain], [each.upper for each in plain]
    return None


def _redraw(individual: Any, indpb: float) -> tuple[Any]:
    for place in range(len(individual)):
        if random.random() < indpb:
            individual[place] = random.random()
    return (individual,)


def _refusal(name: str, reason: str, remedy: str) -> EvoframeError:
    return EvoframeError(f"DEAP's {name} would be wrong here: {reason}. {remedy}.")
