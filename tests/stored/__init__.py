"""What the files beside this one were made from. Each stands for a released format, so never remake one."""

from pathlib import Path

import numpy as np
import pandas as pd

import evoframe as ef

FOLDER = Path(__file__).parent


def bowl(x):
    return ((x - 1) ** 2).sum(axis=1)


BOWLS = [ef.Task(bowl, [-5] * size, 5, name=f"bowl {size}", version="1") for size in (2, 3)]
PARITY = ef.load_problem("parity3", hidden=[(2,), (3,)])
BUDGET = {"population": 6, "generations": 30, "seed": 0}
CHECKPOINTS = {
    "mfea-uda": {"algorithm": "mfea-uda", "tasks": PARITY, **BUDGET},
    "memetic": {"algorithm": "memetic", "tasks": PARITY, **BUDGET},
    "auto": {"algorithm": "auto", "tasks": BOWLS, **BUDGET},
}
STUDY = {
    "problems": [{"name": "parity3", "hidden": [[2]]}],
    "algorithms": ["ea"],
    "seeds": 2,
    "population": 6,
    "generations": 3,
    "jobs": 1,
    "progress": False,
}


def table():
    """Features of each kind, a label and an amount."""
    row = np.arange(60)
    frame = pd.DataFrame(
        {
            "size": np.where(row % 11 == 0, np.nan, row * 7 % 13 / 2),
            "colour": np.array(["red", "green", "blue"])[row % 3],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(row * 37 % 500, "D"),
        }
    )
    amount = frame["size"].fillna(3) + 2 * (frame.colour == "red")
    return frame, np.where(amount > 3.6, "high", "low"), amount
