"""Extract one named set of features from each lesion."""

from dataclasses import dataclass, field

from radiogui.core.errors import InputError, RadioguiError, RoiError
from radiogui.core.progress import Progress, ignore_progress
from radiogui.model.api.study import LesionSummary, LoadedStudy, require_choice, summarise_lesion


@dataclass(frozen=True)
class LesionFeatures(LesionSummary):
    features: dict[str, float] = field(repr=False)
    notes: tuple[str, ...]
    synthetic: bool


def extract_features(
    study: LoadedStudy,
    feature_set: str,
    *,
    image: str | int | None = None,
    bin_width: float | None = None,
    progress: Progress = ignore_progress,
) -> list[LesionFeatures]:
    """Extract `extract_feature_set` from each lesion in the study's core mask, largest first.

    A failure is raised for the largest lesion; a smaller one gets a note and no features.

    Args:
        feature_set: `ibsi`, `shape`, `wavelet`, `texture`, `deep`, `delta-adc` or `core-oedema`.
        image: for `ibsi`, a role or series number; by default the series that the mask lies on.
        bin_width: for `ibsi`, in the image's units; by default 32 bins are used.
    """
    from radiogui.model.case.lesion_split import list_lesions_by_volume
    from radiogui.model.classification import features

    require_choice("feature_set", feature_set, features.FEATURE_SET_NAMES)
    if feature_set != "ibsi" and (image or bin_width is not None):
        raise InputError(f"bin_width and image are for the ibsi set; {feature_set} has its own.")
    context = study._split_lesions(False, progress)
    loader, visit, lesions = context.loader, context.visit, []
    selector = None if image is None else str(image)
    for lesion in list_lesions_by_volume(loader, visit):
        summary = summarise_lesion(loader, lesion, visit)
        try:
            if feature_set == "ibsi":
                result = features.extract_ibsi_set(loader, lesion, visit, selector, bin_width)
            else:
                result = features.extract_feature_set(loader, lesion, visit, feature_set, progress)
        except RadioguiError as error:
            if lesion == context.lesion:
                raise
            result = features.FeatureSet({}, (f"{summary.name} has no features. {error}",))
        lesions.append(LesionFeatures(**vars(summary), **vars(result), synthetic=study.synthetic))
    if not lesions:
        raise RoiError("The study has no core mask: add one with with_masks(core=...).")
    return lesions
