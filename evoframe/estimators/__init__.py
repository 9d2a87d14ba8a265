"""From a table to a model: the scikit-learn estimators, and the model that they fit, save and export."""
