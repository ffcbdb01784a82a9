"""Test whether a classifier fitted to the UCSD-PTGBM feature table would be valid on our images.

    python -m training.check_post_treatment ../shared/data/tables ../shared/data/tumours

Each feature is recomputed on expert-labelled gliomas under the conditions that separate a clinical
scan from the table's. It is stable under a condition if its root mean square shift is at most
``MAX_SHIFT_SD`` of the table's SD. Feature selection reads no diagnosis.
"""

import csv
import itertools
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy import ndimage

from radiogui.analysis.atlas.anatomy import register_to_template
from radiogui.analysis.features.region import sample_image
from radiogui.analysis.features.statistics import assign_equal_width_bins
from radiogui.analysis.imaging.resample import (
    resample_mask,
    resample_volume,
    subtract_masks,
    unite_masks,
)
from radiogui.analysis.learning.dataset import Dataset
from radiogui.analysis.segmentation.seeded import segment_lesion
from radiogui.core.method_input import RoiKind
from radiogui.core.questions import GENERIC_VERDICTS
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume
from radiogui.io.networks.segmenter import load_segmenter
from radiogui.io.template import load_template
from radiogui.model.classification.training import TrainingOptions, train_dataset
from training.segmenter.simulation import add_head
from training.segmenter.tumours import Tumour, compute_brain_distance_mm, read_tumour
from training.segmenter.validation import average_slices, simulate_stroke

MAX_SHIFT_SD = 0.5
_SEQUENCES = ("T1post", "FLAIR")
_STATISTICS = ("mean", "std", "entropy", "glcm_contrast")
# `std_over_mean` is not in the table. It cancels the 99th percentile, by which both are scaled.
_NAMES = tuple(f"{s}_{name}" for s in _SEQUENCES for name in (*_STATISTICS, "std_over_mean"))
_BIN_COUNT = 32
# The conditions that a method could not avoid by abstaining or by requiring an ROI.
_UNAVOIDABLE_CONDITIONS = ("skull", "8-bit saturation", "seeded ROIs")


def load_ucsd_dataset(directory: Path, names: Sequence[str] = _NAMES) -> Dataset:
    """Read the columns ``names`` of the irradiated scans from the UCSD tables in ``directory``."""
    features, radiotherapy = (
        list(csv.DictReader((directory / f"ucsd-ptgbm-{name}.csv").read_text("utf-8").splitlines()))
        for name in ("features", "radiotherapy")
    )
    irradiated = {row["ID"] for row in radiotherapy if row["irradiated"] == "1"}
    rows = [row for row in features if row["ID"] in irradiated]
    for row, sequence in itertools.product(rows, _SEQUENCES):
        std, mean = float(row[f"{sequence}_std"]), float(row[f"{sequence}_mean"])
        row[f"{sequence}_std_over_mean"] = std / mean
    return Dataset(
        tuple(names),
        np.array([[float(row[name]) for name in names] for row in rows]),
        np.array([int(row["tumor_label"]) for row in rows]),
        GENERIC_VERDICTS,
        tuple(row["patient_id"] for row in rows),
    )


def compute_features(volume: Volume, lesion: Mask, brain_values: np.ndarray) -> list[float]:
    """Compute the table's statistics of ``volume`` in ``lesion``, which has 1 mm voxels.

    Intensities are scaled so that the 1st and 99th percentiles of ``brain_values`` are 0 and 1.
    """
    pixels = sample_image(lesion, volume, "image")
    inside = lesion.data & ~np.isnan(pixels)
    low, high = np.percentile(brain_values[brain_values > 0], (1, 99))
    values = (pixels[inside] - low) / (high - low)
    levels = np.full(inside.shape, np.nan, np.float32)
    levels[inside] = assign_equal_width_bins(values, _BIN_COUNT)
    fractions = np.unique(levels[inside], return_counts=True)[1] / values.size
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(levels, 1, constant_values=np.nan), (3, 3, 3)
    )[inside].reshape(-1, 27)
    contrast = np.nanmean((windows[:, :13] - windows[:, 13:14]) ** 2)  # each pair once
    entropy = -(fractions * np.log2(fractions)).sum()
    return [values.mean(), values.std(), entropy, contrast, values.std() / values.mean()]


def measure_conditions(tumour: Tumour) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield each condition's name, with the features of ``tumour`` without and with it."""
    grid, whole = tumour.core.grid, tumour.whole.crop_to_content()
    rng = np.random.default_rng(list(tumour.name.encode()))
    t1c, flair = (
        (data / np.median(data[data > 0])).astype(np.float32)
        for data in (tumour.volumes[role].data for role in (Role.T1C, Role.FLAIR))
    )

    def measure(
        images: Sequence[np.ndarray], lesion: Mask = whole, slice_mm: int = 1
    ) -> np.ndarray:
        volumes = (average_slices(Volume(image, grid), slice_mm) for image in images)
        return np.ravel([compute_features(volume, lesion, volume.data) for volume in volumes])

    reference = measure([t1c, flair])
    head = np.array([t1c, flair, flair])
    add_head(head, compute_brain_distance_mm(t1c), 1, rng)
    yield "skull", reference, _measure_head([Volume(image, grid) for image in head[:2]], whole)
    yield "5 mm slices", reference, measure([t1c, flair], slice_mm=5)
    # Spin echo has less grey-white contrast, darker vessels and stronger lesion enhancement.
    gain = np.where(tumour.core.data & (t1c > 1), np.float32(1.25), np.float32(0.6))
    yield "spin echo", reference, measure([(1 + gain * (t1c - 1)) * (t1c > 0), flair])
    saturated = [
        np.rint(255 * np.minimum(image / np.percentile(image[image > 0], 99.5), 1))
        for image in (t1c, flair)
    ]
    yield "8-bit saturation", reference, measure(saturated)
    rois = segment_lesion(tumour.volumes, simulate_stroke(tumour.core), segmenter=load_segmenter())
    seeded = unite_masks(rois[RoiKind.CORE], rois[RoiKind.WHOLE]).crop_to_content()
    yield "seeded ROIs", reference, measure([t1c, flair], seeded)
    cavity = _select_inner_half(tumour.core.crop_to_content())
    in_cavity = resample_mask(cavity, grid).data
    for image in (t1c, flair):
        csf = np.percentile(image[image > 0], 2)
        image[in_cavity] = rng.normal(csf, 0.1 * csf, in_cavity.sum())
    without_cavity = measure([t1c, flair], subtract_masks(whole, cavity))
    yield "cavity not outlined", measure([t1c, flair]), without_cavity


def _measure_head(volumes: Sequence[Volume], lesion: Mask) -> np.ndarray:
    """Measure whole-head ``volumes``, taking the percentiles in the template's brain mask."""
    template = load_template()
    to_template = register_to_template(volumes[0], template).require_matrix()
    grid = template.brain.grid.apply_transform(np.linalg.inv(to_template))
    return np.ravel(
        [
            compute_features(v, lesion, resample_volume(v, grid, order=0).data[template.brain.data])
            for v in volumes
        ]
    )


def _select_inner_half(core: Mask) -> Mask:
    depth = ndimage.distance_transform_edt(np.pad(core.data, 1))[1:-1, 1:-1, 1:-1]
    return Mask(depth > np.median(depth[core.data]), core.grid)


def _print_validation(directory: Path, names: Sequence[str], pairs: dict[str, np.ndarray]) -> None:
    """Print the nested AUC of the features ``names``, and their predictions for real tumours."""
    dataset = load_ucsd_dataset(directory, names)
    classifier = train_dataset(dataset, None, TrainingOptions()).classifier
    card, columns = classifier.card, [_NAMES.index(name) for name in classifier.columns]
    print(f"{', '.join(names)}: AUC {card.performance.auc.text}, p = {card.checks.permutation_p}")
    for condition, features in pairs.items():
        before, after = (
            classifier.compute_probabilities(features[:, index][:, columns])[0] for index in (0, 1)
        )
        print(
            f"  {condition}: tumours called likelier tumour {(before > 0.5).sum()} -> "
            f"{(after > 0.5).sum()} of {len(after)}; "
            f"largest change in probability {np.abs(after - before).max():.2f}"
        )


def main(table_directory: Path, tumour_directory: Path) -> None:
    measured: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
    for path in sorted(tumour_directory.glob("*/seg.nii.gz")):
        for condition, before, after in measure_conditions(read_tumour(path.parent)):
            measured.setdefault(condition, []).append((before, after))
    pairs = {condition: np.array(values) for condition, values in measured.items()}
    table = load_ucsd_dataset(table_directory).table
    shifts = {
        condition: np.sqrt(np.mean((values[:, 1] - values[:, 0]) ** 2, axis=0)) / table.std(axis=0)
        for condition, values in pairs.items()
    }
    medians = {
        "median of the table": np.median(table, axis=0),
        "median of the tumours": np.median(pairs["skull"][:, 0], axis=0),
        "the same, with a cavity": np.median(pairs["cavity not outlined"][:, 0], axis=0),
    }
    print("RMS shift in table SDs:", *_NAMES)
    for label, values in (shifts | medians).items():
        print(f"{label:24}", *(f"{value:5.2f}" for value in values))
    for conditions in (tuple(shifts), _UNAVOIDABLE_CONDITIONS):
        is_stable = np.max([shifts[condition] for condition in conditions], axis=0) <= MAX_SHIFT_SD
        names = list(itertools.compress(_NAMES, is_stable))
        print(f"Stable under {', '.join(conditions)}: {len(names)} features")
        if names:
            _print_validation(table_directory, names, pairs)
    print("For comparison, the table's strongest feature")
    _print_validation(table_directory, ["T1post_std"], pairs)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
