"""How many threads can run at once."""

import os


def usable_cores() -> int:
    """Those that this process is allowed, where the system says. joblib is slow to import."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


def reading_threads() -> int:
    """One thread feeds the others with text, and cannot keep more than a few busy."""
    return min(usable_cores(), 8)
