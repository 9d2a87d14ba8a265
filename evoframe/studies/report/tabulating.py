"""Makes the tables of results from the runs' records."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evoframe.studies.manifest import Manifest
from evoframe.studies.report.power import SIGNIFICANCE, pluralise
from evoframe.studies.report.samples import Sample, TaskSamples, group_by_task, metric_name, moments, rank_table
from evoframe.studies.report.statistics import Comparison, compare, friedman_p
from evoframe.studies.report.table import Bold, Table

Records = Sequence[Mapping[str, Any]]
Cells = dict[str, str]
"""The cells of one task's row, by algorithm."""

_MARKS = {1: "+", 0: "≈", -1: "−"}


def result_tables(manifest: Manifest, records: Records) -> list[Table]:
    """Return the tables of results, with the summaries first and the scores on training rows last."""
    scores = [name for name in manifest.scores if not name.startswith("validation_")]
    summaries, details = [], []
    for metric in None, *sorted(scores, key=lambda name: name.startswith("train_")):
        if not (tasks := group_by_task(manifest, records, metric)):
            continue
        results = _MetricTables(manifest, tasks)
        details.append(results.means())
        if metric is None and any(task.is_constrained for task in tasks):
            details.append(results.feasible_rates())
        if results.comparisons and not (metric or "").startswith("train_"):
            summaries.append(results.summary())
            details.append(results.effects())
    return [*summaries, *details, _effort(manifest, records)]


def format_result(mean: float, deviation: float = math.nan) -> str:
    """Format a result as every table does, such as 3.43e+03 (7.2e+02)."""
    return f"{mean + 0:.2e}" if math.isnan(deviation) else f"{mean + 0:.2e} ({deviation:.1e})"


class _MetricTables:
    """Makes the tables of one metric."""

    def __init__(self, manifest: Manifest, tasks: list[TaskSamples]) -> None:
        self._manifest = manifest
        self._tasks = tasks
        self._labels = [label for label in manifest.labels if any(label in each.samples for each in tasks)]
        self._metrics = {task.metric: task.sign for task in tasks}
        self._title = metric_name(tasks[0].metric) if len(self._metrics) == 1 else "result"
        self._name = re.sub("[^a-z0-9]+", "-", self._title.lower()).strip("-")
        self._most_runs = max((len(sample.values) for each in tasks for sample in each.samples.values()), default=0)
        self.comparisons = compare(tasks, manifest.pairs)
        self._by_cell = {(each.problem, each.task, self._column(each)): each for each in self.comparisons}

    def means(self) -> Table:
        caption = (
            f"Mean and, in parentheses, standard deviation of {pluralise(self._most_runs, 'run')}. {self._direction()}"
        )
        if any(task.is_constrained for task in self._tasks):
            caption += (
                " Only feasible runs are averaged, and [k/n] says that k of n were."
                " A higher feasible rate always ranks first."
            )
        caption += " The best on each task is bold."
        if any(each.testable for each in self.comparisons):
            caption += f" {self._marks()} {self._test()}"
        elif self.comparisons:
            caption += " The seeds are too few for a test."
        cells = list(map(self._mean_cells, self._tasks))
        return self._grid(self._name, self._title[0].upper() + self._title[1:], caption, cells)

    def feasible_rates(self) -> Table:
        cells = []
        for task in self._tasks:
            samples = task.samples if task.is_constrained else {}
            highest = max((sample.feasible_rate for sample in samples.values()), default=0)
            cells.append({label: _feasible_rate(sample, highest) for label, sample in samples.items()})
        caption = (
            "The runs that found a feasible solution and, in parentheses, the mean least violation of the others."
            " The highest rate on each task is bold."
        )
        return self._grid("feasible-rate", "Feasible rate", caption, cells)

    def effects(self) -> Table:
        cells = [
            {label: _effect(each) for label in self._labels if (each := self._comparison(task, label))}
            for task in self._tasks
        ]
        caption = (
            f"Vargha and Delaney's A12: the chance that a run of {self._subject()} does better than one of "
            f"{self._object()}. In parentheses is p after Holm's correction."
        )
        return self._grid(f"effects-{self._name}", f"Effect sizes: {self._title}", caption, cells)

    def summary(self) -> Table:
        ranks = rank_table(self._tasks, self._labels)
        columns = {"algorithm": self._labels}
        if len(self._references()) > 1:
            partners = {self._column(each): self._reference(each) for each in self.comparisons}
            columns["compared with"] = [partners.get(label, "") for label in self._labels]
        if any(each.testable for each in self.comparisons):
            columns |= self._counts()
            caption = (
                f"The tasks on which {self._subject()} is significantly better than {self._object()} (wins), "
                f"is worse (losses), or shows no difference (ties). {self._test()}"
            )
        else:
            caption = "The seeds are too few for any test to be significant, so no wins, ties or losses are counted."
        if len(ranks):
            means = ranks.mean(axis=0)
            columns["mean rank"] = [Bold(f"{rank:.2f}") if rank == means.min() else f"{rank:.2f}" for rank in means]
            caption += f" The ranks are of the means on {pluralise(len(ranks), 'task')}, and 1 is the best."
        if (p := friedman_p(ranks)) is not None:
            caption += f" Friedman's test gives p = {p:.1e}."
        rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
        return Table(f"summary-{self._name}", f"Summary: {self._title}", caption, rows)

    def _counts(self) -> dict[str, list[str]]:
        outcomes = {"wins": 1, "ties": 0, "losses": -1, "too few runs": None}
        counts = Counter((self._column(each), each.verdict if each.testable else None) for each in self.comparisons)
        compared = {label for label, _ in counts}
        return {
            heading: [str(counts[label, verdict]) if label in compared else "" for label in self._labels]
            for heading, verdict in outcomes.items()
            if verdict is not None or not all(each.testable for each in self.comparisons)
        }

    def _mean_cells(self, task: TaskSamples) -> Cells:
        if not task.samples:
            return {}
        best = min(task.samples.values(), key=lambda sample: sample.sort_key(task.sign))
        cells = {}
        for label, sample in task.samples.items():
            text = format_result(*moments(sample.feasible)) if len(sample.feasible) else "infeasible"
            if 0 < sample.feasible_rate < 1:
                text += f" [{len(sample.feasible)}/{len(sample.values)}]"
            elif len(sample.values) < self._most_runs:
                text += f" n={len(sample.values)}"
            if (comparison := self._comparison(task, label)) and comparison.testable:
                text += f" {_MARKS[comparison.verdict]}"
            cells[label] = Bold(text) if _is_shown_as_best(sample, best) else text
        return cells

    def _grid(self, name: str, title: str, caption: str, cells: list[Cells]) -> Table:
        stubs = {"problem": [each.problem for each in self._tasks], "task": [each.name for each in self._tasks]}
        if len(self._manifest.problems) == 1:
            del stubs["problem"]
        if len(self._metrics) > 1:
            stubs["measure"] = [metric_name(each.metric) for each in self._tasks]
        return _grid(name, title, caption, stubs, cells, self._labels)

    def _comparison(self, task: TaskSamples, label: str) -> Comparison | None:
        return self._by_cell.get((task.problem, task.number, label))

    def _column(self, comparison: Comparison) -> str:
        """Return the algorithm in whose column a comparison is shown."""
        return comparison.against if self._manifest.ours else comparison.algorithm

    def _reference(self, comparison: Comparison) -> str:
        return comparison.algorithm if self._manifest.ours else comparison.against

    def _references(self) -> list[str]:
        return list(dict.fromkeys(map(self._reference, self.comparisons)))

    def _subject(self) -> str:
        return self._manifest.ours or "the algorithm"

    def _object(self) -> str:
        if self._manifest.ours:
            return "the algorithm"
        return self._references()[0] if len(self._references()) == 1 else "its control"

    def _marks(self) -> str:
        return (
            f"A + says that {self._subject()} is significantly better than {self._object()}, a − that it is worse, "
            "and ≈ that no difference was shown."
        )

    def _test(self) -> str:
        sizes = Counter(map(self._column, self.comparisons)).values()
        tasks = pluralise(max(sizes), "task") if min(sizes) == max(sizes) else f"up to {max(sizes)} tasks"
        return (
            f"Two-sided rank-sum tests at {SIGNIFICANCE}, with Holm's correction within each pair of algorithms, "
            f"over its {tasks}."
        )

    def _direction(self) -> str:
        higher = [metric_name(metric) for metric, sign in self._metrics.items() if sign < 0]
        if len(higher) == len(self._metrics):
            return "Higher is better."
        return f"Lower is better, but for the {' and the '.join(higher)}." if higher else "Lower is better."


def _is_shown_as_best(sample: Sample, best: Sample) -> bool:
    """Return whether a sample equals the best to the digits shown. Where nothing is feasible, nothing is best."""
    if not len(best.feasible) or sample.feasible_rate != best.feasible_rate:
        return False
    return format_result(moments(sample.feasible)[0]) == format_result(moments(best.feasible)[0])


def _feasible_rate(sample: Sample, highest: float) -> str:
    text = f"{len(sample.feasible)}/{len(sample.values)}"
    if sample.feasible_rate < 1:
        text += f" ({moments(sample.violations[sample.violations > 0])[0]:.1e})"
    return Bold(text) if sample.feasible_rate == highest > 0 else text


def _effect(comparison: Comparison) -> str:
    return f"{comparison.effect:.2f}" + (f" ({comparison.p_holm:.1e})" if comparison.testable else "")


def _effort(manifest: Manifest, records: Records) -> Table:
    spent: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for record in records:
        if record["task"] == 1:
            runs = spent.setdefault(record["problem"], {}).setdefault(record["algorithm"], [])
            runs.append((record["evaluations"], record["seconds"]))
    cells = [
        {label: "{:,.0f} in {:.3g} s".format(*np.mean(runs, axis=0)) for label, runs in by_algorithm.items()}
        for by_algorithm in spent.values()
    ]
    caption = "The mean evaluations for each task, and the mean seconds that a run took."
    return _grid("effort", "Effort", caption, {"problem": list(spent)}, cells, manifest.labels)


def _grid(
    name: str, title: str, caption: str, stubs: dict[str, list[str]], cells: list[Cells], labels: Sequence[str]
) -> Table:
    """Make a table with a column for each algorithm or, if only that keeps it in one piece, a row for each."""
    labels = [label for label in labels if any(label in row for row in cells)]
    names = zip(*stubs.values(), strict=True)
    filled = [(stub, [row.get(label, "") for label in labels]) for stub, row in zip(names, cells, strict=True) if row]
    table = Table(name, title, caption, [[*stubs, *labels], *([*stub, *row] for stub, row in filled)], len(stubs))
    if len(table.side_by_side()) == 1:
        return table
    columns = [["algorithm", *labels], *([", ".join(stub), *row] for stub, row in filled)]
    transposed = Table(name, title, caption, list(map(list, zip(*columns, strict=True))))
    return transposed if len(transposed.side_by_side()) == 1 else table
