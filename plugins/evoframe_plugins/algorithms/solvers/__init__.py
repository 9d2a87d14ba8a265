"""Optimisers of one function on the unit cube. All their attributes are plain data, so `vars` is their state."""
