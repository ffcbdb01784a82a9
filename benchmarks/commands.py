"""Time each command from start to exit, on a typical input and on one ten times the size."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from benchmarks.inputs import patients
from benchmarks.timing import (
    BenchmarkResult,
    create_temp_home,
    find_dcm2niix,
    make_timed,
    time_interleaved,
)
from radiogui.core.diameters import Line

_LINEAR_SCALING_RATIO = 0.1  # ten times the input in no more than ten times the time
_FEATURE_SETS = ("ibsi", "shape", "wavelet", "texture", "delta-adc", "core-oedema")

Arguments = list[object]


def run() -> list[BenchmarkResult]:
    with tempfile.TemporaryDirectory() as scratch:
        typical, large = (Path(scratch, name) for name in ("usual", "large"))
        patient_rows = _compare_commands(
            _build_patient_commands(patients.prepare_three_visits(), typical),
            _build_patient_commands(patients.prepare_ten_large_visits(), large),
            "ten times the size",
            "three visits",
        )
        cohort_rows = _compare_commands(
            _build_cohort_commands(patients.prepare_cohort(30), typical),
            _build_cohort_commands(patients.prepare_cohort(300), large),
            "300 patients",
            "30 patients",
        )
        return [
            *patient_rows,
            *cohort_rows,
            _benchmark_convert(patients.prepare_ten_large_visits()),
        ]


def _build_patient_commands(directory: Path, output_directory: Path) -> dict[str, Arguments]:
    """Return the commands by name, ordered so that each one's input files already exist."""
    output_directory.mkdir()
    strokes = msgspec.json.decode(directory.with_suffix(".json").read_bytes(), type=list[Line])
    seeds = [["--line", *stroke.start, *stroke.end] for stroke in strokes]
    cores: Arguments = []
    for study, seed in list(enumerate(seeds, 1))[-3:]:
        cores += ["--core", output_directory / f"core-{study}.nii.gz"]
        _time_command(["segment", directory, "--study", study, *seed, "--out", cores[-1]])
    first_two = ["--fixed-study", 2, "--moving-study", 1]
    exports = ["--report", output_directory / "report.pdf", "--dicom-out", output_directory]
    return {
        "inspect": ["inspect", directory],
        "convert --maps, one visit": [
            "convert",
            directory,
            "--study",
            1,
            "--maps",
            "--out",
            output_directory,
        ],
        "register": [
            "register",
            directory,
            directory,
            *first_two,
            "--out",
            output_directory / "moved.tfm",
        ],
        "segment": ["segment", directory, *seeds[-1], "--out", output_directory / "core.nii.gz"],
        "measure, three masks": ["measure", directory, *cores],
        **{
            f"features --set {name}": ["features", directory, *cores, "--set", name]
            for name in _FEATURE_SETS
        },
        **{
            f"classify {question}, with PDF and DICOM": [
                *("classify", directory, "--question", question, *seeds[-1], *exports)
            ]
            for question in ("gbm-met", "psp-ttp", "necrosis")
        },
    }


def _build_cohort_commands(table: Path, output_directory: Path) -> dict[str, Arguments]:
    classifier_path = output_directory / "trained.classifier"
    return {
        **{
            f"train --method {name}": ["train", table, "--method", name, "--out", classifier_path]
            for name in ("core-oedema", "wavelet", "shape")
        },
        "evaluate": ["evaluate", classifier_path, table],
        "batch": ["batch", table, "--question", "gbm-met", "--out", output_directory / "batch"],
    }


def _compare_commands(
    typical: dict[str, Arguments], large: dict[str, Arguments], size: str, peer: str
) -> list[BenchmarkResult]:
    rows = []
    for name, arguments in typical.items():
        _time_command(arguments)  # fills the compile cache
        typical_s, large_s = _time_command(arguments), _time_command(large[name])
        rows.append(
            BenchmarkResult(f"`{name}`, {size}", large_s, peer, typical_s, _LINEAR_SCALING_RATIO)
        )
    return rows


def _benchmark_convert(directory: Path) -> BenchmarkResult:
    def time_in_temp_directory(job: Callable[[str], object]) -> float:
        with tempfile.TemporaryDirectory() as output_directory:
            return make_timed(lambda: job(output_directory))()

    visit = min(directory.iterdir())
    peer = [find_dcm2niix(), "-g", "i", "-z", "i", "-1", "-b", "n", "-o"]
    ours_s, peer_s = time_interleaved(
        lambda: time_in_temp_directory(
            lambda output_directory: _time_command(["convert", visit, "--out", output_directory])
        ),
        lambda: time_in_temp_directory(
            lambda output_directory: subprocess.check_output([*peer, output_directory, visit])
        ),
        repeats=3,
    )
    return BenchmarkResult("`convert`, one large visit", ours_s, "dcm2niix -z i -1", peer_s, 2)


def _time_command(arguments: Arguments) -> float:
    """Time one command in a new home directory, so that no feature is cached."""
    command = [sys.executable, "-m", "radiogui", *map(str, arguments)]
    with create_temp_home() as environment:
        return make_timed(
            lambda: subprocess.run(command, env=environment, check=True, capture_output=True)
        )()
