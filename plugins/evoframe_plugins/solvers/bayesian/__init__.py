"""This solver chooses what to evaluate with a Gaussian process."""
