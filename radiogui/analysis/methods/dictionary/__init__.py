"""Classify pseudoprogression or true progression from FA over time, unsegmented.

Qian et al., "Stratification of pseudoprogression and true progression of glioblastoma multiform
based on longitudinal diffusion tensor imaging without segmentation", Med Phys 2016. The template is
ICBM152, and the slice level of the last visit is used for every visit, so that patches are aligned.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from radiogui.analysis.methods.dictionary import features as dictionary_features
from radiogui.analysis.methods.dictionary.pixel_columns import VISIT_LABELS, list_pixel_names
from radiogui.analysis.methods.eligibility import IRRADIATED_GLIOMA
from radiogui.analysis.methods.interface import Extraction, ExtractionRequest, Method
from radiogui.core.errors import RoiError
from radiogui.core.method_input import InputRequirements, MethodInput, RoiKind, Timepoint
from radiogui.core.plots import Patch, Picture, Plot, Tone, Trace
from radiogui.core.records import Role
from radiogui.core.results import Measurement
from radiogui.core.volume import Mask, Volume

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from radiogui.analysis.learning.predictor import Predictor

POINT_RADIUS_MM = 10
MIN_COVERAGE = 0.9  # of the brain on the slice
MIN_BRAIN_PIXELS = 1500  # about 19 cm², below which there are too few patches to pool
MAX_PATCHES_SHOWN = 6
_MAX_POINTS = 50_000
_DISPLAY_MAX_FA = 0.8
_MIRROR = np.diag([-1.0, 1, 1, 1])


def extract_features(method_input: MethodInput, request: ExtractionRequest) -> Extraction:
    assert method_input.template is not None
    request.progress(0, "Taking the FA slice")
    registered = method_input.current.to_template is not None
    if registered:
        visits = [visit for visit in method_input.timepoints if visit.to_template is not None]
    else:  # enough to measure the lesion, though never to classify it
        visits = [
            replace(method_input.current, to_template=_build_centring_matrix(method_input.current))
        ]
    region, level_mm = _locate_lesion(method_input, visits[-1])
    if registered and not _overlaps_brain(region, method_input.template.brain):
        raise RoiError("The lesion or the crosshair lies outside the brain.")
    images = [_get_template_fa(visit) for visit in visits]
    slices, coverages = zip(
        *(
            dictionary_features.sample_brain_slice(fa, method_input.template, level_mm)
            for fa in images
        ),
        strict=True,
    )
    tissue = slices[-1][slices[-1] > 0]
    if registered and (tissue.size < MIN_BRAIN_PIXELS or tissue.std() < 1e-3):
        raise RoiError("The FA image shows too little brain at the level of the lesion.")

    abstention_reason = ""
    if not registered:
        abstention_reason = "The head could not be registered to the template."
    elif min(coverages) < MIN_COVERAGE:
        abstention_reason = (
            f"An FA series covers only {min(coverages):.0%} of the brain on this slice."
        )
    caveats = ["Reads one whole axial slice, so change away from the lesion counts too."]
    if registered and len(visits) < len(method_input.timepoints):
        caveats.append("An earlier visit is left out: it could not be registered to the template.")
    measurements, plots = _measure_fa_over_time(visits, region, registered)
    if registered:
        level = Measurement("slice_level_mm", "Slice level in the template", level_mm, "mm")
        measurements += (level,)
    return Extraction(
        list_pixel_names(len(visits), dictionary_features.ROWS, dictionary_features.COLUMNS),
        np.ravel(slices),
        measurements,
        plots,
        tuple(caveats),
        abstention_reason,
    )


def build_estimator(names: tuple[str, ...], variant: str = "") -> BaseEstimator:
    from radiogui.analysis.methods.dictionary import estimator

    return estimator.build_estimator(names, variant)


def illustrate_prediction(
    predictor: Predictor, method_input: MethodInput, inputs: np.ndarray
) -> tuple[Picture, ...]:
    """Return the last FA slice, marking the best patch for each contributing feature."""
    from radiogui.analysis.learning.predictor import Standardiser
    from radiogui.analysis.methods.dictionary.sparse_features import SparseEncoder

    encoder, scaling = predictor.encoder, predictor.steps[0]
    assert isinstance(encoder, SparseEncoder) and isinstance(scaling, Standardiser)
    features = predictor.encode_features(inputs[None])[0]
    # A feature that contributes by being below average has no patch to mark.
    contributions = predictor.compute_contributions(features, scaling.centre) * (
        features > scaling.centre
    )
    corners = encoder.find_strongest_patches(inputs)
    patches: dict[tuple[int, int], Patch] = {}
    for feature in np.argsort(-np.abs(contributions))[:MAX_PATCHES_SHOWN]:
        if contributions[feature] and (corner := corners[feature]):
            tone: Tone = "second" if contributions[feature] > 0 else "first"
            patches.setdefault(corner, Patch(corner[0], corner[1], encoder.patch_size, tone))
    last = inputs.reshape(encoder.shape)[-1]
    grey = np.rint(255 * np.clip(last / _DISPLAY_MAX_FA, 0, 1)).astype(np.uint8)
    caption = (
        "FA in template space. Each square is the best match to a pattern that moved the score, "
        "in the colour of the verdict it favours."
        if patches
        else "FA in template space. The score rests on patterns that this slice lacks."
    )
    title, outlines = "Discriminative patches", tuple(patches.values())
    return (Picture(title, last.shape[1], grey.tobytes(), outlines, caption=caption),)


def _transform_to_template(visit: Timepoint, region: Mask) -> Mask:
    assert visit.to_template is not None
    return region.apply_transform(visit.to_template)


def _get_template_fa(visit: Timepoint) -> Volume:
    assert visit.to_template is not None
    return visit.volumes[Role.FA].apply_transform(visit.to_template)


def _overlaps_brain(region: Mask, brain: Mask) -> bool:
    voxels = np.rint(brain.grid.to_index(region.sample_points(_MAX_POINTS)))
    return bool(
        brain.data[tuple(np.clip(voxels, 0, np.array(brain.grid.shape) - 1).astype(int).T)].any()
    )


def _build_centring_matrix(visit: Timepoint) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = -visit.volumes[Role.FA].grid.centre
    return matrix


def _locate_lesion(method_input: MethodInput, visit: Timepoint) -> tuple[Mask, float]:
    """Return the lesion in template space, and its slice level in mm."""
    core = visit.rois.get(RoiKind.CORE)
    if core is not None and core.voxel_count:
        region = _transform_to_template(visit, core)
        level_mm = dictionary_features.find_widest_level_mm(region)
    elif method_input.point is not None:
        region = _transform_to_template(
            visit,
            dictionary_features.build_sphere_mask(np.array(method_input.point), POINT_RADIUS_MM),
        )
        level_mm = float(region.centroid[2])
    else:
        raise RoiError("Outline the lesion or point at it, so that its slice can be taken.")
    if not _get_template_fa(visit).grid.contains(region.centroid):
        raise RoiError("The lesion lies outside the FA image.")
    return region, round(level_mm)


def _measure_fa_over_time(
    visits: list[Timepoint], region: Mask, registered: bool
) -> tuple[tuple[Measurement, ...], tuple[Plot, ...]]:
    """Measure and plot the mean FA in the lesion and its mirror image at each visit."""
    has_core = [RoiKind.CORE in visit.rois for visit in visits]
    if all(has_core):
        region_text, caption = "the core", "In the core as outlined at each visit."
        regions = [_transform_to_template(visit, visit.rois[RoiKind.CORE]) for visit in visits]
    else:
        region_text = "the core" if has_core[-1] else f"{POINT_RADIUS_MM} mm round the point"
        caption = f"In {region_text} of the last visit, carried to the others through the template."
        regions = [region] * len(visits)
    images = [_get_template_fa(visit) for visit in visits]
    lesion_fa = list(map(dictionary_features.compute_mean_fa, images, regions, strict=True))
    # A lesion at the midline overlaps its own mirror image.
    sides = np.sign(region.sample_points(_MAX_POINTS)[:, 0])
    lateral = registered and abs(sides.mean()) > 0.9
    mirrored = [region.apply_transform(_MIRROR) for region in regions]
    opposite_fa = (
        list(map(dictionary_features.compute_mean_fa, images, mirrored, strict=True))
        if lateral
        else [None] * len(visits)
    )

    labels = VISIT_LABELS[-len(visits) :]
    measurements = [
        Measurement(f"fa_{label}", f"Mean FA in {region_text}, {label} visit", value)
        for label, value in reversed(list(zip(labels, lesion_fa, strict=True)))
        if value is not None
    ]
    if opposite_fa[-1] is not None:
        measurements.append(Measurement("fa_opposite", "Mean FA, opposite side", opposite_fa[-1]))
    traces = [
        *_build_traces(lesion_fa, "Lesion", "patient"),
        *_build_traces(opposite_fa, "Opposite side", "muted"),
    ]
    ticks = tuple(
        (float(n), visit.date.isoformat() if visit.date else labels[n].capitalize())
        for n, visit in enumerate(visits)
    )
    plot = Plot("FA over time", "Visit", "Mean FA", tuple(traces), ticks, caption=caption)
    return tuple(measurements), (plot,) if traces else ()


def _build_traces(values: Sequence[float | None], label: str, tone: Tone) -> list[Trace]:
    points = {float(n): value for n, value in enumerate(values) if value is not None}
    x, y = tuple(points), tuple(points.values())
    return [Trace("line", x, y, tone=tone), Trace("points", x, y, label, tone)] if points else []


METHOD = Method(
    name="dictionary",
    title="FA dictionary",
    citation="Qian et al., Med Phys 2016",
    questions=("psp-ttp",),
    requirements=InputRequirements(
        roles=(Role.FA,), visit_range=(1, 3), location=True, template=True
    ),
    extract_features=extract_features,
    build_estimator=build_estimator,
    illustrate_prediction=illustrate_prediction,
    eligibility=IRRADIATED_GLIOMA,
    sort_order=40,
)
