"""Holds the scikit-learn estimators, and the model that they fit, save and export."""
