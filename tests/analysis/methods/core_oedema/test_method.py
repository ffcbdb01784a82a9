from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from radiogui.analysis.methods.core_oedema import extract_features
from radiogui.analysis.methods.interface import ExtractionRequest
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid
from radiogui.core.method_input import MethodInput, RoiKind, Timepoint
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume
from radiogui.model.classification.library import find_classifier
from radiogui.model.classification.training import train_dataset
from tests.geometry import compute_voxel_centres, reorient_image
from training import check_core_oedema, fit_core_oedema
from training.segmenter.validation import average_slices

GRID = Grid.from_spacing((72, 72, 72), 1, -35.5)
X, Y, Z = np.moveaxis(compute_voxel_centres(GRID), -1, 0)
RADIUS = np.sqrt((X / 20) ** 2 + (Y / 16) ** 2 + (Z / 12) ** 2)
CORE, WHOLE, CENTRE = RADIUS < 1, RADIUS < 1.5, RADIUS < 0.6
NOISE = np.random.default_rng(0).normal(size=GRID.shape)


def make_image(centre, rim, oedema, brain, noise=10):
    data = np.select([CENTRE, CORE, WHOLE], [centre, rim, oedema], brain) + noise * NOISE
    return Volume(data.astype(np.float32), GRID)


def extract_phantom_features(whole=WHOLE, core=CORE, **images):
    volumes = {Role.T2: make_image(300, 180, 200, 100)} | {Role(k): v for k, v in images.items()}
    rois = {RoiKind.CORE: Mask(core, GRID), RoiKind.WHOLE: Mask(whole, GRID)}
    return extract_features(MethodInput((Timepoint(volumes, rois),)), ExtractionRequest())


def test_features_of_nested_ellipsoids_match_geometry():
    actual = extract_phantom_features(t1c=make_image(80, 250, 90, 100, 3))
    features = dict(zip(actual.names, actual.values, strict=True))
    expected = {
        "log_core_volume": np.log(4 / 3 * np.pi * 2 * 1.6 * 1.2),
        "log_oedema_to_core_volume": np.log(1.5**3 - 1),
        "log_oedema_to_core_length": np.log((1.5**5 - 1) / (1.5**3 - 1)) / 2,
        "core_elongation": 16 / 20,
        "oedema_flatness": 12 / 20,
        "enhancing_t2_median_contrast": -20 / (4 * 10 * norm.ppf(0.75)),
        "oedema_t2_skew": 0,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected, abs=0.05)
    assert not actual.abstention_reason


@settings(max_examples=4)
@given(st.floats(0.01, 100), st.floats(-50, 50))
def test_features_are_invariant_to_gain_and_offset(gain, offset):
    t2 = make_image(300, 180, 200, 100)
    rescaled = replace(t2, data=gain * (t2.data + offset))
    assert extract_phantom_features(t2=rescaled).values == pytest.approx(
        extract_phantom_features().values, abs=1e-3
    )


def test_features_are_invariant_to_t2_axis_order():
    t2 = make_image(300, 180, 200, 100)
    reoriented = reorient_image(t2, (2, 0, 1), (True, False, False))
    assert extract_phantom_features(t2=reoriented).values == pytest.approx(
        extract_phantom_features().values
    )


@pytest.mark.parametrize("with_t1c", [True, False])
def test_extract_with_restricted_centre_abstains_naming_abscess(with_t1c):
    images = {"t1c": make_image(80, 250, 90, 100, 3)} if with_t1c else {}
    pus, necrosis = (make_image(adc, 1e-3, 1.4e-3, 0.75e-3, 1e-5) for adc in (0.5e-3, 2e-3))
    assert "abscess or blood" in extract_phantom_features(adc=pus, **images).abstention_reason
    assert not extract_phantom_features(adc=necrosis, **images).abstention_reason


def test_extract_with_out_of_scope_lesion_or_scan_abstains():
    assert (
        "hardly enhances"
        in extract_phantom_features(t1c=make_image(80, 85, 90, 100, 3)).abstention_reason
    )
    assert "of oedema" in extract_phantom_features(whole=RADIUS < 1.03).abstention_reason
    assert (
        "slices are"
        in extract_phantom_features(
            t2=average_slices(make_image(300, 180, 200, 100), 9)
        ).abstention_reason
    )


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({"whole": CORE}, "no oedema"),
        ({"core": RADIUS < 0.1}, "too small"),
        ({"core": CORE & (Z == 0.5)}, "single slice"),
        ({"t2": make_image(300, 180, 200, 100, 0)}, "constant"),
    ],
)
def test_extract_with_degenerate_roi_raises(case, message):
    with pytest.raises(RoiError, match=message):
        extract_phantom_features(**case)


def test_shipped_classifier_matches_refit(data):
    table = fit_core_oedema.load_an2021_dataset(data / "tables" / "gbm-vs-met-an2021.csv")
    options = replace(fit_core_oedema.OPTIONS, permutations=0)
    refitted = train_dataset(table, "core-oedema", options).classifier
    shipped = find_classifier("core-oedema", "gbm-met", False)
    assert refitted.columns == shipped.columns
    rows = table.table[:, refitted.model.predictor.columns]
    assert shipped.compute_probabilities(rows) == pytest.approx(
        refitted.compute_probabilities(rows), abs=1e-3
    )
    assert refitted.card.performance.auc.value >= 0.87
    assert shipped.card.volume_range_ml[0] == pytest.approx(1.8, abs=0.01)
    for item in (shipped, shipped.fallback):
        assert "No independent metastases" in item.card.limitations[0]


def test_held_out_gliomas_classify_as_gbm_at_any_slice_thickness(data):
    for count in check_core_oedema.count_verdicts(data / "tumours", seeded=False).values():
        assert count.total() == 14
        assert count["gbm"] >= 2 / 3 * 14 and count["met"] <= 0.08 * 14
