"""The package's version, in source so that a copy logged with a model still knows it."""

__version__ = "0.1.0"
