"""This Gaussian process models numbers and unordered choices (Rasmussen and Williams, 2006, chapter 2)."""

from typing import NamedTuple

import numpy as np

from evoframe_plugins.arrays import Indices, Reals

_NUGGET = 1e-4
_STEPS, _STEP_SIZE = 6, 0.25
_PRIOR = 0.3  # The weight that draws each log scale towards the mean of its kind.


class Designs(NamedTuple):
    numbers: Reals
    options: Indices
    """The place of each design's option in each choice."""

    def take(self, rows: Indices) -> "Designs":
        return Designs(self.numbers[rows], self.options[rows])

    def gaps(self, others: "Designs") -> Reals:
        """Return squared differences of numbers, and 1 where options differ, shaped (own, others, variables)."""
        squares = (self.numbers[:, None] - others.numbers) ** 2
        return np.concatenate((squares, self.options[:, None] != others.options), axis=2)


class GaussianProcess:
    """Its kernel is Matérn's 5/2 of r² = Σ exp(θᵢ) gapᵢ, for the `log_scales` θ."""

    def __init__(self, designs: Designs, values: Reals, log_scales: Reals) -> None:
        self.designs = designs
        self._centre = values.mean()
        self.values = values - self._centre
        self.log_scales = log_scales
        self._gaps = designs.gaps(designs)
        self._condition()

    def learn_scales(self) -> None:
        """Take a few steps up the marginal likelihood, whose slope is ½ tr((ααᵀ/s² - K⁻¹) ∂K/∂θ) (equation 5.9)."""
        kinds = np.split(np.arange(len(self.log_scales)), [self.designs.numbers.shape[1]])
        for _ in range(_STEPS):
            weights = (np.outer(self._alpha, self._alpha) / self._variance - self._inverse) * _matern_slope(self._r)
            slopes = np.exp(self.log_scales) * np.tensordot(weights, self._gaps) / 2
            for kind in filter(len, kinds):
                slopes[kind] -= _PRIOR * (self.log_scales[kind] - self.log_scales[kind].mean())
            self.log_scales = np.clip(self.log_scales + _STEP_SIZE * np.tanh(slopes), -6, 12)
            self._condition()

    def predict(self, designs: Designs) -> tuple[Reals, Reals]:
        """Return the mean and the standard deviation at each design (equations 2.25 and 2.26)."""
        k = _matern(np.sqrt(5 * designs.gaps(self.designs) @ np.exp(self.log_scales)))
        unexplained = np.maximum(1 - np.vecdot(k @ self._inverse, k), 0)
        return self._centre + k @ self._alpha, np.sqrt(self._variance * unexplained)

    def _condition(self) -> None:
        self._r = np.sqrt(5 * self._gaps @ np.exp(self.log_scales))
        self._inverse = np.linalg.inv(_matern(self._r) + _NUGGET * np.eye(len(self.values)))
        self._alpha = self._inverse @ self.values
        self._variance = max(float(self.values @ self._alpha) / len(self.values), 1e-300)


def _matern(r: Reals) -> Reals:
    """Return the kernel, given √5 times the distance."""
    return (1 + r + r**2 / 3) * np.exp(-r)


def _matern_slope(r: Reals) -> Reals:
    """Return the kernel's derivative by the squared distance."""
    return -5 / 6 * (1 + r) * np.exp(-r)
