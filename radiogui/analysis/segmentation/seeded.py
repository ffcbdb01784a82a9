"""Segment the core, its enhancing region and the whole lesion from one stroke or click.

A small U-Net runs on a window around the seed. The window is refitted to the prediction, so a 5 mm
metastasis and an 8 cm glioma are each sampled at a suitable scale.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.components import (
    fill_array_holes,
    select_largest_component,
    select_seeded_components,
)
from radiogui.analysis.imaging.resample import (
    intersect_masks,
    reorient_to_lps,
    resample_volume,
    subtract_masks,
    unite_masks,
)
from radiogui.analysis.segmentation.corrections import apply_click_corrections
from radiogui.analysis.segmentation.enhancing import segment_enhancing_region
from radiogui.analysis.segmentation.flood_fill import contains_point, find_voxel_index
from radiogui.analysis.segmentation.morphology import pad_mask
from radiogui.analysis.segmentation.network_input import Segmenter
from radiogui.analysis.segmentation.network_window import (
    MIN_SPACING_MM,
    WindowPrediction,
    WindowPredictor,
    resample_prediction,
)
from radiogui.core.errors import InputError, RoiError
from radiogui.core.grid import Grid, Point
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Role
from radiogui.core.seed import Seed
from radiogui.core.volume import Mask, Volume

_SEEDED, _WHOLE = 0, 1  # the segmenter's outputs
_MIN_STROKE_MM = 3.0  # a shorter stroke is treated as a click
_MAX_STROKE_MM = 180.0
_INITIAL_WINDOW_MM = 76.0
_SMALL_WINDOW_MM = 24.0
_OEDEMA_MARGIN_MM = 25.0  # around the core, for the first window of the whole lesion
_STROKE_VOXELS, _CLICK_VOXELS, _WHOLE_VOXELS = 46, 34, 42  # across the region, in its window
_CONFIDENT_LOG_ODDS = 1.5
_FRINGE_VOXELS = 4
_MAX_REFITS = 3


@dataclass(frozen=True)
class _CorrectionClicks:
    include: Sequence[Point] = ()
    exclude: Sequence[Point] = ()


def segment_lesion(
    volumes: Mapping[Role, Volume],
    seed: Seed,
    progress: Progress = ignore_progress,
    *,
    segmenter: Segmenter,
) -> dict[RoiKind, Mask]:
    """Segment the lesion at ``seed`` and return cropped masks by ROI kind, aligned with the T1c.

    All ``volumes`` are in the frame of the T1c. The result has the core, its enhancing region
    (possibly empty) and, if a FLAIR or T2 covers it, the whole lesion. A seed whose target is the
    cavity gives only the cavity.
    """
    if Role.T1C not in volumes:
        raise InputError("A lesion is outlined on a T1c series, and this study has none.")
    t1c, cavity = volumes[Role.T1C], seed.target is RoiKind.CAVITY
    for click in seed.include + seed.exclude:
        find_voxel_index(t1c.grid, click)
    clicks = _CorrectionClicks(seed.include, seed.exclude)
    core_clicks, whole_clicks = (
        (_CorrectionClicks(), clicks)
        if seed.target is RoiKind.WHOLE
        else (clicks, _CorrectionClicks())
    )

    progress(0, "Outlining the cavity" if cavity else "Outlining the core")
    predictor = WindowPredictor(volumes, _resolve_seed_ends(seed, t1c), segmenter, cavity)
    core = _segment_seeded_region(predictor, core_clicks)
    for click in core_clicks.include:
        if not contains_point(core, click):  # it may be another lobe, or a satellite
            progress(0.3, "Adding to the outline")
            click_predictor = WindowPredictor(volumes, np.array([click, click]), segmenter, cavity)
            core = unite_masks(core, _segment_seeded_region(click_predictor, core_clicks))
    core = _enforce_clicks(core, core_clicks, t1c.grid)
    if not core.voxel_count:
        raise RoiError("No lesion was found there: draw a stroke across it from edge to edge.")
    if cavity:
        return {RoiKind.CAVITY: core}

    rois = {}
    if predictor.has_t2_or_flair:
        progress(0.5, "Outlining the whole lesion")
        whole = _enforce_clicks(
            unite_masks(core, _predict_whole_lesion(predictor, core, whole_clicks)),
            whole_clicks,
            t1c.grid,
        )
        rois[RoiKind.WHOLE], core = whole, intersect_masks(core, whole)
    progress(0.9, "Finding the enhancing part")
    return {
        RoiKind.CORE: core,
        RoiKind.ENHANCING: segment_enhancing_region(core, volumes).crop_to_content(),
        **rois,
    }


def segment_whole_lesion(
    core: Mask, volumes: Mapping[Role, Volume], *, segmenter: Segmenter
) -> Mask:
    """Return ``core`` plus the surrounding FLAIR or T2 abnormality, aligned with its grid."""
    if not core.voxel_count:
        raise RoiError("The core is empty, so there is no lesion to outline round it.")
    if volumes.keys() & {Role.FLAIR, Role.T2}:
        predictor = WindowPredictor(volumes, _derive_stroke(core), segmenter, cavity=False)
        if predictor.has_t2_or_flair:
            return unite_masks(core, _predict_whole_lesion(predictor, core, _CorrectionClicks()))
    raise InputError("The whole lesion is outlined on FLAIR or T2, and neither covers this core.")


def resegment_core(core: Mask, volumes: Mapping[Role, Volume], *, segmenter: Segmenter) -> Mask:
    """Return the core that a stroke along the principal axis of ``core`` gives; possibly empty."""
    predictor = WindowPredictor(volumes, _derive_stroke(core), segmenter, cavity=False)
    return _segment_seeded_region(predictor, _CorrectionClicks())


def _derive_stroke(core: Mask) -> np.ndarray:
    """Return the ends (2, 3) of the principal axis of the largest component of ``core``."""
    points = Mask(select_largest_component(core.data), core.grid).points
    centre = points.mean(axis=0)
    axis = np.linalg.eigh((points - centre).T @ (points - centre))[1][:, -1]
    projections = (points - centre) @ axis
    return centre + np.outer([projections.min(), projections.max()], axis)


def _resolve_seed_ends(seed: Seed, t1c: Volume) -> np.ndarray:
    if seed.line:
        ends = np.array([seed.line.start, seed.line.end], float)
        if seed.line.length_mm > _MAX_STROKE_MM:
            raise RoiError(
                f"The stroke is {seed.line.length_mm:.0f} mm long: draw it across the lesion only."
            )
        if seed.line.length_mm < _MIN_STROKE_MM:
            ends[:] = ends.mean(axis=0)
    elif seed.point is not None:
        ends = np.array([seed.point] * 2, float)
    elif seed.prior is not None and seed.prior.voxel_count:
        ends = np.array([_derive_click(seed.prior, t1c, seed.target is RoiKind.CAVITY)] * 2)
    else:
        raise RoiError("Click in the lesion, or draw a stroke across it, to outline it.")
    find_voxel_index(t1c.grid, ends.mean(axis=0))
    return ends


def _derive_click(prior: Mask, t1c: Volume, cavity: bool) -> np.ndarray:
    """Pick a point deep in ``prior`` that still enhances, as the lesion may have changed size."""
    prior = pad_mask(prior.crop_to_content(), 0)
    score = ndimage.distance_transform_edt(prior.data, prior.grid.spacing_mm)
    if not cavity:
        signal = np.nan_to_num(resample_volume(t1c, prior.grid).data)
        score = score**0.25 * ndimage.gaussian_filter(signal, 1.5 / prior.grid.spacing_mm)
    return prior.grid.to_world(np.unravel_index(score.argmax(), score.shape))


def _segment_seeded_region(predictor: WindowPredictor, clicks: _CorrectionClicks) -> Mask:
    length_mm = float(np.linalg.norm(predictor.ends[1] - predictor.ends[0]))
    anchors = np.linspace(predictor.ends[0], predictor.ends[1], 21)[3:-3]
    prediction = predictor.predict_window(
        predictor.fit_window(predictor.build_cube(1.4 * length_mm or _INITIAL_WINDOW_MM), 38)
    )
    if (
        not length_mm
        and not _select_region(prediction.grid, prediction.log_odds[_SEEDED], anchors).any()
    ):
        prediction = predictor.predict_window(
            predictor.fit_window(predictor.build_cube(_SMALL_WINDOW_MM), 30)
        )
    voxels_across = _STROKE_VOXELS if length_mm else _CLICK_VOXELS
    prediction = _refit_window(
        predictor, prediction, _SEEDED, anchors, voxels_across, MIN_SPACING_MM
    )
    return _extract_mask(predictor, prediction, _SEEDED, anchors, clicks)


def _predict_whole_lesion(
    predictor: WindowPredictor, core: Mask, clicks: _CorrectionClicks
) -> Mask:
    if not core.voxel_count:
        return core
    core = reorient_to_lps(core)
    anchors = core.sample_points(500)
    anchors = np.vstack([anchors, *clicks.include])
    prediction = predictor.predict_window(
        predictor.fit_window(Grid.from_points(anchors, 1, _OEDEMA_MARGIN_MM).corners, 38)
    )
    prediction = _refit_window(predictor, prediction, _WHOLE, anchors, _WHOLE_VOXELS, 0.8)
    return _extract_mask(predictor, prediction, _WHOLE, anchors, clicks)


def _refit_window(
    predictor: WindowPredictor,
    prediction: WindowPrediction,
    output: int,
    anchors: np.ndarray,
    voxels_across: int,
    min_spacing_mm: float,
) -> WindowPrediction:
    """Move and scale the window until it contains the region at about ``voxels_across``."""
    for _ in range(_MAX_REFITS):
        voxels = np.argwhere(_select_region(prediction.grid, prediction.log_odds[output], anchors))
        if not len(voxels):
            break
        low, high = voxels.min(axis=0), voxels.max(axis=0)
        cut_low, cut_high = low == 0, high == np.subtract(prediction.grid.shape, 1)
        bounds = prediction.grid.to_world([low - 1 - 8 * cut_low, high + 1 + 8 * cut_high])
        window = predictor.fit_window(np.vstack([bounds, anchors]), voxels_across, min_spacing_mm)
        if not (cut_low | cut_high).any() and window.spacing_mm[0] > 0.85 * prediction.spacing_mm:
            break
        refitted = predictor.predict_window(window)
        if _is_collapsing(prediction, refitted, output, anchors):
            break
        prediction = refitted
    return prediction


def _is_collapsing(
    prediction: WindowPrediction, refitted: WindowPrediction, output: int, anchors: np.ndarray
) -> bool:
    """Detect a smaller and less confident region, which further refits would shrink to nothing."""
    before, after = (
        v.log_odds[output][_select_region(v.grid, v.log_odds[output], anchors)]
        for v in (prediction, refitted)
    )
    shrunk = 0 < after.size * refitted.grid.voxel_ml < 0.6 * before.size * prediction.grid.voxel_ml
    return bool(shrunk and after.mean() < before.mean())


def _extract_mask(
    predictor: WindowPredictor,
    prediction: WindowPrediction,
    output: int,
    anchors: np.ndarray,
    clicks: _CorrectionClicks,
) -> Mask:
    prediction = predictor.average_with_flipped(prediction)
    log_odds = apply_click_corrections(
        prediction, prediction.log_odds[output], clicks.include, clicks.exclude
    )
    filled = fill_array_holes(
        _select_region(prediction.grid, log_odds, np.vstack([anchors, *clicks.include]))
    )
    if clicks.exclude:  # preserve holes made by exclude clicks
        filled &= ~select_seeded_components(
            filled & (log_odds <= 0), _rasterise_points(prediction.grid, np.array(clicks.exclude))
        )
    return resample_prediction(prediction, log_odds, filled, predictor.grid)


def _select_region(window: Grid, log_odds: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """Return the predicted components at ``anchors``, or next to them if a click just missed."""
    foreground, markers = log_odds > 0, _rasterise_points(window, anchors)
    region = select_seeded_components(
        foreground, markers if foreground[markers].any() else ndimage.maximum_filter(markers, 5)
    )
    # A low-confidence bridge, such as bright cortex, must not connect a separate structure.
    confident = select_seeded_components(log_odds > _CONFIDENT_LOG_ODDS, markers)
    if confident.any() and confident[markers].mean() > 0.5:
        confident |= markers & region
        return ndimage.binary_dilation(confident, np.ones((3, 3, 3)), _FRINGE_VOXELS, region)
    return region


def _rasterise_points(grid: Grid, points: np.ndarray) -> np.ndarray:
    index = np.rint(grid.to_index(points)).astype(int)
    markers = np.zeros(grid.shape, bool)
    markers[tuple(index[((index >= 0) & (index < grid.shape)).all(axis=1)].T)] = True
    return markers


def _enforce_clicks(mask: Mask, clicks: _CorrectionClicks, grid: Grid) -> Mask:
    """Force each clicked voxel into or out of ``mask``, overriding the segmenter."""
    for points, operation in ((clicks.include, unite_masks), (clicks.exclude, subtract_masks)):
        for point in points:
            i, j, k = (slice(n, n + 1) for n in find_voxel_index(grid, point))
            mask = operation(mask, Mask(np.ones((1, 1, 1), bool), grid.crop((i, j, k))))
    return mask
