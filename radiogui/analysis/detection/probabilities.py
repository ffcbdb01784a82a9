"""Predict the probability of each lesion region at every voxel of the brain."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage, special

from radiogui.analysis.detection.encoding import Network, build_isotropic_grid, compress_intensities
from radiogui.analysis.imaging.resample import find_centres_inside
from radiogui.analysis.segmentation.network_window import sample_window
from radiogui.analysis.threads import map_parallel
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume

INPUT_ROLES = (Role.T1C, Role.FLAIR, Role.T2, Role.T1)
OUTPUT_KINDS = (RoiKind.WHOLE, RoiKind.CORE, RoiKind.ENHANCING, RoiKind.CAVITY)

_SPACING_MM = 1.5
_BACKGROUND_LOGIT = -20.0
_CANDIDATE_LOGIT = -1.0
_CONTEXT_VOXELS = 16  # added to each side length of a candidate's box
_MAX_SECOND_PASS_FRACTION = 0.6  # of the first pass's voxels


def predict_probabilities(
    volumes: Mapping[Role, Volume], brain_logits: Volume, network: Network, progress: Progress
) -> tuple[np.ndarray, Grid]:
    """Return probabilities (`OUTPUT_KINDS`, i, j, k) and their 1.5 mm grid, which spans the brain.

    The network runs on the whole brain, and again on the mirror image round each candidate.
    """
    brain = Mask(brain_logits.data > 0, brain_logits.grid)
    grid = build_isotropic_grid(
        volumes[Role.T1C], brain.crop_to_content().grid.corners, _SPACING_MM, 8
    )
    channels = _encode_images(volumes, find_centres_inside(brain, grid), grid)
    progress(0.2, "Detecting lesions")
    logits = network(channels)
    progress(0.7, "Refining lesions")
    outside = ~find_centres_inside(Mask(ndimage.binary_dilation(brain.data), brain.grid), grid)
    logits[:, outside] = _BACKGROUND_LOGIT
    for box in _list_candidate_boxes(logits):
        mirrored = network(channels[:, *box][:, ::-1])[:, ::-1]
        # The edge of the box lacks context, so the first pass stands there.
        logits[:, *box] += _build_taper(mirrored.shape[1:]) / 2 * (mirrored - logits[:, *box])
    logits[:, outside] = _BACKGROUND_LOGIT
    return special.expit(logits), grid


def _encode_images(volumes: Mapping[Role, Volume], brain: np.ndarray, grid: Grid) -> np.ndarray:
    """Return each of `INPUT_ROLES` relative to its median in `brain`, then their coverage."""
    channels = np.zeros((2, len(INPUT_ROLES), *grid.shape), np.float32)

    def encode_image(role: Role) -> None:
        image = sample_window(volumes[role], grid, np.nan)
        if not (values := image[brain & (image > 0)]).size:
            return
        images, coverage = channels[:, INPUT_ROLES.index(role)]
        coverage[:] = ~np.isnan(image)
        fill_value = 0 if role is Role.T1C else 1
        images[:] = compress_intensities(np.nan_to_num(image / np.median(values), nan=fill_value))

    map_parallel(encode_image, [role for role in INPUT_ROLES if role in volumes])
    return channels.reshape(-1, *grid.shape)


def _list_candidate_boxes(logits: np.ndarray) -> list[tuple[slice, ...]]:
    """Return boxes round the candidates, smallest first, within the second pass's budget."""
    candidates = logits.max(axis=0) > _CANDIDATE_LOGIT
    components, _ = ndimage.label(ndimage.maximum_filter(candidates, 5))
    boxes = []
    for tight in ndimage.find_objects(components):
        low, high = np.array([(side.start, side.stop) for side in tight]).T
        shape = np.minimum(8 * np.ceil((high - low + _CONTEXT_VOXELS) / 8), components.shape)
        start = np.clip((low + high - shape) // 2, 0, components.shape - shape)
        boxes.append(
            (
                shape.prod(),
                tuple(map(slice, start.astype(int), (start + shape).astype(int), strict=True)),
            )
        )
    boxes.sort(key=lambda item: item[0])
    totals = np.cumsum([size for size, _ in boxes])
    return [
        box
        for (_, box), total in zip(boxes, totals, strict=True)
        if total <= _MAX_SECOND_PASS_FRACTION * components.size
    ]


def _build_taper(shape: tuple[int, ...]) -> np.ndarray:
    """Return weights that rise from 0 at the faces of `shape` to 1 at 4 voxels within."""
    i, j, k = np.ix_(
        *(np.minimum(np.minimum(np.arange(n), np.arange(n)[::-1]) / 4, 1) for n in shape)
    )
    return (i * j * k).astype(np.float32)
