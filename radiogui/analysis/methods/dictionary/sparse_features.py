"""Encode FA slices as pooled sparse codes (Qian 2016, sections 2.C, 2.E and 2.F)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from radiogui.analysis.methods.dictionary.omp import compute_sparse_codes

MAX_NONZEROS = 10
TOLERANCE = 1e-6
_MIN_PATCH_SD = 1e-3  # a smaller SD of FA is rounding noise

POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "max": lambda codes: codes.max(axis=0, initial=0),
    "abs-max": lambda codes: np.abs(codes).max(axis=0, initial=0),
    "sqrt": lambda codes: np.sqrt((codes**2).sum(axis=0) / max(len(codes), 1)),
    "mean": lambda codes: np.abs(codes).sum(axis=0) / max(len(codes), 1),
    "sum": lambda codes: np.abs(codes).sum(axis=0),
}


def extract_patches(slices: np.ndarray, size: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the zero-mean, unit-norm patches of ``slices`` and their corners.

    ``slices`` is (visits, rows, columns), and a patch spans every visit. Constant patches and those
    centred outside the brain are dropped.
    """
    windows = sliding_window_view(slices.astype(np.float32), (size, size), axis=(1, 2))
    windows = windows.transpose(1, 2, 0, 3, 4)[::stride, ::stride]
    in_brain = windows[..., size // 2, size // 2].any(axis=-1)
    patches = windows[in_brain].reshape(-1, len(slices) * size * size)
    patches -= patches.mean(axis=1, keepdims=True)
    norms = np.sqrt(np.vecdot(patches, patches))
    valid = norms > _MIN_PATCH_SD * patches.shape[1] ** 0.5
    return patches[valid] / norms[valid, None], np.argwhere(in_brain)[valid] * stride


@dataclass(frozen=True, eq=False)
class SparseEncoder:
    """A predictor's encoder, whose input rows are each patient's flattened slices."""

    atoms: np.ndarray  # of unit length: class 0's, as many of class 1's, then the shared ones
    class_atoms: int
    shape: tuple[int, int, int]  # visits, rows, columns
    patch_size: int
    stride: int
    poolings: tuple[str, ...]
    selected: np.ndarray  # indices into the class atoms of all poolings, concatenated

    @property
    def names(self) -> tuple[str, ...]:
        indices = np.unravel_index(self.selected, (len(self.poolings), 2, self.class_atoms))
        return tuple(
            f"{('pseudoprogression', 'true progression')[label]} pattern {atom + 1} "
            f"({self.poolings[pooling]})"
            for pooling, label, atom in zip(*indices, strict=True)
        )

    def encode_patches(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return one patient's codes (patches, both classes' atoms) and patch corners.

        Each patch is coded once per class, with the shared atoms, whose coefficients are discarded.
        Corners are top left.
        """
        patches, corners = extract_patches(pixels.reshape(self.shape), self.patch_size, self.stride)
        k = self.class_atoms
        dictionaries = (
            np.vstack([class_atoms, self.atoms[2 * k :]])
            for class_atoms in np.split(self.atoms[: 2 * k], 2)
        )
        codes = [
            compute_sparse_codes(patches, atoms, MAX_NONZEROS, TOLERANCE)[:, :k]
            for atoms in dictionaries
        ]
        return np.hstack(codes), corners

    def apply(self, values: np.ndarray) -> np.ndarray:
        pooled = np.empty((len(values), len(self.selected)))
        for row, pixels in enumerate(values):
            codes, _ = self.encode_patches(pixels)
            pooled[row] = np.hstack([POOLINGS[name](codes) for name in self.poolings])[
                self.selected
            ]
        return pooled

    def find_strongest_patches(self, pixels: np.ndarray) -> list[tuple[int, int] | None]:
        """Return, per feature, the corner of the patch that contributes most, or None."""
        codes, corners = self.encode_patches(pixels)
        strongest: list[tuple[int, int] | None] = []
        for pooling, atom in zip(*np.divmod(self.selected, 2 * self.class_atoms), strict=True):
            response = codes[:, atom] if self.poolings[pooling] == "max" else np.abs(codes[:, atom])
            strongest.append(
                tuple(corners[response.argmax()].tolist()) if (response > 0).any() else None
            )
        return strongest
