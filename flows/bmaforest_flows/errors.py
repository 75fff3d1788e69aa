"""Failures that are not the input's fault, but can still be told in one line."""


class RunError(RuntimeError):
    """A server, disk or check let the run down. The command line prints it and exits with 1."""
