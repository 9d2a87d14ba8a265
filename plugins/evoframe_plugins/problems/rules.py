"""Problems that a rule generates, so that they need no download."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

import evoframe as ef
from evoframe_plugins.problems.tables import NARROW, WIDE, Hidden, table_problem

if TYPE_CHECKING:
    import pandas as pd

_LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


def parity(
    bits: int, hidden: Hidden = WIDE, activation: str = "sigmoid", loss: str = "mse"
) -> Sequence[ef.NetworkTask]:
    """Is the number of ones odd? All rows of 0s and 1s are for training. Name it with its bits, as in parity8."""
    ef.check_number("bits", bits, 1, 20, whole=True)
    X = np.arange(2**bits)[:, None] >> np.arange(bits)[::-1] & 1
    return ef.network_tasks(X, X.sum(axis=1) % 2, hidden, activation=activation, loss=loss)


def final_boards() -> pd.DataFrame:
    """Did x win? The 958 final boards of Tic-tac-toe, as in D. Aha's UCI table."""
    import pandas as pd

    return pd.DataFrame([(*board, "positive" if _has_won(board, "x") else "negative") for board in sorted(_endings())])


tic_tac_toe = table_problem(NARROW)(final_boards)


def _has_won(board: str, player: str) -> bool:
    return any(board[a] == board[b] == board[c] == player for a, b, c in _LINES)


def _endings() -> set[str]:
    playing, ended = {"b" * 9}, set()
    for player in "xoxoxoxox":
        boards = {board[:at] + player + board[at + 1 :] for board in playing for at in range(9) if board[at] == "b"}
        playing = {board for board in boards if not _has_won(board, player)}
        ended |= boards - playing
    return ended | playing
