"""Build a case loader from a path, masks and a history file, for commands and cohorts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from radiogui.analysis.imaging.resample import compute_covered_fraction
from radiogui.core.case import Case, LesionVisit
from radiogui.core.errors import InputError, ParameterError, RoiError
from radiogui.core.history import History
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Catalogue, Patient, Role, Visit, format_person_name
from radiogui.core.volume import Mask
from radiogui.io.catalogue import open_path
from radiogui.io.dicom.reading.slice_stack import get_slice_stack
from radiogui.model.case.loader import CaseLoader
from radiogui.model.followup.response_assessment import get_measured_kind, with_absence

NO_LESION = "none"  # a mask argument that means "no ROI at this visit"


@dataclass(frozen=True)
class LesionContext:
    """A case loader, with the lesion and visit selected by a command or a cohort row."""

    loader: CaseLoader
    lesion: str
    visit: Visit
    notes: tuple[str, ...] = ()  # for the user, on what the split into lesions removed


def read_catalogue(path: Path, progress: Progress = ignore_progress) -> Catalogue:
    return open_path(path, progress)


def read_history_file(path: Path) -> History:
    from radiogui.io.tables.history import read_history

    return read_history(path)


def list_patient_identifiers(patient: Patient) -> tuple[str, ...]:
    return patient.id, patient.name, format_person_name(patient.name)


def select_patient(catalogue: Catalogue, selector: str | None = None) -> Patient:
    """Select by ID, name or 1-based index; ``selector`` is required with several patients."""
    patients = catalogue.patients
    if selector is None and len(patients) == 1:
        return patients[0]
    names = [list_patient_identifiers(patient) for patient in patients]
    return patients[_select_index("patient", selector, names)]


def select_visit(patient: Patient, selector: str | None = None) -> Visit:
    """Select by date, description, accession number, UID or 1-based index; default: latest."""
    visits = patient.visits
    if selector is None:
        return ([v for v in visits if any(s.grid for s in v.series)] or visits)[-1]
    names = [(v.label, v.label.replace("-", ""), v.description, v.accession, v.uid) for v in visits]
    return visits[_select_index("study", selector, names)]


def create_loader(patient: Patient, history: History | None = None) -> tuple[CaseLoader, str]:
    """Return a loader with one empty lesion, and its ID. No saved case is read or written."""
    case, lesion = Case(patient, history or History()).with_new_lesion()
    return CaseLoader(case), lesion


def import_masks(
    loader: CaseLoader, lesion: str, visit: Visit, kind: RoiKind, masks: Sequence[str | Mask]
) -> CaseLoader:
    """Import one mask per visit, oldest first, the last belonging to `visit`.

    Among several masks, `NO_LESION` stands for a visit without that ROI. If the lesion is measured
    on it, the lesion is absent there.
    """
    visits = list(
        filter(
            loader.case.find_reference_series,
            (*loader.case.patient.list_earlier_visits(visit), visit),
        )
    )
    if len(masks) > max(1, len(visits)):
        raise InputError(
            f"{len(masks)} {kind} masks were given for {len(visits)} "
            f"{'visit' if len(visits) == 1 else 'visits'}: give one per visit, oldest first."
        )
    absent_visits = []
    for mask_visit, mask in zip([visit, *visits[-2::-1]], reversed(masks), strict=False):
        if mask == NO_LESION and len(masks) > 1:
            absent_visits.append(mask_visit)
        else:
            loader = loader.with_case(import_mask(loader, lesion, mask_visit, kind, mask))
    for absent_visit in absent_visits if kind is get_measured_kind(loader.case, lesion) else ():
        loader = loader.with_case(with_absence(loader.case, lesion, absent_visit, True))
    return loader


def split_masks(
    context: LesionContext, track: bool = False, progress: Progress = ignore_progress
) -> LesionContext:
    """Split the imported masks of ``context`` into lesions; select the largest at its visit.

    With ``track``, the masks show all the disease at each visit: lesions are paired by position,
    and one that a mask lacks is absent. ``RegistrationError`` is then raised if two visits do not
    register. Without it, connected masks at several visits are one lesion.
    """
    from radiogui.model.case.lesion_split import list_lesions_by_volume, split_lesions

    loader, kind = context.loader, get_measured_kind(context.loader.case, context.lesion)
    visits = loader.case.patient.visits if track else ()
    visits = tuple(visit for visit in visits if loader.case.find_roi(context.lesion, visit, kind))
    for earlier, later in combinations(visits, 2):
        loader.register_pair(loader.get_visit_pair(earlier, later), progress).require_matrix(
            f"The studies of {earlier.label} and {later.label} do not register, "
            "so their lesions cannot be paired."
        )
    imported = {LesionVisit(context.lesion, visit.uid) for visit in visits}
    assessed = {key.visit for key in (*imported, *loader.case.absent)}
    case = split_lesions(loader, progress, imported).case
    absent = {
        LesionVisit(lesion, visit.uid): True
        for lesion in case.lesion_ids
        for visit in case.patient.visits
        if visit.uid in assessed and not case.find_roi(lesion, visit, kind)
    }
    loader = loader.with_case(replace(case, absent={**case.absent, **absent}))
    largest = next(iter(list_lesions_by_volume(loader, context.visit)), context.lesion)
    notes = []
    for visit in case.patient.visits:
        before, after = (_count_voxels(c, visit, kind) for c in (context.loader.case, case))
        if after < before:
            notes.append(
                f"{visit.label}: stray voxels of the {kind} mask ({before - after} in all) were "
                "ignored, since they are too few for a lesion and far from any."
            )
    return LesionContext(loader, largest, context.visit, tuple(notes))


def _count_voxels(case: Case, visit: Visit, kind: RoiKind) -> int:
    rois = (case.find_roi(lesion, visit, kind) for lesion in case.lesions)
    return sum(roi.mask.voxel_count for roi in rois if roi)


def import_mask(
    loader: CaseLoader, lesion: str, visit: Visit, kind: RoiKind, source: str | Mask
) -> Case:
    """Return the case with a ``Mask``, ``FILE``, ``FILE:1,4`` or ``FILE:GTV`` as the ``kind`` ROI.

    A mask on the grid of one series is attached to that series and follows its registration.
    """
    from radiogui.io.masks.reader import read_mask

    reference = loader.require_reference(visit)
    assert reference.grid
    # NIfTI images have no patient ID to check a DICOM mask against.
    patient_id = loader.case.patient.id if get_slice_stack(reference) else ""
    mask = read_mask(source, reference.grid, patient_id) if isinstance(source, str) else source
    if not mask.voxel_count:
        raise RoiError(f"The mask {source} is empty.")
    aligned_series = (
        series
        for series in (reference, loader.case.find_series(visit, Role.FLAIR), *visit.series)
        if series and series.grid and mask.grid.find_offset(series.grid) is not None
    )
    series, mask = next(aligned_series, reference), mask.crop_to_content()
    assert series.grid
    coverage = compute_covered_fraction(mask, series.grid)
    if coverage < 0.5:
        raise RoiError(
            f"The mask {source} does not belong to this study: "
            f"{1 - coverage:.0%} of it lies outside the image ({series.label})."
        )
    return loader.case.with_roi(lesion, visit, kind, mask, series)


def _select_index(noun: str, selector: str | None, names: Sequence[Sequence[str]]) -> int:
    text = (selector or "").strip().casefold()
    matches = [n for n, aliases in enumerate(names) if text and text in map(str.casefold, aliases)]
    if not matches and text.isdecimal() and 1 <= int(text) <= len(names):
        matches = [int(text) - 1]
    if len(matches) == 1:
        return matches[0]
    choices = "; ".join(
        f"{n}: {aliases[0] or aliases[1]}" for n, aliases in enumerate(names[:20], 1)
    )
    if selector is None:
        problem = f"There are {len(names)} {noun}s here: pick one with `{noun}`"
    else:
        problem = f"{'More than one' if matches else 'No'} {noun} matches `{noun}` {selector}"
    raise ParameterError(f"{problem} ({choices}).", **{noun: f"--{noun}"})
