"""Normalise a visit's rCBV to its reference region. Blocks, except for `get_perfusion_key`."""

import numpy as np

from radiogui.core.errors import InputError
from radiogui.core.grid import to_point, transform_points
from radiogui.core.perfusion import PerfusionMaps
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Role, Series, Visit
from radiogui.core.volume import Mask, Volume
from radiogui.model.case.loader import CaseLoader


def get_perfusion_key(loader: CaseLoader, visit: Visit) -> tuple[object, ...]:
    """Return the inputs of the reference region, which avoids the ROIs of every lesion."""
    case = loader.case
    rois = [roi for key, roi in case.rois.items() if key.visit == visit.uid]
    point = case.perfusion_references.get(visit.uid)
    sources = (case.find_source_series(visit, Role.RCBV), case.find_reference_series(visit))
    uids = {series.uid for series in visit.series}
    return (
        point and (point.series, point.point),
        *(series and (series.uid, case.get_role(series)) for series in sources),
        *sorted((roi.series, roi.mask.digest) for roi in rois),
        *sorted(
            (pair, alignment.matrix_rows)
            for pair, alignment in case.alignments.items()
            if uids.issuperset(pair)
        ),
    )


def load_perfusion(
    loader: CaseLoader, visit: Visit, progress: Progress = ignore_progress
) -> PerfusionMaps:
    """Return the perfusion maps of ``visit`` in the frame of their source series.

    Raises `PerfusionError` for a failed bolus or an unusable reference region, and `InputError`
    if the visit has neither raw DSC nor an rCBV map.
    """
    from radiogui.analysis.perfusion.white_matter import normalise_cbv

    series = _require_source(loader, visit)
    is_raw = loader.case.get_role(series) is Role.DSC
    dsc = loader.load_dsc_analysis(series, scale_progress(progress, 0, 0.7)) if is_raw else None
    cbv = dsc.cbv if dsc else loader.load_pixels(series)
    reference = loader.cache.get_or_compute(
        ("perfusion reference", *get_perfusion_key(loader, visit)),
        lambda: _select_reference(loader, visit, cbv, scale_progress(progress, 0.7, 1)),
    )
    is_manual = visit.uid in loader.case.perfusion_references
    return PerfusionMaps(normalise_cbv(cbv, reference), reference, is_manual, dsc)


def load_registered_perfusion(
    loader: CaseLoader, visit: Visit, progress: Progress = ignore_progress
) -> PerfusionMaps:
    """Return what `load_perfusion` does, in the frame of ``visit``."""
    maps = load_perfusion(loader, visit, progress)
    return maps.apply_transform(
        loader.register_to_visit(visit, _require_source(loader, visit)).matrix
    )


def _require_source(loader: CaseLoader, visit: Visit) -> Series:
    if series := loader.case.find_source_series(visit, Role.RCBV):
        return series
    raise InputError(f"The study of {visit.label} has no DSC series or rCBV map.")


def _select_reference(loader: CaseLoader, visit: Visit, cbv: Volume, progress: Progress) -> Mask:
    """Return the reader's sphere, or else the automatic region, on the grid of ``cbv``."""
    from radiogui.analysis.perfusion import white_matter
    from radiogui.io.template import load_template

    case = loader.case
    to_visit = loader.register_to_visit(visit, _require_source(loader, visit), progress).matrix
    from_visit = np.linalg.inv(to_visit)
    lesions = [
        region.apply_transform(from_visit)
        for lesion in case.lesion_ids
        for region in loader.load_regions(lesion, visit).values()
    ]
    if reference := case.perfusion_references.get(visit.uid):
        if not (location := case.locate_series(reference.series)):
            raise InputError("The reference region was placed on a series that is not open.")
        matrix = from_visit @ loader.register_to_visit(*location).matrix
        centre = to_point(transform_points(matrix, reference.point))
        return white_matter.build_reference_sphere(cbv, centre, lesions)
    to_template = loader.compute_template_affine(visit, progress)
    return white_matter.select_white_matter(
        cbv, lesions, load_template(), None if to_template is None else to_template @ to_visit
    )
