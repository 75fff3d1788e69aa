"""The `scorecard` preset: a points card. See docs/scorecard.md."""
