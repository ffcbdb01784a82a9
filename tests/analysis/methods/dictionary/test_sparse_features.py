import numpy as np
import pytest

from radiogui.analysis.methods.dictionary.sparse_features import (
    POOLINGS,
    SparseEncoder,
    extract_patches,
)


def test_patches_span_the_visits_and_are_normalised():
    slices = np.random.default_rng(0).uniform(0.1, 1, (3, 164, 143))
    slices[:, :13, :13] = 0.5
    patches, corners = extract_patches(slices, 13, 13)
    assert patches.shape == (12 * 11 - 1, 507) and corners[0].tolist() == [0, 13]
    centred = slices[:, :13, 13:26].ravel() - slices[:, :13, 13:26].mean()
    assert patches[0] == pytest.approx(centred / np.linalg.norm(centred), abs=1e-6)


def test_poolings_exclude_shared_atom_and_match_hand_calculation():
    atoms = np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]]) / 2
    patches = 1 + np.array([[0.6, 0, 0.8], [-0.8, 0.6, 0]]) @ atoms
    pixels = np.hstack(patches.reshape(2, 2, 2)).ravel()
    encoder = SparseEncoder(atoms, 1, (1, 2, 4), 2, 2, tuple(POOLINGS), np.arange(10))
    expected = [0.6, 0.6, 0.8, 0.6, 0.5**0.5, 0.18**0.5, 0.7, 0.3, 1.4, 0.6]
    assert encoder.apply(pixels[None])[0] == pytest.approx(expected, abs=1e-5)
    assert encoder.find_strongest_patches(pixels)[:3] == [(0, 0), (0, 2), (0, 2)]
