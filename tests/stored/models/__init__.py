"""What the models beside this file were fitted on. They stand for a released format, so never remake one.

`expected-1.npz` holds what each predicted for `new_rows()` in the release that wrote format version 1.
"""

from pathlib import Path

import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent


def training_rows():
    """Columns whose treatment has changed since: codes, wild values, many levels, zones and times of day."""
    row = np.arange(400)
    frame = pd.DataFrame(
        {
            "size": np.where(row % 11 == 0, np.nan, row * 7 % 101 / 10),
            "coded": np.where(row % 20 == 0, -9999, row * 13 % 37 / 9),
            "town": [f"town{number}x" for number in row * 31 % 130],
            "zip": [f"{number:05d}" for number in 1000 + row * 17 % 9 * 700],
            "flag": row % 3 == 0,
            "grade": pd.Categorical(np.array(["A", "NA", "m²", "1.0"])[row * 3 % 7 % 4]),
            "at": pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(row * 3701 % 20_011, "h"),
            "clock": [f"{number % 24}:{number % 60:02d}" for number in row * 29],
            "mass": [f"{number % 50}.5 kg" for number in row * 3],
        }
    )
    amount = frame["size"].fillna(3) + 2 * frame.flag + np.sin(frame.coded) + (frame.grade == "NA")
    return frame, np.array(["low", "middle", "high"])[np.digitize(amount, [4, 8])], amount


def new_rows():
    """Also values beyond the training range, unseen levels, and times without a zone."""
    frame = training_rows()[0][:40]
    return frame.assign(
        size=frame["size"] * 4 - 10,
        town=frame.town.mask(frame.index % 5 == 0, "elsewhere"),
        at=frame["at"].dt.tz_localize(None),
    )


def numbers(frame):
    return frame[["size", "coded"]].to_numpy()
