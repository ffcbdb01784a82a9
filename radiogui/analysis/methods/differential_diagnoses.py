"""Detect signs that an enhancing mass is not a tumour."""

import numpy as np
from scipy import ndimage

from radiogui.analysis.imaging.resample import compute_occupancy
from radiogui.core.method_input import MethodInput, RoiKind
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume

_MIN_CENTRE_ML = 0.2
_SURROUND_MM = 15
_BRAIN_ADC_MM2_S = (0.3e-3, 1.2e-3)  # excludes air, bone and CSF


def check_central_restriction(method_input: MethodInput, centre: Mask) -> str:
    """Return a reason to abstain if the ADC in ``centre`` is below normal brain's, or else ""."""
    adc = method_input.current.find_screening_volume(Role.ADC)
    if adc is None or centre.volume_ml < _MIN_CENTRE_ML:
        return ""
    fraction = compute_occupancy(centre, adc.grid).data
    centre_adc = adc.data[(fraction > 0) & (fraction >= fraction.max() / 2)]
    centre_adc = centre_adc[np.isfinite(centre_adc)]
    normal_adc = _sample_normal_adc(method_input, adc)
    if not centre_adc.size or not normal_adc.size or np.median(centre_adc) >= np.median(normal_adc):
        return ""
    return (
        f"The centre of the lesion restricts diffusion (ADC {1000 * np.median(centre_adc):.2f}, "
        f"against {1000 * np.median(normal_adc):.2f} × 10⁻³ mm²/s in normal brain), as an abscess "
        "or blood does."
    )


def _sample_normal_adc(method_input: MethodInput, adc: Volume) -> np.ndarray:
    """Sample contralateral white matter or, without a template registration, nearby brain."""
    from radiogui.analysis.atlas.anatomy import segment_contralateral_white_matter

    timepoint = method_input.current
    if method_input.template is not None and timepoint.to_template is not None:
        white = adc.data[
            segment_contralateral_white_matter(timepoint, method_input.template, adc.grid).data
        ]
        if (white := white[white > 0]).size:
            return white
    whole = timepoint.rois[RoiKind.WHOLE]
    cropped = adc.crop(adc.grid.compute_bounding_box(whole.grid.corners, _SURROUND_MM))
    distance_mm = ndimage.distance_transform_edt(
        compute_occupancy(whole, cropped.grid).data == 0, cropped.grid.spacing_mm
    )
    surrounding = cropped.data[(distance_mm > 0) & (distance_mm < _SURROUND_MM)]
    return surrounding[(surrounding > _BRAIN_ADC_MM2_S[0]) & (surrounding < _BRAIN_ADC_MM2_S[1])]
