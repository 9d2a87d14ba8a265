"""These kernels keep a sorted non-dominated set: its points are the columns of a table, sorted by the first row.

A point weakly dominates another if it is no worse in any objective.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from evoframe.arrays import Indices, Reals
from evoframe.jit import inlined, kernel

_BLOCK = 64  # Points that are screened at once, without a branch.


@kernel
def admit(
    points: Reals,
    violations: Reals,
    start: int,
    members: Reals,
    slots: Indices,
    count: int,
    pruned: Reals,
    ideal: Reals,
    taken: Indices,
) -> tuple[int, int]:
    """Try the rows of `points` from `start` on, until the members are full. Return their number, and the next row.

    `taken` gets the slot of each row that is admitted. A later row may get the same one.
    """
    for row in range(start, len(points)):
        if count == len(slots):
            return count, row
        point = points[row]
        place = _find_place(point, members, count)
        if violations[row] > 0 or _is_dominated(point, members, place):
            continue
        while place and members[0, place - 1] == point[0]:
            place -= 1
        left = _drop_members(point, members, slots, place, count)
        if left == count and _is_dominated(point, pruned, _find_place(point, pruned, pruned.shape[1])):
            continue
        taken[row] = slots[left]
        _shift(members, slots, place, place + 1, left - place)
        slots[place], count = taken[row], left + 1
        for objective in range(len(point)):
            members[objective, place] = point[objective]
            ideal[objective] = min(ideal[objective], point[objective])
    return count, len(points)


@kernel
def drop_dominated(pruned: Reals, members: Reals, count: int) -> int:
    """Move the pruned points that no member and no earlier one weakly dominates to the front, and count them."""
    kept = place = 0
    for at in range(pruned.shape[1]):
        point = pruned[:, at]
        while place < count and members[0, place] <= point[0]:
            place += 1
        if not (_is_dominated(point, members, place) or _is_dominated(point, pruned, kept)):
            for objective in range(len(point)):
                pruned[objective, kept] = point[objective]
            kept += 1
    return kept


@inlined
def _find_place(point: Reals, others: Reals, count: int) -> int:
    """Count the others whose first cost is no higher."""
    low = 0
    while count > 1:
        half = count // 2
        low += half * (others[0, low + half - 1] <= point[0])
        count -= half
    return low + (count > 0 and others[0, low] <= point[0])


@inlined
def _is_dominated(point: Reals, others: Reals, place: int) -> bool:
    """Say whether one of the others before `place` weakly dominates the point."""
    if len(point) == 2:  # The last of them is the lowest in the second objective.
        return bool(place > 0 and others[1, place - 1] <= point[1])
    for end in range(place, 0, -_BLOCK):  # noqa: SIM110  # numba compiles no generator.
        if _find_dominating(point, others, max(end - _BLOCK, 0), end, 1) < end:
            return True
    return False


@inlined
def _drop_members(point: Reals, members: Reals, slots: Indices, place: int, count: int) -> int:
    """Drop the members from `place` on that the point weakly dominates, and return the number that are left."""
    while place < count:
        end = place + 1 if len(point) == 2 else min(place + _BLOCK, count)
        place = _find_dominating(point, members, place, end, -1)
        if place < end:
            count, freed = count - 1, slots[place]
            _shift(members, slots, place + 1, place, count - place)
            slots[count] = freed
        elif len(point) == 2:
            break
    return count


@inlined
def _find_dominating(point: Reals, others: Reals, start: int, end: int, sign: int) -> int:
    """Find the first in a block that weakly dominates the point, apart from the first objective, or return `end`.

    With a `sign` of -1, find the first that the point weakly dominates.
    """
    seconds, lasts = others[1, start:end], others[-1, start:end]
    second, last, hits = sign * point[1], sign * point[-1], 0
    for at in range(len(seconds)):
        hits += (sign * seconds[at] <= second) & (sign * lasts[at] <= last)
    for at in range(start, end if hits else start):
        objective = 1
        while objective < len(point) and sign * others[objective, at] <= sign * point[objective]:
            objective += 1
        if objective == len(point):
            return at
    return end


@inlined
def _shift(members: Reals, slots: Indices, source: int, target: int, count: int) -> None:
    for objective in range(len(members)):
        _move(members[objective], source, target, count)
    _move(slots, source, target, count)


@intrinsic  # type: ignore[untyped-decorator]
def _move(typing: Any, values: Any, source: Any, target: Any, count: Any) -> Any:
    """Call C's memmove within a contiguous array of 8-byte items. numba's slices would copy twice, item by item."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(values)(context, builder, arguments[0]).data
        cgutils.raw_memmove(
            builder, builder.gep(data, [arguments[2]]), builder.gep(data, [arguments[1]]), arguments[3], 8
        )

    return types.void(values, types.intp, types.intp, types.intp), emit
