"""Sets up the axes that all kinds of figure share, for costs of any size and sign."""

import math
import sys
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator

from evoframe.arrays import Reals

_LOG_RATIO = 100  # Values that span this much get a log scale.
_MOST_DECADES_ABOVE_ZERO = 40
_MOST_EXPONENT = 200  # matplotlib's arithmetic overflows near the ends of a float's range.


class _FiniteLogLocator(LogLocator):
    """Leaves out the ticks beyond the largest float, which matplotlib cannot label."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        with np.errstate(over="ignore"):
            return [tick for tick in super().tick_values(vmin, vmax) if tick < math.inf]


def fit_axis(axes: Axes, name: str, label: str, values: Reals, *, may_be_log: bool = True, ticks: int = 6) -> float:
    """Give the "x" or "y" axis a label, and a scale and limits that suit these values. Return the unit to draw them in.

    Values that span decades get a log scale, with room for an exact zero. The unit is 1 unless they are extreme.
    """
    axis, set_scale, set_limits = (getattr(axes, each.format(name)) for each in ("{}axis", "set_{}scale", "set_{}lim"))
    values = values[np.isfinite(values)]
    least, most = (values.min(), values.max()) if len(values) else (0, 1)
    smallest = values.min(where=values > 0, initial=math.inf)
    is_log = may_be_log and least >= 0 and most / _LOG_RATIO >= smallest
    exponent = math.floor(math.log10(max(-least, most) or 1))
    unit = 10.0 ** max(exponent, -300) if abs(exponent) > _MOST_EXPONENT and not (is_log and least) else 1.0
    axis.set_label_text(label if unit == 1 else f"{label} / {unit:g}", parse_math=False)
    if is_log and least:
        set_scale("log")
        axis.set_major_locator(_FiniteLogLocator(numticks=ticks))
    elif is_log:
        threshold = max(smallest / unit, most / unit / 10**_MOST_DECADES_ABOVE_ZERO)
        decades = math.log10(most / unit / threshold)
        set_scale("symlog", linthresh=10.0 ** math.floor(math.log10(threshold)), linscale=max(decades / 5, 1))
        axis.get_major_locator().set_params(numticks=ticks)
    axis.set_minor_locator(NullLocator())
    low, high = axis.get_transform().transform(np.array([least, most]) / unit)
    margin = (high - low) / 20 if high - low > 1e-12 * abs(high) else abs(high) / 10 or 1
    with np.errstate(over="ignore"):
        limits = axis.get_transform().inverted().transform(np.array([low - margin, high + margin]))
    floor = math.ulp(0) if is_log and least else -math.inf
    is_extreme = is_log and max(math.log10(most), -math.log10(smallest)) > _MOST_EXPONENT
    set_limits(limits.clip(floor, sys.float_info.max), auto=not is_extreme)
    return unit


def note_infeasible(axes: Axes) -> None:
    """Say in the middle of a panel why it is empty."""
    axes.text(0.5, 0.5, "no feasible solution", ha="center", va="center", transform=axes.transAxes)
