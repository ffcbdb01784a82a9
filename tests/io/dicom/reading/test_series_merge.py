"""Read series that an exporter has split, duplicated or truncated."""

import copy
from pathlib import Path

import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.uid import generate_uid

from tests.io.dicom.samples import (
    make_ramp,
    make_slices,
    read_all_series,
    read_single_series,
    save_datasets,
)


def assert_complete(series):
    assert not series.problems
    assert series.pixels.read_acquired(series.role).data == pytest.approx(make_ramp())


@pytest.mark.parametrize("numbered_per_slice", [False, True])
def test_series_uid_per_slice_gives_one_series(tmp_path, numbered_per_slice):
    datasets = [
        *make_slices(SeriesDescription="T2"),
        *make_slices(SeriesDescription="T1", SeriesNumber=4),
    ]
    for number, dataset in enumerate(datasets):
        dataset.SeriesInstanceUID = generate_uid()
        if numbered_per_slice:
            dataset.SeriesNumber = number
    t2, t1 = read_all_series(save_datasets(datasets, tmp_path))
    assert_complete(t2)
    assert_complete(t1)
    assert read_single_series(tmp_path / "IM0002") == t2


def test_repeated_single_slice_scans_stay_separate(tmp_path):
    for number in range(4):
        save_datasets(make_slices(make_ramp((5, 4, 1)) + number, SeriesNumber=number), tmp_path)
    assert len(read_all_series(tmp_path)) == 4


@given(st.lists(st.integers(0, 5), min_size=1, max_size=8) | st.just(range(6)))
def test_renumbered_copies_are_dropped(tmp_path_factory, indices):
    datasets = make_slices()
    directory = save_datasets(datasets, tmp_path_factory.mktemp("copies"))
    expected = read_single_series(directory)
    copies = [copy.deepcopy(datasets[index]) for index in indices]
    for number, dataset in enumerate(copies, 100):
        dataset.SOPInstanceUID, dataset.InstanceNumber = generate_uid(), number
    series = read_single_series(save_datasets(copies, directory))
    assert_complete(series)
    assert series == expected


def test_equal_blank_slices_of_two_volumes_are_kept(tmp_path):
    first, second = make_ramp(), make_ramp() + 1
    first[..., 2:5] = second[..., 2:5] = 0
    uid = generate_uid()
    datasets = [
        *make_slices(first, SeriesInstanceUID=uid),
        *make_slices(second, SeriesInstanceUID=uid),
    ]
    for number, dataset in enumerate(datasets, 1):
        dataset.InstanceNumber = number
    series = read_single_series(save_datasets(datasets, tmp_path))
    assert series.pixels.read_acquired(series.role).data.shape == (5, 4, 6, 2)


@pytest.mark.parametrize(
    ("name", "part_numbers", "total", "expected"),
    [
        ("philips_t1_2d_ax", (1, 2, 3), 3, ""),
        ("philips_t1_2d_ax", (1, 2), 3, "3 files, of which 2"),
        ("philips_t1_2d_ax", (1,), None, "at least 2 files"),
        ("philips_t1_2d_ax", (1, 2), None, "16 of 24"),
        ("siemens_xa30_enh_t1_3d", (1, 2), None, "64 of 96"),
        ("siemens_xa30_enh_t1_3d", (1, 2, 3), None, ""),
    ],
)
def test_concatenation_without_last_part_reports_problem(
    unpack_dataset, tmp_path, name, part_numbers, total, expected
):
    files = filter(Path.is_file, (unpack_dataset(name) / "dicom").rglob("*"))
    path = max(files, key=lambda file: file.stat().st_size)
    dataset = pydicom.dcmread(path)
    groups, pixels = list(dataset.PerFrameFunctionalGroupsSequence), dataset.pixel_array
    count = len(groups) // 3
    dataset.ConcatenationUID, dataset.InConcatenationTotalNumber = generate_uid(), total
    for number in part_numbers:
        part = slice((number - 1) * count, number * count)
        dataset.PerFrameFunctionalGroupsSequence = groups[part]
        dataset.NumberOfFrames, dataset.PixelData = count, pixels[part].tobytes()
        dataset.SOPInstanceUID, dataset.InConcatenationNumber = generate_uid(), number
        save_datasets([dataset], tmp_path)
    problems = " ".join(read_single_series(tmp_path).problems)
    assert expected in problems and bool(problems) == bool(expected)
