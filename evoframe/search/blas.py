"""Keeps BLAS on one thread while parts compute, since its last bits depend on the number of threads."""

import os
import sys
import threading
from typing import Any

from threadpoolctl import ThreadpoolController


class _OneThread:
    """The limit is the whole process's, so of several runs on threads the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._modules = 0
        self._libraries: list[Any] = []
        self._limited: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if self._modules != len(sys.modules):  # An import may have brought another BLAS, as SciPy's does.
                self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
                self._modules = len(sys.modules)
            self._users += 1
            for library in self._libraries:
                threads = library.num_threads
                if threads > 1:
                    self._limited.append((library, threads))
                    library.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            while self._limited and not self._users:
                library, threads = self._limited.pop()
                library.set_num_threads(threads)

    def renew_lock(self) -> None:
        self._lock = threading.Lock()


one_blas_thread = _OneThread()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=one_blas_thread.renew_lock)
