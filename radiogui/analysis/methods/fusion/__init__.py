"""Classify radiation necrosis or recurrence from handcrafted and deep features.

Follows Zhang 2019, on four sequences. Each network adds its features if its weights are installed.
Resampling uses a centred grid, and eccentricity comes from second moments.
"""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from radiogui.analysis.methods.eligibility import IRRADIATED_GLIOMA
from radiogui.analysis.methods.interface import Extraction, ExtractionRequest, Method
from radiogui.core.errors import RoiError
from radiogui.core.method_input import InputRequirements, MethodInput, RoiKind, Timepoint
from radiogui.core.progress import scale_progress
from radiogui.core.records import Role
from radiogui.core.results import Measurement
from radiogui.core.volume import Mask

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

REQUIREMENTS = InputRequirements((Role.T1, Role.T1C, Role.T2, Role.FLAIR), rois=(RoiKind.CORE,))
MIN_VOLUME_ML = 0.5  # four of the coarsest voxels, and about RANO's smallest measurable lesion
_INCEPTION_FEATURES = 2048


def extract_features(method_input: MethodInput, request: ExtractionRequest) -> Extraction:
    from radiogui.analysis.features.histogram_plot import build_histogram_plot
    from radiogui.analysis.methods.fusion.deep_features import compute_deep_features
    from radiogui.analysis.methods.fusion.features import compute_handcrafted_features

    images, roi = crop_images_to_core(method_input.current)
    features = compute_handcrafted_features(
        images, roi, request.required_features, scale_progress(request.progress, 0, 0.8)
    )
    request.progress(0.8, "Running the networks" if request.networks else "Measuring texture")
    features |= compute_deep_features(images, roi, request.networks, request.required_features)
    signals = {role.label: images[role][roi.data] for role in (Role.T1C, Role.T2, Role.FLAIR)}
    z_scores = {label: (x - x.mean()) / x.std() for label, x in signals.items()}
    return Extraction.from_features(
        features,
        measurements=(
            Measurement("core_volume_ml", "Core volume", roi.volume_ml, "mL"),
            Measurement("size_mm", "Longest 3D diameter", features["mask.size"], "mm"),
            Measurement("solidity", "Solidity", features["mask.solidity"]),
            Measurement("eccentricity", "Eccentricity", features["mask.eccentricity"]),
        ),
        plots=(build_histogram_plot("Signal in the core", "SDs from the core's mean", z_scores),),
    )


def list_feature_names() -> list[str]:
    """List the feature names, except AlexNet's, which depend on the weights file."""
    from radiogui.analysis.features.vallieres import TEXTURES
    from radiogui.analysis.methods.fusion.solid_shape import FEATURES
    from radiogui.analysis.methods.fusion.texture_grid import VARIANTS

    variants = [variant.name for variant in VARIANTS]
    return [
        *(".".join(fields) for fields in product(REQUIREMENTS.roles, TEXTURES, variants)),
        *(f"mask.{name}" for name in FEATURES),
        *(
            f"{role}.inception_{n:04}"
            for role in REQUIREMENTS.roles
            for n in range(_INCEPTION_FEATURES)
        ),
    ]


def crop_images_to_core(visit: Timepoint) -> tuple[dict[Role, np.ndarray], Mask]:
    """Return each sequence and the core, on the T1c grid cropped to the core."""
    from radiogui.analysis.features.region import resample_roi_to_image, sample_image_filled

    roi = resample_roi_to_image(visit.rois[RoiKind.CORE], visit.volumes[Role.T1C], Role.T1C.label)
    if roi.volume_ml < MIN_VOLUME_ML:
        raise RoiError(
            f"The ROI is too small: it holds {roi.volume_ml:.3g} mL, and texture in voxels of "
            f"up to 5 mm needs at least {MIN_VOLUME_ML} mL."
        )
    return {
        role: sample_image_filled(roi, visit.volumes[role], role.label)
        for role in REQUIREMENTS.roles
    }, roi


def build_estimator(names: tuple[str, ...], variant: str = "") -> BaseEstimator:
    from radiogui.analysis.methods.fusion import estimator

    return estimator.build_estimator(names, variant)


METHOD = Method(
    "fusion",
    "Texture and deep features",
    "Zhang et al., Comput Math Methods Med 2019:2893043",
    ("necrosis",),
    REQUIREMENTS,
    extract_features,
    build_estimator,
    networks=("inception", "alexnet"),
    list_feature_names=list_feature_names,
    eligibility=IRRADIATED_GLIOMA,
    technical_measurements=("solidity", "eccentricity"),
    sort_order=50,
)
