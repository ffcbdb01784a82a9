"""Decide which lesion a segmented region belongs to, by its registered position."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from radiogui.core.case import Case, LesionVisit
from radiogui.core.errors import RoiError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Role, Visit
from radiogui.core.volume import Mask
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.proposals import get_pending_rois
from radiogui.model.followup.response_assessment import is_non_enhancing

_EXTENSION_MM = 15.0  # 2D fills of one lesion may be several slices apart


@dataclass(frozen=True)
class LesionMatch:
    """The position of a seeded region relative to the lesions of a case."""

    visit: Visit
    kind: RoiKind
    overlapping: tuple[str, ...]  # lesions whose ROI of `kind` at `visit` overlaps the region
    adjacent: tuple[str, ...]  # the same, within `_EXTENSION_MM`
    coincident: tuple[str, ...]  # lesions at the region's position at any visit, nearest first
    located: tuple[str, ...]  # lesions whose position is known
    clear_priors: tuple[Visit, ...]  # earlier visits whose T1c shows no lesion at that position

    def assign_lesion(self, case: Case, selected: str, extend: bool = False) -> tuple[Case, str]:
        """Return `case`, with a new lesion if necessary, and the lesion that gets the region.

        `extend` means that the region is added to an ROI, and does not replace it. A lesion that
        had no position is ticked Not there at `clear_priors`. Raise `RoiError` if the region is
        tumour at the position of a lesion ticked Not there.
        """

        def has_roi(lesion: str) -> bool:
            return bool(case.find_roi(lesion, self.visit, self.kind))

        def is_absent(lesion: str) -> bool:
            tumour = self.kind in (RoiKind.CORE, RoiKind.ENHANCING) or (
                self.kind is RoiKind.WHOLE and is_non_enhancing(case)
            )
            return tumour and LesionVisit(lesion, self.visit.uid) in case.absent

        candidates = sorted(self.overlapping, key=lambda lesion: lesion != selected)
        is_known = any(key.lesion == selected for key in case.rois)
        if is_known and not (selected in self.located or has_roi(selected)):
            # Its other visits are not open, so a proposal here could not be matched to it.
            candidates = [k for k in candidates if not get_pending_rois(case, k, self.visit.uid)]
        if extend and selected in self.adjacent:
            candidates.append(selected)
        candidates += [lesion for lesion in self.coincident if not has_roi(lesion)]
        if not (selected in self.located or has_roi(selected) or is_absent(selected)):
            candidates.append(selected)
        lesion = next((lesion for lesion in candidates if lesion in case.lesions), None)
        if lesion is None:
            case, lesion = case.with_new_lesion()
        elif is_absent(lesion):
            raise RoiError(
                f"{case.lesions[lesion].name} lies here and is ticked Not there on this study. "
                "Untick it in Follow-up to outline it."
            )
        if lesion not in self.located and self.kind is RoiKind.CORE:
            for prior in self.clear_priors:
                if not case.find_roi(lesion, prior, RoiKind.CORE):
                    case = case.with_entry("absent", LesionVisit(lesion, prior.uid), True)
        return case, lesion

    def describe_assignment(self, case: Case, selected: str, lesion: str) -> str:
        """Return a notice for the reader on the result of `assign_lesion`; "" if none is due."""
        name = case.lesions[lesion].name
        if lesion not in self.located and self.clear_priors:
            dates = ", ".join(prior.label for prior in self.clear_priors)
            return f"{name} is new: nothing enhances there on {dates}, so it is ticked Not there."
        return "" if lesion == selected else f"This belongs to {name}, which is now selected."


def match_lesions(
    loader: CaseLoader,
    visit: Visit,
    kind: RoiKind,
    region: Mask,
    progress: Progress = ignore_progress,
) -> LesionMatch:
    """Compare `region`, a new ROI of `kind` in the frame of `visit`, with every lesion.

    Waits for the registrations between visits, so call it from a job.
    """
    from radiogui.analysis.response.lesion_components import contains_any, score_proximity

    lesions = loader.case.lesion_ids
    current = {lesion: roi for lesion in lesions if (roi := loader.load_roi(lesion, visit, kind))}
    # Oedema locates only a lesion that has no other ROI: a new metastasis can arise within it.
    positions = get_registered_rois(loader, visit, (RoiKind.WHOLE,), progress)
    positions |= get_registered_rois(loader, visit, {RoiKind.CORE, RoiKind.CAVITY, kind}, progress)
    scores = {
        lesion: max(score_proximity(region, mask) for mask in masks)
        for lesion, masks in positions.items()
    }
    may_be_new = kind is RoiKind.CORE and not any(scores.values())
    return LesionMatch(
        visit,
        kind,
        tuple(lesion for lesion, roi in current.items() if contains_any(roi, region)),
        tuple(k for k, roi in current.items() if score_proximity(region, roi, _EXTENSION_MM)),
        tuple(sorted(filter(scores.get, scores), key=lambda lesion: -scores[lesion])),
        tuple(positions),
        tuple(_find_clear_priors(loader, visit, region, progress)) if may_be_new else (),
    )


def _find_clear_priors(
    loader: CaseLoader, visit: Visit, core: Mask, progress: Progress
) -> Iterator[Visit]:
    """Yield the earlier visits, of those already read, whose T1c shows no lesion at `core`."""
    from radiogui.analysis.segmentation.enhancing import is_new_enhancement

    case = loader.case
    for prior in case.patient.list_earlier_visits(visit):
        is_assessed = case.list_lesions(prior) or any(key.visit == prior.uid for key in case.absent)
        current, earlier = (
            case.find_series(other_visit, Role.T1C) for other_visit in (visit, prior)
        )
        if (
            not (is_assessed and current and earlier)
            or earlier.problems
            or loader.check_readable(earlier)
        ):
            continue
        alignment = loader.register_pair(loader.get_visit_pair(prior, visit), progress)
        prior_t1c = loader.load_volume(prior, Role.T1C).apply_transform(alignment.matrix)
        if not alignment.failure and is_new_enhancement(
            core, loader.load_volume(visit, Role.T1C), prior_t1c
        ):
            yield prior


def get_registered_rois(
    loader: CaseLoader,
    visit: Visit,
    kinds: Collection[RoiKind],
    progress: Progress = ignore_progress,
    excluded: Collection[LesionVisit] = (),
) -> dict[str, list[Mask]]:
    """Return each lesion's ROIs of `kinds` from all visits, in the frame of `visit`.

    The order is `visit`, earlier visits from the latest, then later visits. Entries in
    `excluded`, and visits that do not register to `visit`, are omitted.
    """
    case = loader.case
    index = case.patient.get_visit_index(visit)
    rois: dict[str, list[Mask]] = {}
    for other in (*case.patient.visits[index::-1], *case.patient.visits[index + 1 :]):
        masks = [
            (lesion, mask)
            for lesion in case.lesion_ids
            if LesionVisit(lesion, other.uid) not in excluded
            for kind in kinds
            if (mask := loader.load_roi(lesion, other, kind))
        ]
        if not masks:
            continue
        # The earlier visit is always the moving image, so each pair is registered once.
        forward = case.patient.get_visit_index(other) <= index
        pair = (
            loader.get_visit_pair(other, visit) if forward else loader.get_visit_pair(visit, other)
        )
        alignment = loader.register_pair(pair, progress)
        if not alignment.failure:
            matrix = alignment.matrix if forward else np.linalg.inv(alignment.matrix)
            for lesion, mask in masks:
                rois.setdefault(lesion, []).append(mask.apply_transform(matrix))
    return rois
