"""Learn per-class dictionaries and a shared one by DL-COPAR (Kong and Wang 2012).

The objective is equation 2 of Qian 2016. Patches and atoms are float32 rows.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.linalg import eigh

_CODING_STEPS = 15  # of FISTA per round; codes are warm-started, so converge across rounds
_ATOM_STEPS = 15
_INITIAL_ROUNDS = 3


@dataclass(frozen=True)
class CoparLearner:
    class_atoms: int = 100
    shared_atoms: int = 10
    sparsity: float = 0.1  # lambda, which the paper does not give
    incoherence: float = 0.15  # eta
    rounds: int = 8

    @property
    def blocks(self) -> tuple[slice, slice, slice]:
        """The rows of class 0's atoms, class 1's and the shared ones."""
        k = self.class_atoms
        return slice(0, k), slice(k, 2 * k), slice(2 * k, 2 * k + self.shared_atoms)

    def learn_dictionaries(
        self, patches: tuple[np.ndarray, np.ndarray], rng: np.random.Generator
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the atoms, with norms of at most 1, and each class's codes over them."""
        atoms = np.vstack(
            [
                self._initialise_atoms(patches[0], self.class_atoms, rng),
                self._initialise_atoms(patches[1], self.class_atoms, rng),
                self._initialise_atoms(np.vstack(patches), self.shared_atoms, rng),
            ]
        )
        codes = [
            np.zeros((len(class_patches), len(atoms)), np.float32) for class_patches in patches
        ]
        for _ in range(self.rounds):
            # Both fidelity terms are quadratic in the atoms: these two sums are all they need.
            code_gram = np.zeros((len(atoms), len(atoms)), np.float32)
            target = np.zeros_like(atoms)
            gram = atoms @ atoms.T
            for label, class_patches in enumerate(patches):
                allowed = np.ones(len(atoms), np.float32)
                allowed[self.blocks[1 - label]] = 0
                multiplicity = 1 + np.outer(allowed, allowed)
                hessian = gram * multiplicity + np.diag(1 - allowed)
                _solve_lasso(
                    hessian, (class_patches @ atoms.T) * (1 + allowed), codes[label], self.sparsity
                )
                code_gram += (codes[label].T @ codes[label]) * multiplicity
                target += (codes[label].T @ class_patches) * (1 + allowed)[:, None]
            for block in self.blocks:
                others = np.delete(atoms, block, axis=0)
                block_target = target[block] - np.delete(code_gram[block], block, axis=1) @ others
                _fit_atoms(
                    atoms[block], code_gram[block, block], block_target, others, self.incoherence
                )
        return atoms, codes

    def _initialise_atoms(
        self, patches: np.ndarray, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Run unsupervised dictionary learning, starting from randomly chosen ``patches``."""
        atoms = patches[rng.choice(len(patches), count, replace=len(patches) < count)]
        codes = np.zeros((len(patches), count), np.float32)
        for _ in range(_INITIAL_ROUNDS):
            _solve_lasso(atoms @ atoms.T, patches @ atoms.T, codes, self.sparsity)
            _fit_atoms(atoms, codes.T @ codes, codes.T @ patches, atoms[:0], 0)
        return atoms


def _compute_max_eigenvalue(matrix: np.ndarray) -> float:
    if not len(matrix):
        return 0
    return float(eigh(matrix, eigvals_only=True, subset_by_index=[len(matrix) - 1] * 2)[0])


def _solve_lasso(
    hessian: np.ndarray, target: np.ndarray, codes: np.ndarray, sparsity: float
) -> None:
    """Minimise x'Hx - 2 g'x + sparsity |x| for each row x of ``codes``, in place, by FISTA."""
    step = 1 / _compute_max_eigenvalue(hessian)
    update = np.eye(len(hessian), dtype=np.float32) - step * hessian
    offset, extrapolated = step * target, codes.copy()
    for iteration in range(_CODING_STEPS):
        threshold = np.float32(step * sparsity / 2)
        momentum = np.float32(iteration / (iteration + 3))
        _apply_soft_threshold(
            extrapolated @ update, offset, threshold, momentum, codes, extrapolated
        )


@njit(cache=True, nogil=True, fastmath=True)
def _apply_soft_threshold(
    updated: np.ndarray,
    offset: np.ndarray,
    threshold: np.float32,
    momentum: np.float32,
    codes: np.ndarray,
    extrapolated: np.ndarray,
) -> None:
    for i in range(codes.shape[0]):
        for k in range(codes.shape[1]):
            value = updated[i, k] + offset[i, k]
            value -= min(max(value, -threshold), threshold)
            extrapolated[i, k] = value + momentum * (value - codes[i, k])
            codes[i, k] = value


def _fit_atoms(
    atoms: np.ndarray, code_gram: np.ndarray, target: np.ndarray, others: np.ndarray, eta: float
) -> None:
    """Minimise tr(W'FW) - 2 tr(E'W) + 2 eta |W A'|² in place, by projected gradient.

    Each atom has its own step size, from a diagonal bound on the Hessian, because a few atoms are
    used far more than the rest.
    """
    bound = np.abs(code_gram).sum(axis=1) + 2 * eta * _compute_max_eigenvalue(others @ others.T)
    step = 1 / np.maximum(bound, 1e-6)[:, None]
    for _ in range(_ATOM_STEPS):
        atoms -= step * (code_gram @ atoms - target + 2 * eta * (atoms @ others.T) @ others)
        atoms /= np.maximum(np.sqrt(np.vecdot(atoms, atoms)), 1)[:, None]
