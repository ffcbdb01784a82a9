import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.cli.batch_summary import read_summary
from tests.model.small_cohort import write_dicom_patient, write_table

TIMEOUT_S = 180


@contextmanager
def start_command(temporary_directory, *arguments):
    temporary_directory.mkdir()
    command = [sys.executable, "-m", "radiogui", *map(str, arguments)]
    environment = os.environ | {"TMPDIR": str(temporary_directory)}

    def reset_hangup():  # the test runner may be under nohup
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with subprocess.Popen(command, env=environment, preexec_fn=reset_hangup) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, process):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.002)


def write_zipped_patient(directory):
    core = write_dicom_patient(directory, "P1")
    return shutil.make_archive(directory / "study", "zip", directory / "P1"), core


def test_batch_on_sigterm_keeps_finished_rows_and_removes_unpacked_images(tmp_path, home):
    archive, core = write_zipped_patient(tmp_path)
    table = write_table(tmp_path, [{"patient": "P1", "path": archive, "core": core}] * 200)
    out = tmp_path / "out"
    arguments = "batch", table, "--question", "gbm-met", "--out", out
    with start_command(tmp_path / "tmp", *arguments) as process:
        wait_until((out / "results.csv").exists, process)
        process.send_signal(signal.SIGTERM)
        assert process.wait(TIMEOUT_S) == 143
    rows = read_summary(out)
    reports = {row["report"] for row in rows} - {""}
    assert len(rows) == 200 and 0 < len(reports) < 200
    assert reports <= {file.name for file in out.glob("*.pdf")}
    assert not [path for path in (home / "unpacked").iterdir() if path.is_dir()]


def test_classify_on_sighup_after_unpacking_leaves_no_temporary_files(tmp_path, home):
    archive, core = write_zipped_patient(tmp_path)
    arguments = "classify", archive, "--question", "gbm-met", "--core", core
    with start_command(tmp_path / "tmp", *arguments, "--dicom-out", tmp_path / "out") as process:
        wait_until(lambda: any(home.glob("unpacked/*/study/*")), process)
        process.send_signal(signal.SIGHUP)
        assert process.wait(TIMEOUT_S) == 129
    assert not list((tmp_path / "tmp").iterdir())
    assert not [path for path in (home / "unpacked").iterdir() if path.is_dir()]
