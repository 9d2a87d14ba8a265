"""Defines the classification benchmarks: UCI Machine Learning Repository tables (CC BY 4.0), and generated ones."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import evoframe as ef
from evoframe_plugins.arrays import Mask
from evoframe_plugins.problems.files import read_data_file

if TYPE_CHECKING:
    import pandas as pd

Hidden = Sequence[Sequence[int]]
Problem = Callable[..., Sequence[Any]]

REPOSITORY = "https://archive.ics.uci.edu/ml/machine-learning-databases"

# The networks of the MFEA-UDA thesis.
WIDE = ((6, 2), (6, 3), (6, 4))
NARROW = ((5, 2), (5, 3), (5, 4))
MGADNN_TEST_SHARE = 0.34
_VALIDATION_SHARE = 0.2  # The share of the training rows.
_LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


def table_problem(networks: Hidden = WIDE, test_share: float = 0.3) -> Callable[[Callable[[], pd.DataFrame]], Problem]:
    """Make a problem of a function that gives a table whose last column is the class."""

    def decorate(read: Callable[[], pd.DataFrame]) -> Problem:
        def problem(
            hidden: Hidden | None = networks,
            activation: str = "sigmoid",
            loss: str = "mse",
            test_share: float = test_share,
            validation_share: float | None = None,
            split: int = 0,
        ) -> Sequence[Any]:
            offers_rows = validation_share is None and hidden is not None
            if validation_share is None:
                validation_share = _VALIDATION_SHARE if hidden is None else 0
            ef.check_number("test_share", test_share, 0.01, 0.99)
            ef.check_number("validation_share", validation_share, 0, 0.99)
            ef.check_number("split", split, 0, 2**32 - 1, whole=True)
            parts = _split_and_scale(read(), {"test": test_share, "validation": validation_share}, split)
            X, y = parts.pop("train")
            tasks = ef.network_tasks(X, y, hidden, activation=activation, loss=loss, **parts)
            if offers_rows:
                train = replace(tasks[0].train, spare=_select_spare_rows(y, split))
                tasks = [replace(task, train=train) for task in tasks]
            return tasks

        problem.__doc__ = read.__doc__
        return problem

    return decorate


def _select_spare_rows(y: NDArray[Any], split: int) -> Mask:
    """Select every fifth row of each class, in a random order."""
    _, classes = np.unique(y, return_inverse=True)
    order = np.lexsort((np.random.default_rng(split).random(len(y)), classes))
    return np.asarray(order.argsort() % round(1 / _VALIDATION_SHARE) == 0)


def _split_and_scale(table: pd.DataFrame, shares: dict[str, float], split: int) -> dict[str, Any]:
    """Split by class, one-hot encode categories and min-max scale numbers, all fitted on the training rows."""
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

    parts = {"train": table.rename(columns=str)}
    for role, share in shares.items():
        if share:
            rest = parts["train"]
            parts["train"], parts[role] = train_test_split(
                rest, test_size=share, stratify=rest.iloc[:, -1], random_state=split
            )
    numbers = make_pipeline(SimpleImputer(strategy="median"), MinMaxScaler())
    categories = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    )
    columns = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=categories)
    columns.fit(parts["train"].iloc[:, :-1])
    return {role: (columns.transform(rows.iloc[:, :-1]), rows.iloc[:, -1].to_numpy()) for role, rows in parts.items()}


@table_problem(WIDE)
def breast_cancer() -> pd.DataFrame:
    """Diagnose 699 tumours of the original Wisconsin breast cancer table (W. Wolberg, O. Mangasarian)."""
    table = _read_uci("breast-cancer-wisconsin/breast-cancer-wisconsin.data", 11, {2: 458, 4: 241}, missing=16)
    return table.iloc[:, 1:]  # The first column is an id.


@table_problem(NARROW)
def ionosphere() -> pd.DataFrame:
    """Tell good radar returns from bad ones: 351 rows (V. Sigillito)."""
    return _read_uci("ionosphere/ionosphere.data", 35, {"g": 225, "b": 126})


@table_problem(WIDE)
def credit() -> pd.DataFrame:
    """Screen 690 applications for credit (J. R. Quinlan)."""
    return _read_uci(
        "credit-screening/crx.data", 16, {"+": 307, "-": 383}, missing=67, text=(0, 3, 4, 5, 6, 8, 9, 11, 12)
    )


@table_problem(test_share=MGADNN_TEST_SHARE)
def heart() -> pd.DataFrame:
    """Diagnose heart disease in the 270 patients of the Statlog table (R. Detrano)."""
    return _read_uci("statlog/heart/heart.dat", 14, {1: 150, 2: 120}, sep=r"\s+")


@table_problem(test_share=MGADNN_TEST_SHARE)
def blood() -> pd.DataFrame:
    """Predict whether a donor gave blood again: 748 rows (I-C. Yeh, K-J. Yang, T-M. Ting)."""
    return _read_uci("blood-transfusion/transfusion.data", 5, {0: 570, 1: 178}, skiprows=1)


def _read_uci(
    file: str, columns: int, classes: dict[Any, int], missing: int = 0, text: Collection[int] = (), **layout: Any
) -> pd.DataFrame:
    """Read a UCI table. Mirrors differ in their bytes, so it is checked by its counts and not by a checksum."""
    import pandas as pd

    def read(path: Path) -> pd.DataFrame:
        kinds = {column: object if column in text else float for column in range(columns - 1)}
        cells: pd.DataFrame = pd.read_csv(
            path, header=None, na_values="?", skipinitialspace=True, dtype=kinds, **layout
        )
        table = cells.dropna(how="all")
        found = table.shape[1], table.iloc[:, -1].value_counts().to_dict(), int(table.isna().sum().sum())
        if found != (columns, classes, missing):
            raise ValueError(f"it has {_describe(*found)}, not {_describe(columns, classes, missing)}")
        return table

    return read_data_file(f"{REPOSITORY}/{file}", read)


def _describe(columns: int, classes: dict[Any, int], missing: int) -> str:
    return f"{columns} columns, the class counts {classes!s:.80} and {missing} missing values"


def parity(bits: int, hidden: Hidden | None = WIDE, activation: str = "sigmoid", loss: str = "mse") -> Sequence[Any]:
    """Is the number of ones odd? All rows of 0s and 1s are for training. Name it with its bits, as in parity8."""
    ef.check_number("bits", bits, 1, 20, whole=True)
    places = np.arange(bits)[::-1]
    X = (np.arange(2**bits)[:, None] >> places) & 1
    return ef.network_tasks(X, X.sum(axis=1) % 2, hidden, activation=activation, loss=loss)


def final_boards() -> pd.DataFrame:
    """Tell whether x won, on the 958 final boards of Tic-tac-toe, as in D. Aha's UCI table."""
    import pandas as pd

    return pd.DataFrame(
        [(*board, "positive" if _has_won(board, "x") else "negative") for board in sorted(_play_all_games())]
    )


tic_tac_toe = table_problem(NARROW)(final_boards)


def _has_won(board: str, player: str) -> bool:
    return any(board[a] == board[b] == board[c] == player for a, b, c in _LINES)


def _play_all_games() -> set[str]:
    playing = {"b" * 9}
    ended = set()
    for player in "xoxoxoxox":
        boards = {board[:at] + player + board[at + 1 :] for board in playing for at in range(9) if board[at] == "b"}
        playing = {board for board in boards if not _has_won(board, player)}
        ended |= boards - playing
    return ended | playing


def _monk_table(rule: Callable[..., bool]) -> pd.DataFrame:
    """Label all 432 robots of S. Thrun's MONK's problems, whose six attributes are categories."""
    import pandas as pd

    robots = product(*(range(1, values + 1) for values in (3, 3, 2, 3, 4, 2)))
    return pd.DataFrame([(*map(str, robot), int(rule(*robot))) for robot in robots])


@table_problem(test_share=MGADNN_TEST_SHARE)
def monk1() -> pd.DataFrame:
    """Learn MONK-1: a1 = a2, or a5 = 1."""
    return _monk_table(lambda a1, a2, a3, a4, a5, a6: a1 == a2 or a5 == 1)


@table_problem(test_share=MGADNN_TEST_SHARE)
def monk2() -> pd.DataFrame:
    """Learn MONK-2: exactly two of the six attributes are 1."""
    return _monk_table(lambda *attributes: attributes.count(1) == 2)


@table_problem(test_share=MGADNN_TEST_SHARE)
def monk3() -> pd.DataFrame:
    """Learn MONK-3, without noise: a5 = 3 and a4 = 1, or a5 ≠ 4 and a2 ≠ 3."""
    return _monk_table(lambda a1, a2, a3, a4, a5, a6: (a5 == 3 and a4 == 1) or (a5 != 4 and a2 != 3))


@table_problem(test_share=MGADNN_TEST_SHARE)
def twonorm() -> pd.DataFrame:
    """Separate 7,400 rows from two unit Gaussians in 20 dimensions, whose means lie 4 apart (L. Breiman)."""
    return _two_gaussians(means=(2 / 20**0.5, -2 / 20**0.5), deviations=(1, 1))


@table_problem(test_share=MGADNN_TEST_SHARE)
def ringnorm() -> pd.DataFrame:
    """Separate 7,400 rows from two Gaussians in 20 dimensions, one inside the other (L. Breiman)."""
    return _two_gaussians(means=(0, 1 / 20**0.5), deviations=(2, 1))


def _two_gaussians(means: tuple[float, float], deviations: tuple[float, float]) -> pd.DataFrame:
    import pandas as pd

    labels = np.arange(7400) % 2
    noise = np.random.default_rng(1996).standard_normal((len(labels), 20))  # One table for everyone.
    X = np.take(means, labels)[:, None] + np.take(deviations, labels)[:, None] * noise
    return pd.DataFrame(X).assign(label=labels)
