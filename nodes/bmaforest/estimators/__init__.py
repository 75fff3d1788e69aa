"""The presets as scikit-learn estimators."""
