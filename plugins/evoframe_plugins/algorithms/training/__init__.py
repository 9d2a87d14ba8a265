"""Algorithms that train what they propose."""
