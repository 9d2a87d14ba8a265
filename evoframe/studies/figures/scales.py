"""Where values go along an axis, and its ticks. matplotlib's own log axes take three times as long to draw."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from matplotlib.ticker import MaxNLocator

from evoframe.studies.report.samples import Reals

_LOG_RATIO = 100
_MOST_DECADES = 40
_MARGIN = 0.05


@dataclass
class Scale:
    """Linear, or logarithmic where the values span decades. Zero then has a place of its own, below the rest."""

    low: float
    high: float
    """The ends of the data, as placed."""
    is_log: bool = False
    zero: float | None = None

    @classmethod
    def of(cls, values: Reals, *, may_be_log: bool = True) -> Self:
        values = values[np.isfinite(values)]
        if not len(values):
            return cls(0, 1)
        least, most = float(values.min()), float(values.max())
        positive = values[values > 0]
        if not (may_be_log and least >= 0 and len(positive) and most / _LOG_RATIO >= positive.min()):
            spread = 0.0 if most - least > 1e-12 * abs(most) else abs(most) / 10 or 1
            return cls(least - spread, most + spread)
        low, high = math.log10(positive.min()), math.log10(most)
        if least > 0:
            return cls(low, high, is_log=True)
        low = max(low, high - _MOST_DECADES)
        zero = low - (high - low) / 5
        return cls(zero, high, is_log=True, zero=zero)

    @property
    def limits(self) -> tuple[float, float]:
        margin = _MARGIN * self.high - _MARGIN * self.low
        return self.low - margin, self.high + margin

    def place(self, values: Reals) -> Reals:
        """What is not finite stays so."""
        if not self.is_log:
            return values
        with np.errstate(divide="ignore", invalid="ignore"):
            places = np.where(np.isfinite(values), np.log10(values), values)
        return np.where(values == 0, self.low, np.maximum(places, np.where(np.isfinite(values), self.low, -np.inf)))

    def ticks(self, most: int) -> tuple[list[float], list[str]]:
        low, high = self.limits
        if not self.is_log:
            unit = 10.0 ** math.floor(math.log10(max(abs(low), abs(high), 1e-300)))
            locator = MaxNLocator(most, steps=[1, 2, 2.5, 5, 10], min_n_ticks=2)
            places = [round(tick, 13) * unit for tick in locator.tick_values(low / unit, high / unit)]
            places = [place for place in places if low <= place <= high]
            return places, _labels(places)
        if self.zero is not None:
            low, most = self.zero + (self.high - self.zero) / 6, most - 1
        locator = MaxNLocator(max(most, 1), integer=True, min_n_ticks=2)
        decades = [float(tick) for tick in locator.tick_values(low, high) if low <= tick <= high and tick % 1 == 0]
        labels = [f"1e{decade:+03.0f}" for decade in decades]
        return (decades, labels) if self.zero is None else ([self.zero, *decades], ["0", *labels])


def _labels(values: list[float]) -> list[str]:
    """With the fewest digits that give each value, to a hundredth of the gaps between them."""
    largest = max(map(abs, values), default=0)
    tolerance = (float(np.diff(sorted(values)).min()) if len(values) > 1 else largest) / 100
    kind = "f" if 1e-3 <= largest < 1e5 or largest == 0 else "e"
    for digits in range(16):
        labels = [f"{value + 0:.{digits}{kind}}" if value else "0" for value in values]
        if all(abs(float(label) - value) <= tolerance for label, value in zip(labels, values, strict=True)):
            break
    return labels
