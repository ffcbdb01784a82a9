"""Cache one patient's pixels and registrations within a memory budget."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from radiogui.core.volume import Volume

BUDGET_BYTES = 1000 * 2**20


class CaseCache:
    """A thread-safe LRU cache. Concurrent requests for one key compute its value once."""

    def __init__(self, budget_bytes: int = BUDGET_BYTES) -> None:
        self._budget_bytes = budget_bytes
        self._values: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        # Weak references avoid reloading an evicted volume that a view or a job still uses.
        self._evicted: WeakValueDictionary[Hashable, Volume] = WeakValueDictionary()
        self._key_locks: defaultdict[Hashable, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()

    def peek(self, key: Hashable) -> Any:
        """Return the value for ``key``, or None if it is not cached. Never computes or waits."""
        with self._lock:
            if key not in self._values:
                return self._evicted.get(key)
            self._values.move_to_end(key)
            return self._values[key][0]

    def get_or_compute[T](
        self, key: Hashable, compute: Callable[[], T], reserve_bytes: int = 0
    ) -> T:
        """Return the value for ``key``, calling ``compute`` on a cache miss.

        ``reserve_bytes`` are freed first, so that loading a large volume stays within the budget.
        """
        with self._lock:
            key_lock = self._key_locks[key]
        with key_lock:
            value = self.peek(key)
            if value is None:
                self._evict(reserve_bytes)
                value = compute()
                self._evict(size_bytes := _count_array_bytes(value))
                with self._lock:
                    self._values[key] = value, size_bytes
            return value

    def clear(self) -> None:
        """Release all values and set the budget to 0, even if the case is still referenced."""
        with self._lock:
            self._values.clear()
            self._budget_bytes = 0

    def _evict(self, reserve_bytes: int) -> None:
        """Free ``reserve_bytes``. Evict volumes first: derived values cost more to recompute."""
        with self._lock:
            excess_bytes = (
                sum(size for _, size in self._values.values()) + reserve_bytes - self._budget_bytes
            )
            for key in [key for key, entry in self._values.items() if isinstance(entry[0], Volume)]:
                # Evicted volumes that are still referenced stay in memory, so count them too.
                if excess_bytes + sum(map(_count_array_bytes, self._evicted.values())) > 0:
                    self._evicted[key], size = self._values.pop(key)
                    excess_bytes -= size
            for key, (_, size) in list(self._values.items()):
                if excess_bytes > 0 and size:
                    del self._values[key]
                    excess_bytes -= size


def _count_array_bytes(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes if value.ndim > 2 else 0  # a matrix is never worth evicting
    if is_dataclass(value):
        return sum(
            _count_array_bytes(getattr(value, value_field.name)) for value_field in fields(value)
        )
    return sum(map(_count_array_bytes, value)) if isinstance(value, tuple) else 0
