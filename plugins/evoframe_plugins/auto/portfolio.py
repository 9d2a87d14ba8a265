"""Several solvers on one task, and the rule by which they share its budget."""

from dataclasses import dataclass, field

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals
from evoframe_plugins.solvers.comparator import Scores
from evoframe_plugins.solvers.stateful import nothing

_LEADER_SHARE = 8  # More, for each unit of its own claim up to 1.
_LOOKAHEAD = 20  # Evaluations. A solver whose share is tiny waits until it is owed about this many.
_LEAST_BLIND_BATCH = 10
_FIRST_SPREAD = 0.2


@dataclass(kw_only=True)
class Ledger:
    is_running: list[bool]
    """For each solver, whether it is in the middle of an attempt."""
    owed: list[float]
    """For each solver, how many evaluations it is behind its share."""
    leader: int | None = None
    """The solver whose present attempt has made the team's latest gain."""
    is_settled: bool = False
    """Whether a leader has searched to the end of an attempt."""
    points: Reals = field(default_factory=nothing)
    """The last generation."""
    turns: list[tuple[int, int]] = field(default_factory=list)
    """The solvers whose points it starts with, each with their number."""
    guests: int = 0
    """How many points from outside the team it ends with."""


@dataclass
class Team:
    solvers: list[ef.Solver]
    briefing: ef.Solver.Briefing
    ledger: Ledger

    def ask(self, guests: Reals, rng: np.random.Generator) -> Reals:
        ledger = self.ledger
        ledger.turns, ledger.guests = [], len(guests)
        batches = self._take_turns(rng) if self.briefing.violation < np.inf else [self._blind(rng)]
        ledger.points = np.concatenate((*batches, guests))
        return ledger.points

    def _take_turns(self, rng: np.random.Generator) -> list[Reals]:
        """The rule: each solver has the share that it claims, the leader has more, and whoever is owed most goes first.

        Others follow until there are points for all the workers.
        """
        briefing, ledger = self.briefing, self.ledger
        claims = [solver.share(briefing) for solver in self.solvers]
        if ledger.leader is not None and claims[ledger.leader]:
            claims[ledger.leader] += _LEADER_SHARE * min(claims[ledger.leader], 1)
        if not any(claims):
            return [briefing.draw(briefing.batch, rng)]
        total = sum(claims)
        shares = [claim / total for claim in claims]
        queue = [at for at, share in enumerate(shares) if share]
        queue.sort(key=lambda at: ledger.owed[at] + _LOOKAHEAD * shares[at], reverse=True)

        batches: list[Reals] = []
        for at in queue:
            points = self._ask_solver(at, rng)
            batches.append(points)
            ledger.turns.append((at, len(points)))
            ledger.owed = [owed + share * len(points) for owed, share in zip(ledger.owed, shares, strict=True)]
            ledger.owed[at] -= len(points)
            if sum(map(len, batches)) >= briefing.batch:
                break
        return batches

    def _ask_solver(self, at: int, rng: np.random.Generator) -> Reals:
        solver = self.solvers[at]
        if not self.ledger.is_running[at]:
            solver.begin(self.briefing, rng)
            self.ledger.is_running[at] = True
        points = solver.ask(self.briefing, rng)
        if np.shape(points)[1:] != (self.briefing.genes,) or not len(points):
            raise ef.EvoframeError(
                f"The solver {type(solver).__name__} must ask for an array shaped (n, {self.briefing.genes}), "
                f"with at least one row, not {points!r:.80}."
            )
        return points

    def _blind(self, rng: np.random.Generator) -> Reals:
        """Until a point has an outcome that is finite, nothing says where to look."""
        briefing = self.briefing
        if briefing.spent:
            return rng.random((max(briefing.batch, _LEAST_BLIND_BATCH), briefing.genes))
        if self.ledger.guests:
            return briefing.draw(max(briefing.batch - self.ledger.guests, 0), rng)
        points = briefing.draw(briefing.batch, rng)
        # The first is near the middle and not on it, where many test functions would give their optimum away.
        points[0] = 0.5 + _FIRST_SPREAD * (points[0] - 0.5)
        return points

    def settle_charge(self) -> int:
        charge, self.briefing.charge = self.briefing.charge, 0
        self.briefing.spent += charge
        return charge

    def tell(self, told: ef.Population, rng: np.random.Generator) -> int | None:
        """If one of the guests is the team's new best point, return its place among them."""
        briefing, ledger = self.briefing, self.ledger
        briefing.spent += len(told)
        row = self._take_best(told)
        first_guest = len(told) - ledger.guests
        guest = None if row is None or row < first_guest else row - first_guest
        briefing.arrivals += guest is not None

        start = 0
        for at, count in ledger.turns:
            if row is not None and start <= row < start + count:
                ledger.leader = at
            own = told if count == len(told) else told.take(np.arange(start, start + count))
            start += count
            ledger.is_running[at] = bool(self.solvers[at].tell(briefing, own, rng))
            if ledger.leader == at and not ledger.is_running[at]:
                ledger.leader = None
                ledger.is_settled |= briefing.spent > 2 * briefing.genes + 10
        return guest

    def _take_best(self, told: ef.Population) -> int | None:
        """Keep the generation's best point if it is the best so far. Return its row, unless it gains only rounding."""
        briefing = self.briefing
        costs, violations = Scores.of(told)
        row = int(np.lexsort((costs, violations))[0])
        violation, cost = violations.item(row), costs.item(row)
        record = (np.inf, np.inf) if briefing.is_noisy else (briefing.violation, briefing.cost)
        if violation == np.inf or (violation, cost) >= record:
            return None
        briefing.best, briefing.violation, briefing.cost = self.ledger.points[row], violation, cost
        return row if (violation, cost + 1e-11 * abs(cost)) < record else None
