"""A sweep's figures: the result against each swept setting."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from evoframe.studies.figures.sheets import Panel, Series, Sheet
from evoframe.studies.manifest import Manifest, Variant
from evoframe.studies.plan.settings import assignments
from evoframe.studies.report.samples import Contest, Reals, in_words, quantiles

_Levels = dict[Any, Reals]
"""For each value of the setting, the quartiles and the median. None stands for an algorithm that does not sweep it."""


def sweep_sheets(manifest: Manifest, found: list[Contest]) -> list[Sheet]:
    settings = dict.fromkeys(name for each in (*manifest.algorithms, *manifest.problems) for name in each.swept)
    stems = [re.sub("[^a-z0-9]+", "-", setting.lower())[:60].strip("-") for setting in settings]
    names = [stem if stems.count(stem) == 1 else f"{stem}-{number}-" for number, stem in enumerate(stems, 1)]
    return [_sheet(f"sweep-{name}", setting, manifest, found) for name, setting in zip(names, settings, strict=True)]


def _sheet(name: str, setting: str, manifest: Manifest, found: list[Contest]) -> Sheet:
    problems = {each.label: each for each in manifest.problems}
    is_of_problems = any(setting in each.swept for each in manifest.problems)
    groups: dict[tuple[str, int, str], list[Contest]] = {}
    for contest in found:
        variant = problems[contest.problem]
        if not is_of_problems or setting in variant.swept:
            groups.setdefault((_without(setting, variant), contest.task, contest.metric), []).append(contest)

    panels = []
    has_several = len({problem for problem, _, _ in groups}) > 1
    for (problem, task, metric), contests in groups.items():
        lines: dict[str, _Levels] = {}
        for contest in contests:
            for algorithm in manifest.algorithms:
                if sample := contest.samples.get(algorithm.label):
                    value = (problems[contest.problem].swept | algorithm.swept).get(setting)
                    levels = contest.sign * quantiles(sample.losses(contest.sign), [0.25, 0.5, 0.75])
                    lines.setdefault(_without(setting, algorithm), {})[value] = levels
        task_name = contests[0].name if len({contest.name for contest in contests}) == 1 else f"task {task}"
        title = f"{problem}, {task_name}" if has_several else task_name
        if any(value is not None for levels in lines.values() for value in levels):
            panels.append(_panel(title, setting, f"final {in_words(metric)}", lines))

    labels = dict.fromkeys(_without(setting, algorithm) for algorithm in manifest.algorithms)
    caption = f"The final result against {setting}: the median run and the quartiles."
    if not is_of_problems and any(setting not in each.swept for each in manifest.algorithms):
        caption += " An algorithm that does not sweep it is a level line."
    return Sheet(name, caption, panels, {label: number for number, label in enumerate(labels)})


def _without(setting: str, variant: Variant) -> str:
    """Its label, less this setting."""
    if setting not in variant.swept:
        return variant.label
    others = {name: value for name, value in variant.swept.items() if name != setting}
    return ", ".join([variant.family, *assignments(others)])


def _panel(title: str, setting: str, ylabel: str, lines: dict[str, _Levels]) -> Panel:
    values = list(dict.fromkeys(value for levels in lines.values() for value in levels if value is not None))
    are_numbers = _are_numbers(values)
    places = {value: value if are_numbers else place for place, value in enumerate(values)}
    series = []
    for label, levels in lines.items():
        if swept := sorted((value for value in levels if value is not None), key=places.__getitem__):
            low, median, high = np.array([levels[value] for value in swept]).T
            series.append(
                Series(label, np.array([places[each] for each in swept], float), median, np.array([low, high]))
            )
        else:
            ends = np.array([min(places.values()), max(places.values())], float)
            series.append(Series(label, ends, levels[None][[1, 1]]))
    return Panel("sweep", title, setting, ylabel, series, [] if are_numbers else list(map(str, values)))


def _are_numbers(values: Iterable[Any]) -> bool:
    return all(
        isinstance(value, int | float) and not isinstance(value, bool) and np.isfinite(value) for value in values
    )
