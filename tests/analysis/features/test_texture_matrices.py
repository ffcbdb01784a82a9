"""Compare the texture kernels with voxel-by-voxel reference implementations."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from radiogui.analysis.features.texture_matrices import DIRECTIONS, RoiVoxelIndex
from radiogui.analysis.features.vallieres import compute_matrix_textures

NEIGHBOUR_OFFSETS = [step for step in product((-1, 0, 1), repeat=3) if any(step)]


@st.composite
def images(draw):
    """Generate images with grey levels from 1, and 0 outside the ROI."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.tuples(*[st.integers(1, 7)] * 3))
    image = rng.integers(1, draw(st.integers(2, 5)), shape)
    image[rng.random(shape) < draw(st.sampled_from([0, 0.2, 0.6]))] = 0
    image.flat[0] = 1
    return image


def compute_matrices(image, weighted=False):
    return RoiVoxelIndex(image > 0).compute_matrices(
        image[image > 0].astype(np.uint16), 4, weighted
    )


def get_voxel_levels(image):
    return {tuple(index): image[tuple(index)] for index in np.argwhere(image)}


def count_pairs(image, step):
    level, pairs = get_voxel_levels(image), np.zeros((4, 4))
    for index, voxel_level in level.items():
        if other := level.get(tuple(np.add(index, step))):
            pairs[voxel_level - 1, other - 1] += 1
    return pairs + pairs.T


def count_runs(image, step):
    level, runs = get_voxel_levels(image), Counter()
    for index, voxel_level in level.items():
        if level.get(tuple(np.subtract(index, step))) != voxel_level:
            length = 1
            while level.get(tuple(index + length * step)) == voxel_level:
                length += 1
            runs[voxel_level, length] += 1
    return runs


def count_zones(image):
    labelled = {g: ndimage.label(image == g, np.ones((3, 3, 3)))[0] for g in range(1, 5)}
    return Counter((g, n) for g, zones in labelled.items() for n in np.bincount(zones.ravel())[1:])


def compute_ngtdm(image, weighted):
    level, tones = get_voxel_levels(image), np.zeros((2, 4))
    for index, voxel_level in level.items():
        neighbours = [step for step in NEIGHBOUR_OFFSETS if tuple(np.add(index, step)) in level]
        if neighbours:
            weights = 1 / np.linalg.norm(neighbours, axis=1) if weighted else None
            mean = np.average(
                [level[tuple(np.add(index, step))] for step in neighbours], weights=weights
            )
            tones[:, voxel_level - 1] += 1, abs(voxel_level - mean)
    return tones


def get_nonzero_cells(matrix, sizes):
    return {(i + 1, sizes[j]): matrix[i, j] for i, j in np.argwhere(matrix)}


@given(images(), st.booleans())
def test_texture_matrices_match_reference_implementation(image, weighted):
    actual = compute_matrices(image, weighted)
    for step, pairs, runs in zip(DIRECTIONS, actual.pairs, actual.runs, strict=True):
        assert np.array_equal(pairs, count_pairs(image, step))
        assert get_nonzero_cells(runs, range(1, 9)) == count_runs(image, step)
    assert actual.runs[..., -1].any()
    assert get_nonzero_cells(actual.zones, actual.zone_sizes) == count_zones(image)
    assert np.allclose(
        [actual.tone_counts, actual.tone_differences], compute_ngtdm(image, weighted)
    )


def test_zones_of_large_random_image_match_scipy():
    image = np.random.default_rng(1).choice(5, (30, 30, 30), p=[0.5, 0.1, 0.1, 0.1, 0.2])
    actual = compute_matrices(image)
    assert get_nonzero_cells(actual.zones, actual.zone_sizes) == count_zones(image)


def test_matrix_textures_match_toolbox_formulas():
    image = np.random.default_rng(0).integers(0, 4, (6, 5, 4))  # level 4 stays empty
    actual = compute_matrix_textures(
        RoiVoxelIndex(image > 0), image[image > 0].astype(np.uint16), 4
    )
    lengths = np.linalg.norm(DIRECTIONS, axis=1)
    p = sum(w * count_pairs(image, step) for w, step in zip(lengths, DIRECTIONS, strict=True))
    p /= p.sum()
    i, j = np.mgrid[1:5, 1:5]
    mean = (i * p).sum()
    variance = ((i - mean) ** 2 * p).sum()
    expected = {
        "glcm_energy": (p**2).sum(),
        "glcm_contrast": ((i - j) ** 2 * p).sum(),
        "glcm_entropy": -(p[p > 0] * np.log2(p[p > 0])).sum(),
        "glcm_homogeneity": (p / (1 + abs(i - j))).sum(),
        "glcm_correlation": ((i - mean) * (j - mean) * p).sum() / variance,
        "glcm_sum_average": mean / 16,
        "glcm_variance": variance / 16,
        "glcm_dissimilarity": (abs(i - j) * p).sum(),
        "glcm_autocorrelation": (i * j * p).sum(),
    }
    runs = Counter()
    for weight, step in zip(lengths, DIRECTIONS, strict=True):
        runs.update({cell: weight * n for cell, n in count_runs(image, step).items()})
    for family, counts in (("glrlm", runs), ("glszm", count_zones(image))):
        p = np.zeros((4, max(size for _, size in counts)))
        for (level, size), n in counts.items():
            p[level - 1, size - 1] = n / counts.total()
        i, j = np.indices(p.shape) + 1
        values = [(p / j**2).sum(), (p * j**2).sum()]
        values += [(p.sum(1) ** 2).sum(), (p.sum(0) ** 2).sum(), 1 / (p * j).sum()]
        powers = ((-2, 0), (2, 0), (-2, -2), (2, -2), (-2, 2), (2, 2))
        values += [(p * i ** float(a) * j ** float(b)).sum() for a, b in powers]
        values += [np.var(i * p), np.var(j * p)]
        expected |= zip([name for name in actual if family in name], values, strict=True)
    n, s = compute_ngtdm(image, weighted=True)
    expected["ngtdm_coarseness"] = n.sum() / (n @ s)
    assert {name: actual[name] for name in expected} == pytest.approx(expected)
