"""A run calls each part through a guard: inputs are read-only, outputs are checked, and an error names its part."""
