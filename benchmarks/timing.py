"""Time a job and its peer in alternation, since the speed of a shared machine drifts."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from uv import find_uv_bin

DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"
SCRATCH_DIRECTORY = Path(tempfile.gettempdir()) / "radiogui-benchmarks"
DICOM_PEERS = ("dcm2niix==1.0.20260724", "dicomsdl==0.109.4")
OLDER_PYTHON = "3.12"  # for dicomsdl and pictologics, which have no build for 3.14

TimedJob = Callable[[], float]
"""Runs the job once and returns the elapsed seconds."""


@dataclass(frozen=True)
class BenchmarkResult:
    job: str
    ours_s: float
    peer: str  # "budget" where `peer_s` is a time to stay under
    peer_s: float
    target: float  # the minimum `peer_s / ours_s` that meets the goal
    agreement: str = ""  # how closely the two results agree, as measured in this run
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.peer_s / self.ours_s


def make_timed(job: Callable[[], object]) -> TimedJob:
    def run_once() -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return run_once


def time_interleaved(*jobs: TimedJob, repeats: int = 5) -> list[float]:
    """Return the median seconds of each of ``jobs``, after one warm-up round."""
    rounds = [[job() for job in jobs] for _ in range(repeats + 1)]
    return [statistics.median(times) for times in zip(*rounds[1:], strict=True)]


@contextmanager
def create_temp_home() -> Iterator[dict[str, str]]:
    """Yield an environment with no saved cases, and with bytecode caching enabled."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    environment["QT_QPA_PLATFORM"] = "xcb" if "DISPLAY" in os.environ else "offscreen"
    with tempfile.TemporaryDirectory() as home:
        yield environment | {"RADIOGUI_HOME": home}


def ensure_peer_python(
    name: str, requirements: Sequence[str], python: str = sys.executable
) -> Path:
    """Return the interpreter of a peer's virtual environment, creating it on first use."""
    directory = SCRATCH_DIRECTORY / "peers" / name
    interpreter = directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (directory / "ready").exists():
        subprocess.run(
            [find_uv_bin(), "venv", "-q", "--clear", "-p", python, directory], check=True
        )
        subprocess.run(
            [find_uv_bin(), "pip", "install", "-q", "-p", directory, *requirements], check=True
        )
        (directory / "ready").touch()
    return interpreter


def find_dcm2niix() -> str:
    command = [
        ensure_peer_python("dicom", DICOM_PEERS, OLDER_PYTHON),
        "-c",
        "import dcm2niix; print(dcm2niix.bin)",
    ]
    return subprocess.check_output(command, text=True).strip()


@contextmanager
def start_peer_process(python: Path, script: Path, *arguments: object) -> Iterator[TimedJob]:
    """Start ``script``, which runs the job and prints its seconds for each line of input."""
    command = [str(argument) for argument in (python, "-u", script, *arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        stdin, stdout = process.stdin, process.stdout

        def run_once() -> float:
            stdin.write(b"\n")
            stdin.flush()
            return float(json.loads(stdout.readline()))

        yield run_once
