"""CMA-ES is written once here, and has two drivers: a solver for `auto`, and the paper's control."""
