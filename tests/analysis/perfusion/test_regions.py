import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.analysis.perfusion.lesion import sample_lesion
from radiogui.analysis.perfusion.white_matter import (
    build_reference_sphere,
    normalise_cbv,
    select_white_matter,
)
from radiogui.core.perfusion import PerfusionError, classify_burden
from radiogui.core.volume import Volume
from radiogui.io.template import load_template
from radiogui.phantom.bodies import TEMPLATE_TO_HEAD, build_head
from radiogui.phantom.lesions import LesionScene, Mass
from radiogui.phantom.tissues import WHITE
from tests import dsc_phantom as phantom
from tests.dsc_phantom import GRID, LESION, build_rcbv, build_sphere


@given(st.floats(1e-3, 1e4), st.floats(0.3, 6))
def test_normalised_map_is_independent_of_the_scale(scale, lesion_rcbv):
    cbv = Volume(build_rcbv(lesion_rcbv).data * np.float32(scale), GRID)
    reference = select_white_matter(cbv, [LESION])
    assert reference.points[:, 0].max() < 0
    assert normalise_cbv(cbv, reference).data[LESION.data] == pytest.approx(lesion_rcbv, rel=1e-4)


@pytest.mark.parametrize(
    ("centre", "message"),
    [((0, 200, 0), "outside"), (phantom.LESION_CENTRE, "overlaps"), ((0, 10, 0), "CSF")],
)
def test_misplaced_reference_raises(centre, message):
    cbv = build_rcbv(3)
    with pytest.raises(PerfusionError, match=message):
        normalise_cbv(cbv, build_reference_sphere(cbv, centre, [LESION]))


def test_burden_classes_include_both_thresholds_in_the_middle():
    classes = classify_burden(np.array([0.99, 1, 1.75, 1.76]))
    np.testing.assert_array_equal(classes, [0, 1, 1, 2])


def test_vessel_through_the_lesion_is_excluded():
    rcbv = build_rcbv(0.8)
    rcbv.data[38:40, :, 7] = 15
    assert sample_lesion(rcbv, LESION).values.mean() == pytest.approx(0.8)


def test_nodule_of_high_rcbv_is_kept():
    rcbv, nodule = build_rcbv(0.8), build_sphere(7)
    rcbv.data[nodule.data] = 9
    lesion = sample_lesion(rcbv, LESION)
    assert lesion.burden_fractions[2] == pytest.approx(nodule.voxel_count / LESION.voxel_count)


def test_lesion_of_a_few_voxels_raises():
    with pytest.raises(PerfusionError, match="too small"):
        sample_lesion(build_rcbv(3), build_sphere(3))


def test_oedema_without_an_roi_is_not_taken_for_white_matter():
    scene = LesionScene(build_head(coarse=True), Mass((27.0, 10.0, 38.0), 12, oedema_mm=26))
    cbv = Volume(scene.render_quantity("rcbv"), scene.body.grid)
    reference = select_white_matter(cbv, (), load_template(), np.linalg.inv(TEMPLATE_TO_HEAD))
    assert np.median(cbv.data[reference.data]) == pytest.approx(WHITE.rcbv, rel=0.03)
