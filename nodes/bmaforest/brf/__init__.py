"""The Bayesian Random Forest of Olaniran and Abdullah (2018), and our additions. See docs/brf.md."""
