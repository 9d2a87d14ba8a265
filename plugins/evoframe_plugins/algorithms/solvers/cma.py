"""CMA-ES. Names and default values follow Hansen's tutorial (arXiv:1604.00772)."""

import math

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

MOST_GENES = 2000
_MARGIN = 0.05  # Within it, a sample outside the cube is judged as the nearest point inside.
_DRIFT = 0.05  # The share of C that may change before it is decomposed again, which is most of the work.
_SMALLEST_STEP, _LARGEST_STEP = 1e-18, 1.0
_WORST_CONDITION = 1e14


class Cma:
    """It samples mean + σ B D z, for C = B D² Bᵀ.

    If `eager`, samples come in mirrored pairs, the worse half shrinks C along itself, and C learns twice as fast.
    """

    def __init__(self, size: int, genes: int, sigma: float = 0.3, eager: bool = False) -> None:
        self.eager = eager
        self.restart(size, np.full(genes, 0.5), sigma)

    def restart(self, size: int, mean: Reals, sigma: float) -> None:
        n, self.size, self.mu = len(mean), size, size // 2
        weights = math.log(self.mu + 0.5) - np.log(np.arange(1, size + 1))
        best, worst = weights[: self.mu], weights[self.mu :]
        self.mu_eff = mu_eff = float(best.sum() ** 2 / (best @ best))
        self.c_sigma = (mu_eff + 2) / (n + mu_eff + 5)
        self.d_sigma = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + self.c_sigma
        self.c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
        self.c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
        self.c_mu = min(1 - self.c_1, (4 if self.eager else 2) * (mu_eff - 1.75 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff))
        negative_mass = min(
            1 + self.c_1 / self.c_mu,
            1 + 2 * worst.sum() ** 2 / (worst @ worst) / (mu_eff + 2),
            (1 - self.c_1 - self.c_mu) / (n * self.c_mu),
        )
        self.weights = np.append(best / best.sum(), -negative_mass * worst / worst.sum() if self.eager else [])

        self.mean, self.sigma, self.p_sigma, self.p_c = mean, sigma, np.zeros(n), np.zeros(n)
        self.C, self.B, self.D, self.generation = np.eye(n), np.eye(n), np.ones(n), 0
        self.z, self.steps, self.samples = np.empty((3, 0, n))
        """For each sample: its normal numbers, B D z, and the point itself."""
        self.ranking = np.empty(0, np.intp)

    @property
    def spread(self) -> float:
        """The root mean square of a sample's distance from the mean."""
        return self.sigma * math.sqrt(self.D @ self.D)

    def colour(self, z: Reals) -> Reals:
        return (z * self.D).dot(self.B.T)  # type: ignore[no-any-return]

    def whiten(self, steps: Reals) -> Reals:
        return steps.dot(self.B) / self.D  # type: ignore[no-any-return]

    def ask(self, rng: np.random.Generator, foreign: Reals | None = None) -> Reals:
        """`size` samples, and then any foreign points, all moved into the cube."""
        n = len(self.mean)
        mirrored = self.mu if self.eager else 0
        self.z = np.empty((self.size, n))
        rng.standard_normal(out=self.z[mirrored:])
        np.negative(self.z[self.size - mirrored :], out=self.z[:mirrored])
        self.steps = self.colour(self.z)
        self.samples = self.mean + self.sigma * self.steps
        if foreign is not None and len(foreign):
            # A step far longer than a sample's would derail σ and C, so they see it shortened (Hansen, 2011).
            z = self.whiten((foreign - self.mean) / self.sigma)
            longest = math.sqrt(n) + 2 * n / (n + 2)
            z *= longest / np.maximum(np.sqrt((z * z).sum(axis=1, keepdims=True)), longest)
            self.z, self.steps = np.concatenate((self.z, z)), np.concatenate((self.steps, self.colour(z)))
            self.samples = np.concatenate((self.samples, foreign))
        return np.minimum(np.maximum(self.samples, 0), 1)

    def tell(self, costs: Reals, rng: np.random.Generator) -> None:
        n, mu, c_sigma, c_c, c_1, c_mu = len(self.mean), self.mu, self.c_sigma, self.c_c, self.c_1, self.c_mu
        self.generation += 1
        self.ranking = np.lexsort((costs, _excess(self.samples)))
        rows, weights = self.ranking[: len(self.weights)], self.weights.copy()
        z, y = self.z.take(rows, 0), self.steps.take(rows, 0)
        y_w, z_w = weights[:mu].dot(y[:mu]), weights[:mu].dot(z[:mu])
        self.mean = np.minimum(np.maximum(self.mean + self.sigma * y_w, 0), 1)  # The margin is flat, and would trap it.

        self.p_sigma = (1 - c_sigma) * self.p_sigma + math.sqrt(c_sigma * (2 - c_sigma) * self.mu_eff) * self.B.dot(z_w)
        length = math.sqrt(self.p_sigma.dot(self.p_sigma) / n) / (1 - 1 / (4 * n) + 1 / (21 * n * n))
        self.sigma *= math.exp(min(c_sigma / self.d_sigma * (length - 1), 1))

        h_sigma = length / math.sqrt(1 - (1 - c_sigma) ** (2 * self.generation)) < 1.4 + 2 / (n + 1)
        self.p_c = (1 - c_c) * self.p_c + h_sigma * math.sqrt(c_c * (2 - c_c) * self.mu_eff) * y_w
        kept = 1 + c_1 * (not h_sigma) * c_c * (2 - c_c) - c_1 - c_mu * weights.sum()
        if self.eager:
            weights[mu:] *= n / np.maximum((z[mu:] * z[mu:]).sum(axis=1), 1e-300)
        _update(self.C, kept, c_1, self.p_c, c_mu, (y.T * weights).dot(y))
        if self.generation % math.ceil(_DRIFT / (c_1 + c_mu)) == 0:
            self._decompose()

    def _decompose(self) -> None:
        variances, B = np.linalg.eigh(self.C)
        scale = float(variances[-1])  # It moves from C to σ, so that neither drifts out of range in a long run.
        self.C, self.p_c = self.C / scale, self.p_c / math.sqrt(scale)
        self.sigma = min(max(self.sigma * math.sqrt(scale), _SMALLEST_STEP), _LARGEST_STEP)
        lift = max(1 / _WORST_CONDITION - variances[0] / scale, 0)
        self.C.flat[:: len(B) + 1] += lift
        self.B, self.D = np.ascontiguousarray(B), np.sqrt(variances / scale + lift)


@ef.kernel
def _update(C: Reals, kept: float, c_1: float, p_c: Reals, c_mu: float, rank_mu: Reals) -> None:
    """In one pass, where NumPy would make four arrays."""
    for i in range(len(C)):
        for j in range(len(C)):
            C[i, j] = kept * C[i, j] + c_1 * p_c[i] * p_c[j] + c_mu * rank_mu[i, j]


@ef.kernel(allocates=True, fastmath={"reassoc"})
def _excess(samples: Reals) -> Reals:
    """Each sample's squared distance beyond the margin. Those with any rank last."""
    excess = np.empty(len(samples))
    for row in range(len(samples)):
        total = 0.0
        for gene in range(samples.shape[1]):
            total += max(abs(samples[row, gene] - 0.5) - 0.5 - _MARGIN, 0.0) ** 2
        excess[row] = total
    return excess
