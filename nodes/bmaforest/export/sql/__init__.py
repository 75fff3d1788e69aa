"""A model as one SELECT, in any of nine dialects."""
