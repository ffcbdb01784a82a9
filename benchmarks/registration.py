"""Time rigid registration against tuned elastix, and measure both errors. Images are in memory."""

import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import (
    DATA_DIRECTORY,
    SCRATCH_DIRECTORY,
    BenchmarkResult,
    ensure_peer_python,
    make_timed,
    start_peer_process,
    time_interleaved,
)
from radiogui.analysis.atlas.anatomy import register_to_template, resample_brain_mask
from radiogui.analysis.imaging.resample import resample_volume
from radiogui.analysis.registration.optimiser import compute_displacement_mm
from radiogui.analysis.registration.pose_search import build_transform
from radiogui.analysis.registration.rigid import register_rigid
from radiogui.core.grid import Grid
from radiogui.core.records import Role
from radiogui.core.volume import Volume
from radiogui.io.catalogue import open_path
from radiogui.io.nifti.image_file import read_volume, write_volume
from radiogui.io.template import load_template
from tests.acquisition import simulate_scan, simulate_t2_contrast
from tests.geometry import make_rigid_transform

CASE = DATA_DIRECTORY / "tumours" / "gbm-ucsf-pdgm-0004"
PEER = Path(__file__).parent / "peers" / "elastix_rigid.py"
DIRECTORY = SCRATCH_DIRECTORY / "registration"
SHRINK_FACTORS = {"tuned for speed": 2, "at full resolution": 1}  # of elastix's finer level


@dataclass(frozen=True)
class ImagePair:
    label: str
    fixed: Volume
    moving: Volume
    motion: np.ndarray  # the true transform of fixed points to moving points
    max_error_mm: float = 0.5


def read_vendor_series(name: str, role: Role) -> Volume:
    with tarfile.open(DATA_DIRECTORY / "dicom" / f"{name}.tar.xz") as archive:
        archive.extractall(DIRECTORY)
    visit = open_path(DIRECTORY / name / "dicom").patients[0].visits[0]
    return next(series for series in visit.series if series.role is role).pixels.read_volume(role)


def build_motion(volume: Volume) -> np.ndarray:
    """Build a motion of 7 degrees and 7 mm about the centre of `volume`."""
    centre = volume.grid.centre
    return build_transform(
        centre, centre + np.array([5, -4, 3]), make_rigid_transform((4, -3, 5))[:3, :3]
    )


def generate_pairs() -> Iterator[ImagePair]:
    # Only this pair's truth is inexact: elastix puts its two source scans 0.6 mm apart.
    t1, t2 = (read_volume(CASE / f"{role}.nii.gz") for role in ("t1", "t2"))
    shape, motion = np.array([240, 240, 155]), build_motion(t2)
    grid = Grid.from_spacing(shape, 1, t2.grid.centre - (shape - 1) // 2)
    fixed, moving = resample_volume(t2, grid), resample_volume(t1.apply_transform(motion), grid)
    yield ImagePair("240 x 240 x 155, T1 to T2, skull-stripped", fixed, moving, motion, 0.6)

    t1 = read_vendor_series("philips_t1_3d_1mm", Role.T1)
    t2 = simulate_t2_contrast(t1)
    for label, fixed_mm, moving_mm, motion in (
        ("1 mm", (1, 1, 1), (1, 1, 1), build_motion(t1)),
        ("5 mm axial to 1 mm", (1, 1, 1), (1, 1, 5), build_motion(t1)),
        ("6 mm axial to 5 mm sagittal", (5, 1, 1), (1, 1, 6), build_motion(t1)),
        (
            "parallel 6.5 mm slices",
            (1, 1, 6.5),
            (1, 1, 6.5),
            make_rigid_transform(shift_mm=(0, 0, 1.5)),
        ),
    ):
        fixed = simulate_scan(t1, make_rigid_transform(), fixed_mm)
        moving = simulate_scan(t2, motion, moving_mm)
        yield ImagePair(f"whole head, simulated T2 to T1, {label}", fixed, moving, motion)

    adc, dwi = (read_vendor_series("siemens_xa30_adc_trace_fa_pa", r) for r in (Role.ADC, Role.DWI))
    motion = build_motion(adc)
    yield ImagePair("whole head, DWI to ADC of one scan", adc, dwi.apply_transform(motion), motion)


def benchmark_pair(pair: ImagePair) -> Iterator[BenchmarkResult]:
    """Yield a row for each tuning of elastix. Errors are means over the brain."""
    template, grid = load_template(), pair.fixed.grid
    brain = resample_brain_mask(template, register_to_template(pair.fixed, template).matrix, grid)
    points = grid.to_world(np.argwhere(brain.data)[::100])
    files = DIRECTORY / "fixed.nii", DIRECTORY / "moving.nii", DIRECTORY / "transform.npy"
    write_volume(pair.fixed, files[0])
    write_volume(pair.moving, files[1])
    register = partial(register_rigid, pair.fixed, pair.moving)
    error_mm = compute_displacement_mm(np.linalg.inv(register().matrix), pair.motion, points)
    assert error_mm < pair.max_error_mm, (pair.label, error_mm)
    job = f"Rigid registration, {pair.label}"
    python = ensure_peer_python("elastix", ["itk-elastix"])
    for tuning, shrink_factor in SHRINK_FACTORS.items():
        with start_peer_process(python, PEER, *files, shrink_factor) as peer:
            ours_s, peer_s = time_interleaved(make_timed(register), peer, repeats=7)
        peer_error_mm = compute_displacement_mm(np.load(files[2]), pair.motion, points)
        agreement = f"mean error {error_mm:.2f} mm; the peer's {peer_error_mm:.2f} mm"
        yield BenchmarkResult(job, ours_s, f"itk-elastix, {tuning}", peer_s, 2, agreement)


def run() -> list[BenchmarkResult]:
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    return [row for pair in generate_pairs() for row in benchmark_pair(pair)]
