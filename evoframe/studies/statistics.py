"""Which differences between algorithms are significant. The tests come from SciPy."""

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


def compare(runs: pd.DataFrame, metric: str, control: str) -> pd.DataFrame:
    """Each algorithm against the control on each task. `effect` is the chance that it does better: A12."""
    records = []
    for (problem, task), cell in runs.dropna(subset=metric).groupby(CELL, sort=False):
        samples = {
            name: as_cost(group[metric], metric).to_numpy() for name, group in cell.groupby("algorithm", sort=False)
        }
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


def as_cost(values: pd.Series, metric: str) -> pd.Series:
    return values if metric == "cost" else -values
