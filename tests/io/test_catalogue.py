"""Test directory scanning, damaged files and patient separation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid

from radiogui.core.errors import InputError
from radiogui.core.records import Role
from radiogui.io.catalogue import open_path
from tests.io.dicom.samples import (
    load_datasets,
    make_ramp,
    make_slices,
    read_all_series,
    read_single_series,
    save_datasets,
)
from tests.programs import require_program


def test_open_real_study_loads_no_slow_imports(unpack_dataset):
    script = (
        "import sys, pathlib; from radiogui.io.catalogue import open_path\n"
        "series = open_path(pathlib.Path(sys.argv[1])).patients[0].visits[0].series\n"
        "[one.pixels.read_middle_slice() for one in series]\n"
        "print(*(one.role for one in series), *{'pydicom', 'nibabel', 'scipy'} & set(sys.modules))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, unpack_dataset("gbm-study")], text=True
    )
    assert output.split() == ["t1", "t2", "flair", "dwi", "adc", "fa", "t1c"]


def test_open_dicomdir_lists_both_patients(unpack_dataset):
    patients = open_path(unpack_dataset("dicomdir_multi_patient") / "dicom" / "DICOMDIR").patients
    assert [(p.name, p.id) for p in patients] == [
        ("Doe^Archibald", "77654033"),
        ("Doe^Peter", "98890234"),
    ]
    dates = [visit.date for visit in patients[1].visits]
    assert dates == sorted(dates) and len(dates) == 4


def open_two_studies(directory, first, second):
    for number, attributes in enumerate((first, second), 1):
        study = {"StudyInstanceUID": f"1.2.{number}", "StudyDate": f"202{number}0301"}
        save_datasets(
            make_slices(make_ramp((2, 2, 2)), **study | attributes), directory / str(number)
        )
    return open_path(directory).patients


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"PatientID": "", "PatientName": ""},) * 2,
        ({"PatientID": "ANON", "PatientName": "Anonymized^^"},) * 2,
        ({"PatientID": "0000", "PatientName": "***", "PatientBirthDate": "19000101"},) * 2,
        ({"PatientID": ""},) * 2,
        ({"PatientID": "A"}, {"PatientID": "B"}),
        ({"PatientName": "Demo^One"}, {"PatientName": "Demo^Two"}),
        ({"PatientBirthDate": "19500505"}, {"PatientBirthDate": "19600505"}),
        ({"PatientSex": "F"}, {"PatientSex": "M"}),
        ({"PatientAge": "040Y"}, {"PatientAge": "067Y"}),
        ({"IssuerOfPatientID": "North"}, {"IssuerOfPatientID": "South"}),
        (
            {"StudyInstanceUID": "1.9", "SeriesInstanceUID": "1.9.1", "PatientID": "A"},
            {"StudyInstanceUID": "1.9", "SeriesInstanceUID": "1.9.1", "PatientID": "B"},
        ),
        ({"PatientID": "", "PatientName": "", "StudyInstanceUID": "1.9"},) * 2,
    ],
)
def test_studies_with_conflicting_or_missing_identity_are_separate_patients(
    tmp_path, first, second
):
    assert len({patient.key for patient in open_two_studies(tmp_path, first, second)}) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"PatientName": "DEMO^SYNTHETIC^^"}, {"PatientName": "Demo Synthetic"}),
        (
            {"PatientBirthDate": "19500505", "PatientAge": "070Y"},
            {"PatientSex": "", "PatientAge": "072Y"},
        ),
        ({"PatientName": "Anonymous"},) * 2,
        ({"PatientID": "", "PatientBirthDate": "19500505"},) * 2,
    ],
)
def test_studies_with_compatible_identity_are_visits_of_one_patient(tmp_path, first, second):
    (patient,) = open_two_studies(tmp_path, first, second)
    assert [visit.date.year for visit in patient.visits] == [2021, 2022]


def test_patient_is_synthetic_only_if_every_study_is(tmp_path):
    phantom = {"Manufacturer": "radiogui phantom"}
    assert open_two_studies(tmp_path / "a", phantom, phantom)[0].synthetic
    assert not open_two_studies(tmp_path / "b", phantom, {"QualityControlSubject": "YES"})[
        0
    ].synthetic


@pytest.mark.parametrize(
    ("charset", "name"),
    [
        ("ISO_IR 100", "Démo^Ärztin"),
        ("ISO_IR 192", "示例^合成"),
        ("ISO_IR 144", "Демо^Тест"),
        (["", "ISO 2022 IR 87"], "Demo^Rei=見本^例"),
    ],
)
def test_non_ascii_names_and_paths_are_decoded(tmp_path, charset, name):
    directory = save_datasets(
        make_slices(SpecificCharacterSet=charset, PatientName=name), tmp_path / "études 脑"
    )
    assert open_path(directory).patients[0].name == name


def test_moved_directory_with_stray_files_gives_same_patient(tmp_path):
    before = open_path(save_datasets(make_slices(), tmp_path / "a"))
    moved = (tmp_path / "a").rename(tmp_path / "b")
    for name, content in {
        "notes.txt": b"hello",
        "empty": b"",
        "IM9": bytes(128) + b"DICM" + bytes(999),
    }.items():
        (moved / name).write_bytes(content)
    (moved / ".DS_Store").touch()
    if os.name == "posix":
        (moved / "loop").symlink_to(moved)
    after = open_path(moved)
    assert after.patients == before.patients
    assert [Path(item.path).name for item in after.skipped] == ["IM9", "empty", "notes.txt"]


def test_open_single_file_loads_only_its_series(tmp_path):
    save_datasets([*make_slices(), *make_slices(SeriesNumber=4)], tmp_path)
    series = read_single_series(tmp_path / "IM0007")
    assert (series.number, series.grid.shape) == (4, (5, 4, 6))


@pytest.mark.parametrize("end_offset", [-7, -45, -150, -215])
def test_truncated_last_slice_is_reported_on_its_series(tmp_path, end_offset):
    save_datasets([*make_slices(SeriesNumber=4), *make_slices()], tmp_path)
    file = tmp_path / "IM0011"
    content = file.read_bytes()
    file.write_bytes(content[:end_offset])
    catalogue = open_path(tmp_path)
    assert [item.path for item in catalogue.skipped] == [str(file)]
    truncated, intact = catalogue.patients[0].visits[0].series
    assert (
        truncated.problems == ("1 of its files is truncated or damaged.",) and not intact.problems
    )
    (tmp_path / "copy").write_bytes(content)
    assert not any(series.problems for series in read_all_series(tmp_path))


@pytest.mark.parametrize("name", ["1.dcm", "4.dcm", "5.dcm", "7.dcm", "9.dcm"])
def test_truncation_is_detected_in_every_transfer_syntax(unpack_dataset, tmp_path, name):
    (tmp_path / name).write_bytes(
        (unpack_dataset("transfer_syntaxes") / "dicom" / name).read_bytes()[:-999]
    )
    series = read_single_series(tmp_path)
    assert series.grid is None and "truncated" in series.problems[0]


def test_deflated_headerless_and_signed_files_are_decoded(tmp_path):
    datasets = make_slices(
        (make_ramp() - 60) & 0xFFF | 0x5000, PixelRepresentation=1, BitsStored=12, HighBit=11
    )
    datasets[1].file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    save_datasets(datasets[1:], tmp_path)
    del datasets[0].file_meta
    datasets[0].save_as(tmp_path / "bare", implicit_vr=True)
    assert read_single_series(tmp_path).pixels.read_volume(Role.OTHER).data == pytest.approx(
        make_ramp() - 60
    )


@pytest.mark.parametrize("option", ["+eb", "+el", "+ee"])
def test_jpeg_decoding_matches_dcmtk(unpack_dataset, tmp_path, option):
    save_datasets(load_datasets(unpack_dataset("ge_t1_sag_small"))[:1], tmp_path)
    compressed, decompressed = tmp_path / "packed" / "a", tmp_path / "plain" / "a"
    compressed.parent.mkdir()
    decompressed.parent.mkdir()
    subprocess.run(
        [require_program("dcmcjpeg", "dcmtk"), option, tmp_path / "IM0000", compressed], check=True
    )
    subprocess.run([require_program("dcmdjpeg", "dcmtk"), compressed, decompressed], check=True)
    actual, reference = (
        read_single_series(file).pixels.read_volume(Role.T1).data
        for file in (compressed, decompressed)
    )
    assert actual == pytest.approx(reference, abs=float(reference.max()) / 200)


@pytest.fixture(scope="module")
def valid_files(tmp_path_factory, unpack_dataset):
    directory = save_datasets(
        make_slices(SeriesDescription="ADC"), tmp_path_factory.mktemp("sound")
    )
    enhanced = next((unpack_dataset("siemens_private_blocks_moved") / "dicom").iterdir())
    return directory, [(directory / "IM0002").read_bytes(), enhanced.read_bytes()]


@settings(max_examples=100)
@given(st.integers(0, 1), st.integers(0, 2**32))
def test_corrupt_file_does_not_block_other_files(valid_files, file_index, seed):
    directory, originals = valid_files
    rng, content = np.random.default_rng(seed), bytearray(originals[file_index])
    for offset in rng.integers(132, min(len(content), 12_000), 4):
        content[offset] = rng.integers(256)
    (directory / "garbled").write_bytes(content)
    all_series = read_all_series(directory)
    assert any(series.grid and series.grid.shape[:2] == (5, 4) for series in all_series)
    for series in all_series:
        try:
            assert series.pixels.read_middle_slice().data.shape[:2] == series.grid.shape[:2]
        except InputError:
            continue


@pytest.mark.parametrize("name", ["5.dcm", "7.dcm", "9.dcm"])
def test_corrupt_compressed_stream_raises_without_crashing(unpack_dataset, tmp_path, name):
    content = (unpack_dataset("transfer_syntaxes") / "dicom" / name).read_bytes()
    start, rejected_count = content.rindex(b"\xe0\x7f\x10\x00") + 32, 0
    for offset in range(start, start + 24, 2):
        (tmp_path / name).write_bytes(content[:offset] + b"\x7f\xff" + content[offset + 2 :])
        try:
            read_single_series(tmp_path).pixels.read_middle_slice()
        except InputError:
            rejected_count += 1
    assert rejected_count


def test_file_replaced_after_opening_raises(tmp_path):
    series = read_single_series(save_datasets(make_slices(), tmp_path / "a"))
    shutil.copy(
        save_datasets(make_slices(PatientID="S-18"), tmp_path / "b") / "IM0003", tmp_path / "a"
    )
    with pytest.raises(InputError, match="has changed"):
        series.pixels.read_volume(series.role)


@pytest.mark.parametrize(
    ("name", "message"), [("", "no DICOM or NIfTI images"), ("absent", "Cannot open")]
)
def test_open_empty_or_missing_path_raises(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        open_path(tmp_path / name)
