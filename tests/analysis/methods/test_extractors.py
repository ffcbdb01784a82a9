"""Test every extractor's orientation invariance, errors, names and real-data results."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from radiogui.analysis.methods.interface import ExtractionRequest
from radiogui.analysis.methods.registry import METHODS
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid
from radiogui.core.method_input import MethodInput, RoiKind, Timepoint
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import read_volume
from tests.geometry import compute_voxel_centres, make_rigid_transform, reorient_image

FEATURE_COUNTS = {"shape": 61, "wavelet": 264, "fusion": 41_284, "delta-adc": 324}
ROLES = (Role.T1, Role.T1C, Role.T2, Role.FLAIR, Role.DWI, Role.ADC)
FINE = Grid.from_spacing((30, 28, 12), (1, 1, 2), (-14.5, -13.5, -11)).apply_transform(
    make_rigid_transform((12, 0, -7))
)
THICK = Grid.from_spacing((24, 24, 9), (1.7, 1.7, 4), (-20, -19, -16))
TEXTURE_SUBSET = ["t1c.glcm_energy.r067_spx_equal_32", "t2.glszm_lze.r200_s2_lloyd_8"]


def make_lesion_mask(grid=FINE, radii=(11, 8, 9)):
    points = compute_voxel_centres(grid)
    return Mask(np.linalg.norm((points + 0.2 * points[..., ::-1]) / radii, axis=-1) < 1, grid)


def make_timepoint(seed=0, core=None):
    rng = np.random.default_rng(seed)
    volumes = {}
    for role in ROLES:
        grid = THICK if role in (Role.T2, Role.DWI) else FINE
        noise = ndimage.gaussian_filter(rng.normal(size=grid.shape), 0.7)
        scale = 1e-3 if role is Role.ADC else 500
        volumes[role] = Volume((scale * (1.2 + 0.3 * noise)).astype(np.float32), grid)
    return Timepoint(volumes, {RoiKind.CORE: core or make_lesion_mask()}, b_value=1000)


def extract_features(name, *visits, only=None):
    method_input = MethodInput((visits * 3)[: METHODS[name].requirements.visit_range[0]])
    actual = METHODS[name].extract_features(method_input, ExtractionRequest(only))
    assert np.isfinite(actual.values).all()
    return dict(zip(actual.names, actual.values, strict=True))


layouts = st.tuples(st.sampled_from(list(permutations(range(3)))), st.tuples(*[st.booleans()] * 3))


@pytest.mark.parametrize("name", [*FEATURE_COUNTS, "diffusion-rule"])
@settings(max_examples=6)
@given(images=layouts, mask=layouts)
def test_features_are_invariant_to_file_orientation(name, images, mask):
    original = replace(
        make_timepoint(),
        rois={
            RoiKind.CORE: make_lesion_mask(),
            RoiKind.ENHANCING: make_lesion_mask(radii=(9, 6, 7)),
        },
    )
    volumes = {role: reorient_image(volume, *images) for role, volume in original.volumes.items()}
    rois = {kind: reorient_image(roi, *mask) for kind, roi in original.rois.items()}
    reoriented = replace(original, volumes=volumes, rois=rois)
    only = TEXTURE_SUBSET if name == "fusion" else None
    expected = extract_features(name, original, only=only)
    assert extract_features(name, reoriented, only=only) == pytest.approx(
        expected, rel=1e-5, abs=1e-9
    )


@pytest.mark.parametrize("name", FEATURE_COUNTS)
def test_feature_count_and_names_match_publication(name):
    actual = extract_features(name, make_timepoint())
    assert len(actual) == FEATURE_COUNTS[name]
    assert list(actual) == list(METHODS[name].list_feature_names())[: FEATURE_COUNTS[name]]


def test_fusion_feature_subset_equals_full_set_values():
    full_set = extract_features("fusion", make_timepoint())
    subset = extract_features("fusion", make_timepoint(), only=TEXTURE_SUBSET)
    assert len(subset) == 2 * 43 + 4
    assert subset == {name: full_set[name] for name in subset}


def test_wavelet_without_diffusion_extracts_structural_features():
    full = make_timepoint()
    structural = replace(full, volumes={r: full.volumes[r] for r in (Role.T1C, Role.FLAIR)})
    assert extract_features("wavelet", structural) == dict(
        list(extract_features("wavelet", full).items())[:132]
    )


def test_delta_adc_recovers_known_increase():
    first = make_timepoint()
    adc = first.volumes[Role.ADC]
    later = [replace(first, volumes={Role.ADC: Volume(adc.data * k, FINE)}) for k in (2, 4)]
    actual, values = extract_features("delta-adc", first, *later), adc.data[make_lesion_mask().data]
    assert actual["t1.volume"] == pytest.approx(values.size * 0.002)
    assert actual["d31.mean"] == pytest.approx(3 * values.mean())
    assert (actual["r21.p10"], actual["r32.energy"]) == pytest.approx((2, 4))
    assert (actual["r31.entropy"], actual["d21.glcm_homogeneity"]) == (1, 0)
    mixed = MethodInput((first, later[0], replace(later[1], b_value=500)))
    assert (
        "500 to 1000"
        in METHODS["delta-adc"].extract_features(mixed, ExtractionRequest()).abstention_reason
    )


@pytest.mark.parametrize("name", [*FEATURE_COUNTS, "diffusion-rule"])
def test_extract_with_tiny_or_single_slice_roi_raises(name):
    core = make_lesion_mask()
    for roi, message in (
        (Mask(core.data & False, FINE), "too small"),
        (make_lesion_mask(radii=(1.6, 1.6, 2)), "too small"),
        (core.crop(np.s_[0:30, 0:28, 6:7]), "single slice"),
        (core.crop(np.s_[15:16, 0:28, 0:12]), "single slice"),
    ):
        with pytest.raises(RoiError, match=message):
            extract_features(name, make_timepoint(core=roi))


@pytest.mark.parametrize("name", ["wavelet", "fusion", "delta-adc", "diffusion-rule"])
def test_extract_with_constant_nan_or_partial_image_raises(name):
    whole = make_timepoint()
    for corrupt, message in (
        (lambda v: Volume(np.full_like(v.data, v.data.mean()), v.grid), "constant"),
        (lambda v: Volume(v.data * np.nan, v.grid), "no values"),
        (lambda v: v.crop(np.s_[0:12, 0:24, 0:9]), "covers only"),
    ):
        volumes = {role: corrupt(volume) for role, volume in whole.volumes.items()}
        with pytest.raises(RoiError, match=message):
            extract_features(name, replace(whole, volumes=volumes))


@pytest.mark.parametrize("name", [*FEATURE_COUNTS, "diffusion-rule"])
@settings(max_examples=8)
@given(seed=st.integers(0, 999), fill_fraction=st.sampled_from([0.02, 0.1, 0.5]))
def test_extract_with_fragmented_roi_is_finite_or_raises(name, seed, fill_fraction):
    fragmented = make_lesion_mask().data & (
        np.random.default_rng(seed).random(FINE.shape) < fill_fraction
    )
    only = ["t1.glcm_correlation.r050_s5_lloyd_64"] if name == "fusion" else None
    try:
        assert extract_features(name, make_timepoint(core=Mask(fragmented, FINE)), only=only)
    except RoiError as error:
        assert "ROI" in str(error)


def test_extract_on_real_tumours_gives_plausible_values(data):
    directories = sorted((data / "tumours").iterdir())
    assert len(directories) == 15
    for directory in directories:
        volumes = {
            role: read_volume(directory / f"{role}.nii.gz") for role in (Role.T1C, Role.FLAIR)
        }
        labels = read_volume(
            next(f for n in ("seg", "core") for f in directory.glob(f"{n}.nii.gz"))
        )
        core = Mask(np.isin(labels.data, (1, 4)), labels.grid).crop_to_content()
        # Most have no T1 and one has no T2, so substitute the T1c and the FLAIR.
        volumes |= {Role.T1: volumes[Role.T1C], Role.T2: volumes[Role.FLAIR]}
        real = Timepoint(volumes, {RoiKind.CORE: core})
        assert 0.3 < extract_features("shape", real)["extent.mean"] < 0.85
        assert 1 < extract_features("wavelet", real)["t1c.original.mean"] < 100
        textures = extract_features(
            "fusion", real, only=[*TEXTURE_SUBSET, "flair.x.r050_s5_equal_64"]
        )
        assert textures["mask.volume"] == pytest.approx(core.voxel_count, rel=0.01)


def test_extract_on_real_diffusivity_map_matches_numpy(gbm_directory):
    md, labels = read_volume(gbm_directory / "md.nii.gz"), read_volume(gbm_directory / "seg.nii.gz")
    core, rim = np.isin(labels.data, (1, 4)), labels.data == 4
    rois = {
        RoiKind.CORE: Mask(core, md.grid).crop_to_content(),
        RoiKind.ENHANCING: Mask(rim, md.grid).crop_to_content(),
    }
    real = Timepoint({Role.ADC: md}, rois)
    assert extract_features("delta-adc", real)["t2.median"] == pytest.approx(
        np.median(md.data[core])
    )
    assert extract_features("diffusion-rule", real)["rim_adc_mm2_s"] == pytest.approx(
        md.data[rim].mean()
    )
