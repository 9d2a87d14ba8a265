"""These solvers follow gradients."""
