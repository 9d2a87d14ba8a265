"""Any number of shifted and rotated functions, as related as one likes."""

from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.problems.landscapes import FUNCTIONS, Landscape

_MOST_NUMBERS = 2 * 10**8  # In all the tasks' matrices: 1.6 GB.


def generated(
    count: int = 2,
    dimension: int | Sequence[int] = 50,
    relatedness: float = 0.5,
    functions: str | Sequence[str] | None = None,
    rotated: bool = True,
    condition: float = 1,
    seed: int = 0,
) -> Sequence[ef.Task]:
    """Shifted and rotated functions, whose optima and axes are independent at relatedness 0 and equal at 1.

    Tasks take the dimensions and the functions in turn. `condition` stretches the curvatures by that ratio.
    """
    from scipy.special import ndtr

    ef.check_number("count", count, 1, 1000, whole=True)
    ef.check_number("relatedness", relatedness, 0, 1)
    ef.check_number("condition", condition, 1, 1e12)
    ef.check_number("seed", seed, 0, whole=True)
    ef.check_choice("rotated", rotated, (True, False))
    rng = np.random.default_rng(seed)
    names = np.ravel(rng.permutation(list(FUNCTIONS)) if functions is None else functions).tolist()
    sizes = np.ravel(dimension).tolist()
    for name in names or [functions]:
        ef.check_choice("function", name, FUNCTIONS)
    largest = min(int((_MOST_NUMBERS / count) ** 0.5), 5000)
    for size in sizes or [dimension]:
        ef.check_number("dimension", size, 2, largest, whole=True)

    def related(common: Reals) -> Reals:
        """Standard normal numbers, correlated between any two tasks by `relatedness`."""
        return np.sqrt(relatedness) * common + np.sqrt(1 - relatedness) * rng.standard_normal(common.shape)  # type: ignore[no-any-return]

    recipe = [sizes, float(relatedness), bool(rotated), float(condition), int(seed), functions is None]
    place = rng.standard_normal(max(sizes))
    axes = rng.standard_normal((max(sizes),) * 2)
    tasks = []
    for number, (name, size) in enumerate(islice(zip(cycle(names), cycle(sizes)), count), 1):
        shares = ndtr(related(place[:size]))  # Uniform in [0, 1].
        optimum = FUNCTIONS[name].bound * (1.6 * shares - 0.8)  # In the middle 80% of the box.
        rotation = _orthogonal(related(axes[:size, :size])) if rotated else np.eye(size)
        matrix = np.geomspace(1, condition, size)[:, None] ** 0.5 * rotation
        shift = optimum - np.linalg.solve(matrix, np.full(size, FUNCTIONS[name].optimum))
        landscape = Landscape(name, shift, matrix if rotated or condition > 1 else None)
        # Known by its settings, since the matrices' last bits differ between processors.
        version = f"{name} {number} of {recipe}"
        tasks.append(landscape.task(f"{name} {number}" if count > len(set(names)) else name, version))
    return tasks


def _orthogonal(normal: Reals) -> Reals:
    q, r = np.linalg.qr(normal)
    return q * np.sign(r.diagonal())  # type: ignore[no-any-return]  # These signs make it uniform, and continuous.
