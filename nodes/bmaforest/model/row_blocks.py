"""Sharing a batch of rows among threads. No score depends on how it is shared."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

from bmaforest.cores import usable_cores

_threads: ContextVar[int | None] = ContextVar("scoring_threads", default=None)


@contextmanager
def scoring_threads(count: int | None) -> Iterator[None]:
    """Score large batches on this many threads. None is one for each core."""
    token = _threads.set(count)
    try:
        yield
    finally:
        _threads.reset(token)


def in_blocks(work: Callable[[slice], None], rows: int, most_rows: int, *, threaded: bool) -> None:
    """The blocks are equally long, and each thread gets as many."""
    threads = (_threads.get() or usable_cores()) if threaded else 1
    rounds = math.ceil(max(rows, 1) / (threads * most_rows))
    step = math.ceil(max(rows, 1) / (threads * rounds))
    blocks = [slice(start, start + step) for start in range(0, rows, step)]
    if threads == 1:
        for block in blocks:
            work(block)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, blocks))
