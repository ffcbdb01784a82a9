"""Measure detection and seeded segmentation, through the product's inference, on labelled cases.

python -m training.check_detection gliomas --split test --overlays gliomas.png
python -m training.check_detection simulated/gliomas --slice-mm 5
python -m training.check_detection ../shared/data/tumours --seeded
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from radiogui.analysis.detection.lesions import Detection, build_label_map, detect_lesions
from radiogui.analysis.imaging.resample import intersect_masks, resample_mask
from radiogui.analysis.segmentation.network_input import Segmenter
from radiogui.analysis.segmentation.seeded import segment_lesion
from radiogui.core.errors import RoiError
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.core.seed import Seed
from radiogui.core.volume import Mask, Volume
from radiogui.io.directories import get_resource_path
from radiogui.io.networks.detector import load_detection_networks
from radiogui.io.networks.segmenter import load_segmenter
from radiogui.io.nifti.image_file import read_volume
from training.networks.dataset import SEQUENCES, assign_split, find_case_files
from training.overlays import draw_overlay, write_contact_sheet
from training.segmenter.validation import (
    average_slices,
    compute_dice,
    simulate_click,
    simulate_stroke,
)

Scores = Iterator[tuple[str, float]]

_REGION_LABELS = {"core": (1, 4), "whole": (1, 2, 4), "enhancing": (4,), "cavity": (5,)}
_MIN_REGION_ML = 0.03
_NORMAL_CLICK_COUNT = 5


@dataclass(frozen=True)
class LabelledCase:
    """`labels` has BraTS values. It keeps its own grid when the images are made thicker."""

    name: str
    volumes: dict[Role, Volume]
    labels: Volume
    brain: Mask | None

    def get_region(self, name: str) -> Mask:
        return Mask(np.isin(self.labels.data, _REGION_LABELS[name]), self.labels.grid)


def read_labelled_case(directory: Path, sequences: list[str], slice_mm: int) -> LabelledCase:
    """Read the `sequences` of a case. With no T1c, the T1 or else the FLAIR stands in for it."""
    files = find_case_files(directory)
    volumes = {Role(name): read_volume(files[name]) for name in sequences if name in files}
    if Role.T1C not in volumes:
        volumes[Role.T1C] = volumes.pop(Role.T1, None) or volumes[Role.FLAIR]
    grid = volumes[Role.T1C].grid
    labels = np.zeros(grid.shape, np.uint8)
    if "seg" in files:
        labels = read_volume(files["seg"]).data.astype(np.uint8)
        labels[labels == 3] = 4
    for name, value in (("whole", 2), ("core", 1)):
        if (path := directory / f"{name}.nii.gz").exists():
            labels[read_volume(path).data > 0] = value
    brain = Mask(read_volume(files["brain"]).data > 0, grid) if "brain" in files else None
    if slice_mm > 1:
        volumes = {role: average_slices(volume, slice_mm) for role, volume in volumes.items()}
    return LabelledCase(directory.name, volumes, Volume(labels, grid), brain)


def list_cores(case: LabelledCase) -> list[tuple[Mask, float]]:
    """Return each connected core, largest first, with the longest side of its box in mm."""
    core = case.get_region("core").crop_to_content()
    components, count = ndimage.label(core.data, np.ones((3, 3, 3)))
    masks = [
        Mask(components == label, core.grid).crop_to_content() for label in range(1, count + 1)
    ]
    masks.sort(key=lambda mask: -mask.voxel_count)
    return [(mask, float((mask.grid.shape * mask.grid.spacing_mm).max())) for mask in masks]


def score_detection(case: LabelledCase, detection: Detection, predicted: Volume) -> Scores:
    """Yield Dice on the T1c's grid, whether each core was found, and the false lesion count."""
    for name, values in _REGION_LABELS.items():
        expected = resample_mask(case.get_region(name), predicted.grid)
        if expected.volume_ml > _MIN_REGION_ML:
            yield (
                f"Dice, {name}",
                compute_dice(Mask(np.isin(predicted.data, values), predicted.grid), expected),
            )
    predicted_core = Mask(np.isin(predicted.data, (1, 4)), predicted.grid).crop_to_content()
    for core, diameter_mm in list_cores(case):
        if diameter_mm >= 5 and core.volume_ml > _MIN_REGION_ML:
            size = "10 mm and over" if diameter_mm >= 10 else "5 to 10 mm"
            yield f"Found, {size}", intersect_masks(core, predicted_core).voxel_count > 0
    abnormal = Mask(case.labels.data > 0, case.labels.grid).crop_to_content()
    is_true = [
        intersect_masks(lesion.primary_mask, abnormal).voxel_count > 0
        for lesion in detection.lesions
    ]
    if abnormal.voxel_count:
        yield "Found, any lesion of the head", any(is_true)
    yield "False lesions", is_true.count(False)
    if case.brain:
        yield (
            "Dice, brain",
            compute_dice(detection.brain, resample_mask(case.brain, predicted.grid)),
        )


def score_seeds(case: LabelledCase, segmenter: Segmenter) -> Scores:
    """Yield the core's Dice from a stroke and from clicks, and whether normal brain is outlined."""
    generator = np.random.default_rng(list(case.name.encode()))
    grid = case.volumes[Role.T1C].grid

    def segment_core(seed: Seed) -> Mask | None:
        volumes = {
            role: case.volumes[role]
            for role in (Role.T1C, Role.FLAIR, Role.T2)
            if role in case.volumes
        }
        try:
            return segment_lesion(volumes, seed, segmenter=segmenter)[RoiKind.CORE]
        except RoiError:
            return None

    cores = [(core, size) for core, size in list_cores(case) if core.volume_ml > _MIN_REGION_ML]
    for core, _ in cores[:1]:
        yield (
            "Dice, core from a stroke",
            compute_dice(segment_core(simulate_stroke(core)), resample_mask(core, grid)),
        )
    for core, _ in cores[:1] + cores[3::3]:
        yield (
            "Dice, core from a click",
            compute_dice(segment_core(simulate_click(core, generator)), resample_mask(core, grid)),
        )
    brain = case.brain or resample_mask(
        Mask(case.volumes[Role.T1C].data > 0, grid), case.labels.grid
    )
    normal = ndimage.minimum_filter(brain.data, 5) & ~ndimage.maximum_filter(
        case.labels.data > 0, 21
    )
    for point in generator.choice(
        Mask(normal, brain.grid).sample_points(5000), _NORMAL_CLICK_COUNT
    ):
        yield "Normal brain outlined", segment_core(Seed(point=tuple(point))) is not None


def main() -> None:
    parser = argparse.ArgumentParser("python -m training.check_detection", description=__doc__)
    parser.add_argument("cases", type=Path, help="a directory in BraTS layout")
    parser.add_argument("--split", choices=("train", "tuning", "test"), help="default: all cases")
    parser.add_argument("--sequences", nargs="+", choices=SEQUENCES, default=SEQUENCES)
    parser.add_argument("--slice-mm", type=int, default=1, help="average 1 mm slices to this")
    parser.add_argument("--seeded", action="store_true", help="measure strokes and clicks instead")
    parser.add_argument(
        "--networks", type=Path, default=get_resource_path(), help="directory of ONNX files"
    )
    parser.add_argument("--overlays", type=Path, metavar="PNG", help="write a contact sheet")
    args = parser.parse_args()
    table, overlays = defaultdict(list), []
    for directory in sorted(path for path in args.cases.iterdir() if path.is_dir()):
        if args.split not in (None, assign_split(directory.name)):
            continue
        case = read_labelled_case(directory, args.sequences, args.slice_mm)
        if args.seeded:
            scores = list(score_seeds(case, load_segmenter(args.networks / "segmenter.onnx")))
        else:
            start_time = time.perf_counter()
            detection = detect_lesions(case.volumes, load_detection_networks(args.networks))
            scores = [("Seconds", time.perf_counter() - start_time)]
            predicted = build_label_map(detection.lesions, case.volumes[Role.T1C].grid)
            scores += score_detection(case, detection, predicted)
            if args.overlays:
                overlays.append(
                    draw_overlay(case.name, case.volumes, case.labels, predicted, detection)
                )
        print(case.name, *(f"{name} {score:.2f};" for name, score in scores), flush=True)
        for name, score in scores:
            table[name].append(float(score))
    print("| Measure | n | Mean | Median | 10th percentile |\n|---|---|---|---|---|")
    for name, values in sorted(table.items()):
        statistics = (np.mean(values), *np.percentile(values, [50, 10]))
        print(f"| {name} | {len(values)} |", *(f"{value:.3f} |" for value in statistics))
    if overlays:
        write_contact_sheet(overlays, args.overlays)


if __name__ == "__main__":
    main()
