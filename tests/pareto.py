"""Dominance by its definition, and tables of costs with many ties."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

SHAPES = st.tuples(st.integers(1, 24), st.integers(2, 4))


FINITE = st.integers(0, 4).map(float)


TABLES = arrays(float, SHAPES, elements=FINITE, fill=st.nothing())


WILD_TABLES = arrays(float, SHAPES, elements=FINITE | st.sampled_from([np.inf, -np.inf, 0.5]), fill=st.nothing())


def dominance(points, violations=None):
    violations = np.zeros(len(points)) if violations is None else violations
    no_worse = (points[:, None] <= points).all(axis=2)
    return np.where(violations[:, None] == violations, no_worse & ~no_worse.T, violations[:, None] < violations)


def violations_for(data, points):
    return data.draw(arrays(float, len(points), elements=st.sampled_from([0, 0, 0, 1, 2.5])))
