"""Separable CMA-ES (Ros and Hansen, 2008) takes time and memory that are linear in the number of genes."""

from functools import cached_property

import numpy as np

from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.cma.cma import Cma, Constants, constants


class DiagonalCma(Cma):
    """C and B hold only their diagonals. With fewer numbers to learn, C can learn faster."""

    @staticmethod
    def identity(n: int) -> Reals:
        return np.ones(n)

    @cached_property
    def constants(self) -> Constants:
        pace = (len(self.m) + 2) / 3
        return constants(len(self.m), self.size, self.is_active, pace, pace)

    @property
    def deviations(self) -> Reals:
        return self.D

    def rotate(self, z: Reals) -> Reals:
        return z

    def whiten(self, y: Reals) -> Reals:
        return y / self.D

    def adapt(self, kept: float, w_o: Reals, y: Reals) -> None:
        C = kept * self.C + self.constants.c_1 * self.p_c**2 + self.constants.c_mu * w_o.dot(y * y)  # (47)
        self.C = np.maximum(C, self.C / 2)  # At this pace, negative weights could take a variance below zero.
        self.decompose()

    def decompose(self) -> None:
        self.C = np.maximum(self.C / self.rescale(self.C.max()), 1e-20)
        self.D = np.sqrt(self.C)
