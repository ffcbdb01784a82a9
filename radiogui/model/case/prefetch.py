"""Prefetch the pixels, registrations and modules that reading a visit needs."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from radiogui.core.errors import InputError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, scale_progress
from radiogui.core.records import Role, Series, Visit
from radiogui.model.case.loader import CaseLoader

_PREFETCH_ROLES = (Role.FLAIR, Role.T2, Role.ADC, Role.T1, Role.DWI, Role.FA, Role.RCBV, Role.DSC)
_PRELOADED_MODULES = (
    "model.case.segmentation",
    "analysis.imaging.trilinear",
    "model.classification.library",
    "analysis.methods.evidence",
    "model.export.report_data",
    "report.pdf",
)


def prefetch_visit(
    loader: CaseLoader, visit: Visit, progress: Progress, notify: Callable[[], None]
) -> dict[str, str]:
    """Fill the cache, calling ``notify`` after each step. Return load errors by series UID.

    All pixels are loaded first, so that they can be displayed during registration.
    """
    queue, unreadable = _list_series_in_use(loader, visit), {}
    for index, series in enumerate(queue):
        progress(0.3 * index / len(queue), f"Loading {series.label}")
        try:
            loader.load_pixels(series)
        except InputError as error:
            unreadable[series.uid] = str(error)
        notify()
    if not queue or queue[0].uid in unreadable:
        return unreadable
    for index, series in enumerate(queue):
        step = scale_progress(
            progress, 0.3 + 0.6 * index / len(queue), 0.3 + 0.6 * (index + 1) / len(queue)
        )
        step(0, f"Registering {series.label}")
        pair = loader.get_series_pair(visit, series)
        if pair.moving not in unreadable:
            loader.register_pair(pair, step)
            notify()
    _preload_modules(scale_progress(progress, 0.9, 0.95))
    loader.compute_template_affine(visit, scale_progress(progress, 0.95, 0.96))
    if dsc := loader.case.find_series(visit, Role.DSC):
        with suppress(InputError):  # reported when the map is requested
            loader.load_dsc_analysis(dsc, scale_progress(progress, 0.96, 0.98))
    _fit_tensors(loader, visit, scale_progress(progress, 0.98, 1))
    return unreadable


def _fit_tensors(loader: CaseLoader, visit: Visit, progress: Progress) -> None:
    """Fit FA from raw DTI for up to three visits, as PsP / TTP needs; each takes seconds."""
    visits = loader.case.patient.visits
    for fitted_visit in visits[visits.index(visit) :: -1][:3]:
        raw = loader.case.find_source_series(fitted_visit, Role.FA)
        if raw and loader.case.get_role(raw) is Role.DTI:
            with suppress(InputError):  # reported when the map is requested
                loader.load_volume(fitted_visit, Role.FA, progress)
                loader.compute_template_affine(fitted_visit, progress)


def _preload_modules(progress: Progress) -> None:
    """Load the segmenter and import the slow modules before their first use."""
    from radiogui.io.networks.segmenter import load_segmenter

    progress(0, "Getting ready")
    load_segmenter()
    for index, module in enumerate(_PRELOADED_MODULES):
        progress(index / len(_PRELOADED_MODULES), "Getting ready")
        import_module(f"radiogui.{module}")


def _list_series_in_use(loader: CaseLoader, visit: Visit) -> list[Series]:
    """List the reference, then the series with a role, then any other that has an ROI."""
    case = loader.case
    rois = (case.find_roi(lesion, visit, kind) for lesion in case.lesions for kind in RoiKind)
    roi_series_uids = {roi.series for roi in rois if roi}
    candidates = [
        case.find_reference_series(visit),
        *(case.find_series(visit, role) for role in _PREFETCH_ROLES),
        *(series for series in visit.series if series.uid in roi_series_uids),
    ]
    return list({series.uid: series for series in candidates if series}.values())
