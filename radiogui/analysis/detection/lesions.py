"""Detect and segment every lesion of a head."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from radiogui.analysis.detection.brain import predict_brain_logits, threshold_brain_logits
from radiogui.analysis.detection.encoding import Network
from radiogui.analysis.detection.probabilities import OUTPUT_KINDS, predict_probabilities
from radiogui.analysis.imaging.components import fill_array_holes
from radiogui.analysis.imaging.resample import (
    intersect_masks,
    resample_mask,
    resample_volume,
    subtract_masks,
    unite_masks,
)
from radiogui.analysis.response.lesion_components import (
    match_lesion,
    partition_roi,
    separate_lesions,
)
from radiogui.analysis.segmentation.seeded import resegment_core
from radiogui.core.errors import InputError, RoiError
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume

_CONNECTIVITY = np.ones((3, 3, 3), bool)
# A component is kept if it reaches one of these pairs of volume in mm³ and confidence. The most
# common false cores are small sections of vessels.
_THRESHOLDS = {
    RoiKind.CORE: ((25, 0.88), (500, 0.8)),
    RoiKind.CAVITY: ((3000, 0.95),),
    RoiKind.WHOLE: ((2000, 0.9),),
}
_CONFIDENCE_PERCENTILE = 90
_PEAK_RADIUS_MM = 4.0
_MIN_COMPLETED_CORE_ML, _MAX_COMPLETED_CORES = 2.0, 2


@dataclass(frozen=True)
class DetectionNetworks:
    brain: Network
    lesions: Network
    segmenter: Network


@dataclass(frozen=True, eq=False)
class DetectedLesion:
    """The non-empty masks of one lesion, cropped, on the lattice of the T1c.

    Enhancing lies within core, and core within whole; the cavity overlaps none of them. A lesion
    that does not enhance may have no core. `confidence`, from 0.5 to 1, is the 90th percentile of
    the network's output within `primary_mask`, and is not a calibrated probability.
    """

    masks: dict[RoiKind, Mask]
    confidence: float

    @property
    def primary_kind(self) -> RoiKind:
        """The region that gives the lesion's size: the core, else the cavity, else the whole."""
        return next(kind for kind in _THRESHOLDS if kind in self.masks)

    @property
    def primary_mask(self) -> Mask:
        return self.masks[self.primary_kind]


@dataclass(frozen=True, eq=False)
class Detection:
    """`lesions` do not overlap and are sorted by the volume of `primary_mask`, largest first."""

    lesions: list[DetectedLesion]
    brain: Mask


def detect_lesions(
    volumes: Mapping[Role, Volume],
    networks: DetectionNetworks,
    progress: Progress = ignore_progress,
) -> Detection:
    """Detect the lesions in a T1c and any of FLAIR, T2 and T1, all in the T1c's frame.

    Raise `InputError` if there is no T1c, or it shows no brain.
    """
    if Role.T1C not in volumes:
        raise InputError("Lesions are detected on a T1c series, and this study has none.")
    t1c = volumes[Role.T1C]
    progress(0, "Extracting the brain")
    brain_logits = predict_brain_logits(t1c, networks.brain)
    probabilities, grid = predict_probabilities(
        volumes, brain_logits, networks.lesions, scale_progress(progress, 0.05, 0.9)
    )
    progress(0.9, "Separating lesions")
    lesions = extract_lesions(probabilities, grid, t1c.grid)
    for index in range(min(len(lesions), _MAX_COMPLETED_CORES)):
        lesions[index] = _complete_core(lesions[index], lesions, volumes, networks.segmenter)
    lesions.sort(key=lambda lesion: -lesion.primary_mask.volume_ml)
    brain_box = t1c.grid.compute_bounding_box(
        Mask(brain_logits.data > 0, brain_logits.grid).crop_to_content().grid.corners, 3
    )
    return Detection(lesions, threshold_brain_logits(brain_logits, t1c.grid.crop(brain_box)))


def _complete_core(
    lesion: DetectedLesion,
    lesions: list[DetectedLesion],
    volumes: Mapping[Role, Volume],
    segmenter: Network,
) -> DetectedLesion:
    """Add what the seeded segmenter finds to a large core, such as the centre of a wide cyst."""
    core = lesion.masks.get(RoiKind.CORE)
    if not core or core.volume_ml < _MIN_COMPLETED_CORE_ML or RoiKind.CAVITY in lesion.masks:
        return lesion
    try:
        added = resegment_core(core, volumes, segmenter=segmenter)
    except RoiError:  # the middle of the core has no signal
        return lesion
    for mask in (m for other in lesions if other is not lesion for m in other.masks.values()):
        added = subtract_masks(added, mask)
    completed = {
        kind: unite_masks(lesion.masks[kind], added) for kind in (RoiKind.CORE, RoiKind.WHOLE)
    }
    return replace(lesion, masks=lesion.masks | completed)


def extract_lesions(
    probabilities: np.ndarray, grid: Grid, output_grid: Grid
) -> list[DetectedLesion]:
    """Split `probabilities` (`OUTPUT_KINDS`, i, j, k) on `grid` into lesions."""
    abnormal = probabilities.max(axis=0) > 0.5
    components, _ = ndimage.label(abnormal, _CONNECTIVITY)
    lesions: list[DetectedLesion] = []
    for label, bounds in enumerate(ndimage.find_objects(components), 1):
        i, j, k = (
            slice(max(side.start - 2, 0), min(side.stop + 2, size))
            for side, size in zip(bounds, grid.shape, strict=True)
        )
        member = components[i, j, k] == label
        # The fringe below 0.5 locates the boundary between voxel centres.
        support = member | (ndimage.maximum_filter(member, 3) & ~abnormal[i, j, k])
        regions = dict(zip(OUTPUT_KINDS, probabilities[:, i, j, k] * support, strict=True))
        lesions += _split_component(regions, grid.crop((i, j, k)), output_grid)
    return sorted(lesions, key=lambda lesion: -lesion.primary_mask.volume_ml)


def _split_component(
    regions: dict[RoiKind, np.ndarray], grid: Grid, output_grid: Grid
) -> Iterator[DetectedLesion]:
    """Yield a lesion for each separate core or cavity, with its share of the oedema."""
    is_tumour = regions[RoiKind.CORE] >= regions[RoiKind.CAVITY]
    regions[RoiKind.CORE] *= is_tumour
    regions[RoiKind.CAVITY] *= ~is_tumour
    core, cavity = (_select_components(regions[k], k, grid) for k in (RoiKind.CORE, RoiKind.CAVITY))
    if not (
        core.any()
        or cavity.any()
        or _select_components(regions[RoiKind.WHOLE], RoiKind.WHOLE, grid).any()
    ):
        return
    regions[RoiKind.CORE] *= ndimage.maximum_filter(core, 3)
    regions[RoiKind.CAVITY] *= ndimage.maximum_filter(cavity, 3)
    regions[RoiKind.CORE][fill_array_holes(core) & ~core & ~cavity] = 1
    masks = _threshold_regions(regions, grid, output_grid)
    lesions = [{RoiKind.CORE: mask} for mask in separate_lesions(masks[RoiKind.CORE])]
    cores = {str(index): lesion[RoiKind.CORE] for index, lesion in enumerate(lesions)}
    for mask in separate_lesions(masks[RoiKind.CAVITY]):
        if index := match_lesion(mask, cores):
            lesion = lesions[int(index)]
            lesion[RoiKind.CAVITY] = unite_masks(lesion.get(RoiKind.CAVITY, mask), mask)
        else:
            lesions.append({RoiKind.CAVITY: mask})
    wholes = [masks[RoiKind.WHOLE]]
    if len(lesions) > 1:
        wholes = partition_roi(wholes[0], [next(iter(lesion.values())) for lesion in lesions])
    for lesion, whole in zip(lesions or [{}], wholes, strict=True):
        lesion[RoiKind.WHOLE] = whole.crop_to_content()
        if RoiKind.CORE in lesion:
            lesion[RoiKind.ENHANCING] = intersect_masks(
                lesion[RoiKind.CORE], masks[RoiKind.ENHANCING]
            )
        if non_empty := {kind: mask for kind, mask in lesion.items() if mask.voxel_count}:
            kind, mask = next(iter(non_empty.items()))
            probability = regions[kind][resample_mask(mask, grid).data]
            confidence = (
                np.percentile(probability, _CONFIDENCE_PERCENTILE) if probability.size else 0
            )
            yield DetectedLesion(non_empty, max(float(confidence), 0.5))


def _select_components(probability: np.ndarray, kind: RoiKind, grid: Grid) -> np.ndarray:
    """Return the voxels of the components that pass the `_THRESHOLDS` of `kind`."""
    components, count = ndimage.label(probability > 0.5, _CONNECTIVITY)
    sizes = np.bincount(components.ravel(), minlength=count + 1)
    passed = np.zeros(count + 1, bool)
    for min_volume_mm3, min_confidence in _THRESHOLDS[kind]:
        confident = np.bincount(components[probability >= min_confidence], minlength=count + 1)
        is_confident = confident >= sizes * (1 - _CONFIDENCE_PERCENTILE / 100)
        passed |= is_confident & (1000 * grid.voxel_ml * sizes >= min_volume_mm3)
    passed[0] = False
    return passed[components]


def _average_onto(probability: Volume, target: Grid) -> np.ndarray:
    """Resample to `target`, where a thick slice holds the mean of what it cuts through."""
    if not probability.data.max() > 0.5:
        return np.zeros(target.shape, np.float32)
    spans = np.abs(probability.grid.inverse @ target.affine)[:3, :3].max(axis=1)
    sigmas = np.sqrt(np.maximum(spans**2 - 1.01, 0) / 12)
    blurred = ndimage.gaussian_filter(probability.data, sigmas, mode="constant")
    return resample_volume(Volume(blurred, probability.grid), target).data


def _threshold_regions(
    regions: dict[RoiKind, np.ndarray], grid: Grid, output_grid: Grid
) -> dict[RoiKind, Mask]:
    """Return nested masks on the lattice of `output_grid`, from probabilities on `grid`."""
    target = output_grid.crop(output_grid.compute_bounding_box(grid.corners))
    averaged = {kind: _average_onto(Volume(data, grid), target) for kind, data in regions.items()}
    # A lesion thinner than a slice never fills half a voxel, but must not vanish.
    size = 2 * np.ceil(_PEAK_RADIUS_MM / target.spacing_mm).astype(int) + 1
    threshold = np.maximum(ndimage.maximum_filter(averaged[RoiKind.CORE], size) / 2, 0.1)
    core = averaged[RoiKind.CORE] > threshold
    cavity = (averaged[RoiKind.CAVITY] > 0.5) & ~core
    return {
        RoiKind.CORE: Mask(core, target),
        RoiKind.ENHANCING: Mask(core & (averaged[RoiKind.ENHANCING] > threshold), target),
        RoiKind.WHOLE: Mask(core | ((averaged[RoiKind.WHOLE] > 0.5) & ~cavity), target),
        RoiKind.CAVITY: Mask(cavity, target),
    }


def build_label_map(lesions: list[DetectedLesion], grid: Grid) -> Volume:
    """Return BraTS labels on `grid`: 1 non-enhancing core, 2 oedema, 4 enhancing; 5 cavity."""
    labels = np.zeros(grid.shape, np.uint8)
    for kind, value in zip(OUTPUT_KINDS, (2, 1, 4, 5), strict=True):
        for mask in (lesion.masks[kind] for lesion in lesions if kind in lesion.masks):
            box = grid.compute_bounding_box(mask.grid.corners)
            labels[box][resample_mask(mask, grid.crop(box)).data] = value
    return Volume(labels, grid)
