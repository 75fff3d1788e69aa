"""The `accurate` preset: random forests and gradient boosting, stacked. See docs/forests.md."""
