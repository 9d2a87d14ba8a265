"""These modules draw figures from plain data, and import nothing from the code that produces it."""
