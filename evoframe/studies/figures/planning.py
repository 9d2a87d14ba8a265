"""Which figures a study gets, and the numbers in them."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from evoframe.studies.figures.sheets import Panel, Ranking, Series, Sheet
from evoframe.studies.figures.sweeps import sweep_sheets
from evoframe.studies.manifest import Manifest
from evoframe.studies.report.collecting import COSTS, EVALUATIONS, RMP, Collected
from evoframe.studies.report.power import SIGNIFICANCE
from evoframe.studies.report.samples import Contest, Reals, contests, in_words, mid_ranks, quantiles, rank_table

_POINTS = 100
_FEWEST_RANKED = 5  # Tasks. The ranks on fewer say less than the tasks' own panels.
_SAME_BUDGET = 1.02  # A run stops at a whole generation, so equal budgets end a little apart.
_X = "evaluations per task"
_INFEASIBLE = " A run counts as the worst until it has a feasible solution."


def plan_figures(manifest: Manifest, collected: Collected) -> list[Sheet | Ranking]:
    found = contests(manifest, collected.records)
    styles = {label: number for number, label in enumerate(manifest.labels)}
    sheets = [_rank_curves(found, collected, styles), *sweep_sheets(manifest, found)]
    for problem, name in problem_files(manifest).items():
        own = [contest for contest in found if contest.problem == problem]
        sheets.append(_convergence(name, problem, own, collected, styles))
        sheets.append(_fronts(f"{name}-fronts", problem, own, manifest, collected, styles))
        sheets.append(_finals(f"{name}-final", problem, own, styles))
    return [*_ranking(found, manifest.labels), *(page for sheet in sheets for page in sheet.pages())]


def problem_files(manifest: Manifest) -> dict[str, str]:
    """For each problem, a name that is safe whatever its label holds."""
    return {
        problem.label: f"{number:02}-{re.sub('[^a-z0-9]+', '-', problem.label.lower())[:60].strip('-')}"
        for number, problem in enumerate(manifest.problems, 1)
    }


def _convergence(name: str, problem: str, own: list[Contest], collected: Collected, styles: dict[str, int]) -> Sheet:
    courses = {}
    for label in styles:
        if runs := collected.curves.get((problem, label)):
            grid = _grid(runs)
            courses[label] = grid, quantiles(_resampled(runs, grid), [0.25, 0.5, 0.75])

    def series(column: int, sign: int) -> list[Series]:
        return [
            Series(label, grid, sign * levels[1, :, column], sign * levels[::2, :, column])
            for label, (grid, levels) in courses.items()
            if column < levels.shape[2]
        ]

    panels = [
        Panel("curves", each.name, _X, f"best {each.metric}", series(COSTS + each.task - 1, each.sign))
        for each in filter(_has_curve, own)
    ]
    rates = [each for each in series(RMP, 1) if np.isfinite(each.y).any()]
    if panels and rates and len(own) > 1:
        panels.append(Panel("curves", "all tasks", _X, "mean rmp", rates, limits=(0, 1)))
    caption = f"Convergence on {problem}: the median run and, with up to six algorithms, the quartiles."
    if any(contest.is_constrained for contest in own):
        caption += _INFEASIBLE
    return Sheet(name, caption, panels, styles)


def _finals(name: str, problem: str, own: list[Contest], styles: dict[str, int]) -> Sheet:
    panels = []
    for contest in own:
        boxes = [
            Series(label, contest.sign * quantiles(sample.losses(contest.sign), [0, 0.25, 0.5, 0.75, 1]), np.empty(0))
            for label, sample in contest.samples.items()
        ]
        panels.append(Panel("boxes", contest.name, f"final {in_words(contest.metric)}", "", boxes))
    caption = f"Final results on {problem}: the median, the quartiles, and the best and the worst run."
    if any(contest.is_constrained for contest in own):
        caption += " An arrow stands for infeasible runs, which count as the worst."
    return Sheet(name, caption, panels, styles)


def _fronts(
    name: str, problem: str, own: list[Contest], manifest: Manifest, collected: Collected, styles: dict[str, int]
) -> Sheet:
    panels = []
    for contest in own:
        if runs := collected.fronts.get((problem, contest.task)):
            task = manifest.task(problem, contest.task)
            fronts = {}
            for label, sample in contest.samples.items():
                costs = [front for record, front in runs if record["algorithm"] == label]
                order = np.lexsort((sample.losses(contest.sign), sample.violations))
                fronts[label] = costs[order[len(order) // 2]] * task.signs
            known = manifest.known_fronts[problem][contest.task - 1]
            panels += _front_panels(contest.name, fronts, None if known is None else np.array(known), task.objectives)
    caption = f"Fronts on {problem}: that of each algorithm's median run."
    if any(panel.backdrop is not None for panel in panels):
        caption += " The known front is pale grey."
    return Sheet(name, caption, panels, styles)


def _front_panels(title: str, fronts: dict[str, Reals], known: Reals | None, names: list[str]) -> list[Panel]:
    """Each pair of objectives or, with more than three, parallel coordinates."""
    if len(names) > 3:
        return _parallel_panels(title, fronts, len(names))
    panels = []
    for x, y in combinations(range(len(names)), 2):
        series = [Series(label, front[:, x], front[:, y]) for label, front in fronts.items()]
        backdrop = None if known is None else known[:: max(len(known) // 500, 1), [x, y]]
        panels.append(Panel("points", title, in_words(names[x]), in_words(names[y]), series, backdrop=backdrop))
    return panels


def _parallel_panels(title: str, fronts: dict[str, Reals], objectives: int) -> list[Panel]:
    """One for each algorithm, all on one scale. A front is a single line, with a gap after each solution."""
    pooled = np.concatenate(list(fronts.values()))
    if not len(pooled):
        return []
    ranges, names = np.ptp(pooled, axis=0), [str(number + 1) for number in range(objectives)]
    panels = []
    for label, front in fronts.items():
        shares = (front - pooled.min(axis=0)) / np.where(ranges > 0, ranges, 1)
        y = np.column_stack((shares, np.full(len(front), np.nan))).ravel()
        series = Series(label, np.tile([*range(objectives), np.nan], len(front)), y)
        panels.append(
            Panel("parallel", f"{title}, {label}", "objective", "scaled value", [series], names, limits=(0, 1))
        )
    return panels


def _ranking(found: list[Contest], labels: Sequence[str]) -> list[Ranking]:
    labels = [label for label in labels if any(label in contest.samples for contest in found)]
    if len(labels) < 2 or len(ranks := rank_table(found, labels)) < _FEWEST_RANKED:
        return []
    caption = (
        f"Mean ranks on {len(ranks)} tasks. A bar joins algorithms that differ by less than the critical difference "
        f"(CD) of Nemenyi's test at {SIGNIFICANCE}."
    )
    return [Ranking("critical-difference", caption, labels, ranks.mean(axis=0), len(ranks))]


def _rank_curves(found: list[Contest], collected: Collected, styles: dict[str, int]) -> Sheet:
    labels = [label for label in styles if any(label in contest.samples for contest in found)]
    ranked = [contest for contest in found if _has_curve(contest) and len(contest.samples) == len(labels)]
    if len(labels) < 2 or len(ranked) < _FEWEST_RANKED:
        return Sheet("mean-rank", "", [], styles)
    ranks, grids = [], []
    for problem in dict.fromkeys(contest.problem for contest in ranked):
        curves = [collected.curves[problem, label] for label in labels]
        columns = [COSTS + contest.task - 1 for contest in ranked if contest.problem == problem]
        grids.append(_grid([run for runs in curves for run in runs]))
        standings = np.array([_standing(_resampled(runs, grids[-1])[..., columns]) for runs in curves])
        ranks.append(mid_ranks(standings[:, 0], standings[:, 1]))
    budgets = [grid[-1] for grid in grids]
    if max(budgets) <= _SAME_BUDGET * min(budgets):
        x, xlabel = np.mean(grids, axis=0), _X
    else:
        x, xlabel = np.mean([grid / grid[-1] for grid in grids], axis=0), "share of the evaluations"
    means = np.concatenate(ranks, axis=2).mean(axis=2)
    series = [Series(label, x, mean) for label, mean in zip(labels, means, strict=True)]
    caption = f"The rank of each algorithm's mean best cost, averaged over {len(ranked)} tasks. 1 is the best."
    if any(contest.is_constrained for contest in ranked):
        caption += _INFEASIBLE
    panel = Panel("curves", "", xlabel, "mean rank", series, limits=(1, len(labels)))
    return Sheet("mean-rank", caption, [panel], styles)


def _standing(costs: Reals) -> tuple[Reals, Reals]:
    """Over the first axis: minus the share of the runs that are feasible, and the mean of those."""
    feasible = np.isfinite(costs)
    return -feasible.mean(axis=0), (np.where(feasible, costs, 0) / feasible.sum(axis=0).clip(min=1)).sum(axis=0)


def _has_curve(contest: Contest) -> bool:
    """A front has no one best cost."""
    return contest.metric in ("cost", "value")


def _grid(runs: Sequence[Reals]) -> Reals:
    return np.linspace(max(run[0, EVALUATIONS] for run in runs), max(run[-1, EVALUATIONS] for run in runs), _POINTS)


def _resampled(runs: Sequence[Reals], grid: Reals) -> Reals:
    """A curve is a staircase: between two records, a run has only what it had at the first."""
    return np.array([run[run[:, EVALUATIONS].searchsorted(grid * (1 + 1e-12), "right") - 1] for run in runs])
