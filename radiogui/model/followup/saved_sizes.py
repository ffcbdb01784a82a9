"""Measure the sizes that a case keeps for when a visit's images are not open. Call from a job."""

from contextlib import suppress

from radiogui.core.case import LesionVisit
from radiogui.core.errors import RadioguiError
from radiogui.core.progress import Progress, scale_progress
from radiogui.core.records import Visit
from radiogui.core.response import SavedSize
from radiogui.model.case.lesion_entries import build_entry, build_saved_size, is_saved_size_current
from radiogui.model.case.loader import CaseLoader


def measure_sizes(
    loader: CaseLoader, visit: Visit, progress: Progress
) -> dict[LesionVisit, SavedSize]:
    """Measure every lesion at ``visit``, and at other open visits where no current size is saved.

    A lesion that cannot be measured is omitted: the follow-up and the report state the cause.
    """
    case, sizes = loader.case, {}
    pending = [
        (lesion, open_visit)
        for open_visit in case.patient.visits
        for lesion in case.lesion_ids
        if open_visit.uid == visit.uid or not is_saved_size_current(case, lesion, open_visit)
    ]
    for index, (lesion, open_visit) in enumerate(pending):
        step = scale_progress(progress, index / len(pending), (index + 1) / len(pending))
        with suppress(RadioguiError):
            entry = build_entry(loader, lesion, open_visit, None, step)
            if size := build_saved_size(case, lesion, entry):
                sizes[LesionVisit(lesion, open_visit.uid)] = size
    return sizes
