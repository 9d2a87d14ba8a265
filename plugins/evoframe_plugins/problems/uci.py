"""Tables of the UCI Machine Learning Repository (CC BY 4.0)."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evoframe_plugins.problems.files import read_data_file
from evoframe_plugins.problems.tables import MGADNN_TEST_SHARE, NARROW, WIDE, table_problem

if TYPE_CHECKING:
    import pandas as pd

REPOSITORY = "https://archive.ics.uci.edu/ml/machine-learning-databases"


@table_problem(WIDE)
def breast_cancer() -> pd.DataFrame:
    """Wisconsin breast cancer, original: 699 rows (W. Wolberg, O. Mangasarian)."""
    table = _read("breast-cancer-wisconsin/breast-cancer-wisconsin.data", 11, {2: 458, 4: 241}, missing=16)
    return table.iloc[:, 1:]  # The first column is an id.


@table_problem(NARROW)
def ionosphere() -> pd.DataFrame:
    """Good and bad radar returns: 351 rows (V. Sigillito)."""
    return _read("ionosphere/ionosphere.data", 35, {"g": 225, "b": 126})


@table_problem(WIDE)
def credit() -> pd.DataFrame:
    """Credit screening: 690 applications (J. R. Quinlan)."""
    return _read("credit-screening/crx.data", 16, {"+": 307, "-": 383}, missing=67, text=(0, 3, 4, 5, 6, 8, 9, 11, 12))


@table_problem(test_share=MGADNN_TEST_SHARE)
def heart() -> pd.DataFrame:
    """Statlog heart disease: 270 patients (R. Detrano)."""
    return _read("statlog/heart/heart.dat", 14, {1: 150, 2: 120}, sep=r"\s+")


@table_problem(test_share=MGADNN_TEST_SHARE)
def blood() -> pd.DataFrame:
    """Did a donor give blood again? 748 rows (I-C. Yeh, K-J. Yang, T-M. Ting)."""
    return _read("blood-transfusion/transfusion.data", 5, {0: 570, 1: 178}, skiprows=1)


def _read(
    file: str, columns: int, classes: dict[Any, int], missing: int = 0, text: Collection[int] = (), **layout: Any
) -> pd.DataFrame:
    """Mirrors differ in their bytes, so a file is known by its counts and not by a checksum."""
    import pandas as pd

    def read(path: Path) -> pd.DataFrame:
        kinds = {column: object if column in text else float for column in range(columns - 1)}
        cells: pd.DataFrame = pd.read_csv(
            path, header=None, na_values="?", skipinitialspace=True, dtype=kinds, **layout
        )
        table = cells.dropna(how="all")
        found = table.shape[1], table.iloc[:, -1].value_counts().to_dict(), int(table.isna().sum().sum())
        if found != (columns, classes, missing):
            raise ValueError(f"it has {_counts(*found)}, not {_counts(columns, classes, missing)}")
        return table

    return read_data_file(f"{REPOSITORY}/{file}", read)


def _counts(columns: int, classes: dict[Any, int], missing: int) -> str:
    return f"{columns} columns, the class counts {classes!s:.80} and {missing} missing values"
