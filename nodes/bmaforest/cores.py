"""How many threads can run at once."""

import os


def usable_cores() -> int:
    """Those that this process is allowed, where the system says. joblib is slow to import."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1
