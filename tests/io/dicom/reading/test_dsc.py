import copy
import json
import random

import nibabel
import numpy as np
import pydicom
import pytest
from pydicom.uid import EnhancedMRImageStorage, generate_uid

from radiogui.core.records import Role
from tests.io.dicom.samples import (
    load_datasets,
    make_ramp,
    make_slices,
    read_single_series,
    save_datasets,
)

VOLUME_COUNT = 24
# Each volume has its own level, and volumes 10 to 13 hold a bolus.
LEVELS = 2000 + np.arange(VOLUME_COUNT) - 500 * np.isin(np.arange(VOLUME_COUNT), range(10, 14))
DATA = make_ramp((5, 4, 3))[..., None] + LEVELS


def format_clock(index, start_s=9 * 3600):
    minutes, seconds = divmod((start_s + 1.5 * index) % 86400, 60)
    return f"{minutes // 60:02.0f}{minutes % 60:02.0f}{seconds:06.3f}"


TIME_ATTRIBUTES = {
    "SIEMENS": lambda n: {"AcquisitionNumber": n + 1, "AcquisitionTime": format_clock(n)},
    "GE MEDICAL SYSTEMS": lambda n: {"TriggerTime": 1500 * n, "AcquisitionTime": "090000"},
    "Philips": lambda n: {"TemporalPositionIdentifier": n + 1, "AcquisitionNumber": 7},
    "TOSHIBA": lambda n: {"AcquisitionTime": format_clock(n, start_s=86390)},  # over midnight
}


def make_volumes(manufacturer="SIEMENS", data=DATA, **attributes):
    attributes = {
        "SeriesInstanceUID": generate_uid(),
        "SeriesDescription": "Ax PWI",
        "Manufacturer": manufacturer,
        "ScanningSequence": "EP",
        "RepetitionTime": 1500,
        "EchoTime": 30,
    } | attributes
    return [
        make_slices(data[..., index], **attributes, **TIME_ATTRIBUTES[manufacturer](index))
        for index in range(VOLUME_COUNT)
    ]


def read_shuffled(volumes, directory):
    datasets = [dataset for volume in volumes for dataset in volume]
    random.Random(0).shuffle(datasets)
    for number, dataset in enumerate(datasets, 1):
        dataset.InstanceNumber = number
    return read_single_series(save_datasets(datasets, directory))


def make_item(**attributes):
    item = pydicom.Dataset()
    item.update(attributes)
    return item


def assert_ordered_dsc(series, expected=DATA):
    assert (series.role, series.problems) == (Role.DSC, ())
    assert series.volume_interval_s == pytest.approx(1.5)
    np.testing.assert_array_equal(series.pixels.read_acquired(Role.DSC).data, expected)


@pytest.mark.parametrize("manufacturer", TIME_ATTRIBUTES)
def test_classic_series_with_shuffled_instance_numbers_is_ordered(manufacturer, tmp_path):
    assert_ordered_dsc(read_shuffled(make_volumes(manufacturer), tmp_path))


@pytest.mark.parametrize("has_temporal_index", [True, False])
def test_enhanced_series_with_shuffled_frames_is_ordered(has_temporal_index, tmp_path):
    frames = [(index, frame) for index, volume in enumerate(make_volumes()) for frame in volume]
    random.Random(0).shuffle(frames)
    dataset = copy.deepcopy(frames[0][1])
    del dataset.ImagePositionPatient, dataset.AcquisitionTime
    dataset.SOPClassUID, dataset.NumberOfFrames = EnhancedMRImageStorage, len(frames)
    dataset.PixelData = b"".join(frame.PixelData for _, frame in frames)
    dataset.PerFrameFunctionalGroupsSequence = [
        make_item(
            PlanePositionSequence=[make_item(ImagePositionPatient=frame.ImagePositionPatient)],
            FrameContentSequence=[
                make_item(
                    TemporalPositionIndex=index + 1 if has_temporal_index else 1,
                    FrameAcquisitionDateTime=f"20240301{frame.AcquisitionTime}",
                )
            ],
        )
        for index, frame in frames
    ]
    assert_ordered_dsc(read_single_series(save_datasets([dataset], tmp_path)))


def test_real_mosaic_headers_are_ordered(unpack_dataset, tmp_path):
    template = load_datasets(unpack_dataset("siemens_mosaic_epi_cor"))[0]
    template.update({"SeriesDescription": "ep2d_perf", "ProtocolName": "ep2d_perf", "EchoTime": 30})
    datasets = []
    for index, level in enumerate(LEVELS):
        datasets.append(dataset := copy.deepcopy(template))
        dataset.update(TIME_ATTRIBUTES["SIEMENS"](index))
        dataset.SOPInstanceUID, dataset.InstanceNumber = generate_uid(), index + 1
        dataset.PixelData = np.full((dataset.Rows, dataset.Columns), level, "<u2").tobytes()
    series = read_single_series(save_datasets(datasets[::-1], tmp_path))
    assert_ordered_dsc(series, np.broadcast_to(LEVELS, (*series.grid.shape, VOLUME_COUNT)))


@pytest.mark.parametrize("manufacturer", TIME_ATTRIBUTES)
def test_missing_volume_is_a_problem(manufacturer, tmp_path):
    volumes = make_volumes(manufacturer)
    del volumes[11]
    assert "1 gap in time" in read_shuffled(volumes, tmp_path).problems[0]


@pytest.mark.parametrize(
    ("attributes", "has_bolus", "expected"),
    [
        ({"SeriesDescription": "MoCoSeries"}, True, Role.DSC),
        ({"SeriesDescription": "MoCoSeries"}, False, Role.OTHER),
        ({"SeriesDescription": "EPI", "ContrastBolusAgent": "Gadovist"}, False, Role.DSC),
        ({"SeriesDescription": "PRESTO", "RepetitionTime": 17, "EchoTime": 25}, False, Role.DSC),
        ({"SeriesDescription": "BOLD motor", "ContrastBolusAgent": "Gadovist"}, False, Role.OTHER),
        ({"SeriesDescription": "pCASL perfusion"}, False, Role.OTHER),
        ({"SeriesDescription": "T1 perfusion", "EchoTime": 2}, False, Role.OTHER),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "P"]}, True, Role.OTHER),
        ({"Modality": "CT"}, True, Role.OTHER),
    ],
)
def test_role_of_a_dynamic_series(attributes, has_bolus, expected, tmp_path):
    data = DATA if has_bolus else make_ramp((5, 4, 3))[..., None] + np.sort(LEVELS % 500) + 2000
    assert read_shuffled(make_volumes(data=data, **attributes), tmp_path).role is expected


@pytest.mark.parametrize(
    ("name", "sidecar", "expected"),
    [
        ("dsc", {}, Role.DSC),
        ("UPENN-GBM-00001_11_DSC", {}, Role.DSC),
        ("T2star_perfusion", {}, Role.DSC),
        ("DSC_T2_post", {}, Role.DSC),
        ("series_012", {"EchoTime": 0.03, "RepetitionTime": 1.5}, Role.DSC),
        ("sub-01_task-rest_bold", {}, Role.OTHER),
        ("perfusion", {"EchoTime": 0.002, "RepetitionTime": 0.005}, Role.OTHER),
    ],
)
def test_role_and_interval_of_a_4d_nifti_file(name, sidecar, expected, tmp_path):
    image = nibabel.Nifti1Image(DATA.astype("f4"), np.eye(4))
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 1500
    image.to_filename(tmp_path / f"{name}.nii.gz")
    (tmp_path / f"{name}.json").write_text(json.dumps(sidecar))
    series = read_single_series(tmp_path)
    assert (series.role, series.volume_interval_s) == (expected, 1.5)
