"""Extract named feature sets from one lesion, through the code path that classifiers use."""

from dataclasses import dataclass, replace

from radiogui.analysis.methods.interface import ExtractionRequest
from radiogui.analysis.methods.registry import METHODS
from radiogui.core.errors import InputError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Role, Series, Visit
from radiogui.io.networks.pretrained import find_installed_networks
from radiogui.model.case.headless import segment_missing_rois
from radiogui.model.case.loader import CaseLoader
from radiogui.model.classification.method_input import build_method_input

FEATURE_SET_NAMES = ("ibsi", "shape", "wavelet", "texture", "deep", "delta-adc", "core-oedema")
_METHOD_BY_FEATURE_SET = {"texture": "fusion", "deep": "fusion"}


@dataclass(frozen=True)
class FeatureSet:
    features: dict[str, float]
    notes: tuple[str, ...] = ()


def extract_feature_set(
    loader: CaseLoader, lesion: str, visit: Visit, name: str, progress: Progress = ignore_progress
) -> FeatureSet:
    """Extract the set ``name``: any of ``FEATURE_SET_NAMES`` except ``ibsi``."""
    method = METHODS[_METHOD_BY_FEATURE_SET.get(name, name)]
    networks = find_installed_networks(method.networks) if name == "deep" else {}
    if name == "deep" and not networks:
        raise InputError("No network's weights are installed: see radiogui weights.")
    requirements = replace(method.requirements, template=False)  # only verdicts use it
    loader = segment_missing_rois(loader, lesion, visit, required_kinds=requirements.rois)
    method_input = build_method_input(
        loader, lesion, visit, requirements, scale_progress(progress, 0, 0.5), keep_faulty=True
    )
    if networks:
        from radiogui.analysis.methods.fusion import crop_images_to_core
        from radiogui.analysis.methods.fusion.deep_features import compute_deep_features

        return FeatureSet(
            compute_deep_features(*crop_images_to_core(method_input.current), networks),
            method_input.problems,
        )
    extraction = method.extract_features(
        method_input, ExtractionRequest(progress=scale_progress(progress, 0.5, 1))
    )
    features = dict(zip(extraction.names, extraction.values.tolist(), strict=True))
    return FeatureSet(
        features, method_input.problems + (extraction.caveats if name == "wavelet" else ())
    )


def extract_ibsi_set(
    loader: CaseLoader,
    lesion: str,
    visit: Visit,
    image: str | None = None,
    bin_width: float | None = None,
) -> FeatureSet:
    """Extract IBSI features from ``image``, a role or series number; default: the core's."""
    from radiogui.analysis.features.ibsi import compute_ibsi_features

    core_roi = loader.case.find_roi(lesion, visit, RoiKind.CORE)
    core = loader.load_regions(lesion, visit).get(RoiKind.CORE)
    if not (core_roi and core):
        raise InputError("The core ROI is empty once the cavity is taken out of it.")
    series = _select_series(loader, visit, image or core_roi.series)
    volume = (
        loader.load_volume(visit, Role(image))
        if image in list(Role)
        else loader.load_registered_series(visit, series)
    )
    failure = loader.register_to_visit(visit, series).failure
    if failure and series.uid != core_roi.series:
        raise InputError(f"{series.label}: {failure}")
    notes = (f"Measured on {series.label}.",) if len(visit.series) > 1 else ()
    return FeatureSet(compute_ibsi_features(volume, core, bin_width), notes)


def _select_series(loader: CaseLoader, visit: Visit, selector: str) -> Series:
    matches = [s for s in visit.series if s.grid and selector in (s.uid, str(s.number))]
    if selector in list(Role) and (source := loader.case.find_source_series(visit, Role(selector))):
        matches = [source]
    if len(matches) != 1:
        raise InputError(f"No one series of this study has the role or number {selector}.")
    return matches[0]
