import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import orthogonal_mp

from radiogui.analysis.methods.dictionary.omp import compute_sparse_codes


def make_unit_atoms(rng, count, length):
    atoms = rng.normal(size=(count, length))
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)


@given(st.integers(0, 1000), st.integers(1, 10))
def test_omp_matches_scikit_learn(seed, non_zeros):
    rng = np.random.default_rng(seed)
    atoms, signals = make_unit_atoms(rng, 37, 60), rng.normal(size=(5, 60))
    expected = orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=non_zeros).T
    assert compute_sparse_codes(signals, atoms, non_zeros) == pytest.approx(expected, abs=1e-4)


def test_order_recursive_omp_selects_atom_with_smallest_residual():
    rng = np.random.default_rng(0)
    atoms, signals = make_unit_atoms(rng, 20, 8), rng.normal(size=(20, 8))
    for signal, code in zip(signals, compute_sparse_codes(signals, atoms, 4, 0, True), strict=True):
        chosen = []
        for _ in range(4):
            candidates = sorted(set(range(20)) - set(chosen))
            residuals = [np.linalg.lstsq(atoms[[*chosen, k]].T, signal)[1][0] for k in candidates]
            chosen.append(candidates[np.argmin(residuals)])
        assert set(np.flatnonzero(code)) == set(chosen)


def test_omp_across_threads_recovers_codes_and_stops_at_tolerance():
    rng = np.random.default_rng(1)
    atoms, true_codes = make_unit_atoms(rng, 30, 300), np.zeros((5000, 30))
    true_codes[:, :3] = rng.uniform(1, 2, (5000, 3))
    true_codes = rng.permuted(true_codes, axis=1)
    codes = compute_sparse_codes(true_codes @ atoms, atoms, 10, tolerance=0.01)
    assert np.abs(codes - true_codes).max() < 1e-4
    assert np.array_equal(codes != 0, true_codes != 0)


def test_omp_with_repeated_atoms_and_zero_signal_gives_finite_codes():
    atoms = np.tile(np.eye(3)[:2], (3, 1))
    signals = np.array([[1.0, 2, 3], [0, 0, 0]])
    assert compute_sparse_codes(signals, atoms, 10) @ atoms == pytest.approx(
        np.array([[1, 2, 0], [0] * 3])
    )
