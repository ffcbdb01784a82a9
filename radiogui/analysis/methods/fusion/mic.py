"""Approximate the maximal information coefficient (Reshef et al., Science 2011)."""

import numpy as np
from numba import njit

GRID_EXPONENT = 0.6  # a grid has at most n ** 0.6 cells
CLUMP_FACTOR = 15  # at most this many candidate cuts per column


def compute_mic(x: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Compute the MIC, from 0 to 1, of ``x`` (n,) with each row of ``others`` (k, n)."""
    x, others = np.ascontiguousarray(x, float), np.ascontiguousarray(others, float)
    counts = np.arange(len(x) + 1.0)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    cells = max(len(x) ** GRID_EXPONENT, 4.0)
    return _compute_mic_sorted(x, x.argsort(), others, others.argsort(axis=1), cells, n_log_n)


@njit(cache=True, nogil=True)
def _compute_mic_sorted(
    x: np.ndarray,
    x_order: np.ndarray,
    others: np.ndarray,
    orders: np.ndarray,
    cells: float,
    n_log_n: np.ndarray,
) -> np.ndarray:
    result = np.zeros(len(others))
    for k in range(len(others)):
        for rows in range(2, int(cells / 2) + 1):
            columns = int(cells / rows)
            result[k] = max(
                result[k],
                _optimise_grid(x, x_order, others[k], orders[k], rows, columns, n_log_n),
                _optimise_grid(others[k], orders[k], x, x_order, rows, columns, n_log_n),
            )
    return result


@njit(cache=True, nogil=True)
def _equipartition(values: np.ndarray, order: np.ndarray, bin_count: int) -> np.ndarray:
    """Assign each point to a bin, with counts as equal as possible without splitting ties."""
    n = len(values)
    bins = np.empty(n, np.int64)
    start, current, size, target_size = 0, 0, 0, n / bin_count
    while start < n:
        stop = start + 1
        while stop < n and values[order[stop]] == values[order[start]]:
            stop += 1
        if size and abs(size + stop - start - target_size) >= abs(size - target_size):
            current, size = current + 1, 0
            target_size = (n - start) / max(bin_count - current, 1)
        for rank in range(start, stop):
            bins[order[rank]] = current
        size += stop - start
        start = stop
    return bins


@njit(cache=True, nogil=True)
def _label_clumps(x: np.ndarray, order: np.ndarray, row: np.ndarray) -> np.ndarray:
    """Label the runs along ``x`` that stay in one row. No optimal grid splits such a run."""
    n = len(x)
    clump = np.empty(n)
    start, current, previous = 0, -1, -2
    while start < n:
        stop, kind = start + 1, row[order[start]]
        while stop < n and x[order[stop]] == x[order[start]]:
            kind = kind if row[order[stop]] == kind else -1
            stop += 1
        current += kind < 0 or kind != previous
        for rank in range(start, stop):
            clump[order[rank]] = current
        start, previous = stop, kind
    return clump


@njit(cache=True, nogil=True, fastmath=True)
def _optimise_grid(
    x: np.ndarray,
    x_order: np.ndarray,
    y: np.ndarray,
    y_order: np.ndarray,
    max_rows: int,
    max_columns: int,
    n_log_n: np.ndarray,
) -> float:
    """Maximise normalised mutual information over cuts of ``x``, with ``y`` equipartitioned."""
    n = len(x)
    row = _equipartition(y, y_order, max_rows)
    rows = row[y_order[-1]] + 1
    if rows < 2:
        return 0.0
    clump = _label_clumps(x, x_order, row)
    if clump[x_order[-1]] >= CLUMP_FACTOR * max_columns:
        merged = _equipartition(clump, x_order, CLUMP_FACTOR * max_columns)
        for i in range(n):
            clump[i] = merged[i]
    cuts = int(clump[x_order[-1]]) + 1
    cumulative = np.zeros((cuts + 1, rows + 1), np.uint32)  # by row, then the total
    for i in range(n):
        cumulative[int(clump[i]) + 1, row[i]] += 1
        cumulative[int(clump[i]) + 1, rows] += 1
    for cut in range(cuts):
        for r in range(rows + 1):
            cumulative[cut + 1, r] += cumulative[cut, r]
    # min_cost[c, t]: n times the minimum entropy of the row given c + 1 columns over t clumps.
    min_cost, cost = np.zeros((max_columns, cuts + 1)), np.empty(cuts)
    for stop in range(1, cuts + 1):
        starts = stop if max_columns > 2 or stop == cuts else 1
        for start in range(starts):
            total = n_log_n[cumulative[stop, rows] - cumulative[start, rows]]
            for r in range(rows):
                total -= n_log_n[cumulative[stop, r] - cumulative[start, r]]
            cost[start] = total
        min_cost[0, stop] = cost[0]
        for c in range(1, max_columns):
            lowest = cost[0]
            for start in range(1, starts):
                lowest = min(lowest, min_cost[c - 1, start] + cost[start])
            min_cost[c, stop] = lowest
    best = 0.0
    for c in range(1, max_columns):
        best = max(best, (min_cost[0, cuts] - min_cost[c, cuts]) / (n * np.log(min(c + 1, rows))))
    return best
