import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from radiogui.analysis.imaging.kernels import interpolate_cubic
from radiogui.analysis.registration.patch_metric import (
    PATCH_OFFSETS,
    correlate_patches,
    sample_patches,
)
from radiogui.analysis.registration.pyramid import PyramidLevel
from radiogui.core.grid import Grid, transform_points

shapes, seeds = st.tuples(*[st.integers(1, 9)] * 3), st.integers(0, 1000)


def make_near_identity(rng):
    matrix = np.eye(4)
    matrix[:3] += rng.normal(0, 0.03, (3, 4))
    return matrix


@given(shapes, seeds)
def test_blur_matches_scipy(shape, seed):
    level = PyramidLevel(
        np.random.default_rng(seed).random(shape, np.float32), Grid.from_spacing(shape, (1, 2, 9))
    )
    expected = ndimage.gaussian_filter(
        level.data, (1.6, 0.8, 1.6 / 9), mode="nearest", truncate=2.5
    )
    assert level.apply_blur(1.6).data == pytest.approx(expected, abs=1e-5)


@given(shapes, seeds, st.integers(2, 150))
def test_patch_sampling_inside_and_outside_image_matches_scipy(shape, seed, count):
    rng = np.random.default_rng(seed)
    image, matrix = rng.random(shape, np.float32), make_near_identity(rng)
    centres = rng.uniform(-3, 12, (3, count))
    points = np.moveaxis(transform_points(matrix, centres.T + 1.5 * PATCH_OFFSETS[:, None]), -1, 0)
    expected = ndimage.map_coordinates(image, points, order=1, mode="nearest")
    assert sample_patches(image, matrix, centres, 1.5) == pytest.approx(expected, abs=1e-5)


def test_correlate_matches_pearson_and_finite_difference_gradient():
    rng = np.random.default_rng(0)
    image = ndimage.gaussian_filter(rng.standard_normal((20, 20, 20), np.float32), 2)
    centres, matrix = rng.uniform(2, 17, (3, 150)), make_near_identity(rng)
    patterns = sample_patches(image, np.eye(4), centres, 2.0)
    patterns -= patterns.mean(axis=0)
    patterns = (patterns / np.linalg.norm(patterns, axis=0)).astype(np.float32)

    def evaluate_similarity(matrix):
        return correlate_patches(image, matrix, centres, 2.0, patterns, 0.0)

    pairs = zip(sample_patches(image, matrix, centres, 2.0).T, patterns.T, strict=True)
    assert evaluate_similarity(matrix)[0] == pytest.approx(
        np.mean([np.corrcoef(pair)[0, 1] ** 2 for pair in pairs])
    )
    perturbations = 1e-4 * np.eye(16)[:12].reshape(12, 4, 4)
    gradient = [
        (
            evaluate_similarity(matrix + perturbation)[0]
            - evaluate_similarity(matrix - perturbation)[0]
        )
        / 2e-4
        for perturbation in perturbations
    ]
    assert evaluate_similarity(matrix)[1].ravel() == pytest.approx(gradient, rel=0.01, abs=2e-3)


@given(seeds)
def test_cubic_resampling_is_exact_for_quadratic_and_respects_mask(seed):
    def evaluate_quadratic(points):
        return points[..., 0] ** 2 - points[..., 0] * points[..., 1] + 3 * points[..., 2] ** 2

    index = np.moveaxis(np.indices((12, 13, 14)), 0, -1)
    values = evaluate_quadratic(index).astype(np.float32)
    matrix = make_near_identity(np.random.default_rng(seed))
    transformed = transform_points(matrix, index)
    target_mask = ((transformed > 1) & (transformed < 10)).all(axis=-1)
    expected = np.where(target_mask, evaluate_quadratic(transformed), values)
    interpolate_cubic(values, matrix, target_mask, values)
    assert values == pytest.approx(expected, abs=1e-3)
