"""Validate exported DICOM objects with dciodvfy, and read them back with highdicom."""

import re

import highdicom
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes
from scipy.spatial.transform import Rotation

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.core.errors import InputError, RoiError, StorageError
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.volume import Mask, Volume
from radiogui.io.catalogue import open_path
from radiogui.io.masks.reader import read_mask
from radiogui.io.nifti.image_file import write_volume
from radiogui.model.case.headless_input import create_loader
from radiogui.model.export.dicom_objects import check_dicom_exportable
from radiogui.model.export.report_options import ReportOptions
from radiogui.model.export.roi_files import export_nifti
from tests.io.dicom.samples import make_ramp, make_slices, save_datasets
from tests.model.segmented_case import PDF, export_objects, load_segmented_case
from tests.programs import assert_valid_dicom


@pytest.fixture
def oblique_directory(tmp_path):
    """An oblique series whose 13 x 11 bit SEG frames are not byte-aligned."""
    axes = Rotation.from_euler("xyz", [20, -15, 30], degrees=True).as_matrix()[:2]
    attributes = {
        "SpecificCharacterSet": "ISO_IR 100",
        "PatientName": "Démo^Synthetic",
        "StudyTime": "x",
    }
    return save_datasets(make_slices(make_ramp((13, 11, 5)), axes, **attributes), tmp_path / "in")


@pytest.mark.parametrize(
    "name",
    [
        None,
        "siemens_xa30_enh_t1_3d",
        "philips_t1_2d_ax",
        "philips_flair_cor_small",
        "siemens_mosaic_dti_oblique",
        "uih_grid_dti_rot",
    ],
)
def test_exported_objects_are_valid_and_seg_round_trips(
    unpack_dataset, oblique_directory, tmp_path, name
):
    source = unpack_dataset(name) / "dicom" if name else oblique_directory
    loader, visit, masks = load_segmented_case(source, "左 frontal\\rim " + "é" * 60)
    files = export_objects(loader, visit, tmp_path)
    patient = loader.case.patient
    for dataset in map(pydicom.dcmread, files):
        assert (dataset.PatientName, dataset.PatientID, dataset.StudyInstanceUID) == (
            patient.name,
            patient.id,
            visit.uid,
        )
    grid = masks[0].grid
    volume = highdicom.seg.segread(files[0]).get_volume(combine_segments=False)
    for number, mask in enumerate(masks, 1):
        assert (
            resample_mask(read_mask(f"{files[0]}:{number}", grid), grid).data == mask.data
        ).all()
        points = volume.map_indices_to_reference(np.argwhere(volume.array[..., number - 1]))
        assert sorted(np.rint(grid.to_index(points)).tolist()) == np.argwhere(mask.data).tolist()
    sr_iod = "Comprehensive3DSR" if name and re.search("mosaic|grid", name) else "ComprehensiveSR"
    for file, kind in zip(files, ("Segmentation", sr_iod, "EncapsulatedPDF"), strict=True):
        assert_valid_dicom(file, kind)


def test_exported_sr_has_measurements_and_pdf_is_unchanged(oblique_directory, tmp_path):
    loader, visit, _ = load_segmented_case(oblique_directory)
    seg, report, document = export_objects(loader, visit, tmp_path)
    core, whole = highdicom.sr.srread(report).content.get_volumetric_roi_measurement_groups()
    voxel_ml = 0.5 * 2 * 3 / 1000
    for group, voxels in ((core, 90), (whole, 117)):
        assert group.get_measurements(codes.SCT.Volume)[0].value == pytest.approx(voxels * voxel_ml)
    assert core.get_measurements(codes.SCT.LongAxis)[0].value == pytest.approx(
        np.hypot(4.5, 10), abs=2
    )
    assert (
        whole.referenced_segment.referenced_sop_instance_uid == pydicom.dcmread(seg).SOPInstanceUID
    )
    assert whole.referenced_segment.referenced_segment_numbers == [2]
    dataset = pydicom.dcmread(document)
    assert dataset.EncapsulatedDocument[: dataset.EncapsulatedDocumentLength] == PDF
    assert len({seg, report, document, *export_objects(loader, visit, tmp_path)}) == 6


def test_export_nifti_never_overwrites_and_masks_are_not_series(oblique_directory):
    loader, visit, masks = load_segmented_case(oblique_directory, "../up")
    files = [
        *export_nifti(loader, visit, oblique_directory),
        *export_nifti(loader, visit, oblique_directory),
    ]
    assert len(set(files)) == 4 and {file.parent for file in files} == {oblique_directory}
    for file, mask in zip(files, masks * 2, strict=True):
        loaded = read_mask(str(file), mask.grid)
        assert loaded.grid.matches(mask.grid) and (loaded.data == mask.data).all()
    assert open_path(oblique_directory).patients == (loader.case.patient,)


def test_export_without_rois_writes_only_report(oblique_directory, tmp_path):
    loader, _ = create_loader(open_path(oblique_directory).patients[0])
    visit = loader.case.patient.visits[0]
    assert [file.name[:3] for file in export_objects(loader, visit, tmp_path)] == ["PDF"]
    with pytest.raises(RoiError, match="no ROIs"):
        export_nifti(loader, visit, tmp_path)


def test_export_with_teaching_copy_bad_directory_or_nifti_is_rejected(oblique_directory, tmp_path):
    loader, visit, _ = load_segmented_case(oblique_directory)
    assert "teaching" in check_dicom_exportable(loader, visit, ReportOptions(teaching=True))
    (tmp_path / "out").write_text("a file in the way")
    with pytest.raises(StorageError, match="Cannot make the directory"):
        export_objects(loader, visit, tmp_path)
    write_volume(
        Volume(make_ramp((13, 11, 5)), Grid.from_spacing((13, 11, 5))), tmp_path / "t1c.nii"
    )
    with pytest.raises(InputError, match="opened from DICOM"):
        export_objects(*load_segmented_case(tmp_path / "t1c.nii")[:2], tmp_path)


def test_export_includes_derived_enhancing_roi_and_its_adc(tmp_path):
    x, y, z = np.indices((40, 40, 30))
    radius = np.sqrt((x - 20) ** 2 + (y - 20) ** 2 + (z - 15) ** 2)
    core, rim = radius < 11, (radius >= 6) & (radius < 11)
    for name, brain, necrosis, solid in (("T1 GD", 400, 200, 900), ("ADC", 800, 2500, 1100)):
        data = np.select([rim, core], [solid, necrosis], brain)
        save_datasets(
            make_slices(data, spacing=(2, 2), step=2, SeriesDescription=name), tmp_path / "in"
        )
    loader, lesion = create_loader(open_path(tmp_path / "in").patients[0])
    (visit,) = loader.case.patient.visits
    grid = loader.require_reference(visit).grid
    loader = loader.with_case(loader.case.with_roi(lesion, visit, RoiKind.CORE, Mask(core, grid)))
    seg, report, _ = export_objects(loader, visit, tmp_path)
    assert (resample_mask(read_mask(f"{seg}:Lesion 1 enhancing", grid), grid).data == rim).all()
    drawn, derived = highdicom.sr.srread(report).content.get_volumetric_roi_measurement_groups()
    assert derived.get_measurements(codes.SCT.Volume)[0].value == pytest.approx(rim.sum() * 0.008)
    (adc,) = derived.get_measurements(codes.DCM.ApparentDiffusionCoefficient)
    assert adc.value == pytest.approx(1.1e-3)
    drawn_columns, derived_columns = (
        [measurement.name for measurement in group.get_measurements()] for group in (drawn, derived)
    )
    assert drawn_columns == derived_columns
