import numpy as np

from radiogui.core.grid import Grid
from radiogui.core.volume import Volume
from radiogui.model.case.cache import CaseCache


def test_cache_evicts_least_recently_used():
    cache = CaseCache(budget_bytes=2500)
    for key in "abac":
        cache.get_or_compute(key, lambda: np.zeros((10, 10, 10), np.uint8))
    assert [key for key in "abc" if cache.peek(key) is not None] == ["a", "c"]


def test_cache_returns_evicted_image_only_while_referenced():
    cache, grid = CaseCache(budget_bytes=1500), Grid.from_spacing((10, 10, 10))
    displayed = cache.get_or_compute("first", lambda: Volume(np.zeros(grid.shape, np.uint8), grid))
    cache.get_or_compute("second", lambda: Volume(np.ones(grid.shape, np.uint8), grid))
    assert cache.peek("first") is displayed
    del displayed
    assert cache.peek("first") is None


def test_cache_evicts_before_computing_large_value():
    cache = CaseCache(budget_bytes=1500)
    cache.get_or_compute("first", lambda: np.zeros((10, 10, 10), np.uint8))
    assert cache.get_or_compute("second", lambda: [cache.peek("first")], reserve_bytes=1000) == [
        None
    ]


def test_cache_counts_referenced_image_in_budget_and_keeps_results():
    cache, grid = CaseCache(budget_bytes=2500), Grid.from_spacing((10, 10, 10))

    def make_image():
        return Volume(np.zeros(grid.shape, np.uint8), grid)

    cache.get_or_compute("result", lambda: np.zeros((2, 2, 2)))
    displayed = cache.get_or_compute("shown", make_image)
    for key in ("second", "third"):
        cache.get_or_compute(key, make_image)
    assert cache.peek("shown") is displayed
    assert [cache.peek(key) is None for key in ("second", "third", "result")] == [
        True,
        False,
        False,
    ]
