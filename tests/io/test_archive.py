import gc
import os
import zipfile

import pytest

from radiogui.core.errors import Cancelled, InputError
from radiogui.io import limits
from radiogui.io.catalogue import open_path
from radiogui.io.temporary_directory import PrivateTemporaryDirectory
from tests.cancellation import make_cancelling_progress
from tests.io.dicom.samples import make_ramp, make_slices, read_single_series, save_datasets


def write_zip(tmp_path, extra=()):
    directory = save_datasets(make_slices(), tmp_path / "plain")
    with zipfile.ZipFile(tmp_path / "study.zip", "w") as archive:
        for file in directory.iterdir():
            archive.write(file, f"脑/{file.name}")
        for name in extra:
            archive.writestr(name, "text")
    return tmp_path / "study.zip"


def list_unpacked_files(home):
    return list((home / "unpacked").rglob("IM*"))


def test_zip_is_unpacked_privately_and_removed_when_unreferenced(tmp_path, home):
    archive = write_zip(tmp_path, ["../../../outside.txt"])
    catalogue = open_path(archive)
    assert catalogue.patients == open_path(tmp_path / "plain").patients
    assert [item.path for item in catalogue.skipped] == [str(archive / "outside.txt")]
    series = catalogue.patients[0].visits[0].series[0]
    del catalogue
    gc.collect()
    assert series.pixels.read_volume(series.role).data == pytest.approx(make_ramp())
    assert os.name != "posix" or (home / "unpacked").stat().st_mode & 0o077 == 0
    del series
    gc.collect()
    assert not list_unpacked_files(home)


def test_scratch_cleanup_removes_only_stale_directories(home):
    in_use = PrivateTemporaryDirectory()
    (home / "unpacked" / "left").mkdir()
    (home / "unpacked" / "left.lock").touch()
    PrivateTemporaryDirectory()
    assert in_use.path.exists() and not (home / "unpacked" / "left").exists()


def test_zip_member_with_bad_checksum_is_skipped(tmp_path):
    archive = write_zip(tmp_path)
    pixels = make_ramp()[..., 2].T.astype("<u2").tobytes()
    archive.write_bytes(archive.read_bytes().replace(pixels, pixels[::-1]))
    catalogue = open_path(archive)
    assert "damaged" in catalogue.skipped[0].reason
    assert "missing" in catalogue.patients[0].visits[0].series[0].problems[0]


def test_cancelled_or_truncated_zip_leaves_no_files(tmp_path, home):
    archive = write_zip(tmp_path)
    with pytest.raises(Cancelled):
        open_path(archive, make_cancelling_progress(0.51))
    archive.write_bytes(archive.read_bytes()[:-50])
    with pytest.raises(InputError, match="truncated"):
        open_path(archive)
    assert not list_unpacked_files(home)


@pytest.mark.parametrize(
    "limit", ["MAX_FILES", "MAX_UNPACKED_BYTES", "MAX_FILE_BYTES", "MAX_VOLUME_VOXELS"]
)
def test_zip_past_a_limit_raises(tmp_path, monkeypatch, limit):
    archive = write_zip(tmp_path)
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(InputError, match="limit"):
        read_single_series(archive).pixels.read_middle_slice()


def test_open_path_with_damaged_zstandard_member_skips_only_that_member(tmp_path):
    path = write_zip(tmp_path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("notes", "text" * 100)
    frame_magic = b"\x28\xb5\x2f\xfd"
    path.write_bytes(path.read_bytes().replace(frame_magic, b"XXXX"))
    catalogue = open_path(path)
    assert len(catalogue.patients) == 1
    assert "damaged" in catalogue.skipped[0].reason
