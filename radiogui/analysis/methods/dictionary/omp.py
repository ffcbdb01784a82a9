"""Run orthogonal matching pursuit on many signals over one dictionary."""

import numpy as np
from numba import njit

from radiogui.analysis.threads import map_parallel

_CHUNK_SIZE = 1024  # signals whose correlations stay in the cache until they are used
_MIN_ATOM_ENERGY = 1e-5  # outside the selected atoms' span; less is linear dependence


def compute_sparse_codes(
    signals: np.ndarray,
    atoms: np.ndarray,
    max_nonzeros: int,
    tolerance: float = 0,
    order_recursive: bool = False,
) -> np.ndarray:
    """Compute float32 codes (n, k) of ``signals`` (n, m) over unit-norm ``atoms`` (k, m).

    A code has ``max_nonzeros`` atoms, or fewer once the residual norm is within ``tolerance``. Each
    step selects the atom most correlated with the residual (Pati 1993) or, with
    ``order_recursive``, the one that minimises the residual, as SPAMS does.
    """
    columns = np.ascontiguousarray(atoms.T, np.float32)
    gram = columns.T @ columns
    codes = np.zeros((len(signals), len(atoms)), np.float32)

    def encode_chunk(start: int) -> None:
        rows = slice(start, start + _CHUNK_SIZE)
        chunk = np.ascontiguousarray(signals[rows], np.float32)
        excess_energy = np.vecdot(chunk, chunk) - np.float32(tolerance**2)
        _run_pursuit(
            chunk @ columns, excess_energy, gram, max_nonzeros, order_recursive, codes[rows]
        )

    map_parallel(encode_chunk, range(0, len(signals), _CHUNK_SIZE))
    return codes


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _run_pursuit(
    correlations: np.ndarray,
    excess_energy: np.ndarray,
    gram: np.ndarray,
    max_nonzeros: int,
    order_recursive: bool,
    codes: np.ndarray,
) -> None:
    """Fill ``codes`` by Gram-Schmidt on inner products, never reading the signal's samples."""
    atom_count = len(gram)
    # Each orthonormal direction against each atom.
    basis = np.empty((max_nonzeros, atom_count), np.float32)
    free_energy = np.empty(atom_count, np.float32)  # per atom, outside the selected span
    score = np.empty(atom_count, np.float32)
    score_bits = score.view(np.int32)  # non-negative floats sort as integers, which vectorises
    weights = np.empty(max_nonzeros, np.float32)
    selected = np.empty(max_nonzeros, np.int64)
    zero, one, min_energy = np.float32(0), np.float32(1), np.float32(_MIN_ATOM_ENERGY)
    for signal in range(len(correlations)):
        residual, excess, selected_count = correlations[signal], excess_energy[signal], 0
        rounding = excess * np.float32(1e-6)
        for k in range(atom_count):
            free_energy[k] = one
        while selected_count < max_nonzeros and excess > rounding:
            for k in range(atom_count):
                scaled = residual[k] * residual[k] / (free_energy[k] if order_recursive else one)
                score[k] = scaled if free_energy[k] > min_energy else zero
            max_bits = np.int32(0)
            for k in range(atom_count):
                max_bits = max(max_bits, score_bits[k])
            if max_bits == 0:
                break
            best = np.int32(atom_count)
            for k in range(atom_count):
                best = min(best, np.int32(k) if score_bits[k] == max_bits else np.int32(atom_count))
            for k in range(atom_count):
                basis[selected_count, k] = gram[best, k]
            for earlier in range(selected_count):
                overlap = basis[earlier, best]
                for k in range(atom_count):
                    basis[selected_count, k] -= overlap * basis[earlier, k]
            scale = one / np.sqrt(free_energy[best])
            step = residual[best] * scale
            for k in range(atom_count):
                value = basis[selected_count, k] * scale
                basis[selected_count, k] = value
                residual[k] -= step * value
                free_energy[k] -= value * value
            free_energy[best] = zero
            weights[selected_count], selected[selected_count] = step, best
            excess -= step * step
            selected_count += 1
        for row in range(selected_count - 1, -1, -1):
            for later in range(row + 1, selected_count):
                weights[row] -= basis[row, selected[later]] * weights[later]
            weights[row] /= basis[row, selected[row]]
            codes[signal, selected[row]] = weights[row]
