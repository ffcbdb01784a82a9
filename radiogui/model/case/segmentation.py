"""Segment a lesion of a loaded case.

Points and masks are in the visit's frame. These functions block on loading and the module is slow
to import, so the GUI imports and calls it from a job.
"""

from dataclasses import replace

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.analysis.response.lesion_components import contains_any, partition_roi
from radiogui.analysis.segmentation.dseg import (
    DsegMap,
    compute_dseg_map,
    compute_spectrum,
    fill_from_seed,
)
from radiogui.analysis.segmentation.enhancing import segment_enhancing_region
from radiogui.analysis.segmentation.flood_fill import FloodFillResult
from radiogui.analysis.segmentation.morphology import dilate_mask
from radiogui.analysis.segmentation.network_input import SEQUENCES
from radiogui.analysis.segmentation.seeded import segment_lesion, segment_whole_lesion
from radiogui.core.errors import InputError, RegistrationError, RoiError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Role, Visit
from radiogui.core.seed import Seed
from radiogui.core.volume import Mask, Volume
from radiogui.io.networks.segmenter import load_segmenter
from radiogui.model.case.loader import CaseLoader

_BRAIN_MARGIN_MM = 4.0  # echo-planar images are distorted, and the mask must not clip a lesion


def segment_rois(
    loader: CaseLoader, visit: Visit, seed: Seed, progress: Progress = ignore_progress
) -> dict[RoiKind, Mask]:
    """Segment the lesion at ``seed`` and return its masks by ROI kind.

    These are the core, its enhancing part and, with a FLAIR or T2, the whole lesion; or the cavity.
    A T1 or an unrecognised series substitutes for a missing T1c, since headers often omit the
    contrast agent. No enhancing ROI is then returned.
    """
    roles = SEQUENCES if seed.target is RoiKind.CAVITY else (*SEQUENCES, Role.T1)
    volumes, contrast_known = load_network_inputs(
        loader, visit, roles, scale_progress(progress, 0, 0.4)
    )
    rois = segment_lesion(
        volumes, seed, scale_progress(progress, 0.4, 1), segmenter=load_segmenter()
    )
    return {kind: roi for kind, roi in rois.items() if contrast_known or kind != RoiKind.ENHANCING}


def load_network_inputs(
    loader: CaseLoader, visit: Visit, roles: tuple[Role, ...], progress: Progress
) -> tuple[dict[Role, Volume], bool]:
    """Return the registered volumes of ``roles``, and whether the T1c is known to be one.

    A T1 or an unrecognised reference series substitutes for a missing T1c.
    """
    volumes = loader.load_registered_volumes(visit, roles, progress)
    if Role.T1C in volumes:
        return volumes, True
    reference = loader.require_reference(visit)
    if loader.case.get_role(reference) in (Role.T1, Role.OTHER):
        volumes.pop(Role.T1, None)
        volumes[Role.T1C] = loader.load_registered_series(visit, reference)
    return volumes, False


def segment_whole_roi(
    loader: CaseLoader, lesion: str, visit: Visit, core: Mask, progress: Progress = ignore_progress
) -> Mask:
    """Segment the whole lesion around `core`, less the parts that belong to other lesions."""
    volumes = loader.load_registered_volumes(visit, SEQUENCES, progress)
    whole = segment_whole_lesion(core, volumes, segmenter=load_segmenter())
    other_cores = (
        loader.load_roi(k, visit, RoiKind.CORE) for k in loader.case.lesion_ids if k != lesion
    )
    neighbours = [other for other in other_cores if other and contains_any(whole, other)]
    return partition_roi(whole, [core, *neighbours])[0] if neighbours else whole


def segment_enhancing_roi(
    loader: CaseLoader, visit: Visit, core: Mask, progress: Progress = ignore_progress
) -> Mask:
    return segment_enhancing_region(
        core, loader.load_registered_volumes(visit, (Role.T1C, Role.T1), progress)
    )


def propagate_seed(
    loader: CaseLoader,
    lesion: str,
    source_visit: Visit,
    visit: Visit,
    kind: RoiKind = RoiKind.CORE,
    progress: Progress = ignore_progress,
) -> Seed:
    """Return the lesion's core or cavity at ``source_visit`` as a seed for ``visit``."""
    prior = loader.load_roi(lesion, source_visit, kind)
    if prior is None:
        raise RoiError(f"This lesion has no {kind} at the study of {source_visit.label}.")
    alignment = loader.register_pair(loader.get_visit_pair(source_visit, visit), progress)
    return Seed(prior=prior.apply_transform(alignment.require_matrix()), target=kind)


def load_dseg_map(
    loader: CaseLoader, visit: Visit, progress: Progress = ignore_progress
) -> DsegMap:
    """Compute the D-SEG map from the visit's raw DTI, or else from its ADC and FA maps."""
    from radiogui.analysis.detection.brain import predict_brain_logits, threshold_brain_logits
    from radiogui.analysis.diffusion.tensor import compute_p_and_q
    from radiogui.io.networks.detector import load_detection_networks

    if dti_series := loader.case.find_series(visit, Role.DTI):
        maps = loader.load_diffusion_maps(dti_series, progress)
        dseg = loader.cache.get_or_compute(
            ("dseg", dti_series.uid), lambda: compute_dseg_map(maps.p, maps.q, maps.b0, maps.brain)
        )
        to_visit = loader.register_to_visit(visit, dti_series, progress).require_matrix()
        return replace(dseg, labels=dseg.labels.apply_transform(to_visit))
    if not all(loader.case.find_source_series(visit, role) for role in (Role.ADC, Role.FA)):
        raise InputError("D-SEG needs a DTI series, or ADC and FA maps; this study has neither.")
    volumes = loader.load_registered_volumes(visit, (Role.ADC, Role.FA, Role.T2), progress)
    if not volumes.keys() >= {Role.ADC, Role.FA}:
        raise RegistrationError("The diffusion maps could not be aligned with the other series.")
    p, q = compute_p_and_q(volumes[Role.ADC], volumes[Role.FA])
    brain = None
    if loader.compute_template_affine(visit, progress) is not None:  # it is a head
        head = loader.load_registered_series(visit, loader.require_reference(visit))
        logits = predict_brain_logits(head, load_detection_networks().brain)
        brain = dilate_mask(threshold_brain_logits(logits, p.grid), _BRAIN_MARGIN_MM)
        brain = resample_mask(brain, p.grid)
    return compute_dseg_map(p, q, volumes.get(Role.T2), brain)


def segment_with_dseg(
    loader: CaseLoader, visit: Visit, seed: Seed, progress: Progress = ignore_progress
) -> tuple[FloodFillResult, list[float]]:
    """Fill the D-SEG map of `visit` from `seed`, and return the fill with its D-SEG spectrum.

    Raise `RoiError` if the fill leaks into normal brain.
    """
    dseg = load_dseg_map(loader, visit, progress)
    fill = fill_from_seed(dseg, seed)
    if fill.leaked:
        raise RoiError("The D-SEG fill from that seed leaks into normal brain: try another stroke.")
    return fill, compute_spectrum(dseg, fill.mask).tolist()
