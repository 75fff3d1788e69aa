"""Refusing work that cannot fit in memory, before it starts."""

from contextlib import suppress
from pathlib import Path

import psutil

from bmaforest.errors import InputError

# A container's limit, under either version of Linux's control groups. psutil sees only the host.
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# Less than this is not worth a refusal that depends on what else happens to be running.
_ALWAYS_TRIED = 2**29


def available_memory() -> int:
    """Bytes that this process may still take."""
    limits = [psutil.virtual_memory().available]
    for name in _LIMIT_FILES:
        # The file is absent without control groups, and holds "max" without a limit.
        with suppress(OSError, ValueError):
            limits.append(int(Path(name).read_text()) - psutil.Process().memory_info().rss)
    return max(min(limits), 0)


def require_memory(needed: float, work: str, cure: str) -> None:
    """`work` starts a sentence, and `cure` is one."""
    if needed > _ALWAYS_TRIED and needed > (available := available_memory()):
        raise InputError(
            f"{work} needs about {needed / 2**30:,.1f} GB of memory, and "
            f"{available / 2**30:,.1f} GB is free. {cure}"
        )
