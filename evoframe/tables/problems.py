"""Finds a problem as the command line and studies name it: by a registered name, or by a table's file."""

from pathlib import Path

from evoframe.parts.registry import Entry, registry


def is_table(name: str) -> bool:
    """Return whether the name is no registered problem's, and has an extension or is a file."""
    return Path(name).name not in registry().entries("problem") and bool(Path(name).suffix or Path(name).is_file())


def find_problem(name: str) -> Entry:
    if not is_table(name):
        return registry().find("problem", name)
    from evoframe.tables.tasks import table_tasks

    return Entry("problem", name, table_tasks, presets={"path": name})
