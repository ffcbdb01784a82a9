"""Group rows by patient, and assign folds that keep each patient's rows together."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.stats import rankdata

from radiogui.analysis.learning.dataset import Dataset
from radiogui.core.errors import InputError

# Rows that agree to a hundredth of an IQR in this many measured columns come from one scan.
_MIN_COLUMNS, _MAX_COLUMNS, _TOLERANCE_IQRS = 5, 48, 0.01
# A re-segmented scan agrees less closely, but still in every one of many columns.
_MIN_RANK_COLUMNS, _MAX_QUANTILE_GAP, _FALSE_MATCH_RATE = 10, 0.1, 1e-3


def group_rows(dataset: Dataset) -> tuple[np.ndarray, list[str]]:
    """Return each row's patient index, merging names that share a scan, and merge warnings."""
    names, name_index = np.unique(dataset.patients, return_inverse=True)
    edges = set()
    for a, b in _find_duplicate_scans(dataset):
        if name_index[a] != name_index[b] and dataset.labels[a] != dataset.labels[b]:
            raise InputError(
                f"{dataset.patients[a]} and {dataset.patients[b]} have the same scan but "
                "different labels; correct or remove one of them."
            )
        edges.add((name_index[a], name_index[b]))
    first, second = np.array(list(edges), int).reshape(-1, 2).T
    adjacency = coo_array((np.ones(len(first)), (first, second)), shape=(len(names),) * 2)
    group = connected_components(adjacency, directed=False)[1]
    aliases = (names[group == index] for index in np.flatnonzero(np.bincount(group) > 1))
    return group[name_index], [
        f"{', '.join(alias[:-1])} and {alias[-1]} have the same scan, and count as one patient."
        for alias in aliases
    ]


def _find_duplicate_scans(dataset: Dataset) -> Iterator[tuple[int, int]]:
    rows_by_digest = defaultdict(list)
    for row, digests in enumerate(dataset.scan_digests):
        for digest in digests:
            rows_by_digest[digest].append(row)
    for first, *others in rows_by_digest.values():
        yield from ((first, other) for other in others)
    yield from _find_duplicate_rows(dataset.table)


def _find_duplicate_rows(table: np.ndarray) -> list[tuple[int, int]]:
    sample = np.unique(np.nan_to_num(table[:, :: max(1, table.shape[1] // 1000)]), axis=0)
    columns = np.arange(0, table.shape[1], max(1, table.shape[1] // 1000))
    # Counts, ages and scores agree by chance, so only columns that seldom repeat a value count.
    distinct = (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0)
    iqr = np.subtract(*np.percentile(sample, [75, 25], axis=0))
    continuous = np.flatnonzero((distinct > 0.8 * (len(sample) - 1)) & (iqr > 0))
    if len(continuous) < 2:
        return []
    # Correlated columns count as one dimension; with too few, only exact copies match.
    continuous = continuous[:: -(-len(continuous) // _MAX_COLUMNS)]
    ranks = sample[:, continuous].argsort(axis=0).argsort(axis=0)
    dimension = int(np.sum(np.linalg.eigvalsh(np.corrcoef(ranks.T)) > 0.2))
    radius = _TOLERANCE_IQRS if dimension >= _MIN_COLUMNS else 0
    points = np.nan_to_num(table[:, columns[continuous]]) / iqr[continuous]
    populated = np.isfinite(table[:, columns[continuous]]).mean(axis=1) > 0.5
    pairs = sorted(KDTree(points).query_pairs(radius, p=np.inf))
    if not radius:
        pairs = [(a, b) for a, b in pairs if np.array_equal(table[a], table[b], equal_nan=True)]
    if dimension >= _MIN_RANK_COLUMNS:
        pairs += _find_rank_neighbours(points, dimension)
    return [(a, b) for a, b in pairs if populated[a] and populated[b]]


def _find_rank_neighbours(points: np.ndarray, dimension: int) -> list[tuple[int, int]]:
    """Find row pairs closer in rank than chance allows, even within a tight cluster."""
    # Within a cluster, two quantiles agree to `radius` with probability 4 * radius per column.
    radius = (2 * _FALSE_MATCH_RATE / len(points) ** 2) ** (1 / dimension) / 4
    quantiles = rankdata(points, axis=0) / len(points)
    return sorted(KDTree(quantiles).query_pairs(min(radius, _MAX_QUANTILE_GAP), p=np.inf))


def count_patients_by_class(groups: np.ndarray, labels: np.ndarray) -> tuple[int, int]:
    """Count the patients of each class. One with lesions of both classes counts in both."""
    return len(set(groups[labels == 0])), len(set(groups[labels == 1]))


def index_patient_labels(groups: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Index the distinct (patient, label) pairs; return each row's index, each pair's label."""
    pairs, pair_index = np.unique(groups * 2 + labels, return_inverse=True)
    return pair_index, pairs % 2


def compute_row_weights(groups: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return row weights that sum to 1 within each (patient, label) pair."""
    pair_index, _ = index_patient_labels(groups, labels)
    return 1 / np.bincount(pair_index)[pair_index]


def assign_grouped_folds(
    groups: np.ndarray, labels: np.ndarray, fold_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return each row's fold index, assigning each class's patients round-robin."""
    class_patients = [np.unique(groups[labels == k]) for k in (0, 1)]
    mixed = rng.permutation(np.intersect1d(class_patients[0], class_patients[1]))
    fold = np.zeros(groups.max() + 1, int)
    for patients in class_patients:
        order = np.r_[mixed, rng.permutation(np.setdiff1d(patients, mixed))]
        fold[order] = np.arange(len(order)) % fold_count
    return fold[groups]
