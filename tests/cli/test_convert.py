import nibabel
import numpy as np
import pytest

from radiogui.io.catalogue import open_path
from tests.io.dicom.samples import (
    make_ramp,
    make_slices,
    read_all_series,
    read_single_series,
    save_datasets,
)


def test_convert_skips_incomplete_series_and_never_overwrites(run_cli, incomplete_study, tmp_path):
    status, _, err = run_cli("convert", incomplete_study, "--out", tmp_path / "out")
    assert status == 0 and "Not written. 1 slice is missing" in err
    (file,) = (tmp_path / "out").iterdir()
    assert (nibabel.load(file).get_fdata() == make_ramp()).all() and read_single_series(
        file.parent
    ).role == "t1c"
    run_cli("convert", incomplete_study, "--out", tmp_path / "out")
    assert [f.name for f in file.parent.iterdir()] == [file.name]
    run_cli(
        "convert",
        save_datasets(make_slices(make_ramp() + 1, SeriesDescription="T1 C"), tmp_path / "other"),
        "--out",
        file.parent,
    )
    assert (nibabel.load(file).get_fdata() == make_ramp()).all()


def test_convert_preserves_series_problems(run_cli, unpack_dataset, tmp_path):
    source = unpack_dataset("siemens_classic_dwi_small") / "dicom"
    run_cli("convert", source, "--out", tmp_path)
    assert read_single_series(tmp_path).problems == read_single_series(source).problems != ()


def test_convert_preserves_patients_and_visits(run_cli, tmp_path):
    for patient, study_uid, day in (
        ("A", "1.1", "20240301"),
        ("A", "1.2", "20230301"),
        ("B", "1.3", "20240301"),
    ):
        save_datasets(
            make_slices(
                make_ramp() + int(study_uid[-1]),
                PatientID=patient,
                StudyInstanceUID=study_uid,
                StudyDate=day,
            ),
            tmp_path / "in",
        )
    assert run_cli("convert", tmp_path / "in", "--out", tmp_path / "out")[0] == 0
    assert [len(patient.visits) for patient in open_path(tmp_path / "out").patients] == [2, 1]
    run_cli(
        "convert",
        tmp_path / "in",
        "--out",
        tmp_path / "one",
        "--patient",
        "A",
        "--study",
        "2023-03-01",
    )
    assert read_single_series(tmp_path / "one").pixels.read_volume("other").data.min() == 3


def test_convert_without_usable_series_fails(run_cli, unpack_dataset, tmp_path):
    status, out, err = run_cli(
        "convert", unpack_dataset("ge_localizer_3plane") / "dicom", "--out", tmp_path, "--json"
    )
    assert (status, out, list(tmp_path.iterdir())) == (1, "", []) and "localizer" in err


def test_convert_maps_match_scanner_maps(run_cli, unpack_dataset, tmp_path):
    run_cli(
        "convert",
        unpack_dataset("siemens_xa30_enh_dti_pa") / "dicom",
        "--out",
        tmp_path,
        "--maps",
        "--no-motion-correction",
    )
    adc, _, fa = read_all_series(unpack_dataset("siemens_xa30_adc_trace_fa_pa") / "dicom")
    actual = {
        suffix: nibabel.load(next(tmp_path.glob(f"*_{suffix}.nii.gz"))).get_fdata()
        for suffix in ("fa", "md")
    }
    reference = {
        "fa": fa.pixels.read_volume(fa.role).data,
        "md": adc.pixels.read_volume(adc.role).data,
    }
    brain = (actual["md"] > 0) & (reference["md"] > 0)
    assert np.corrcoef(actual["fa"][brain], reference["fa"][brain])[0, 1] > 0.99
    assert np.median(actual["md"][brain] / reference["md"][brain]) == pytest.approx(1, abs=0.02)
    assert sorted(series.role for series in read_all_series(tmp_path)) == ["adc", "dti", "fa"]


def test_convert_with_brain_option_writes_brain_mask(run_cli, unpack_dataset, tmp_path):
    assert (
        run_cli(
            "convert", unpack_dataset("siemens_t1_2d_sag") / "dicom", "--brain", "--out", tmp_path
        )[0]
        == 0
    )
    (mask,) = map(nibabel.load, tmp_path.glob("*_brain_mask.nii.gz"))
    assert 1100 < mask.get_fdata().sum() * np.prod(mask.header.get_zooms()) / 1000 < 1900  # mL
    assert read_single_series(tmp_path).role == "t1"
