"""Run functions that release the GIL in a thread pool."""

import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from radiogui.core.progress import Progress, ignore_progress

THREAD_COUNT = min(os.cpu_count() or 1, 4)  # each holds working copies of images or tables


def iter_parallel[S, T](function: Callable[[S], T], items: Sequence[S]) -> Generator[T]:
    """Yield ``function(item)`` in order. Closing the generator cancels pending items."""
    if len(items) < 2:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(THREAD_COUNT) as pool:
        yield from pool.map(function, items)


def map_parallel[S, T](
    function: Callable[[S], T],
    items: Sequence[S],
    progress: Progress = ignore_progress,
    message: str = "",
) -> list[T]:
    """Return ``function(item)`` for each item, reporting progress on the calling thread."""
    results: list[T] = []
    with closing(iter_parallel(function, items)) as iterator:
        for result in iterator:
            progress(len(results) / len(items), message)
            results.append(result)
    return results
