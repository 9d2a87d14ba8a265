"""Tags declare the optional members of a task or a part, so that they are read in one place."""

import difflib
import warnings
from dataclasses import dataclass, fields
from typing import Self

from evoframe.errors import EvoframeWarning

_SHORTEST_CHECKED = 6  # Shorter names are too near to ordinary words.


@dataclass(frozen=True)
class Tags:
    """A subclass has a field for each optional member, whose default stands for an object that lacks it."""

    @classmethod
    def of(cls, owner: object) -> Self:
        return cls(**{each.name: getattr(owner, each.name) for each in fields(cls) if hasattr(owner, each.name)})

    @classmethod
    def warn_of_misspellings(cls, owner: object, label: str) -> None:
        """Warn of a member of the owner's class whose name is nearly that of a tag which it lacks."""
        names = [each.name for each in fields(cls)]
        members = [name for name in dir(type(owner)) if name not in names and not name.startswith("_")]
        for name in names:
            if len(name) >= _SHORTEST_CHECKED and not hasattr(owner, name):
                # A longer name, such as "mutation_rate", usually means something else.
                rivals = [member for member in members if len(member) <= len(name)]
                for member in difflib.get_close_matches(name, rivals, n=1, cutoff=0.85):
                    message = f"The {label} has a member {member!r}, which a run ignores. Did you mean {name!r}?"
                    warnings.warn(message, EvoframeWarning, stacklevel=1)
