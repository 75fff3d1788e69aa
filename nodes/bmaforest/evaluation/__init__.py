"""Judging a trained model against others, on rows that none of them learned from."""
