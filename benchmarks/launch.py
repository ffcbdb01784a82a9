"""Time the launch to the first painted slice against a bare pyqtgraph window."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.inputs import patients
from benchmarks.timing import BenchmarkResult, create_temp_home, make_timed, time_interleaved


def run() -> list[BenchmarkResult]:
    with create_temp_home() as environment:
        start = partial(subprocess.run, check=True, env=environment, capture_output=True)
        command = [sys.executable, "-m", "benchmarks.drivers.first_slice"]
        peer_command = [sys.executable, Path(__file__).parent / "peers" / "bare_pyqtgraph.py"]
        typical_s, large_s, bare_s = time_interleaved(
            make_timed(partial(start, [*command, patients.prepare_large_visit()])),
            make_timed(partial(start, [*command, patients.prepare_ten_large_visits()])),
            make_timed(partial(start, peer_command)),
        )
    return [
        BenchmarkResult(
            "Launch to first slice, 2,000 files", typical_s, "bare pyqtgraph", bare_s, 1 / 3
        ),
        BenchmarkResult(
            "Launch to first slice, 20,000 files", large_s, "bare pyqtgraph", bare_s, 0
        ),
    ]
