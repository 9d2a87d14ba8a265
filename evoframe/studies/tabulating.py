"""From the runs to tables of text."""

from typing import Any, NamedTuple

import pandas as pd
from scipy import stats

from evoframe.studies.statistics import CELL, SIGNIFICANCE, as_cost, compare

_MARKS = {1: "+", 0: "≈", -1: "−"}


class Table(NamedTuple):
    title: str
    caption: str
    rows: list[list[str]]
    """The first is the header."""


def tables(runs: pd.DataFrame, control: str) -> list[Table]:
    algorithms = list(runs["algorithm"].unique())
    scores = [name for role in ("test_", "train_") for name in runs.columns if name.startswith(role)]
    summaries, details = [], []
    for metric in ["cost", *scores]:
        title, comparison = metric.replace("_", " "), compare(runs, metric, control)
        details.append(_means(runs, metric, title, comparison, algorithms, control))
        if not metric.startswith("train_") and len(comparison):
            summaries.append(_summary(runs, metric, title, comparison, algorithms, control))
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
    moments = runs.dropna(subset=metric).groupby([*CELL, "algorithm"], sort=False)[metric].agg(["mean", "std", "count"])
    marks = {row[:3]: f" {_MARKS[row[-1]]}" for row in comparison.itertuples(index=False)}
    most = moments["count"].max()
    cells = {
        cell: f"{mean:#.4g}"
        + f" ± {deviation:.2g}" * (count > 1)
        + marks.get(cell, "")
        + f" (n = {count})" * int(count < most)
        for cell, mean, deviation, count in moments.itertuples()
    }
    caption = f"Mean ± deviation of {most} runs."
    if marks:
        caption += (
            f" Against {control}: + better, − worse, ≈ no difference shown"
            f" (two-sided rank-sum test at {SIGNIFICANCE}, with Holm's correction over this table)."
        )
    return _grid(title.capitalize(), caption, runs, cells, algorithms)


def _summary(
    runs: pd.DataFrame, metric: str, title: str, comparison: pd.DataFrame, algorithms: list[str], control: str
) -> Table:
    costs = runs.assign(value=as_cost(runs[metric], metric))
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
