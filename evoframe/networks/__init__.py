"""This package holds feed-forward networks, their predictions, and the tasks of finding their weights."""
