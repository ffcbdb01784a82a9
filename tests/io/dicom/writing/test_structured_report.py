"""Check the SR against dciodvfy, dsrdump, highdicom and the rules of 3D Slicer and OHIF."""

import subprocess

import highdicom
import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes
from scipy.spatial.transform import Rotation

from radiogui.core.diameters import Diameters, Line
from radiogui.core.method_input import RoiKind
from radiogui.core.volume import Mask
from radiogui.io.dicom.reading.slice_stack import get_slice_stack
from radiogui.io.dicom.writing.derived_object import SourceImages
from radiogui.io.dicom.writing.object_files import write_objects
from radiogui.io.dicom.writing.segmentation import SegmentRecord, build_segmentation
from radiogui.io.dicom.writing.structured_report import build_measurement_report
from tests.io.dicom.samples import make_ramp, make_slices, read_single_series, save_datasets
from tests.programs import assert_valid_dicom, require_program

COLUMNS = ["Volume", "Long axis", "Short axis", "Apparent Diffusion Coefficient"]
IN_SLICE = [[(3, 4, 1), (11, 8, 1)], [(6, 7, 1), (8, 5, 1)]]
ACROSS_SLICES = [[(3, 4, 0), (3, 8, 3)], [(3, 5, 2), (3, 7, 1)]]


@pytest.fixture
def image_directory(tmp_path):
    axes = Rotation.from_euler("xyz", [20, -15, 30], degrees=True).as_matrix()[:2]
    return save_datasets(make_slices(make_ramp((13, 11, 5)), axes), tmp_path / "in")


def write_report(image_directory, output_directory, specifications):
    """Write one segment for each (ROI kind, voxel indices of the diameters, ADC)."""
    source = SourceImages.from_stack(get_slice_stack(read_single_series(image_directory)))
    data = np.zeros(source.grid.shape, bool)
    data[3:12, 4:9, :2] = True
    segments = []
    for index, (kind, ends, adc) in enumerate(specifications):
        diameters = ends and Diameters(
            *(Line.from_endpoints(source.grid.to_world(e)) for e in ends)
        )
        mask = Mask(data, source.grid)
        segments.append(
            SegmentRecord(f"L{index}", kind, mask, f"2.25.{index + 1}", 1, diameters, adc)
        )
    report = build_measurement_report(source, segments, build_segmentation(source, segments))
    (path,) = write_objects([report], output_directory)
    dump = subprocess.run(
        [require_program("dsrdump", "dcmtk"), path], capture_output=True, text=True
    )
    assert dump.returncode == 0 and "Imaging Measurement Report" in dump.stdout
    assert not [
        line for line in dump.stderr.splitlines() if "UTF-8" not in line and "192" not in line
    ]
    return path, segments


def read_groups(path):
    return highdicom.sr.srread(path).content.get_volumetric_roi_measurement_groups()


def get_coordinates(group, concept):
    (measurement,) = group.get_measurements(concept)
    (coordinates,) = measurement[0].ContentSequence
    assert (coordinates.RelationshipType, coordinates.GraphicType) == ("INFERRED FROM", "POLYLINE")
    return coordinates


@pytest.mark.parametrize(
    "specifications",
    [
        [
            (RoiKind.CORE, IN_SLICE, 2e-3),
            (RoiKind.WHOLE, None, None),
            (RoiKind.ENHANCING, None, 1e-3),
        ],
        [(RoiKind.CAVITY, None, None), (RoiKind.CORE, IN_SLICE, None)],
        [
            (RoiKind.CAVITY, None, 3e-3),
            (RoiKind.CORE, IN_SLICE, None),
            (RoiKind.CORE, IN_SLICE, 1e-3),
        ],
    ],
)
def test_report_filled_by_position_puts_each_value_in_its_column(
    image_directory, tmp_path, specifications
):
    path, segments = write_report(image_directory, tmp_path, specifications)
    rows = [group.get_measurements() for group in read_groups(path)]
    header = [measurement.name.meaning for measurement in rows[0]]
    assert header == COLUMNS[: len(header)]
    for row, segment in zip(rows, segments, strict=True):
        assert [measurement.name.meaning for measurement in row] == header[: len(row)]
        assert segment.adc_mm2_s is None or row[3].value == pytest.approx(segment.adc_mm2_s)
        assert not segment.diameters or len(row) >= 3
    numbers = [g.referenced_segment.referenced_segment_numbers for g in read_groups(path)]
    assert numbers == [[number + 1] for number in range(len(segments))]
    assert_valid_dicom(path, "ComprehensiveSR")


def test_scoord_mapped_by_its_image_gives_the_diameter_endpoints(image_directory, tmp_path):
    path, (segment,) = write_report(image_directory, tmp_path, [(RoiKind.CORE, IN_SLICE, None)])
    images = {d.SOPInstanceUID: d for d in map(pydicom.dcmread, image_directory.iterdir())}
    (group,) = read_groups(path)
    for concept, line in (
        (codes.SCT.LongAxis, segment.diameters.longest),
        (codes.SCT.ShortAxis, segment.diameters.perpendicular),
    ):
        coordinates = get_coordinates(group, concept)
        reference = coordinates.ContentSequence[0].ReferencedSOPSequence[0]
        image = images[reference.ReferencedSOPInstanceUID]
        to_patient = highdicom.spatial.ImageToReferenceTransformer.for_image(image)
        endpoints = to_patient(np.reshape(coordinates.GraphicData, (2, 2)))
        assert endpoints == pytest.approx(np.array([line.start, line.end]), abs=1e-3)
    (library,) = highdicom.sr.utils.find_content_items(
        pydicom.dcmread(path), codes.DCM.ImageLibraryGroup, recursive=True
    )
    entries = [entry for entry in library.ContentSequence if entry.ValueType == "IMAGE"]
    assert {e.ReferencedSOPSequence[0].ReferencedSOPInstanceUID for e in entries} == set(images)


def test_scoord_on_an_enhanced_image_references_its_frame(unpack_dataset, tmp_path):
    directory = unpack_dataset("siemens_xa30_enh_t1_3d") / "dicom"
    path, (segment,) = write_report(directory, tmp_path, [(RoiKind.CORE, IN_SLICE, None)])
    coordinates = get_coordinates(read_groups(path)[0], codes.SCT.LongAxis)
    frame_number = coordinates.ContentSequence[0].ReferencedSOPSequence[0].ReferencedFrameNumber
    (file,) = (file for file in directory.rglob("*") if file.is_file())
    to_patient = highdicom.spatial.ImageToReferenceTransformer.for_image(
        pydicom.dcmread(file, stop_before_pixels=True), frame_number=int(frame_number)
    )
    start = to_patient(np.reshape(coordinates.GraphicData, (2, 2)))[0]
    assert start == pytest.approx(segment.diameters.longest.start, abs=1e-2)


def test_diameters_across_slices_are_written_in_patient_coordinates(image_directory, tmp_path):
    path, (segment,) = write_report(
        image_directory, tmp_path, [(RoiKind.CORE, ACROSS_SLICES, None)]
    )
    coordinates = get_coordinates(read_groups(path)[0], codes.SCT.LongAxis)
    line = segment.diameters.longest
    assert coordinates.ValueType == "SCOORD3D"
    assert list(coordinates.GraphicData) == pytest.approx([*line.start, *line.end], abs=1e-3)
    assert_valid_dicom(path, "Comprehensive3DSR")
