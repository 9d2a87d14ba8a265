"""Classifiers' scores, from their tallies of mistakes or from their rows in order."""

import numpy as np
from numpy.typing import NDArray

from evoframe.jit import kernel

Reals = NDArray[np.float64]

TALLIED = ("accuracy", "balanced-accuracy", "f1")
ACCURACY, BALANCED_ACCURACY, F1 = range(len(TALLIED))


@kernel
def from_tallies(score: int, tallies: Reals, supports: Reals, only: int, scores: Reals) -> None:
    """`tallies` has each network's, from `strip_mistakes`, and `supports` has the weight of each class's rows.

    A score is the mean over the classes for which it is defined, or that of the class `only` if this is not negative.
    """
    width = len(tallies) // max(len(scores), 1)
    for member in range(len(scores)):
        own, gained, possible = tallies[member * width : (member + 1) * width], 0.0, 0.0
        for kind, support in enumerate(supports):
            if width == 2:  # One output: what it misses of one class is a false alarm of the other.
                misses, alarms = own[1 - kind], own[kind]
            else:
                misses, alarms = own[2 * kind], own[2 * kind + 1]
            hits = max(support - misses, 0.0)
            if score == ACCURACY:
                gained += hits
                possible += support
            elif score == BALANCED_ACCURACY and support:
                gained += hits / support
                possible += 1
            elif score == F1 and support + alarms and (only < 0 or kind == only):
                gained += 2 * hits / (hits + support + alarms)
                possible += 1
        scores[member] = np.nan if np.isnan(own[0]) else gained / possible if possible else 0


@kernel
def pack_for_sorting(outputs: NDArray[np.float32], packed: NDArray[np.int64]) -> None:
    """Integers in the order of the outputs, each with its row in the low bits. They sort faster than argsort runs."""
    for row in range(len(packed)):
        bits = np.int64(np.float32(outputs[row] + np.float32(0)).view(np.int32))  # The sum turns -0 into 0.
        packed[row] = (bits ^ (bits >> 31 & 0x7FFFFFFF)) << 32 | row


@kernel
def area_under_curve(packed: NDArray[np.int64], positives: Reals, negatives: Reals) -> float:
    """From the sorted rows, and each row's weight as a positive and as a negative. A tie counts half."""
    area = all_positives = below = tied_positives = tied_negatives = 0.0
    for place in range(len(packed)):
        row = packed[place] & 0xFFFFFFFF
        tied_positives += positives[row]
        tied_negatives += negatives[row]
        if place + 1 == len(packed) or packed[place + 1] >> 32 != packed[place] >> 32:
            area += tied_positives * (below + tied_negatives / 2)
            all_positives += tied_positives
            below += tied_negatives
            tied_positives = tied_negatives = 0.0
    return area / (all_positives * below)
