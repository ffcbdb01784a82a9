"""Detect missing slices when the remaining slices are evenly spaced."""

import pytest

from tests.io.dicom.samples import (
    load_datasets,
    make_ramp,
    make_slices,
    read_single_series,
    save_datasets,
)


@pytest.mark.parametrize(
    ("selection", "attributes", "problem"),
    [
        (slice(1, None), {}, "numbering starts at 2"),
        (slice(0, None, 2), {"SpacingBetweenSlices": 3}, "6 mm apart, not 3 mm"),
        (slice(1, None, 2), {"SliceThickness": 2.5}, "missing throughout"),
        (slice(0, None, 2), {"SliceThickness": 5}, ""),  # one of two echoes
        (slice(0, None, 2), {"SliceThickness": 1}, ""),  # thickness is unrelated to the spacing
        (slice(None), {"SpacingBetweenSlices": 0.5}, ""),  # the tag holds the gap, not the spacing
        (slice(6, None), {}, ""),  # numbering continues from the previous series
        (slice(1, None), {"ImageType": ["DERIVED", "SECONDARY", "MPR"]}, ""),
    ],
)
def test_missing_slices_are_detected_from_instance_numbers(
    tmp_path, selection, attributes, problem
):
    datasets = make_slices(make_ramp((3, 2, 12)), **attributes)[selection]
    problems = read_single_series(save_datasets(datasets, tmp_path)).problems
    assert [problem in text for text in problems] == [True] * bool(problem)


def test_missing_slice_is_detected_from_siemens_protocol_count(unpack_dataset, tmp_path):
    datasets = load_datasets(unpack_dataset("siemens_t1_2d_sag"))
    (problem,) = read_single_series(save_datasets(datasets[:-1], tmp_path)).problems
    assert "34 of 35" in problem
