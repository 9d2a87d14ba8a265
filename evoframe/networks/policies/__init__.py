"""This package holds policies, which are networks that act in an environment."""
