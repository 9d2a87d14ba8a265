"""These modules save a run, and decide whether stored work may be reused."""
