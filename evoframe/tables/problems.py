"""A problem as the command line and studies name it: a registered name, or a user's table."""

from pathlib import Path

from evoframe.parts.registry import Entry, registry


def is_table(name: str) -> bool:
    """It has an extension, or is a file and no problem's name."""
    return Path(name).name not in registry().entries("problem") and bool(Path(name).suffix or Path(name).is_file())


def find_problem(name: str) -> Entry:
    if not is_table(name):
        return registry().find("problem", name)
    from evoframe.tables.tasks import table_tasks

    return Entry("problem", name, table_tasks, presets={"path": name})
