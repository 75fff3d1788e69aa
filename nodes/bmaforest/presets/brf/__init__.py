"""The `brf` preset: Olaniran and Abdullah's Bayesian Random Forest. See docs/brf.md."""
