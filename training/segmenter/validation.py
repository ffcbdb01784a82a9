"""Score ``segment_lesion`` against expert masks, on original scans and simulated clinical ones."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.resample import intersect_masks, resample_mask
from radiogui.analysis.segmentation.enhancing import segment_enhancing_region
from radiogui.analysis.segmentation.network_input import SEQUENCES, Segmenter, estimate_tissue_level
from radiogui.analysis.segmentation.seeded import segment_lesion
from radiogui.core.diameters import Line
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid, Point
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Role
from radiogui.core.seed import Seed
from radiogui.core.volume import Mask, Volume
from training.segmenter import simulation
from training.segmenter.lesions import SimulatedLesionKind, insert_lesion
from training.segmenter.tumours import (
    Tumour,
    compute_brain_distance_mm,
    compute_stroke_endpoints,
    find_largest_component,
    sample_click_voxels,
)

ConditionScores = Iterator[tuple[str, float]]

_SIMULATED_DIAMETERS_MM = {
    SimulatedLesionKind.SOLID: 9,
    SimulatedLesionKind.THIN_RIM: 35,
    SimulatedLesionKind.NODULE: 14,
    SimulatedLesionKind.CAVITY: 35,
}


def compute_dice(predicted: Mask | None, truth: Mask) -> float:
    """Return the Dice coefficient of the two masks, or 0 if ``predicted`` is None."""
    if predicted is None:
        return 0.0
    return 2 * intersect_masks(truth, predicted).volume_ml / (predicted.volume_ml + truth.volume_ml)


def simulate_stroke(region: Mask, axis: int = 2, rng: np.random.Generator | None = None) -> Seed:
    """Return a line seed across ``region``: its longest diameter, or a random one with ``rng``."""
    region = region.crop_to_content()
    endpoints = region.grid.to_world(
        compute_stroke_endpoints(find_largest_component(region.data), axis, rng)
    )
    return Seed(line=Line(*map(tuple, endpoints)))


def simulate_click(region: Mask, rng: np.random.Generator) -> Seed:
    """Return a random point seed in the largest connected component of ``region``."""
    region = region.crop_to_content()
    return Seed(
        point=tuple(
            region.grid.to_world(
                sample_click_voxels(find_largest_component(region.data), 1, rng)[0]
            )
        )
    )


def average_slices(volume: Volume, thickness: int) -> Volume:
    """Average each group of ``thickness`` slices along the last axis, dropping any remainder."""
    i, j, k = volume.grid.shape
    data = volume.data[:, :, : k - k % thickness].reshape(i, j, -1, thickness).mean(axis=3)
    affine = volume.grid.affine @ np.diag([1, 1, thickness, 1])
    affine[:3, 3] = volume.grid.to_world([0, 0, (thickness - 1) / 2])
    return Volume(data, Grid((i, j, k // thickness), affine))


def evaluate_tumour(tumour: Tumour, segmenter: Segmenter) -> ConditionScores:
    """Yield each condition's name and score: Dice, or mL outside the brain.

    A segmentation that raises ``RoiError`` scores 0.
    """
    rng = np.random.default_rng(list(tumour.name.encode()))

    def segment(volumes: Mapping[Role, Volume], seed: Seed) -> dict[RoiKind, Mask]:
        try:
            return segment_lesion(volumes, seed, segmenter=segmenter)
        except RoiError:
            return {}

    volumes = tumour.volumes
    core, whole = tumour.core.crop_to_content(), tumour.whole.crop_to_content()
    stroke, rough_stroke = simulate_stroke(core), simulate_stroke(core, rng.integers(3), rng)
    for name, seed in (
        ("stroke", stroke),
        ("rough stroke", rough_stroke),
        ("click", simulate_click(core, rng)),
    ):
        rois = segment(volumes, seed)
        yield f"core, {name}", compute_dice(rois.get(RoiKind.CORE), core)
        yield f"whole, {name}", compute_dice(rois.get(RoiKind.WHOLE), whole)
        if seed is stroke and rois:
            yield "core, stroke and 3 corrections", _score_corrections(segment, tumour, seed, rois)
    t1c = {Role.T1C: volumes[Role.T1C]}
    yield "core, stroke, T1c alone", compute_dice(segment(t1c, stroke).get(RoiKind.CORE), core)
    if tumour.enhancing:
        yield (
            "enhancing part of the true core",
            compute_dice(segment_enhancing_region(core, t1c), tumour.enhancing),
        )

    grid = tumour.core.grid
    levels = [
        estimate_tissue_level(volumes.get(role, t1c[Role.T1C]), core.centroid) for role in SEQUENCES
    ]
    images = np.array(
        [volumes.get(r, t1c[Role.T1C]).data / n for r, n in zip(SEQUENCES, levels, strict=True)]
    )
    brain_distance_mm = compute_brain_distance_mm(images[0])
    simulation.add_vessels(images, (brain_distance_mm < 0) & ~tumour.core.data, 1, rng)
    simulation.add_head(images, brain_distance_mm, 1, rng)
    simulation.add_bias(images, grid.to_index(core.centroid), 1, rng)
    head = {
        r: Volume(image, grid) for r, image in zip(SEQUENCES, images, strict=True) if r in volumes
    }
    thick_slices = {
        role: average_slices(volume, 5 + (role is not Role.T1C)) for role, volume in head.items()
    }
    for name, scan in (("head", head), ("head in thick slices", thick_slices)):
        rois, scan_grid = segment(scan, stroke), scan[Role.T1C].grid
        yield (
            f"core, stroke, {name}",
            compute_dice(rois.get(RoiKind.CORE), resample_mask(core, scan_grid)),
        )
        yield (
            f"whole, stroke, {name}",
            compute_dice(rois.get(RoiKind.WHOLE), resample_mask(whole, scan_grid)),
        )
        scalp = Mask(brain_distance_mm > 5, grid).crop(
            grid.compute_bounding_box(whole.grid.corners, 30)
        )
        yield (
            f"mL outside the brain, {name}",
            max((intersect_masks(scalp, roi).volume_ml for roi in rois.values()), default=0),
        )

    healthy_voxels = np.argwhere(
        (brain_distance_mm < -12) & ~ndimage.maximum_filter(tumour.whole.data, 51)
    )
    for kind, diameter_mm in _SIMULATED_DIAMETERS_MM.items():
        centre = rng.choice(healthy_voxels)
        box = grid.compute_bounding_box(grid.to_world(centre), 55)
        cropped, centre = images[:, *box].copy(), centre - [side.start for side in box]
        lesion = insert_lesion(
            cropped,
            simulation.compute_occupancy(-brain_distance_mm[box]),
            kind,
            centre,
            diameter_mm,
            1,
            rng,
        )
        truth = Mask(lesion.region > 0.5, grid.crop(box))
        scan = {role: Volume(cropped[SEQUENCES.index(role)], truth.grid) for role in volumes}
        target = RoiKind.CAVITY if kind is SimulatedLesionKind.CAVITY else RoiKind.CORE
        gesture = "stroke" if kind is SimulatedLesionKind.NODULE else "click"
        seed = (
            simulate_stroke(truth)
            if gesture == "stroke"
            else replace(simulate_click(truth, rng), target=target)
        )
        yield (
            f"planted {kind}, {diameter_mm} mm, {gesture}",
            compute_dice(segment(scan, seed).get(target), truth),
        )


def _score_corrections(
    segment: Callable, tumour: Tumour, seed: Seed, rois: dict[RoiKind, Mask]
) -> float:
    """Return the core's Dice after three corrective clicks, each at the deepest wrong voxel."""
    truth = tumour.core.crop(
        tumour.core.grid.compute_bounding_box(tumour.whole.crop_to_content().grid.corners, 10)
    )
    for _ in range(3):
        depth = ndimage.distance_transform_edt(
            resample_mask(rois[RoiKind.CORE], truth.grid).data != truth.data
        )
        voxel = np.unravel_index(depth.argmax(), depth.shape)
        click: Point = tuple(truth.grid.to_world(voxel))
        if truth.data[voxel]:
            seed = replace(seed, include=(*seed.include, click))
        else:
            seed = replace(seed, exclude=(*seed.exclude, click))
        rois = segment(tumour.volumes, seed)
    return compute_dice(rois.get(RoiKind.CORE), truth)
