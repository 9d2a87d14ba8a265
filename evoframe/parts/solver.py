"""The contract of a solver: an optimiser of one task, which a team can run beside others."""

from typing import Protocol


class Solver(Protocol):
    """An algorithm gets one from `context.part("solver", spec)`."""
