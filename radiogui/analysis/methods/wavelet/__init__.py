"""Classify glioblastoma or metastasis from Haar and dual-tree wavelet bands (Wu 2022).

Align to the T1c, remove the background, normalise, transform each axial slice, and summarise the
core in each band. DWI and ADC add features when present; the paper selected none of them.
"""

from itertools import product
from typing import TYPE_CHECKING

from radiogui.analysis.methods.eligibility import UNTREATED_MASS
from radiogui.analysis.methods.interface import Extraction, ExtractionRequest, Method
from radiogui.core.method_input import InputRequirements, MethodInput, RoiKind
from radiogui.core.plots import Plot, Tone, Trace
from radiogui.core.records import Role
from radiogui.core.results import Measurement

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

REQUIREMENTS = InputRequirements((Role.T1C, Role.FLAIR), (Role.DWI, Role.ADC), rois=(RoiKind.CORE,))

_ANGLES = {"m75": -75, "m45": -45, "m15": -15, "p15": 15, "p45": 45, "p75": 75}
_MEASUREMENTS = (
    ("t1c.original.mean", "T1c mean (1 to 100 in the head)"),
    ("t1c.original.skewness", "T1c skewness"),
    ("t1c.original.kurtosis", "T1c kurtosis"),
    ("flair.dtcwt_p45.skewness", "FLAIR +45° band skewness"),
    ("flair.dtcwt_m45.skewness", "FLAIR −45° band skewness"),
    ("flair.dtcwt_m15.entropy", "FLAIR −15° band entropy"),
)


def extract_features(method_input: MethodInput, request: ExtractionRequest) -> Extraction:
    from radiogui.analysis.features.histogram_plot import build_histogram_plot
    from radiogui.analysis.features.region import resample_roi_to_image, resample_to_square_pixels
    from radiogui.analysis.methods.wavelet.features import compute_band_statistics, sample_bands
    from radiogui.analysis.methods.wavelet.head_mask import segment_head

    volumes = method_input.current.volumes
    roi = resample_roi_to_image(
        method_input.current.rois[RoiKind.CORE], volumes[Role.T1C], Role.T1C.label
    )
    roi, head = resample_to_square_pixels(roi), segment_head(volumes[Role.T1C])
    optional_roles = [
        role
        for role in REQUIREMENTS.optional_roles
        if request.required_features is None
        or any(name.startswith(f"{role}.") for name in request.required_features)
    ]
    roles = [role for role in (*REQUIREMENTS.roles, *optional_roles) if role in volumes]
    features: dict[str, float] = {}
    levels = {}
    for index, role in enumerate(roles):
        request.progress(index / len(roles), f"Transforming the {role.label}")
        bands = sample_bands(volumes[role], roi, head, role.label)
        for band, values in bands.items():
            features |= {
                f"{role}.{band}.{k}": x for k, x in compute_band_statistics(values).items()
            }
        if role in REQUIREMENTS.roles:
            levels[role.label] = bands["original"]
    missing = " or ".join(role.label for role in optional_roles if role not in volumes)
    return Extraction.from_features(
        features,
        measurements=tuple(
            Measurement(k.replace(".", "_"), text, features[k]) for k, text in _MEASUREMENTS
        ),
        plots=(
            _build_bands_plot(features),
            build_histogram_plot("Signal in the core", "Level (1 to 100 in the head)", levels),
        ),
        caveats=(f"There is no {missing}, so those features are left out.",) if missing else (),
    )


def list_feature_names() -> list[str]:
    from radiogui.analysis.methods.wavelet.features import BANDS, STATISTICS

    roles = REQUIREMENTS.roles + REQUIREMENTS.optional_roles
    return [".".join(fields) for fields in product(roles, BANDS, STATISTICS)]


def _build_bands_plot(features: dict[str, float]) -> Plot:
    def build_trace(role: Role, tone: Tone) -> Trace:
        means = tuple(features[f"{role}.dtcwt_{band}.mean"] for band in _ANGLES)
        return Trace("line", tuple(_ANGLES.values()), means, role.label, tone)

    return Plot(
        "Fine detail by direction",
        "Wavelet band",
        "Mean magnitude",
        (build_trace(Role.T1C, "patient"), build_trace(Role.FLAIR, "third")),
        x_ticks=tuple((angle, f"{angle:+}°".replace("-", "−")) for angle in _ANGLES.values()),
        caption="Edges near the horizontal show at ±15°, and those near the vertical at ±75°.",
    )


def build_estimator(names: tuple[str, ...], variant: str = "") -> BaseEstimator:
    from radiogui.analysis.methods.wavelet import estimator

    return estimator.build_estimator(names, variant)


METHOD = Method(
    "wavelet",
    "Wavelet texture",
    "Wu et al., J Pers Med 2022;12:1276",
    ("gbm-met",),
    REQUIREMENTS,
    extract_features,
    build_estimator,
    list_feature_names=list_feature_names,
    eligibility=UNTREATED_MASS,
    technical_measurements=tuple(name.replace(".", "_") for name, _ in _MEASUREMENTS),
    sort_order=30,
)
