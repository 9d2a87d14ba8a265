"""A study's statistical tests, against SciPy, and the marks that they put in its tables."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evoframe.plots import paper
from evoframe.studies.manifest import CaseManifest, Manifest, TaskManifest, Variant
from evoframe.studies.report import power, statistics, tabulating
from evoframe.studies.report.samples import group_by_task, mid_ranks
from evoframe.studies.report.table import Bold


def made_up(costs, tasks=1, violations=None, **keys):
    """A manifest and records, from each algorithm's costs. Every task has the same."""
    outlines = [TaskManifest(f"t{number}", "cost", [1]) for number in range(tasks)]
    cases = [CaseManifest("", "p", label, outlines, {}) for label in costs]
    seeds = range(max(map(len, costs.values())))
    manifest = Manifest("", seeds, [Variant("p", "p")], [Variant(each, each) for each in costs], cases, {}, **keys)
    records = []
    for (label, values), task in itertools.product(costs.items(), range(1, tasks + 1)):
        for seed, cost in enumerate(values):
            record = {"problem": "p", "algorithm": label, "task": task, "cost": cost, "evaluations": 1, "seconds": 1}
            if violations:
                record |= {"violation": violations[label][seed], "feasible": violations[label][seed] == 0}
            records.append(record | {"test_accuracy": -cost})
    return manifest, records


def tables_of(manifest, records):
    return {table.name: table for table in tabulating.result_tables(manifest, records)}


def comparisons_of(manifest, records, metric=None):
    return pd.DataFrame(statistics.compare(group_by_task(manifest, records, metric), manifest.pairs))


def bold(table):
    return [(row[0], table.rows[0][at]) for row in table.rows for at, cell in enumerate(row) if isinstance(cell, Bold)]


def exact_p(one, other):
    """SciPy's is exact only without ties."""
    return stats.mannwhitneyu(one, other, method="exact").pvalue


def test_holm_matches_a_worked_example():
    assert statistics.holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_marks_effects_counts_and_ranks():
    rng, shifts = np.random.default_rng(0), {"control": 0, "better": -3, "same": 0, "worse": 3}
    costs = {name: rng.normal(shift, size=20) for name, shift in shifts.items()}
    manifest, records = made_up(costs, tasks=2)
    manifest.scores["test_accuracy"] = -1
    for metric in "cost", "test_accuracy":
        comparison = comparisons_of(manifest, records, metric)
        assert comparison["verdict"].tolist() == [1, 0, -1] * 2
        assert comparison["effect"][0] == (costs["better"][:, None] < costs["control"]).mean()
        assert comparison["p"][0] == pytest.approx(exact_p(costs["better"], costs["control"]), rel=1e-9, abs=0)
        assert comparison["p_holm"][0] == 2 * comparison["p"][0]  # Its family is its two tasks, not all six tests.
    tables = tables_of(manifest, records)
    assert (
        tables["summary-cost"].rows[2] == tables["summary-test-accuracy"].rows[2] == ["better", "2", "0", "0", "1.00"]
    )
    assert tables["cost"].rows[1][2] == f"{costs['better'].mean():.2e} ({costs['better'].std(ddof=1):.1e}) +"
    assert bold(tables["cost"]) == bold(tables["test-accuracy"]) == [("t0", "better"), ("t1", "better")]
    assert "over its 2 tasks" in tables["cost"].caption

    mine = tables_of(replace(manifest, ours="same"), records)["summary-cost"]
    assert [row[:4] for row in mine.rows[1:]] == [
        ["control", "0", "2", "0"],
        ["better", "0", "0", "2"],
        ["same", "", "", ""],
        ["worse", "2", "0", "0"],
    ]


def test_the_one_format():
    assert tabulating.format_result(3427.2, 721) == "3.43e+03 (7.2e+02)"
    assert [tabulating.format_result(-0.0, 0), tabulating.format_result(1e-300)] == ["0.00e+00 (0.0e+00)", "1.00e-300"]


@pytest.mark.parametrize(("one", "other"), [(1, 1), (3, 3), (8, 8), (9, 9), (4, 30), (30, 30)])
def test_the_least_p_is_scipys(one, other):
    samples = np.arange(one), one + np.arange(other)
    assert power.least_p(one, other) == pytest.approx(exact_p(*samples), rel=1e-9, abs=0)
    assert statistics.rank_sum_test(*samples) == pytest.approx((power.least_p(one, other), 1), rel=1e-9, abs=0)


@pytest.mark.parametrize(("runs", "own", "other"), [(10, 10, 6), (30, 30, 25), (100, 100, 95), (500, 260, 229)])
def test_successes_and_failures_get_fishers_exact_p(runs, own, other):
    manifest, records = made_up({"control": 1.0 * (np.arange(runs) >= other), "ours": 1.0 * (np.arange(runs) >= own)})
    [comparison] = comparisons_of(manifest, records).itertuples()
    assert comparison.p == pytest.approx(stats.fisher_exact([[own, runs - own], [other, runs - other]]).pvalue)
    assert comparison.verdict == 0


@given(*[st.lists(st.integers(0, 5), min_size=2, max_size=7)] * 2)
def test_with_ties_p_is_that_of_all_permutations(own, other):
    ranks = np.split(stats.rankdata(own + other), [len(own)])
    expected = stats.permutation_test(ranks, lambda first, _, axis: first.sum(axis), n_resamples=np.inf).pvalue
    effect = np.mean(np.sign(np.subtract.outer(other, own))) / 2 + 0.5
    assert statistics.rank_sum_test(np.array(own), np.array(other)) == pytest.approx((expected, effect))


def test_samples_too_large_to_count_get_the_normal_approximation():
    own, other = np.random.default_rng(0).normal(size=(2, 300))
    assert statistics.rank_sum_test(own, other)[0] == stats.mannwhitneyu(own, other).pvalue


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1, max_size=3))
def test_friedmans_p_is_that_of_all_permutations(rows):
    ranks = stats.rankdata([(0, 1, 1), *rows], axis=1)
    spreads = np.square(np.sum(list(itertools.product(*map(itertools.permutations, ranks))), axis=1)).sum(axis=1)
    assert statistics.friedman_p(ranks) == pytest.approx((spreads >= spreads[0]).mean())


def test_friedmans_p_is_approximated_only_for_large_tables():
    assert statistics.friedman_p(np.array([[1] + [6] * 9] * 2)) == 0.1  # Chi-squared gives 0.035.
    ranks = stats.rankdata(np.random.default_rng(0).random((20, 10)), axis=1)
    assert statistics.friedman_p(ranks) == stats.friedmanchisquare(*ranks.T).pvalue


@pytest.mark.parametrize(("seeds", "tasks"), [(3, 1), (7, 86), (8, 322)])
def test_too_few_seeds_are_never_called_ties(seeds, tasks):
    manifest, records = made_up({"control": [1.0] * seeds, "better": [0.0] * seeds}, tasks)
    tables = tables_of(manifest, records)
    assert tables["summary-cost"].rows[0] == ["algorithm", "mean rank"]
    assert tables["cost"].rows[1][2] == "0.00e+00 (0.0e+00)"
    assert f"with {seeds + 1} seeds or more" in power.few_seeds_warning(manifest)
    enough = made_up({"control": [1.0] * (seeds + 1), "better": [0.0] * (seeds + 1)}, tasks)
    assert power.few_seeds_warning(enough[0]) is None
    assert tables_of(*enough)["summary-cost"].rows[2][:2] == ["better", str(tasks)]


def test_an_infeasible_cost_never_ranks_above_a_feasible_one():
    costs = {"honest": [100.0] * 8, "mostly": [1.0] * 8, "near": [-5.0] * 8, "far": [-9.0] * 8}
    violations = {"honest": [0] * 8, "mostly": [0] * 7 + [1], "near": [1] * 8, "far": [2] * 8}
    manifest, records = made_up(costs, violations=violations)
    assert comparisons_of(manifest, records)["effect"].tolist() == [7 / 8, 0, 0]
    tables = tables_of(manifest, records)
    assert [row[-1] for row in tables["summary-cost"].rows[1:]] == ["1.00", "2.00", "3.00", "4.00"]
    assert bold(tables["cost"]) == [("t0", "honest")]
    assert tables["cost"].rows[1][2:4] == ["1.00e+00 (0.0e+00) [7/8] +", "infeasible −"]
    assert tables["feasible-rate"].rows[1][1:] == ["8/8", "7/8 (1.0e+00)", "0/8 (1.0e+00)", "0/8 (2.0e+00)"]


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from([0, 1, 2, math.inf])), min_size=1, max_size=9))
def test_ranks_agree_with_scipys(keys):
    first, then = np.array(keys, float).T
    assert mid_ranks(first, then).tolist() == stats.rankdata(10 * first + then.clip(max=9)).tolist()


def test_the_critical_difference_is_demsars_and_bars_join_what_it_cannot_tell_apart():
    assert statistics.critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
    assert paper.find_cliques(np.array([1, 1.5, 1.9, 2.6, 5]), 1) == [(1, 1.9), (1.9, 2.6)]
