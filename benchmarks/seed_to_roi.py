"""Time segmentation of all ROIs from a stroke or a click, with the images in memory."""

from collections.abc import Mapping

import numpy as np

from benchmarks.timing import DATA_DIRECTORY, BenchmarkResult, make_timed, time_interleaved
from radiogui.analysis.imaging.resample import resample_volume
from radiogui.analysis.segmentation.seeded import segment_lesion
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.core.seed import Seed
from radiogui.core.volume import Mask, Volume
from radiogui.io.networks.segmenter import load_segmenter
from radiogui.io.nifti.image_file import read_volume
from training.segmenter.tumours import read_tumour
from training.segmenter.validation import compute_dice, simulate_click, simulate_stroke

_BUDGET_S = 1.0


def run() -> list[BenchmarkResult]:
    directory = DATA_DIRECTORY / "tumours" / "gbm-ucsf-pdgm-0004"
    gbm = read_tumour(directory)
    largest = read_tumour(DATA_DIRECTORY / "tumours" / "hgg-TCIA02_606")
    volumes = gbm.volumes | {Role.T1: read_volume(directory / "t1.nii.gz")}
    grid = Grid.from_points(gbm.core.grid.corners, (0.47, 0.47, 0.8))
    fine_volumes = volumes | {Role.T1C: resample_volume(volumes[Role.T1C], grid)}
    click = simulate_click(largest.core, np.random.default_rng(0))
    return [
        _benchmark_segmentation(
            "Stroke to ROIs, 23 mL, four 1 mm sequences",
            volumes,
            simulate_stroke(gbm.core),
            gbm.core,
        ),
        _benchmark_segmentation(
            "Stroke to ROIs, the same with a 512 x 512 x 195 T1c",
            fine_volumes,
            simulate_stroke(gbm.core),
            gbm.core,
        ),
        _benchmark_segmentation(
            "Click to ROIs, 100 mL, three 1 mm sequences", largest.volumes, click, largest.core
        ),
    ]


def _benchmark_segmentation(
    job: str, volumes: Mapping[Role, Volume], seed: Seed, truth: Mask
) -> BenchmarkResult:
    def segment_core() -> Mask:
        return segment_lesion(volumes, seed, segmenter=load_segmenter())[RoiKind.CORE]

    (seconds,) = time_interleaved(make_timed(segment_core))
    agreement = f"core Dice {compute_dice(segment_core(), truth):.2f}, on a training case"
    return BenchmarkResult(job, seconds, "budget", _BUDGET_S, 1, agreement)
