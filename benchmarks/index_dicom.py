"""Time the indexing of 2,000 real files from four vendors against dcm2niix and dicomsdl."""

import re
import subprocess
import tarfile
from pathlib import Path

from benchmarks.timing import (
    DATA_DIRECTORY,
    DICOM_PEERS,
    OLDER_PYTHON,
    SCRATCH_DIRECTORY,
    BenchmarkResult,
    ensure_peer_python,
    find_dcm2niix,
    make_timed,
    start_peer_process,
    time_interleaved,
)
from radiogui.io.catalogue import open_path

DATASETS = (
    "gbm-study",
    "philips_classic_dti_iso",
    "toshiba_dti_oblique",
    "philips_t1_3d_1mm",
    "siemens_t1_2d_sag",
)


def run() -> list[BenchmarkResult]:
    directory = _extract_files()
    command = [
        find_dcm2niix(),
        "-g",
        "i",
        "-n",
        "-1",
        "-f",
        "%s",
        "-o",
        str(SCRATCH_DIRECTORY),
        str(directory),
    ]

    def run_dcm2niix() -> str:
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout

    expected = {
        int(number) for number in re.findall(r"^\s*\d+\s+\S*[/\\](\d+)\w*$", run_dcm2niix(), re.M)
    }
    actual = {s.number for p in open_path(directory).patients for v in p.visits for s in v.series}
    if actual != expected:
        raise AssertionError(f"The series differ: {actual} and {expected}")
    script = Path(__file__).parent / "peers" / "dicomsdl_index.py"
    with start_peer_process(
        ensure_peer_python("dicom", DICOM_PEERS, OLDER_PYTHON), script, directory
    ) as dicomsdl:
        ours_s, dcm2niix_s, dicomsdl_s = time_interleaved(
            make_timed(lambda: open_path(directory)), make_timed(run_dcm2niix), dicomsdl
        )
    job, agreement = "Index 2,000 DICOM files", f"the same {len(actual)} series"
    return [
        BenchmarkResult(job, ours_s, "dcm2niix -n -1", dcm2niix_s, 2, agreement),
        BenchmarkResult(
            job, ours_s, "dicomsdl, 12 tags and no sorting (a limit, not a target)", dicomsdl_s, 0
        ),
    ]


def _extract_files() -> Path:
    directory = SCRATCH_DIRECTORY / "index"
    if not (SCRATCH_DIRECTORY / "index.ready").exists():
        for name in DATASETS:
            with tarfile.open(next(DATA_DIRECTORY.rglob(f"{name}.tar.xz"))) as archive:
                images = (member for member in archive if "/dicom/" in member.name)
                archive.extractall(directory, images)
        (SCRATCH_DIRECTORY / "index.ready").touch()
    return directory
