"""The bridge between a part's typed records and the plain `state` that a checkpoint holds."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from evoframe_plugins.arrays import Reals

State = dict[str, Any]


def nothing() -> Reals:
    """The default of a record's array that is filled later."""
    return np.empty(0)


class Stateful(ABC):
    @abstractmethod
    def saved(self) -> State:
        """All that changes during a run, as plain data."""

    @abstractmethod
    def restore(self, state: State) -> None: ...

    @property
    def state(self) -> State:
        return self.saved()

    @state.setter
    def state(self, state: State) -> None:
        self.restore(state)
