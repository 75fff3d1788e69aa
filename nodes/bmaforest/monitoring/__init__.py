"""Watching a deployed model: drift in its inputs and scores, and its results."""
