"""Check mask reading against source labels, highdicom's writer and geometry."""

import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pydicom.sr.codedict import codes
from pydicom.uid import generate_uid
from scipy.spatial.transform import Rotation
from skimage.measure import grid_points_in_poly

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.volume import Volume
from radiogui.io.masks.contours import fill_contours
from radiogui.io.masks.reader import read_mask
from radiogui.io.nifti.image_file import write_volume
from tests.io.dicom.samples import make_ramp, make_slices, read_single_series, save_datasets

# Frames of 15 bits, and empty slices.
LABELS = make_ramp((5, 3, 6)) % 5 * np.array([1, 0, 0, 1, 0, 1])
GRID = Grid.from_spacing(LABELS.shape)


def test_read_rtstruct_with_absent_referenced_images_matches_source(unpack_dataset):
    directory = unpack_dataset("rtstruct_mr_sts002")
    grid = read_single_series(directory / "dicom").grid
    truth = resample_mask(
        read_mask(str(directory / "ref" / "source" / "MR_T1_mask.nii.gz"), grid), grid
    )
    file = directory / "dicom" / "mask" / "RS.dcm"
    name = pydicom.dcmread(file).StructureSetROISequence[0].ROIName
    assert (read_mask(f"{file}:{name.lower()}", grid).data == truth.data).all()
    on_other_grid = read_mask(str(file), Grid.from_spacing((9, 9, 9), 0.7))
    assert on_other_grid.volume_ml == pytest.approx(truth.volume_ml, rel=0.01)
    assert on_other_grid.centroid == pytest.approx(truth.centroid, abs=0.2)
    with pytest.raises(InputError, match="another patient"):
        read_mask(str(file), grid, "S-17")


@pytest.mark.parametrize(
    ("spec", "truth"),
    [
        ("liver.dcm", "liver_seg"),
        ("partial_overlaps.dcm:1,4,5", "partial_overlaps-1"),
        ("partial_overlaps.dcm:2", "partial_overlaps-2"),
    ],
)
def test_read_overlapping_seg_matches_source(unpack_dataset, spec, truth):
    directory = unpack_dataset("seg_ct_overlapping")
    grid = read_single_series(directory / "dicom").grid
    actual = read_mask(str(directory / "dicom" / spec), grid)
    reference = read_mask(str(directory / "ref" / "source" / f"{truth}.nrrd"), grid)
    assert (
        reference.voxel_count
        and (resample_mask(actual, grid).data == resample_mask(reference, grid).data).all()
    )


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_read_seg_of_each_type_with_omitted_slices_selects_labels(tmp_path, kind):
    blank = dict.fromkeys(
        ("PatientBirthDate", "PatientSex", "StudyID", "StudyTime", "AccessionNumber"), ""
    )
    images = make_slices(LABELS, Rotation.random(random_state=3).as_matrix()[:2], **blank)
    grid = read_single_series(save_datasets(images, tmp_path)).grid
    layers = np.stack([n == LABELS.T for n in range(1, 5)], axis=-1)
    pixels = (
        np.where(layers, 0.6, 0.4 * layers.any(axis=-1, keepdims=True))
        if kind == "FRACTIONAL"
        else layers
    )
    descriptions = [
        highdicom.seg.SegmentDescription(n, name, codes.SCT.Tissue, codes.SCT.Mass, "MANUAL")
        for n, name in enumerate(("GTV", "oedema", "a, b", "c: d"), 1)
    ]
    seg = highdicom.seg.Segmentation(
        images, pixels, kind, descriptions, generate_uid(), 9, generate_uid(), 1, *"abcd"
    )
    seg.save_as(tmp_path / "seg")
    for selection, labels in {
        "": [1, 2, 3, 4],
        ":1,4": [1, 4],
        ":gtv": [1],
        ":a, b": [3],
        ":c: d": [4],
    }.items():
        mask = read_mask(f"{tmp_path / 'seg'}{selection}", grid)
        assert mask.grid.matches(grid) and (mask.data == np.isin(LABELS, labels)).all()
    with pytest.raises(InputError, match=r"no label CTV; it has 1 \(GTV\)"):
        read_mask(f"{tmp_path / 'seg'}:CTV", grid)


@given(st.integers(0, 999))
def test_xor_contours_equal_the_xor_of_scikit_image_polygons(seed):
    rng = np.random.default_rng(seed)
    grid = Grid.from_spacing((20, 24, 3), (0.5, 2, 3), (4, 5, 6))
    outer, inner = rng.uniform(-2, 24, (2, 7, 2))
    polygons = [grid.to_world(np.c_[corners, np.ones(7)]) for corners in (outer, inner)]
    filled = fill_contours([polygons], polygons, grid, [0]).data
    expected = grid_points_in_poly((20, 24), outer) ^ grid_points_in_poly((20, 24), inner)
    assert (filled[..., 1] == expected).all() and filled.sum() == expected.sum()


def test_read_nifti_mask_selects_labels_or_raises(tmp_path):
    file = tmp_path / "seg.nii.gz"
    write_volume(Volume(LABELS, GRID), file)
    assert (read_mask(str(file), GRID).data == (LABELS > 0)).all()
    assert (read_mask(f"{file}:1, 4,7", GRID).data == np.isin(LABELS, [1, 4])).all()
    for spec, message in (
        (f"{file}:7", "no label 7"),
        (f"{file}:GTV", "no label GTV"),
        (f"{file}x", "no mask file"),
    ):
        with pytest.raises(InputError, match=message):
            read_mask(spec, GRID)


def test_read_slicer_nrrd_selects_segment_by_name(tmp_path):
    image = sitk.GetImageFromArray(
        np.stack([LABELS.T == 1, LABELS.T], axis=-1).astype(np.uint8), True
    )
    for key, value in {
        "0_Name": "core",
        "0_Layer": "0",
        "1_Name": "oedema",
        "1_Layer": "1",
        "1_LabelValue": "2",
    }.items():
        image.SetMetaData(f"Segment{key}", value)
    sitk.WriteImage(image, tmp_path / "a.seg.nrrd")
    assert (read_mask(f"{tmp_path / 'a.seg.nrrd'}:Oedema", GRID).data == (LABELS == 2)).all()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.nii.gz", "damaged or not NIfTI"),
        ("a.nrrd", "damaged or not NRRD"),
        ("a.dcm", "not a NIfTI, NRRD, DICOM SEG or RTSTRUCT mask"),
    ],
)
def test_read_mask_with_invalid_file_raises(tmp_path, name, message):
    (tmp_path / name).write_text("some words")
    with pytest.raises(InputError, match=message):
        read_mask(str(tmp_path / name), GRID)


def test_read_mask_with_dicom_image_raises(tmp_path):
    with pytest.raises(InputError, match="neither a segmentation nor a structure set"):
        read_mask(str(save_datasets(make_slices(), tmp_path) / "IM0000"), GRID)
