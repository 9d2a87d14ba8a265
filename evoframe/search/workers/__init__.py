"""Other processes: how work gets to them, and what happens when they fail."""
