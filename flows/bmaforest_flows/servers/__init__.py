"""The processes that bmaforest starts, and how a command finds those already running."""
