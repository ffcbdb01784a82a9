"""Compute Zhang's 41,284 handcrafted features, or the subset that a classifier uses."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from radiogui.analysis.features.region import round_spacing_mm
from radiogui.analysis.features.vallieres import TEXTURES
from radiogui.analysis.methods.fusion.solid_shape import compute_shape_features
from radiogui.analysis.methods.fusion.texture_grid import VARIANTS, TextureExtractor, TextureVariant
from radiogui.analysis.threads import map_parallel
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Role
from radiogui.core.volume import Mask


def compute_handcrafted_features(
    images: Mapping[Role, np.ndarray],
    roi: Mask,
    required_features: Collection[str] | None = None,
    progress: Progress = ignore_progress,
) -> dict[str, float]:
    """Compute features named like ``t1c.glcm_energy.r067_s2_equal_32`` and ``mask.volume``.

    ``images`` must be on the grid of ``roi``.
    """
    spacing = round_spacing_mm(roi.grid)
    required = (
        None
        if required_features is None
        else {(name.split(".")[0], name.split(".")[-1]) for name in required_features}
    )
    variants: dict[tuple[float, Role], list[TextureVariant]] = defaultdict(list)
    for role in images:
        for variant in VARIANTS:
            if required is None or (role.value, variant.name) in required:
                variants[variant.scale_mm or spacing.min(), role].append(variant)
    extractors = {
        role: TextureExtractor(images[role], roi.data, spacing, role.label) for role in images
    }

    by_role: dict[Role, dict[str, list[float]]] = {role: {} for role in images}
    jobs = sorted(variants)  # the finest voxels, which take longest, go first
    results = map_parallel(
        lambda job: extractors[job[1]].compute_textures(job[0], variants[job]),
        jobs,
        progress,
        "Measuring texture",
    )
    for (_, role), textures in zip(jobs, results, strict=True):
        by_role[role] |= {variant.name: values for variant, values in textures.items()}

    order = [variant.name for variant in VARIANTS]
    features = {
        f"{role.value}.{texture}.{variant}": by_role[role][variant][n]
        for role in images
        for n, texture in enumerate(TEXTURES)
        for variant in order
        if variant in by_role[role]
    }
    return features | {f"mask.{name}": value for name, value in compute_shape_features(roi).items()}
