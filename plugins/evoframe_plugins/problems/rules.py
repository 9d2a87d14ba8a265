"""Problems that a rule generates, so that they need no download."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

import evoframe as ef
from evoframe_plugins.problems.tables import MGADNN_TEST_SHARE, NARROW, WIDE, Hidden, table_problem

if TYPE_CHECKING:
    import pandas as pd

_LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


def parity(bits: int, hidden: Hidden | None = WIDE, activation: str = "sigmoid", loss: str = "mse") -> Sequence[Any]:
    """Is the number of ones odd? All rows of 0s and 1s are for training. Name it with its bits, as in parity8."""
    ef.check_number("bits", bits, 1, 20, whole=True)
    places = np.arange(bits)[::-1]
    X = (np.arange(2**bits)[:, None] >> places) & 1
    return ef.network_tasks(X, X.sum(axis=1) % 2, hidden, activation=activation, loss=loss)


def final_boards() -> pd.DataFrame:
    """Did x win? The 958 final boards of Tic-tac-toe, as in D. Aha's UCI table."""
    import pandas as pd

    return pd.DataFrame([(*board, "positive" if _has_won(board, "x") else "negative") for board in sorted(_endings())])


tic_tac_toe = table_problem(NARROW)(final_boards)


def _has_won(board: str, player: str) -> bool:
    return any(board[a] == board[b] == board[c] == player for a, b, c in _LINES)


def _endings() -> set[str]:
    playing = {"b" * 9}
    ended = set()
    for player in "xoxoxoxox":
        boards = {board[:at] + player + board[at + 1 :] for board in playing for at in range(9) if board[at] == "b"}
        playing = {board for board in boards if not _has_won(board, player)}
        ended |= boards - playing
    return ended | playing


def monk_table(rule: Callable[..., bool]) -> pd.DataFrame:
    """All 432 robots of S. Thrun's MONK's problems, with six attributes as categories."""
    import pandas as pd

    robots = product(*(range(1, values + 1) for values in (3, 3, 2, 3, 4, 2)))
    return pd.DataFrame([(*map(str, robot), int(rule(*robot))) for robot in robots])


@table_problem(test_share=MGADNN_TEST_SHARE)
def monk1() -> pd.DataFrame:
    """MONK-1: a1 = a2, or a5 = 1."""
    return monk_table(lambda a1, a2, a3, a4, a5, a6: a1 == a2 or a5 == 1)


@table_problem(test_share=MGADNN_TEST_SHARE)
def monk2() -> pd.DataFrame:
    """MONK-2: exactly two of the six attributes are 1."""
    return monk_table(lambda *attributes: attributes.count(1) == 2)


@table_problem(test_share=MGADNN_TEST_SHARE)
def monk3() -> pd.DataFrame:
    """MONK-3, without noise: a5 = 3 and a4 = 1, or a5 ≠ 4 and a2 ≠ 3."""
    return monk_table(lambda a1, a2, a3, a4, a5, a6: (a5 == 3 and a4 == 1) or (a5 != 4 and a2 != 3))


@table_problem(test_share=MGADNN_TEST_SHARE)
def twonorm() -> pd.DataFrame:
    """L. Breiman's twonorm: 7,400 rows from two unit Gaussians in 20 dimensions, whose means lie 4 apart."""
    return _two_gaussians(means=(2 / 20**0.5, -2 / 20**0.5), deviations=(1, 1))


@table_problem(test_share=MGADNN_TEST_SHARE)
def ringnorm() -> pd.DataFrame:
    """L. Breiman's ringnorm: 7,400 rows from two Gaussians in 20 dimensions, one inside the other."""
    return _two_gaussians(means=(0, 1 / 20**0.5), deviations=(2, 1))


def _two_gaussians(means: tuple[float, float], deviations: tuple[float, float]) -> pd.DataFrame:
    import pandas as pd

    labels = np.arange(7400) % 2
    noise = np.random.default_rng(1996).standard_normal((len(labels), 20))  # One table for everyone.
    X = np.take(means, labels)[:, None] + np.take(deviations, labels)[:, None] * noise
    return pd.DataFrame(X).assign(label=labels)
