"""Time first-order and texture features against pictologics, and all handcrafted fusion ones.

pictologics needs Python 3.12, which uv finds or downloads.
"""

import csv
import json
import os
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.timing import (
    DATA_DIRECTORY,
    OLDER_PYTHON,
    SCRATCH_DIRECTORY,
    BenchmarkResult,
    ensure_peer_python,
    make_timed,
    start_peer_process,
    time_interleaved,
)
from radiogui.analysis.features.ibsi import compute_array_features
from radiogui.analysis.imaging.resample import resample_volume
from radiogui.analysis.methods import fusion
from radiogui.analysis.methods.interface import ExtractionRequest
from radiogui.core.grid import Grid
from radiogui.core.method_input import MethodInput, RoiKind, Timepoint
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import read_volume

VOXEL_COUNT = 40_000
PEER_SCRIPT = Path(__file__).parent / "peers" / "pictologics_texture.py"


def run() -> list[BenchmarkResult]:
    directory = DATA_DIRECTORY / "tumours" / "gbm-ucsf-pdgm-0004"
    volumes = {
        role: read_volume(directory / f"{role}.nii.gz") for role in fusion.REQUIREMENTS.roles
    }
    labels = read_volume(directory / "seg.nii.gz")
    core = Mask(np.isin(labels.data, (1, 4)), labels.grid)
    whole = Mask(labels.data > 0, labels.grid).crop_to_content()
    fine = Grid.from_points(whole.grid.corners, (0.5, 0.5, 1), 5)
    return [
        _compare_with_pictologics(volumes[Role.T1C], core),
        _benchmark_handcrafted(volumes, core.crop_to_content(), "1 mm"),
        _benchmark_handcrafted(
            volumes | {Role.T1C: resample_volume(volumes[Role.T1C], fine)}, whole, "0.5 mm"
        ),
    ]


def _compare_with_pictologics(t1c: Volume, core: Mask) -> BenchmarkResult:
    distance = ndimage.distance_transform_edt(~core.data)
    grown = np.zeros(core.grid.shape, bool)
    grown.flat[np.argsort(distance, axis=None, kind="stable")[:VOXEL_COUNT]] = True
    roi = Mask(grown, core.grid).crop_to_content()
    pixels = np.ascontiguousarray(resample_volume(t1c, roi.grid).data)

    python = ensure_peer_python("pictologics", ["pictologics==0.9.*"], OLDER_PYTHON)
    input_path, output_path = SCRATCH_DIRECTORY / "texture.npz", SCRATCH_DIRECTORY / "texture.json"
    np.savez(input_path, pixels=pixels, mask=roi.data)
    timings = []
    for threads in sorted({1, os.cpu_count() or 1}):  # one thread may be faster on a small job
        with start_peer_process(python, PEER_SCRIPT, input_path, output_path, threads) as peer:
            ours = make_timed(lambda: compute_array_features(pixels, roi.data))
            timings.append(time_interleaved(ours, peer, repeats=201))
    ours_s, peer_s = min(timings, key=lambda pair: pair[1])
    agreement = _check_agreement(
        compute_array_features(pixels, roi.data), json.loads(output_path.read_text())
    )
    job = f"First order and four texture families, {VOXEL_COUNT:,} voxels, 32 levels"
    return BenchmarkResult(job, ours_s, "pictologics 0.9", peer_s, 2, agreement)


def _check_agreement(actual: dict[str, float], expected: dict[str, float]) -> str:
    """Compare features by the IBSI code that ends each peer name, with directions merged."""
    with (DATA_DIRECTORY / "ibsi" / "reference_values.csv").open(encoding="utf-8") as table:
        rows = [
            r for r in csv.DictReader(table) if r["tag"] in actual and "_avg" not in r["tag"][-4:]
        ]
    by_code = {name.rpartition("_")[2]: value for name, value in expected.items()}
    tags = {row["ibsi_code"]: row["tag"] for row in reversed(rows) if row["ibsi_code"] in by_code}
    errors = [abs(actual[tag] - by_code[c]) / (abs(by_code[c]) or 1) for c, tag in tags.items()]
    assert max(errors) < 1e-4, dict(zip(tags.values(), errors, strict=True))
    return f"{len(errors)} shared features within {max(errors):.0e}"


def _benchmark_handcrafted(volumes: dict[Role, Volume], roi: Mask, pixel: str) -> BenchmarkResult:
    method_input = MethodInput((Timepoint(volumes, {RoiKind.CORE: roi}),))
    (seconds,) = time_interleaved(
        make_timed(lambda: fusion.extract_features(method_input, ExtractionRequest())), repeats=3
    )
    job = f"All 41,284 handcrafted features, {roi.volume_ml:.0f} mL in {pixel} pixels"
    return BenchmarkResult(job, seconds, "budget", 10, 1)
