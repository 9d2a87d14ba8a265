"""Recipes for ef.Generational."""
