"""One number for each member, where constraints or several objectives decide who is better."""

import numpy as np

from evoframe.tasks.outcomes import Costs


def joint_ranks(objectives: Costs, violations: Costs) -> Costs:
    """Among these members of one task, from 0 for the best. Equals tie, and an evaluation that tells nothing is +inf.

    A smaller violation comes first. Then comes the cost or, for several objectives, the front and the crowding.
    """
    costs = objectives[:, 0] if objectives.shape[1] == 1 else _front_and_crowding(objectives, violations)
    order = np.lexsort((costs, violations))
    costs, violations = costs[order], violations[order]
    is_worse = (costs[1:] != costs[:-1]) | (violations[1:] != violations[:-1])
    ranks = np.empty(len(order))
    ranks[order] = np.where(violations < np.inf, np.cumsum(np.append(0, is_worse)), np.inf)
    return ranks


def _front_and_crowding(objectives: Costs, violations: Costs) -> Costs:
    """The front's number, plus a fraction that grows with the crowding."""
    import moocore

    costs = np.zeros(len(objectives))
    feasible = np.flatnonzero((violations == 0) & np.isfinite(objectives[:, 0]))
    costs[~np.isfinite(objectives[:, 0])] = np.inf
    fronts = moocore.pareto_rank(objectives[feasible]) if len(feasible) else np.empty(0)
    for front in np.unique(fronts):
        members = feasible[fronts == front]
        costs[members] = front + 0.5 / (1 + _crowding_distances(objectives[members]))
    return costs


def _crowding_distances(points: Costs) -> Costs:
    distances = np.zeros(len(points))
    for column in points.T:
        order = column.argsort(kind="stable")
        if span := column[order[-1]] - column[order[0]]:
            distances[order[1:-1]] += (column[order[2:]] - column[order[:-2]]) / span
            distances[order[[0, -1]]] = np.inf
    return distances
