"""Check pixel value mapping against PS3.3 C.11.1, C.7.6.16.2.11 and pydicom."""

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.pixels import apply_modality_lut

from radiogui.core.records import Role
from tests.io.dicom.samples import make_ramp, make_slices, read_single_series, save_datasets

HEAD = np.pad(make_ramp((4, 4, 3)) * 10, ((2, 2), (2, 2), (0, 0)))  # tissue surrounded by air


def make_item(**attributes):
    item = pydicom.Dataset()
    item.update(attributes)
    return item


def make_real_world_item(unit, **attributes):
    return make_item(MeasurementUnitsCodeSequence=[make_item(CodeValue=unit)], **attributes)


def read_values(datasets, directory):
    return (
        read_single_series(save_datasets(datasets, directory)).pixels.read_volume(Role.OTHER).data
    )


@pytest.mark.parametrize(("pivot", "bits"), [(4095, 12), (65535, 16), (4095, 16), (480, 16)])
def test_monochrome1_is_inverted_to_dark_air(tmp_path, pivot, bits):
    datasets = make_slices(pivot - HEAD, PhotometricInterpretation="MONOCHROME1", BitsStored=bits)
    assert read_values(datasets, tmp_path) == pytest.approx(HEAD)


def test_monochrome1_with_dark_air_keeps_its_values(tmp_path):
    datasets = make_slices(HEAD, PhotometricInterpretation="MONOCHROME1")
    assert read_values(datasets, tmp_path) == pytest.approx(HEAD)


@given(st.integers(0, 100), st.integers(2, 150))
def test_modality_lut_matches_pydicom(tmp_path_factory, first_mapped, count):
    item = pydicom.Dataset()
    item.add_new("LUTDescriptor", "US", [count, first_mapped, 16])
    item.add_new("LUTData", "OW", (np.arange(count) ** 2).astype("<u2").tobytes())
    datasets = make_slices(ModalityLUTSequence=[item])
    values = read_values(datasets, tmp_path_factory.mktemp("lut"))
    assert values == pytest.approx(apply_modality_lut(make_ramp().astype("u2"), datasets[0]))


@pytest.mark.parametrize(("stored", "limit"), [(65535, None), (60005, 60000)])
def test_padding_becomes_air(tmp_path, stored, limit):
    datasets = make_slices(np.where(HEAD, HEAD, stored), RescaleSlope=2)
    for dataset in datasets:
        dataset.add_new("PixelPaddingValue", "US", 65535)
        dataset.add_new("PixelPaddingRangeLimit", "US", limit)
    assert read_values(datasets, tmp_path) == pytest.approx(2 * HEAD)


@pytest.mark.parametrize("as_table", [False, True])
def test_real_world_mapping_overrides_rescale(tmp_path, as_table):
    item = make_real_world_item("mm2/s")
    if as_table:
        item.add_new("RealWorldValueFirstValueMapped", "US", 1000)
        item.RealWorldValueLUTData = (np.arange(1000, 2500) * 4e-7).tolist()
    else:
        item.RealWorldValueSlope, item.RealWorldValueIntercept = 4e-7, 0.0
    datasets = make_slices(
        np.full((8, 8, 3), 2000),
        SeriesDescription="ADC",
        RescaleSlope=0.7,
        WindowCenter=1000,
        WindowWidth=2000,
        RealWorldValueMappingSequence=[make_real_world_item("1", RealWorldValueSlope=3.0), item],
    )
    series = read_single_series(save_datasets(datasets, tmp_path))
    assert series.pixels.read_volume(Role.ADC).data == pytest.approx(8e-4)
    assert series.window is None
