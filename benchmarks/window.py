"""Measure the main window's latencies, longest event-loop stall and peak memory."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.inputs import patients
from benchmarks.timing import BenchmarkResult, create_temp_home

BUDGETS_S = {
    "open": 5,  # until the proposals are shown and all background work has ended
    "stroke": 1,
    "classify gbm-met": 2,
    "classify psp-ttp": 2,
    "classify necrosis": 2,
    "follow-up": 2,  # as the export, which needs the same measurements
    "export": 2,
}
MAX_STALL_S = 0.1
MAX_MEMORY_GB = 2


def run() -> list[BenchmarkResult]:
    cold_seconds = run_reading_driver("one", patients.prepare_real_study(), cold=True)["seconds"]
    rows = [
        BenchmarkResult(
            "Fresh install: open, stroke, classify, export",
            sum(cold_seconds.values()),
            "budget",
            30,
            1,
        )
    ]
    run_reading_driver("everything", patients.prepare_three_visits())  # fills the compile cache
    for name, directory in (
        ("Real study", patients.prepare_real_study()),
        ("Three visits", patients.prepare_three_visits()),
        ("Ten times the size", patients.prepare_ten_large_visits()),
        ("Large tumour", patients.prepare_large_tumour()),
    ):
        metrics = run_reading_driver("everything", directory)
        rows += [
            BenchmarkResult(f"{name}: {step}", metrics["seconds"][step], "budget", budget, 1)
            for step, budget in BUDGETS_S.items()
        ]
        step, stall = max(metrics["stalls"].items(), key=lambda pair: pair[1])
        rows.append(
            BenchmarkResult(
                f"{name}: longest stall", stall, "budget", MAX_STALL_S, 1, f"in: {step}"
            )
        )
        step, peak = max(metrics["memory"].items(), key=lambda pair: pair[1])
        rows.append(
            BenchmarkResult(
                f"{name}: most memory",
                peak / 2**30,
                "budget",
                MAX_MEMORY_GB,
                1,
                f"in: {step}",
                "GB",
            )
        )
    return rows


def run_reading_driver(mode: str, *directories: Path, cold: bool = False) -> dict:
    with create_temp_home() as environment:
        home, environment["QT_QPA_PLATFORM"] = environment["RADIOGUI_HOME"], "offscreen"
        if cold:
            environment["NUMBA_CACHE_DIR"] = str(Path(home, "compiled"))
        command = [sys.executable, "-m", "benchmarks.drivers.reading", home, mode, *directories]
        return json.loads(subprocess.check_output(command, env=environment))
