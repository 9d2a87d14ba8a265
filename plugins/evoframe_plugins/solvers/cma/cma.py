"""This is CMA-ES without bounds. Symbols and equation numbers are those of Hansen's tutorial (arXiv:1604.00772)."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Indices, Reals, empty

_DRIFT = 0.05  # The share of C that may change before it is decomposed again, which is most of the work.
SMALLEST_STEP, _LARGEST_STEP = 1e-18, 1.0
_WORST_CONDITION = 1e14


class Constants(NamedTuple):
    mu: int
    w: Reals
    mu_eff: float
    c_sigma: float
    d_sigma: float
    c_c: float
    c_1: float
    c_mu: float
    chi_n: float


def constants(n: int, size: int, is_active: bool, pace_1: float = 1, pace_mu: float = 1) -> Constants:
    """Return the tutorial's defaults. The paces multiply the two learning rates of C."""
    mu = size // 2
    raw = math.log(mu + 0.5) - np.log(np.arange(1, size + 1))  # (49)
    best, worst = raw[:mu], raw[mu:]
    mu_eff = float(best.sum() ** 2 / (best @ best))
    mu_eff_minus = float(worst.sum() ** 2 / (worst @ worst))

    c_sigma = (mu_eff + 2) / (n + mu_eff + 5)  # (55)
    d_sigma = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma  # (55)
    c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)  # (56)
    c_1 = pace_1 * 2 / ((n + 1.3) ** 2 + mu_eff)  # (57)
    c_mu = min(1 - c_1, pace_mu * 2 * (mu_eff - 1.75 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff))  # (58)

    alpha_mu = 1 + c_1 / c_mu  # (50)
    alpha_mu_eff = 1 + 2 * mu_eff_minus / (mu_eff + 2)  # (51)
    alpha_posdef = (1 - c_1 - c_mu) / (n * c_mu)  # (52)
    negative = -min(alpha_mu, alpha_mu_eff, alpha_posdef) * worst / worst.sum()
    w = np.append(best / best.sum(), negative if is_active else [])  # (53)

    chi_n = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))  # E‖N(0, I)‖
    return Constants(mu, w, mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu, chi_n)


@dataclass(kw_only=True)
class Cma:
    """Holds the normal distribution m + σ B D z, for C = B D² Bᵀ, and its last samples."""

    size: int
    """The population's size, λ."""
    is_active: bool
    """If so, samples come in mirrored pairs, the worse half shrinks C along itself, and c_μ is doubled."""
    m: Reals
    sigma: float
    C: Reals
    B: Reals
    D: Reals
    p_sigma: Reals
    p_c: Reals
    g: int = 0
    z: Reals = field(default_factory=empty)
    y: Reals = field(default_factory=empty)
    x: Reals = field(default_factory=empty)

    @classmethod
    def around(cls, m: Reals, sigma: float, size: int, is_active: bool = False) -> Self:
        n = len(m)
        C, B = cls.identity(n), cls.identity(n)
        p_sigma, p_c = np.zeros((2, n))
        return cls(size=size, is_active=is_active, m=m, sigma=sigma, C=C, B=B, D=np.ones(n), p_sigma=p_sigma, p_c=p_c)

    @staticmethod
    def identity(n: int) -> Reals:
        return np.eye(n)

    @cached_property
    def constants(self) -> Constants:
        return constants(len(self.m), self.size, is_active=self.is_active, pace_mu=2 if self.is_active else 1)

    @property
    def spread(self) -> float:
        """The root mean square of a sample's distance from the mean."""
        return self.sigma * math.sqrt(self.D @ self.D)

    @property
    def deviations(self) -> Reals:
        """Each gene's standard deviation, in units of σ."""
        return np.sqrt(self.C.diagonal())

    def rotate(self, z: Reals) -> Reals:
        """Return B z."""
        return z.dot(self.B.T)  # type: ignore[no-any-return]

    def colour(self, z: Reals) -> Reals:
        """Return B D z."""
        return self.rotate(z * self.D)

    def whiten(self, y: Reals) -> Reals:
        """Return D⁻¹ Bᵀ y."""
        return y.dot(self.B) / self.D  # type: ignore[no-any-return]

    def reshape(self, J: Reals) -> None:
        """Make C proportional to J Jᵀ, within reason, and keep the samples' volume."""
        B, D, _ = np.linalg.svd(J)
        D = np.maximum(D / D[0], 0.01)
        D /= math.exp(np.log(D).mean())
        self.C = (B * D**2) @ B.T
        self.decompose()

    def sample(self, rng: np.random.Generator) -> None:
        mirrored = self.constants.mu if self.is_active else 0
        self.z = np.empty((self.size, len(self.m)))
        rng.standard_normal(out=self.z[mirrored:])  # (38)
        np.negative(self.z[self.size - mirrored :], out=self.z[:mirrored])
        self.y = self.colour(self.z)  # (39)
        self.x = self.m + self.sigma * self.y  # (40)

    def inject(self, x: Reals) -> None:
        """Add points to the samples. A step far longer than a sample's would derail σ and C, so they see it cut."""
        n = len(self.m)
        longest = math.sqrt(n) + 2 * n / (n + 2)
        z = self.whiten((x - self.m) / self.sigma)
        z *= longest / np.maximum(np.sqrt((z * z).sum(axis=1, keepdims=True)), longest)
        self.z = np.concatenate((self.z, z))
        self.y = np.concatenate((self.y, self.colour(z)))
        self.x = np.concatenate((self.x, x))

    def update(self, ranking: Indices) -> None:
        """Update the distribution from the samples' rows, best first."""
        mu, w, mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu, chi_n = self.constants
        n = len(self.m)
        z = self.z.take(ranking[: len(w)], 0)
        y = self.y.take(ranking[: len(w)], 0)
        self.g += 1

        y_w = w[:mu].dot(y[:mu])  # (41)
        self.m = self.m + self.sigma * y_w  # (42)

        white_y_w = self.rotate(w[:mu].dot(z[:mu]))  # C^-½ y_w
        self.p_sigma = (1 - c_sigma) * self.p_sigma + math.sqrt(c_sigma * (2 - c_sigma) * mu_eff) * white_y_w  # (43)
        length = math.sqrt(self.p_sigma.dot(self.p_sigma))
        self.sigma *= math.exp(min(c_sigma / d_sigma * (length / chi_n - 1), 1))  # (44), by at most e

        h_sigma = length / math.sqrt(1 - (1 - c_sigma) ** (2 * self.g)) < (1.4 + 2 / (n + 1)) * chi_n
        self.p_c = (1 - c_c) * self.p_c + h_sigma * math.sqrt(c_c * (2 - c_c) * mu_eff) * y_w  # (45)

        w_o = w.copy()
        if self.is_active:
            w_o[mu:] *= n / np.maximum((z[mu:] * z[mu:]).sum(axis=1), 1e-300)  # (46)
        delta = (1 - h_sigma) * c_c * (2 - c_c)
        self.adapt(1 + c_1 * delta - c_1 - c_mu * w.sum(), w_o, y)

    def adapt(self, kept: float, w_o: Reals, y: Reals) -> None:
        c_1, c_mu = self.constants.c_1, self.constants.c_mu
        _adapt(self.C, kept, c_1, self.p_c, c_mu, (y.T * w_o).dot(y))
        if self.g % math.ceil(_DRIFT / (c_1 + c_mu)) == 0:
            self.decompose()

    def rescale(self, scale: float) -> float:
        """Give σ the scale that C is about to lose, so that neither drifts out of range in a long run."""
        self.p_c = self.p_c / math.sqrt(scale)
        self.sigma = min(max(self.sigma * math.sqrt(scale), SMALLEST_STEP), _LARGEST_STEP)
        return scale

    def decompose(self) -> None:
        variances, B = np.linalg.eigh(self.C)
        scale = self.rescale(float(variances[-1]))
        self.C = self.C / scale
        lift = max(1 / _WORST_CONDITION - variances[0] / scale, 0)
        self.C.flat[:: len(B) + 1] += lift
        self.B = np.ascontiguousarray(B)
        self.D = np.sqrt(variances / scale + lift)


@ef.kernel
def _adapt(C: Reals, kept: float, c_1: float, p_c: Reals, c_mu: float, rank_mu: Reals) -> None:
    """Update C in one pass, where NumPy would make four arrays."""
    for i in range(len(C)):
        for j in range(len(C)):
            C[i, j] = kept * C[i, j] + c_1 * p_c[i] * p_c[j] + c_mu * rank_mu[i, j]  # (47)
