"""The `compact` preset: fully corrective boosting of a few small trees. See docs/forests.md."""
