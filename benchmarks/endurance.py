"""Measure memory growth over 50 patients in one window: open, segment, classify, export."""

import msgspec
import numpy as np

from benchmarks.timing import DATA_DIRECTORY, SCRATCH_DIRECTORY, BenchmarkResult
from benchmarks.window import run_reading_driver
from radiogui.core.grid import Grid
from radiogui.core.volume import Volume
from radiogui.io.masks.reader import read_mask
from radiogui.io.nifti.image_file import read_volume, write_volume
from radiogui.phantom.phantom import derive_stroke

PATIENT_COUNT = 50


def run() -> list[BenchmarkResult]:
    tumours = sorted((DATA_DIRECTORY / "tumours").glob("hgg-*"))
    directories = [SCRATCH_DIRECTORY / "endurance" / f"patient-{n}" for n in range(PATIENT_COUNT)]
    for n, directory in enumerate(directories):
        if directory.with_suffix(".json").exists():
            continue
        directory.mkdir(parents=True, exist_ok=True)
        tumour = tumours[n % len(tumours)]
        for name in ("t1c.nii.gz", "t2.nii.gz", "flair.nii.gz"):
            image = read_volume(tumour / name)  # scaled below to make a distinct patient
            write_volume(Volume(image.data * (n + 1), image.grid), directory / name)
        stroke = derive_stroke(read_mask(f"{tumour}/seg.nii.gz:1,4", Grid.from_spacing((1, 1, 1))))
        directory.with_suffix(".json").write_bytes(msgspec.json.encode([stroke]))
    memory, threads = np.array(run_reading_driver("one", *directories)["after"]).T
    # Compare the same tumours at the start and the end, skipping one warm-up round.
    early, late = memory[len(tumours) :][: len(tumours)], memory[-len(tumours) :]
    return [
        BenchmarkResult(
            f"Memory in the last of {PATIENT_COUNT} patients",
            float(np.median(late)) / 2**30,
            "patients 14 to 26",
            float(np.median(early)) / 2**30,
            0.95,
            f"threads: {threads[0]} after the first, {threads[-1]} after the last",
            "GB",
        )
    ]
