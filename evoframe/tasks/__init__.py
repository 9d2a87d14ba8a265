"""A task is something to optimise."""
