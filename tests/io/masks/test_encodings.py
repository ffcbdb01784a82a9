"""Check probability maps, multi-channel masks, contours and Label Map SEG against geometry."""

import highdicom
import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.sr.codedict import codes
from scipy import ndimage
from scipy.special import softmax

from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.io.dicom.writing.derived_object import build_dataset
from radiogui.io.masks.labels import select_voxels
from radiogui.io.masks.reader import read_mask
from tests.io.dicom.samples import make_slices, read_single_series, save_datasets
from tests.io.nifti.test_header import write_forms

GRID = Grid.from_spacing((44, 42, 40))
POSITIONS = np.moveaxis(np.indices(GRID.shape), 0, -1)
RADIUS = np.linalg.norm(POSITIONS - (21.3, 20.6, 19.8), axis=-1)
LABELS = np.select([RADIUS < 6, RADIUS < 10, RADIUS < 14], [1, 3, 2])
ONE_HOT = np.stack([label == LABELS for label in range(4)], axis=-1).astype(np.uint8)


def blur_mask(data, sigma=1.5):
    return ndimage.gaussian_filter(data.astype(np.float32), sigma, axes=(0, 1, 2))


def select_foreground(data, selection=""):
    return select_voxels("mask", data.reshape(*GRID.shape, -1), selection)


def write_mask(data, path):
    """Write `data` (i, j, k, channel) on GRID; `4d.nrrd` is a scalar 4D image."""
    if path.suffix == ".nii":
        nibabel.save(nibabel.Nifti1Image(data, np.diag([-1.0, -1, 1, 1])), path)
    elif path.name == "4d.nrrd":
        sitk.WriteImage(sitk.GetImageFromArray(data.T, False), path)
    else:
        sitk.WriteImage(sitk.GetImageFromArray(data.transpose(2, 1, 0, 3), True), path)
    return path


@pytest.mark.parametrize("sigma", [0.5, 1.5, 2.5])
@pytest.mark.parametrize(
    ("scale", "dtype"),
    [(1, "f4"), (255, "u1"), (255, "f4"), (100, "u1"), (200, "u1"), (1000, "i2"), (65535, "u2")],
)
def test_probability_map_of_any_scale_is_cut_at_half(scale, dtype, sigma):
    probability = blur_mask(RADIUS < 14, sigma)
    data = (probability * scale + (0.5 if dtype != "f4" else 0)).astype(dtype)
    assert select_foreground(data).sum() == pytest.approx((probability >= 0.5).sum(), rel=0.01)


@pytest.mark.parametrize("scale", [1, 255])
def test_probability_map_that_peaks_below_its_scale_is_cut_at_half_the_scale(scale):
    probability = blur_mask(RADIUS < 3)
    assert probability.max() < 0.8
    data = np.rint(probability * 255) * (scale / 255)
    assert (select_foreground(data) == (np.rint(probability * 255) >= 128)).all()


def test_logits_are_cut_at_zero():
    assert (select_foreground(14 - RADIUS) == (RADIUS < 14)).all()


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 255), st.sampled_from([1, 2.5, 14]))
def test_label_map_with_any_labels_keeps_all_nonzero_voxels(seed, label_count, max_distance):
    rng = np.random.default_rng(seed)
    seeds = np.zeros(GRID.shape, np.float32)
    labels = rng.permutation(255)[:label_count] + 1
    seeds.flat[rng.choice(seeds.size, label_count, replace=False)] = labels
    distance, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    data = seeds[tuple(nearest)] * (distance < max_distance)
    assert (select_foreground(data) == (data > 0)).all()
    assert (select_foreground(data, str(labels[0])) == (data == labels[0])).all()


@pytest.mark.parametrize(
    "data",
    [
        LABELS * 85,
        LABELS * 1.004 + 0.002,
        (LABELS > 0) * 0.2,
        (LABELS > 0) * np.random.default_rng(0).normal(500, 90, GRID.shape).round(),
        np.where(LABELS > 0, LABELS, -1),
        np.where(LABELS > 0, LABELS, np.nan),
    ],
    ids=["grey levels", "scaled integers", "one fraction", "masked image", "background -1", "NaN"],
)
def test_mask_that_is_no_probability_map_keeps_its_foreground(data):
    assert (select_foreground(data) == (LABELS > 0)).all()


def test_interpolated_label_map_keeps_its_lowest_label():
    data = ndimage.shift(np.select([RADIUS < 7, RADIUS < 14], [4.0, 1.0]), 0.4, order=1)
    assert select_foreground(data).sum() == pytest.approx(4 / 3 * np.pi * 14**3, rel=0.02)


@pytest.mark.parametrize("name", ["mask.nii", "vector.nrrd", "4d.nrrd"])
@pytest.mark.parametrize("channels", [[0, 1, 2, 3], [1, 2, 3], [1, 2, 3, 0]])
@pytest.mark.parametrize("scale", [1, 255])
def test_one_hot_mask_numbers_its_foreground_channels_from_1(tmp_path, name, channels, scale):
    path = write_mask(ONE_HOT[..., channels] * np.uint8(scale), tmp_path / name)
    mask = read_mask(str(path), GRID)
    assert np.allclose(mask.grid.affine, np.eye(4)) and (mask.data == (LABELS > 0)).all()
    assert (read_mask(f"{path}:1,3", GRID).data == (RADIUS < 10)).all()
    with pytest.raises(InputError, match="no label 4"):
        read_mask(f"{path}:1,4", GRID)


@pytest.mark.parametrize("first_channel", [0, 1])
def test_softmax_classes_are_summed_before_the_threshold(first_channel):
    probabilities = softmax(4 * blur_mask(ONE_HOT), axis=3)
    assert (
        select_foreground(probabilities[..., first_channel:]) == (probabilities[..., 0] < 0.5)
    ).all()


def test_nested_probability_channels_are_not_summed():
    regions = blur_mask(np.stack([RADIUS < 14, RADIUS < 13, RADIUS < 6], axis=-1))
    assert (select_foreground(regions) == (regions[..., 0] >= 0.5)).all()


def test_one_hot_mask_of_background_alone_is_empty():
    assert not select_foreground(
        np.stack([np.ones(GRID.shape), np.zeros(GRID.shape)], axis=-1)
    ).any()


def test_nifti_whose_forms_disagree_is_read_on_the_image_grid(tmp_path):
    qform, sform = np.diag([-1.0, -1, 1, 1]), np.diag([-1.0, -1, 1, 1])
    sform[0, 3] = 12
    path = write_forms(tmp_path / "mask.nii", qform, sform, LABELS.astype(np.uint8))
    grid = Grid(GRID.shape, np.eye(4))
    assert read_mask(str(path), grid).grid.matches(grid)


def test_nifti_with_channels_first_is_refused(tmp_path):
    path = write_mask(np.moveaxis(ONE_HOT, 3, 0), tmp_path / "mask.nii")
    with pytest.raises(InputError, match="channels on the first axis"):
        read_mask(str(path), GRID)


A, B, HOLE, ISLAND = (15.2, 20.1, 11), (27.2, 20.1, 11), (13.2, 20.1, 6), (12.2, 20.1, 2.5)


@pytest.mark.parametrize(
    ("geometric_type", "circles", "combine"),
    [
        ("CLOSED_PLANAR", [A, B], lambda a, b: a | b),
        ("CLOSED_PLANAR", [A, A], lambda a, _: a),
        ("CLOSED_PLANAR", [HOLE, A], lambda hole, a: a & ~hole),
        ("CLOSED_PLANAR", [ISLAND, A, HOLE], lambda island, a, hole: a & ~hole | island),
        ("CLOSED_PLANAR", [A, HOLE, B], lambda a, hole, b: a & ~hole | b),
        ("CLOSEDPLANAR_XOR", [A, HOLE, B], lambda a, hole, b: a ^ hole ^ b),
    ],
)
def test_rtstruct_contours_combine_by_their_type(tmp_path, geometric_type, circles, combine):
    angles = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    contours = []
    for x, y, radius in circles:
        indices = np.c_[x + radius * np.cos(angles), y + radius * np.sin(angles), np.full(720, 5)]
        points = GRID.to_world(indices).round(5).ravel().tolist()
        contours.append(build_dataset(ContourGeometricType=geometric_type, ContourData=points))
    build_dataset(
        SOPClassUID=uid.RTStructureSetStorage,
        SOPInstanceUID="1.2.3",
        StructureSetROISequence=[build_dataset(ROINumber=7, ROIName="GTV")],
        ROIContourSequence=[build_dataset(ReferencedROINumber=7, ContourSequence=contours)],
    ).save_as(tmp_path / "rs.dcm", implicit_vr=True, little_endian=True, enforce_file_format=True)
    discs = [np.linalg.norm(POSITIONS[:, :, 5, :2] - (x, y), axis=-1) < r for x, y, r in circles]
    mask = read_mask(str(tmp_path / "rs.dcm"), GRID)
    assert (mask.data[..., 5] == combine(*discs)).all() and mask.voxel_count == combine(
        *discs
    ).sum()


@pytest.mark.parametrize(
    "variant", ["plain", "16 bits", "palette", "rle", "deflated", "background 9"]
)
def test_label_map_seg_in_any_encoding_gives_its_segments(tmp_path, variant):
    keywords = ("PatientBirthDate", "PatientSex", "StudyID", "StudyTime", "AccessionNumber")
    labels = LABELS[::4, ::4, ::4]
    images = make_slices(labels, **dict.fromkeys(keywords, ""))
    grid = read_single_series(save_datasets(images, tmp_path / "images")).grid
    numbers = np.array([0, 1, 2, 300 if variant == "16 bits" else 4], np.uint16)
    descriptions = [
        highdicom.seg.SegmentDescription(
            int(n), f"S{n}", codes.SCT.Tissue, codes.SCT.Mass, "MANUAL"
        )
        for n in numbers[1:]
    ]
    options = {"transfer_syntax_uid": uid.RLELossless} if variant == "rle" else {}
    if variant == "palette":
        options["palette_color_lut_transformation"] = (
            highdicom.PaletteColorLUTTransformation.from_colors(
                ["black", "red", "green", "blue", "white"], palette_color_lut_uid="1.2.5"
            )
        )
    path = tmp_path / "seg.dcm"
    highdicom.seg.Segmentation(
        images,
        numbers[labels.T],
        "LABELMAP",
        descriptions,
        "1.2.3",
        9,
        "1.2.4",
        1,
        *"abcd",
        **options,
    ).save_as(path)
    seg = pydicom.dcmread(path)
    if variant == "deflated":
        seg.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    if variant == "background 9":
        seg.PixelData = seg.PixelData.replace(b"\0", b"\x09")
        seg.SegmentSequence[0].SegmentNumber = 9
        del seg.PixelPaddingValue
    seg.save_as(path)
    for selection, expected in (("", labels > 0), (f":1,{numbers[3]}", np.isin(labels, [1, 3]))):
        mask = read_mask(f"{path}{selection}", grid)
        indices = np.rint(grid.to_index(mask.grid.to_world(np.argwhere(mask.data))))
        assert sorted(indices.tolist()) == np.argwhere(expected).tolist()
