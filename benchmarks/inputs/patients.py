"""Write and cache DICOM patients, from a typical size to ten times that.

A JSON file next to each directory holds a stroke across the lesion for each visit.
"""

import datetime as dt
import tarfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.timing import DATA_DIRECTORY, SCRATCH_DIRECTORY
from radiogui.analysis.imaging.resample import resample_mask_cropped, resample_volume
from radiogui.analysis.imaging.slicing import subdivide_grid
from radiogui.analysis.registration.pose_search import build_transform
from radiogui.core.diameters import Line
from radiogui.core.grid import Grid
from radiogui.core.records import Role
from radiogui.core.volume import DiffusionImage, Volume
from radiogui.io.masks.reader import read_mask
from radiogui.model.phantoms import write_cohort
from radiogui.phantom.dicom import SyntheticStudy, write_series
from radiogui.phantom.lesions import LesionScene
from radiogui.phantom.patients import build_demo_patient
from radiogui.phantom.phantom import derive_stroke
from radiogui.phantom.scanner_simulator import ScannerSimulator
from training.segmenter.tumours import read_tumour

LARGE_SHAPE = (512, 512, 300)


def prepare_real_study() -> Path:
    """Extract a real glioblastoma study: 7 series in 595 files."""

    def extract_study(directory: Path) -> list[Line]:
        with tarfile.open(DATA_DIRECTORY / "gbm-study.tar.xz") as archive:
            archive.extractall(directory, (m for m in archive if "/dicom/" in m.name))
        labels = DATA_DIRECTORY / "tumours" / "gbm-ucsf-pdgm-0004" / "seg.nii.gz"
        return [derive_stroke(read_mask(f"{labels}:1,4", Grid.from_spacing((1, 1, 1))))]

    return _write_cached("real", extract_study)


def prepare_three_visits() -> Path:
    """Write the demo patient: three visits of eight series."""
    return _write_cached(
        "three-visits", lambda f: [v.stroke for v in build_demo_patient().write_dicom(f).visits]
    )


def prepare_large_visit() -> Path:
    return _write_cached("one-large-visit", lambda directory: _write_large(directory, 1))


def prepare_ten_large_visits() -> Path:
    """Write ten large visits: 20,000 files, with the T1c and FLAIR at 512 x 512 x 300."""
    return _write_cached("tenfold", lambda directory: _write_large(directory, 10))


def prepare_large_tumour() -> Path:
    """Write a real 100 mL glioma at ten visits, with T1c, T2 and FLAIR at 512 x 512 x 300.

    The T1c is sagittal, the head's pose differs in every series, and the ADC is a scaled T2.
    """
    return _write_cached("large-tumour", _write_large_tumour)


def prepare_cohort(count: int) -> Path:
    """Write ``count`` phantoms in 2 mm voxels, half of them metastases; return the table's path."""
    table = SCRATCH_DIRECTORY / "patients" / f"cohort-{count}" / "cohort.csv"
    return table if table.exists() else write_cohort("gbm-met", table.parent, count, coarse=True)


def _write_large(directory: Path, visit_count: int) -> list[Line]:
    phantom, strokes = build_demo_patient(), []
    masses = list(phantom.masses.values())
    for n in range(visit_count):
        date = dt.date(2025, 1, 6) + dt.timedelta(60 * n)
        scene = LesionScene(phantom.body, masses[min(n, 1 + n % 2)])
        scanner = ScannerSimulator(scene, 7, n)
        exam = SyntheticStudy(
            f"large {n}", "Large^Synthetic", "LARGE", date, "MRI brain", True, 1000
        )
        file_count = 0
        for role in (role for role in phantom.roles if role is not Role.DTI):
            image = scanner.simulate_volume(role)
            if role in (Role.T1C, Role.FLAIR):
                finer = subdivide_grid(image.grid, np.divide(LARGE_SHAPE, image.grid.shape))
                image = resample_volume(image, Grid(LARGE_SHAPE, finer.affine))
            write_series(directory / str(date) / role, exam, role, image)
            file_count += image.grid.shape[2]
        raw = _repeat_volumes(scanner.simulate_diffusion(), 2000 - file_count)
        write_series(directory / str(date) / Role.DTI, exam, Role.DTI, raw)
        strokes.append(derive_stroke(scene.compute_rois()["core"]))
    return strokes


def _write_large_tumour(directory: Path) -> list[Line]:
    tumour, strokes = read_tumour(DATA_DIRECTORY / "tumours" / "hgg-TCIA02_606"), []
    centre, rng = tumour.volumes[Role.T1C].grid.centre, np.random.default_rng(0)
    spacing = np.array([0.47, 0.47, 0.55])
    axial = Grid.from_spacing(LARGE_SHAPE, spacing, -spacing * LARGE_SHAPE / 2)
    sagittal = axial.apply_transform(
        np.array([[0, 0, -1, 0], [1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
    )
    grids = {Role.T1C: sagittal, Role.T2: axial, Role.FLAIR: axial}
    grids[Role.ADC] = Grid.from_spacing((128, 128, 40), (1.9, 1.9, 4), (-121, -121, -78))
    for n in range(10):
        date = dt.date(2025, 1, 6) + dt.timedelta(60 * n)
        exam = SyntheticStudy(
            f"tumour {n}", "Tumour^Large", "TUMOUR", date, "MRI brain", True, 1000
        )
        for role, grid in grids.items():
            image = tumour.volumes.get(role) or tumour.volumes[Role.T2]
            typical = 0.9e-3 if role is Role.ADC else 500
            scaled = np.maximum(image.data, 0) * (typical / np.median(image.data[image.data > 0]))
            rotation = Rotation.from_rotvec(rng.uniform(-4, 4, 3), degrees=True).as_matrix()
            pose = build_transform(centre, rng.uniform(-3, 3, 3), rotation)
            resampled = resample_volume(Volume(scaled, image.grid).apply_transform(pose), grid)
            write_series(directory / str(date) / role, exam, role, resampled)
            if role is Role.T1C:
                strokes.append(
                    derive_stroke(resample_mask_cropped(tumour.core.apply_transform(pose), axial))
                )
    return strokes


def _repeat_volumes(raw: DiffusionImage, file_count: int) -> DiffusionImage:
    indices = np.arange(-(-file_count // raw.grid.shape[2])) % len(raw.b_values)
    return replace(
        raw,
        data=raw.data[..., indices],
        b_values=raw.b_values[indices],
        directions=raw.directions[indices],
    )


def _write_cached(name: str, write: Callable[[Path], list[Line]]) -> Path:
    directory = SCRATCH_DIRECTORY / "patients" / name
    if not directory.with_suffix(".json").exists():
        directory.with_suffix(".json").write_bytes(msgspec.json.encode(write(directory)))
    return directory
