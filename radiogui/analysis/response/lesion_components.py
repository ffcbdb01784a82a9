"""Split a mask into lesions, and match lesions between visits."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from radiogui.analysis.imaging.resample import find_centres_inside, resample_mask
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask

MAX_COMPONENTS = 1000
_MAX_FRAGMENT_FRACTION = 0.02  # of the volume of the adjacent lesion
_MAX_FRAGMENT_ML = 0.1
_MAX_FRAGMENT_GAP_MM = 10
_MAX_MATCH_GAP_MM = 5
_MIN_LESION_ML = 0.01  # a sphere of 2.7 mm
_MAX_SLICE_GAP_MM = 15  # between two slices on which one lesion was drawn
_MIN_SECTION_MM = 8
_MIN_SECTION_ASPECT = 3  # diameter over slice thickness; no real lesion is so flat


def separate_lesions(mask: Mask) -> list[Mask]:
    """Split ``mask`` into lesions, largest first.

    A fragment stays with a much larger neighbour, and so do sections drawn on spaced slices.
    """
    mask = mask.crop_to_content()
    labels, components = _label_components(mask)
    if len(components) <= 1:
        return [mask] * len(components)
    lesions: list[tuple[Mask, KDTree, list[int]]] = []
    for label, component in components.items():
        points = component.points
        hosts = (
            members
            for host, tree, members in lesions
            if (
                component.volume_ml < min(_MAX_FRAGMENT_ML, _MAX_FRAGMENT_FRACTION * host.volume_ml)
                and _measure_gap_mm(tree, points, _MAX_FRAGMENT_GAP_MM) < np.inf
            )
            or _continues_sections(component, [components[member] for member in members])
        )
        if members := next(hosts, None):
            members.append(label)
        else:
            lesions.append((component, KDTree(points), [label]))
    return [
        host if len(members) == 1 else Mask(np.isin(labels, members), mask.grid).crop_to_content()
        for host, _, members in lesions
    ]


def is_stray(component: Mask) -> bool:
    """Return whether ``component`` has too few voxels to be evidence of a lesion."""
    return component.volume_ml < _MIN_LESION_ML or component.voxel_count <= 2


def require_consecutive_slices(mask: Mask, name: str) -> None:
    """Raise `RoiError`, naming the lesion ``name``, if ``mask`` is drawn on spaced slices only."""
    mask = mask.crop_to_content()
    if all(mask.data.any(axis=axes).all() for axes in ((1, 2), (0, 2), (0, 1))):
        return
    largest, *others = _label_components(mask)[1].values()
    if any(_continues_sections(other, [largest]) for other in others):
        raise RoiError(
            f"{name} is drawn on slices with gaps between them, so its volume is unknown. "
            "Fill the gaps with Interpolate, or draw on every slice."
        )


def _label_components(mask: Mask) -> tuple[np.ndarray, dict[int, Mask]]:
    """Return the label image of ``mask``, and its components by label, largest first."""
    if not mask.voxel_count:
        return mask.data, {}
    labels, count = ndimage.label(mask.data, np.ones((3, 3, 3)))
    if count > MAX_COMPONENTS:
        raise RoiError(f"The mask has {count} separate pieces; the limit is {MAX_COMPONENTS}.")
    boxes = enumerate(ndimage.find_objects(labels), 1)
    components = ((label, Mask(labels[box] == label, mask.grid.crop(box))) for label, box in boxes)
    return labels, dict(sorted(components, key=lambda item: -item[1].voxel_count))


def _continues_sections(component: Mask, sections: Sequence[Mask]) -> bool:
    """Test whether ``component`` is one slice that overlaps, in plane, one of ``sections``.

    All are cropped from one mask. The first section is the largest, and must be one wide slice.
    """
    grid = sections[0].grid
    axis = int(np.argmin(grid.shape))
    slice_mm = grid.spacing_mm[axis]
    diameter_mm = np.sqrt(4000 * sections[0].volume_ml / slice_mm / np.pi)
    is_wide = diameter_mm >= max(_MIN_SECTION_MM, _MIN_SECTION_ASPECT * slice_mm)
    if not (is_wide and grid.shape[axis] == component.grid.shape[axis] == 1):
        return False
    for section in sections:
        offset = section.grid.to_index(component.grid.to_world((0, 0, 0)))[axis]
        shift = Grid.from_spacing((1, 1, 1), 1, offset * grid.affine[:3, axis]).affine
        is_near = abs(offset) * slice_mm <= _MAX_SLICE_GAP_MM + 0.01
        if is_near and contains_any(section.apply_transform(shift), component):
            return True
    return False


def match_lesion(mask: Mask, candidates: Mapping[str, Mask]) -> str | None:
    """Return the key of the candidate that ``mask`` overlaps most or is nearest; None if new.

    All masks are in one frame.
    """
    scores = {lesion: score_proximity(mask, other) for lesion, other in candidates.items()}
    return max(filter(scores.get, scores), key=scores.__getitem__, default=None)


def score_proximity(mask: Mask, other: Mask, max_gap_mm: float = _MAX_MATCH_GAP_MM) -> float:
    """Score how much of `mask` lies in or near `other`; 0 if they are over `max_gap_mm` apart."""
    points = mask.sample_points(2000)
    cropped = other.crop(other.grid.compute_bounding_box(points, max_gap_mm))
    if not cropped.voxel_count:
        return 0
    gaps_mm = KDTree(cropped.points).query(points, distance_upper_bound=max_gap_mm)[0]
    return float(np.sum(max_gap_mm - gaps_mm[gaps_mm < np.inf]))


def contains_any(roi: Mask, region: Mask) -> bool:
    """Return whether `roi` contains the centre of any voxel of `region`."""
    cropped = roi.crop(roi.grid.compute_bounding_box(region.grid.corners))
    return bool(
        cropped.voxel_count and find_centres_inside(cropped, region.grid)[region.data].any()
    )


def partition_roi(roi: Mask, cores: Sequence[Mask]) -> list[Mask]:
    """Divide ``roi`` into one disjoint part per core, possibly empty, aligned with its grid.

    A voxel goes to a core that ``roi`` connects it to, or to any core if there is none. Among those
    it goes to the nearest, with distance measured in core radii, so that a satellite does not take
    the oedema of a large tumour. All masks are in one frame.
    """
    grid = roi.grid.cover_points(np.vstack([mask.grid.corners for mask in (roi, *cores)]))
    inside, markers = resample_mask(roi, grid).data, np.zeros(grid.shape, np.int16)
    for index, core in enumerate(cores):
        markers[_to_voxel_indices(core, grid)] = index + 1
    components, _ = ndimage.label(inside | (markers > 0), np.ones((3, 3, 3)))
    weights = np.array([core.volume_ml for core in cores]) ** (-1 / 3)
    surfaces = [
        KDTree(Mask(core.data > ndimage.binary_erosion(core.data), core.grid).points)
        for core in cores
    ]
    owners = markers.copy()
    for label, box in enumerate(ndimage.find_objects(components), 1):
        component = components[box] == label
        unassigned = component & (markers[box] == 0)
        connected = np.unique(markers[box][component & ~unassigned]) - 1
        candidates = connected if connected.size else np.arange(len(cores))
        nearest = np.zeros((), int)
        if candidates.size > 1:
            points = grid.crop(box).to_world(np.argwhere(unassigned))
            distances = [weights[index] * surfaces[index].query(points)[0] for index in candidates]
            nearest = np.argmin(distances, axis=0)
        owners[box][unassigned] = candidates[nearest] + 1
    owners[~inside] = 0
    return [Mask(owners == index + 1, grid).crop_to_content() for index in range(len(cores))]


def _to_voxel_indices(mask: Mask, grid: Grid) -> tuple[np.ndarray, ...]:
    """Return the indices of the voxels of `grid` that contain a voxel centre of `mask`."""
    return tuple(np.rint(grid.to_index(mask.points)).astype(int).T)


def _measure_gap_mm(tree: KDTree, points: np.ndarray, max_gap_mm: float) -> float:
    return float(tree.query(points, distance_upper_bound=max_gap_mm)[0].min())
