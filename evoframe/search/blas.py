"""Keeps BLAS on one thread while parts compute, since its last bits depend on the number of threads."""

import os
import sys
import threading
from collections.abc import Callable
from itertools import product
from typing import Any

from threadpoolctl import ThreadpoolController

Getter = Callable[[], int]
Setter = Callable[[int], object]


class _OneThread:
    """The limit is the whole process's, so of several runs on threads the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._modules = 0
        self._libraries: list[tuple[Getter, Setter]] = []
        self._limited: list[tuple[Setter, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._modules != len(sys.modules):  # An import may have brought another BLAS, as SciPy's does.
                libraries = ThreadpoolController().select(user_api="blas").lib_controllers
                self._libraries = list(map(_find_controls, libraries))
                self._modules = len(sys.modules)
            self._users += 1
            for get_threads, set_threads in self._libraries:
                if (threads := get_threads()) > 1:
                    self._limited.append((set_threads, threads))
                    set_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            while self._limited and not self._users:
                set_threads, threads = self._limited.pop()
                set_threads(threads)

    def renew_lock(self) -> None:
        self._lock = threading.Lock()


def _find_controls(library: Any) -> tuple[Getter, Setter]:
    """Return the functions that get and set a library's number of threads.

    OpenBLAS's own are called directly. From version 3.8, threadpoolctl gives its shared pool to the first thread that
    sets it, and ignores every other thread's limits from then on. The direct calls are also several times quicker.
    """
    if library.internal_api == "openblas" and library.threading_layer != "openmp":
        for prefix, suffix in product(("", "scipy_"), ("", "64_", "_64")):  # NumPy's and SciPy's builds rename them.
            names = [f"{prefix}openblas_{verb}_num_threads{suffix}" for verb in ("get", "set")]
            if hasattr(library.dynlib, names[0]):
                return library.dynlib[names[0]], library.dynlib[names[1]]
    return library.get_num_threads, library.set_num_threads


one_blas_thread = _OneThread()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=one_blas_thread.renew_lock)
