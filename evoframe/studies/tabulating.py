"""From the runs to tables of text."""

from typing import Any, NamedTuple

import pandas as pd
from scipy import stats

from evoframe.studies.statistics import CELL, SIGNIFICANCE, compare, moments

_MARKS = {1: "+", 0: "≈", -1: "−"}


class Table(NamedTuple):
    title: str
    caption: str
    rows: list[list[str]]
    """The first is the header."""


def tables(runs: pd.DataFrame, control: str, signs: dict[str, int]) -> list[Table]:
    """`signs` has each metric: 1 if lower is better, and -1 if higher is."""
    algorithms = list(runs["algorithm"].unique())
    metrics = [name for name in signs if name in runs and not name.startswith("validation_")]
    summaries, details = [], []
    for metric in sorted(metrics, key=lambda name: name.startswith("train_")):
        title, comparison = metric.replace("_", " "), compare(runs, metric, control, signs[metric])
        details.append(_means(runs, metric, title, comparison, algorithms, control))
        if not metric.startswith("train_") and len(comparison):
            summaries.append(
                _summary(runs.assign(value=signs[metric] * runs[metric]), title, comparison, algorithms, control)
            )
            effects = {row[:3]: f"{row.effect:.2f} (p {row.p_holm:.1g})" for row in comparison.itertuples(index=False)}
            caption = f"Vargha and Delaney's A12: the chance that a run does better than one of {control}. p is Holm's."
            details.append(
                _grid(
                    f"Effect sizes: {title}", caption, runs, effects, [name for name in algorithms if name != control]
                )
            )
    spent = runs[runs["task"] == 1].groupby(["problem", "algorithm"], sort=False)[["evaluations", "seconds"]].mean()
    rows = [
        [
            problem,
            *(
                "{:,.0f} in {:.3g} s".format(*spent.loc[problem, name]) if (problem, name) in spent.index else ""
                for name in algorithms
            ),
        ]
        for problem in runs["problem"].unique()
    ]
    return [
        *summaries,
        *details,
        Table("Effort", "Mean evaluations a task, and seconds a run.", [["problem", *algorithms], *rows]),
    ]


def _means(
    runs: pd.DataFrame, metric: str, title: str, comparison: pd.DataFrame, algorithms: list[str], control: str
) -> Table:
    samples = dict(list(runs.dropna(subset=metric).groupby([*CELL, "algorithm"], sort=False)[metric]))
    marks = {row[:3]: f" {_MARKS[row[-1]]}" for row in comparison.itertuples(index=False)}
    most = max(map(len, samples.values()))
    cells = {}
    for cell, sample in samples.items():
        mean, deviation = moments(sample)
        spread = f" ± {deviation:.2g}" if len(sample) > 1 else ""
        shortfall = f" (n = {len(sample)})" if len(sample) < most else ""
        cells[cell] = f"{mean:#.4g}{spread}{marks.get(cell, '')}{shortfall}"
    caption = f"Mean ± deviation of {most} runs."
    if marks:
        caption += (
            f" Against {control}: + better, − worse, ≈ no difference shown"
            f" (two-sided rank-sum test at {SIGNIFICANCE}, with Holm's correction over this table)."
        )
    return _grid(title.capitalize(), caption, runs, cells, algorithms)


def _summary(costs: pd.DataFrame, title: str, comparison: pd.DataFrame, algorithms: list[str], control: str) -> Table:
    means = costs.pivot_table("value", CELL, "algorithm").reindex(columns=algorithms).dropna()
    ranks = means.rank(axis=1).mean()
    rows = [["algorithm", "wins", "ties", "losses", "mean rank"]]
    for name in algorithms:
        verdicts = comparison.loc[comparison["algorithm"] == name, "verdict"]
        counts = ["" if name == control else str((verdicts == verdict).sum()) for verdict in (1, 0, -1)]
        rows.append([name, *counts, f"{ranks[name]:.2f}" if len(means) else ""])
    caption = f"Tasks on which the test against {control} finds it better, neither, or worse."
    caption += f" Friedman ranks of the means on {len(means)} tasks."
    if len(algorithms) > 2 and len(means) > 1 and means.nunique(axis=1).max() > 1:
        caption += f" Friedman's test: p = {stats.friedmanchisquare(*means.to_numpy().T).pvalue:.2g}."
    return Table(f"Summary: {title}", caption, rows)


def _grid(title: str, caption: str, runs: pd.DataFrame, cells: dict[Any, str], algorithms: list[str]) -> Table:
    rows = [
        [problem, name, *(cells.get((problem, task, algorithm), "") for algorithm in algorithms)]
        for (problem, task), name in _task_labels(runs).items()
    ]
    return Table(title, caption, [["problem", "task", *algorithms], *(row for row in rows if any(row[2:]))])


def _task_labels(runs: pd.DataFrame) -> dict[tuple[str, int], str]:
    """Algorithms may get different kinds of task from one problem, so a task's number can have several names."""
    names = runs.groupby(CELL, sort=False)["task_name"].unique()
    return {cell: " / ".join(each) for cell, each in names.items()}  # type: ignore[misc]
