"""How a kernel offers its work to threads that are standing by, with no GIL and no sleeping in between.

Waking a thread from Python takes longer than a small population's whole evaluation. So a helper, once woken, polls a
board of a few integers for about a millisecond of its own time. A caller posts the address of its arguments there,
starts on the work itself, and at the end waits only for helpers that did join.
"""

import ctypes
import sys
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from evoframe.jit import inlined, pasted
from evoframe.networks.kernels.simd import Pointer, address, primitive

Board = NDArray[np.int64]

POSTERS, JOB, JOINED, SHIFT = range(4)
"""Callers that want the board; the posted address or 0; helpers at work; a number whose change sends them home."""
CALLER = -1
_POLLS = 2000

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield
binding.add_symbol("evoframe_yield", ctypes.cast(_yield, ctypes.c_void_p).value)


@primitive(types.void)
def _give_way(builder: Any) -> None:
    """Let any other thread have the core, so that polling costs a busy machine next to nothing."""
    builder.call(
        cgutils.get_or_insert_function(builder.module, ir.FunctionType(ir.IntType(32), []), "evoframe_yield"), []
    )


@primitive(types.int64)
def _add(builder: Any, cells: Pointer, index: Any, amount: Any) -> Any:
    """Atomically. It gives the value from before."""
    return builder.atomic_rmw("add", builder.gep(cells, [index]), amount, "seq_cst")


@primitive(types.int64)
def _read(builder: Any, cells: Pointer, index: Any) -> Any:
    return builder.load_atomic(builder.gep(cells, [index]), "seq_cst", 8)


@primitive(types.int64)
def _place(builder: Any, job: Any) -> Any:
    """The address of a copy on the calling kernel's stack."""
    return builder.ptrtoint(cgutils.alloca_once_value(builder, job), ir.IntType(64))


@primitive(lambda example, _: example)
def _fetch(builder: Any, example: Any, place: Any) -> Any:
    return builder.load(builder.inttoptr(place, example.type.as_pointer()))


@inlined
def claim(counters: NDArray[np.int64], index: int) -> int:
    """Take the next number, from 0, off a counter that threads share."""
    return _add(address(counters), index, 1)  # type: ignore[no-any-return]


@pasted  # So `work` is a constant, and the kernel can be cached.
def attend(work: Any, board: Board, shift: int, job: tuple[Any, ...]) -> None:
    """As the CALLER, run `work(job)` with any helpers. As a helper of a shift, join others' jobs of the same type.

    Each `work` takes its items with `claim`, so one that comes late just finds less to do. It is called in one
    place, so that it is compiled once.
    """
    cells = address(board)
    is_caller = shift == CALLER
    place = _place(job)
    is_poster = is_caller and _post(cells, place)
    polls = 0
    while polls < _POLLS:
        if not is_caller:
            place, polls = _join(cells, shift, polls)
            if not place:
                return
        was_wanted = work(_fetch(job, place))
        if is_caller:
            _withdraw(cells, place, is_poster)
            return
        _add(cells, JOINED, -1)
        polls = 0 if was_wanted else polls + 1
        _give_way()


@inlined
def _post(cells: Pointer, place: int) -> bool:
    """False means that another caller has the board, so that this one works alone."""
    is_first: bool = _add(cells, POSTERS, 1) == 0
    if is_first:
        _add(cells, JOB, place)
    return is_first


@inlined
def _withdraw(cells: Pointer, place: int, is_poster: bool) -> None:
    if is_poster:
        _add(cells, JOB, -place)
        while _read(cells, JOINED):
            _give_way()
    _add(cells, POSTERS, -1)


@inlined
def _join(cells: Pointer, shift: int, polls: int) -> tuple[int, int]:
    """The address of the next job, or 0 if none comes in time, and the polls so far."""
    while polls < _POLLS and _read(cells, SHIFT) == shift:
        if _read(cells, JOB):
            _add(cells, JOINED, 1)
            place = _read(cells, JOB)  # Only now is it sure to stay: its poster waits for all who have joined.
            if place:
                return place, polls
            _add(cells, JOINED, -1)
        polls += 1
        _give_way()
    return 0, polls
