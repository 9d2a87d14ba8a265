"""The CEC 2017 multitask benchmark (Da, Ong, Feng, Qin, Gupta, Zhu, Ting, Tang and Yao, arXiv:1706.03470)."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import evoframe as ef
from evoframe_plugins.problems.files import read_data_file
from evoframe_plugins.problems.landscapes import Landscape

REPOSITORY = (
    "https://raw.githubusercontent.com/intLyc/MTO-Platform/8f1c5463c7db4307d8e83ee05c8cac230994a591"
    "/MTO/Problems/Multi-task/CEC17-MTSO/Tasks"
)
# The two functions, and the SHA-256 of the file of their shifts and rotations.
PROBLEMS = {
    "CI_HS": ("griewank", "rastrigin", "72ebe319f822d815407ee593846f3c00425070ed351edfca92e4219b09e6f825"),
    "CI_MS": ("ackley", "rastrigin", "f3956bfe9ea7e5d4929f7ce2c81dbf952fc20adabd0a719d92c21a73535ebf0e"),
    "CI_LS": ("ackley", "schwefel", "4b8db1b249d78316dc41b402ab85104b7a2a8ce30ea6297ad873748d6f72541d"),
    "PI_HS": ("rastrigin", "sphere", "b0a94619a0eaf4d4479e06e1a45bb98aac1de33511c9179943a90802247eb298"),
    "PI_MS": ("ackley", "rosenbrock", "040131ffab6941035a0e3bb8ad916ad15155d7478ab82ae73ac185ef299f9d4f"),
    "PI_LS": ("ackley", "weierstrass", "ae93581e8c424ce7f8e6811bccd383fb5476f8696f6f48da39aa1de7b43574a2"),
    "NI_HS": ("rosenbrock", "rastrigin", "81777400db62a4be9a1b104f588a0452eb9b04583471d0e9e4801afedc8a1cf2"),
    "NI_MS": ("griewank", "weierstrass", "d25fb90324bdcb860fbedca75b3a88e2efe9eaef2420e902e47c2a5b485f5ccc"),
    "NI_LS": ("rastrigin", "schwefel", "3e47e91959b014cc30e46e2ee14f2ce28146c7d1667c9ba117c971b39dbf8bb5"),
}
_INTERSECTIONS = {"C": "complete", "P": "partial", "N": "no"}
_SIMILARITIES = {"H": "high", "M": "medium", "L": "low"}


def loader(name: str) -> Callable[[], Sequence[ef.Task]]:
    def load() -> Sequence[ef.Task]:
        arrays = read_data_file(f"{REPOSITORY}/{name[:-1]}.mat", partial(read_matrices, checksum=checksum))
        tasks = []
        for number, function in enumerate((first, second), 1):
            shift = np.ravel(arrays.get(f"GO_Task{number}", np.zeros(50))).astype(np.float64)
            tasks.append(Landscape(function, shift, arrays.get(f"Rotation_Task{number}")).task())
        return tasks

    first, second, checksum = PROBLEMS[name]
    load.__doc__ = f"{first.title()} and {second.title()}, with {relation(name)}."
    return load


def relation(name: str) -> str:
    """What a name such as CI_HS says of its two tasks."""
    return f"{_INTERSECTIONS[name[0]]} intersection and {_SIMILARITIES[name[3]]} similarity"


def read_matrices(path: Path, checksum: str) -> Any:
    from scipy.io import loadmat

    if hashlib.sha256(path.read_bytes()).hexdigest() != checksum:
        raise ValueError("its checksum is wrong")
    return loadmat(path)
