import gzip

import nibabel
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.io.nifti.image_file import open_nifti, open_unambiguous_nifti, read_volume

VALUES = np.arange(120, dtype=np.int16).reshape(4, 5, 6)
RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
SHIFTED = nibabel.affines.from_matvec(np.eye(3), (12, 0, 0))


def write_forms(path, qform, sform, values=VALUES):
    image = nibabel.Nifti1Image(values, None)
    image.set_qform(qform, 1)
    image.set_sform(sform, 1)
    nibabel.save(image, path)
    return path


@pytest.mark.parametrize("image_type", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("suffix", [".nii", ".nii.gz"])
@pytest.mark.parametrize(
    ("fields", "slope", "intercept"),
    [
        ({"vox_offset": 0}, 1, 0),
        ({"vox_offset": 348}, 1, 0),
        ({"scl_slope": 2, "scl_inter": np.nan}, 2, 0),
        ({"scl_slope": np.nan, "scl_inter": 7}, 1, 0),
        ({"scl_slope": 0, "scl_inter": 7}, 1, 0),
        ({"scl_slope": 0.5, "scl_inter": -7}, 0.5, -7),
    ],
)
def test_read_volume_with_unset_fields_uses_the_standard_defaults(
    tmp_path, image_type, suffix, fields, slope, intercept
):
    content = image_type(VALUES, np.eye(4)).to_bytes()
    size = image_type.header_class.sizeof_hdr
    header = image_type.header_class(content[:size])
    for name, value in fields.items():
        header[name] = value
    content = header.binaryblock + content[size:]
    path = tmp_path / f"image{suffix}"
    path.write_bytes(gzip.compress(content) if suffix == ".nii.gz" else content)
    assert np.array_equal(read_volume(path).data, VALUES * slope + intercept)


def test_read_with_unsorted_volumes_returns_the_requested_order(tmp_path):
    values = np.arange(360, dtype=">i2").reshape(4, 5, 6, 3)
    file = open_nifti(write_forms(tmp_path / "image.nii.gz", np.eye(4), np.eye(4), values))
    assert np.array_equal(file.read_volumes([2, 0], range(1, 4)), values[:, :, 1:4][..., [2, 0]])


@pytest.mark.parametrize(
    ("sform", "expected"),
    [(SHIFTED, "by up to 12.0 mm"), (np.diag([-1.0, 1, 1, 1]), "left and right may be swapped")],
)
def test_read_volume_with_conflicting_forms_raises(tmp_path, sform, expected):
    with pytest.raises(InputError, match=f"qform and sform disagree.*{expected}"):
        read_volume(write_forms(tmp_path / "image.nii", np.eye(4), sform))


def test_open_unambiguous_nifti_with_conflicting_forms_selects_the_reference(tmp_path):
    path = write_forms(tmp_path / "core.nii", np.eye(4), SHIFTED)
    for affine in (np.eye(4), SHIFTED):
        reference = Grid(VALUES.shape, RAS_TO_LPS @ affine)
        assert open_unambiguous_nifti(path, reference).grid.matches(reference)
    with pytest.raises(InputError, match="qform and sform disagree"):
        open_unambiguous_nifti(path, Grid(VALUES.shape, RAS_TO_LPS @ SHIFTED @ SHIFTED))


@given(st.integers(0, 999), st.sampled_from([0, 0.3]), st.sampled_from([-1, 1]))
def test_open_nifti_with_one_affine_in_both_forms_reports_no_conflict(
    tmp_path_factory, seed, shear, handedness
):
    linear = Rotation.random(random_state=seed).as_matrix() @ [
        [40, 0, 0],
        [0, 40, 40 * shear],
        [0, 0, 30 * handedness],
    ]
    affine = nibabel.affines.from_matvec(linear, (90, -120, 70))
    file = open_nifti(write_forms(tmp_path_factory.mktemp("nifti") / "image.nii", affine, affine))
    assert not file.geometry_conflict
    assert file.grid.affine == pytest.approx(RAS_TO_LPS @ affine, abs=1e-4)


def test_open_nifti_with_a_singular_sform_uses_the_qform(tmp_path):
    file = open_nifti(write_forms(tmp_path / "image.nii", SHIFTED, np.zeros((4, 4))))
    assert file.grid.affine == pytest.approx(RAS_TO_LPS @ SHIFTED)
