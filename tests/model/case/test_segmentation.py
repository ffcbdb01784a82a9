import pytest

from radiogui.core.errors import RoiError
from radiogui.core.method_input import RoiKind
from radiogui.core.seed import Seed
from radiogui.model.case import headless_input, segmentation
from radiogui.phantom.patients import build_demo_patient
from training.segmenter.validation import compute_dice


@pytest.fixture(scope="module")
def demo_case(demo_directory):
    loader, lesion = headless_input.create_loader(
        headless_input.read_catalogue(demo_directory).patients[0]
    )
    return (
        loader,
        lesion,
        loader.case.patient.visits,
        build_demo_patient(coarse=True).compute_truth().visits,
    )


def test_segment_from_line_or_imported_core_matches_phantom(demo_case):
    loader, lesion, (visit, *_), (truth, *_) = demo_case
    rois = segmentation.segment_rois(loader, visit, Seed(line=truth.stroke))
    for kind, min_dice in ((RoiKind.CORE, 0.88), (RoiKind.WHOLE, 0.8), (RoiKind.ENHANCING, 0.7)):
        assert compute_dice(rois[kind], truth.rois[kind]) > min_dice
    whole = segmentation.segment_whole_roi(loader, lesion, visit, truth.rois[RoiKind.CORE])
    assert compute_dice(whole, truth.rois[RoiKind.WHOLE]) > 0.8


def test_seed_from_prior_core_segments_next_visit(demo_case):
    loader, lesion, visits, truths = demo_case
    with pytest.raises(RoiError, match="has no core"):
        segmentation.propagate_seed(loader, lesion, visits[1], visits[2])
    earlier = truths[1].rois[RoiKind.CORE]
    loader = loader.with_case(loader.case.with_roi(lesion, visits[1], RoiKind.CORE, earlier))
    seed = segmentation.propagate_seed(loader, lesion, visits[1], visits[2])
    core = segmentation.segment_rois(loader, visits[2], seed)[RoiKind.CORE]
    assert compute_dice(core, truths[2].rois[RoiKind.CORE]) > 0.85
