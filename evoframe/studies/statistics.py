"""Which differences between algorithms are significant. The tests come from SciPy."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

SIGNIFICANCE = 0.05

CELL = ["problem", "task"]


def holm(p: NDArray[np.float64]) -> NDArray[np.float64]:
    """Holm's step-down adjustment of a family of p-values."""
    order, adjusted = p.argsort(), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted


def compare(runs: pd.DataFrame, metric: str, control: str, sign: int = 1) -> pd.DataFrame:
    """Each algorithm against the control on each task. `effect` is the chance that it does better: A12.

    `sign` is 1 if a lower value is better, and -1 if a higher one is.
    """
    records = []
    for (problem, task), cell in runs.dropna(subset=metric).groupby(CELL, sort=False):
        samples = {name: sign * group[metric].to_numpy() for name, group in cell.groupby("algorithm", sort=False)}
        for name, sample in samples.items():
            if name != control and control in samples:
                test = stats.mannwhitneyu(samples[control], sample)
                records.append(
                    (
                        problem,
                        task,
                        name,
                        np.nan_to_num(test.pvalue, nan=1),
                        test.statistic / len(sample) / len(samples[control]),
                    )
                )
    table = pd.DataFrame(records, columns=[*CELL, "algorithm", "p", "effect"]).astype({"p": float, "effect": float})
    table["p_holm"] = holm(table["p"].to_numpy())
    table["verdict"] = (np.sign(table["effect"] - 0.5) * (table["p_holm"] < SIGNIFICANCE)).astype(int)
    return table


def moments(values: pd.Series) -> tuple[float, float]:
    """The mean and the deviation. Scaling first keeps the squares of tiny and huge costs within float64."""
    scale = float(values.abs().max())
    if not 0 < scale < np.inf:
        return float(values.mean()), 0.0 if scale == 0 else np.nan
    scale = 2.0 ** (math.frexp(scale)[1] - 1)
    return float((values / scale).mean()) * scale, float((values / scale).std()) * scale
