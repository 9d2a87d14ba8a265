"""These modules make up one run: the loop, its state, its evaluation and its result."""
