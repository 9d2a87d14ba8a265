"""Tasks, populations, and the loop that every algorithm runs in."""
