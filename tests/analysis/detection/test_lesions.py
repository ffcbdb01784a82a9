"""Splitting of probability maps into lesions, with expected values from geometry."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radiogui.analysis.detection.lesions import build_label_map, extract_lesions
from radiogui.analysis.detection.probabilities import OUTPUT_KINDS
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from tests.geometry import compute_distances_mm, make_rigid_transform

GRID = Grid.from_spacing((64, 64, 64), 1, -31.5)
ORIGIN = (0, 0, 0)


def build_probabilities(peak=0.99, **spheres_by_kind):
    probabilities = np.zeros((4, *GRID.shape), np.float32)
    for kind, spheres in spheres_by_kind.items():
        for centre, radius_mm in spheres:
            fraction = np.clip(radius_mm + 0.5 - compute_distances_mm(GRID, centre), 0, peak)
            channel = probabilities[OUTPUT_KINDS.index(RoiKind(kind))]
            np.maximum(channel, fraction, out=channel)
    return probabilities


def compute_sphere_ml(radius_mm):
    return 4 / 3 * np.pi * radius_mm**3 / 1000


def test_extract_lesions_splits_cores_that_share_oedema_largest_first():
    cores = [((-14, 0, 0), 4), ((8, 0, 0), 9)]
    probabilities = build_probabilities(whole=[(ORIGIN, 25)], core=cores, enhancing=cores)
    lesions = extract_lesions(probabilities, GRID, GRID)
    assert [lesion.primary_mask.volume_ml for lesion in lesions] == pytest.approx(
        [compute_sphere_ml(9), compute_sphere_ml(4)], rel=0.06
    )
    total_ml = sum(lesion.masks[RoiKind.WHOLE].volume_ml for lesion in lesions)
    assert total_ml == pytest.approx(compute_sphere_ml(25), rel=0.02)


def test_extract_lesions_joins_a_cavity_to_the_nodule_on_its_wall():
    probabilities = build_probabilities(cavity=[(ORIGIN, 12)], core=[((16, 0, 0), 5)])
    (lesion,) = extract_lesions(probabilities, GRID, GRID)
    assert lesion.primary_kind is RoiKind.CORE
    assert lesion.masks[RoiKind.CAVITY].volume_ml == pytest.approx(compute_sphere_ml(12), rel=0.04)


@pytest.mark.parametrize(
    ("arguments", "expected_kinds"),
    [
        ({"whole": [(ORIGIN, 15)]}, [RoiKind.WHOLE]),
        ({"cavity": [(ORIGIN, 10)]}, [RoiKind.CAVITY]),
        ({"whole": [(ORIGIN, 4)]}, []),
        ({"core": [(ORIGIN, 4)], "peak": 0.55}, []),
        ({}, []),
    ],
)
def test_extract_lesions_keeps_only_large_confident_regions(arguments, expected_kinds):
    lesions = extract_lesions(build_probabilities(**arguments), GRID, GRID)
    assert [lesion.primary_kind for lesion in lesions] == expected_kinds


@settings(max_examples=8)
@given(st.floats(0, 6), st.floats(-25, 25))
def test_extract_lesions_keeps_a_small_core_on_any_thick_slices(offset_mm, degrees):
    output_grid = Grid.from_spacing((90, 90, 12), (0.7, 0.7, 6), (-31, -31, offset_mm - 36))
    output_grid = output_grid.apply_transform(make_rigid_transform((degrees, 0, 0)))
    (lesion,) = extract_lesions(build_probabilities(core=[(ORIGIN, 2.5)]), GRID, output_grid)
    assert np.linalg.norm(lesion.primary_mask.centroid) < 3.2
    assert lesion.primary_mask.grid.find_offset(output_grid) is not None


def test_build_label_map_gives_brats_values():
    probabilities = build_probabilities(
        whole=[(ORIGIN, 20)],
        core=[(ORIGIN, 10)],
        enhancing=[((6, 0, 0), 3)],
        cavity=[((-20, 0, 0), 9.5)],
    )
    labels = build_label_map(extract_lesions(probabilities, GRID, GRID), GRID)
    assert [labels.data[32 + x, 32, 32] for x in (0, 15, 6, -18, 28)] == [1, 2, 4, 5, 0]
