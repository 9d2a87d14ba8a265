"""The one ordering of results, against plain Python."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import evoframe as ef
from evoframe.tasks.outcomes import as_outcomes

NUMBERS = st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.5, 1e308, -1e308, 5e-324, math.inf, -math.inf, math.nan])
TABLES = st.integers(1, 3).flatmap(lambda width: st.lists(st.tuples(*[NUMBERS] * width), min_size=1, max_size=8))


def standing(sign, value, *constraints):
    """A violation, and then a cost. What is not known is worst, but an infeasible solution needs no cost."""
    violation = sum(math.inf if math.isnan(each) else max(each, 0) for each in constraints)
    return (violation, sign * value) if math.isfinite(value) else (violation or math.inf, math.inf)


def assert_ordered_as(outcomes, standings):
    order = sorted(range(len(standings)), key=standings.__getitem__)
    assert outcomes.order().tolist() == order
    assert outcomes.best() == (order[0], standings[order[0]])
    assert list(zip(outcomes.violations, outcomes.costs, strict=True)) == standings
    assert outcomes.has_failures == any(violation == math.inf for violation, _ in standings)


@given(TABLES, st.sampled_from([1, -1]))
def test_solutions_are_ordered_by_violation_then_cost_then_row(rows, sign):
    values = np.array(rows) if len(rows[0]) > 1 else np.ravel(rows)
    outcomes, standings = as_outcomes(values, np.array([sign])), [standing(sign, *row) for row in rows]
    assert_ordered_as(outcomes, standings)
    assert_ordered_as(outcomes.take(np.arange(len(rows))[::-1]), standings[::-1])
    assert_ordered_as(ef.Outcomes.join(outcomes, outcomes.take(slice(1))), standings + standings[:1])


@given(st.lists(NUMBERS.filter(math.isfinite), min_size=1, max_size=8) | st.lists(NUMBERS, min_size=1, max_size=8))
def test_costs_alone_are_ordered_alike_whether_or_not_all_are_finite(costs):
    assert_ordered_as(ef.Outcomes.of(np.array(costs)), [standing(1, cost) for cost in costs])
