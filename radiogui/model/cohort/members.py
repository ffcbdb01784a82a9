"""Open a cohort member as a case, through the code path that the commands use."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from radiogui.analysis.methods.interface import Method
from radiogui.core.case import Case
from radiogui.core.case_reconciliation import restore_saved_uids
from radiogui.core.cohort import CaseSnapshot, Cohort, CohortMember
from radiogui.core.errors import InputError
from radiogui.core.history import History
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.questions import QUESTIONS
from radiogui.core.records import Catalogue, Patient, Role, Visit
from radiogui.core.seed import Seed
from radiogui.core.text import fold_case
from radiogui.io.storage.case_codec import CaseEntry, apply_entries, diff_cases
from radiogui.io.storage.schema import DECODE_ERRORS
from radiogui.model.case import headless_input
from radiogui.model.case.headless import segment_missing_rois
from radiogui.model.case.headless_input import LesionContext
from radiogui.model.case.loader import CaseLoader
from radiogui.model.classification.input_availability import (
    describe_missing_inputs,
    list_input_statuses,
)
from radiogui.model.cohort.identity import check_identity


def create_snapshot(case: Case, lesion: str, visit: Visit) -> CaseSnapshot:
    """Serialise ``case`` without findings, opinions and rulers, which no feature uses."""
    entries = diff_cases(Case(case.patient), replace(case, findings={}, opinions={}, rulers={}))
    return CaseSnapshot(case.patient.key, lesion, visit.uid, tuple(entries))


def open_member(member: CohortMember, run_id: str = "", track: bool = False) -> LesionContext:
    """Open the member's scans, split its ROIs into lesions, and select the largest of a mask's.

    Members with one ``run_id`` share a directory's index. ``track`` is as in
    ``headless_input.split_masks``.
    """
    from radiogui.model.case.lesion_split import split_lesions
    from radiogui.model.case.split_edit import select_lesion_after_split

    if not member.path:
        raise InputError("No path is given.")
    catalogue = (
        _read_catalogue_cached(member.path, run_id)
        if run_id
        else headless_input.read_catalogue(Path(member.path))
    )
    patient = find_member_patient(member, catalogue)
    if member.snapshot:
        saved = _restore_snapshot(member.snapshot, patient)
        loader = split_lesions(saved.loader)
        lesion = select_lesion_after_split(
            saved.loader.case, loader.case, saved.lesion, saved.visit
        )
        return LesionContext(loader, lesion, saved.visit)
    loader, lesion = headless_input.create_loader(patient, member.history)
    return headless_input.split_masks(_import_member_masks(member, loader, lesion), track)


def requires_detection(cohort: Cohort, question: str) -> bool:
    """Test whether lesions are detected for the members of `cohort` that have no point.

    That is so only if no member has a core, since a blank cell among masks is an omission.
    """
    has_cores = any(member.snapshot or RoiKind.CORE in member.masks for member in cohort.members)
    return QUESTIONS[question].intracranial and not has_cores


def find_member_patient(member: CohortMember, catalogue: Catalogue) -> Patient:
    """Select the member's patient by ID or name, never by position in `catalogue`.

    Raises `InputError` if no single patient matches, or the only one is somebody else.
    """
    patients, identifier = list(catalogue.patients), member.dicom_id or member.patient
    if member.snapshot:
        snapshot = member.snapshot
        same_key = [patient for patient in patients if patient.key == snapshot.patient]
        patients = same_key or [p for p in patients if _has_snapshot_visit(snapshot, p)]
        if len(patients) != 1:
            raise InputError(f"{member.path} no longer holds this patient.")
        return patients[0]
    if len(patients) > 1:
        name = fold_case(identifier)
        patients = [
            p
            for p in patients
            if name in map(fold_case, headless_input.list_patient_identifiers(p))
        ]
    if len(patients) != 1:
        raise InputError(
            f"{member.path} holds {len(catalogue.patients)} patients, and no single one has the "
            f"ID or name {identifier}."
        )
    check_identity(member, patients[0])
    return patients[0]


def merge_member_lesion(member: CohortMember, loader: CaseLoader) -> LesionContext:
    """Select the member's lesion in the case of ``loader``, adding it if it is missing."""
    case = loader.case
    member_context = _restore_snapshot(member.snapshot, case.patient) if member.snapshot else None
    if member_context and member_context.lesion in case.lesions:
        return LesionContext(loader, member_context.lesion, member_context.visit)
    if member_context and member_context.loader.case.patient != case.patient:
        raise InputError("Its files were renamed and its saved case deleted: add the case again.")
    member_context = member_context or _import_member_masks(
        member, *headless_input.create_loader(case.patient, member.history)
    )
    rois = {
        key: roi
        for key, roi in member_context.loader.case.rois.items()
        if key.lesion == member_context.lesion
    }
    digests = {roi.mask.digest for key, roi in rois.items() if key.kind is RoiKind.CORE}
    matches = (key.lesion for key, roi in case.rois.items() if roi.mask.digest in digests)
    if lesion := next(matches, None):
        return LesionContext(loader, lesion, member_context.visit)
    unused = [
        lesion_id
        for lesion_id in case.lesion_ids
        if all(key.lesion != lesion_id for key in case.rois)
    ]
    case, lesion = (case, unused[0]) if unused else case.with_new_lesion()
    added = {key._replace(lesion=lesion): roi for key, roi in rois.items()}
    history = member_context.loader.case.history if case.history == History() else case.history
    case = replace(case, rois={**case.rois, **added}, history=history)
    return LesionContext(loader.with_case(case), lesion, member_context.visit)


def describe_member_missing_inputs(
    member: CohortMember, context: LesionContext, method: Method, detect: bool = False
) -> str:
    """Describe the inputs that ``method`` would still lack after segmentation or detection."""
    case, visit = context.loader.case, context.visit
    derived = set(RoiKind) if detect or get_seed(member, context) else set()
    if case.find_series(visit, Role.FLAIR) or case.find_series(visit, Role.T2):
        derived.add(RoiKind.WHOLE)
    requirements = method.requirements
    if requirements.visit_range[0] == 1:
        requirements = replace(
            requirements, rois=tuple(kind for kind in requirements.rois if kind not in derived)
        )
    if detect:
        requirements = replace(requirements, location=False)
    return describe_missing_inputs(
        list_input_statuses(case, context.lesion, visit, requirements, member.point)
    )


def segment_member_rois(
    member: CohortMember,
    context: LesionContext,
    methods: list[Method],
    progress: Progress = ignore_progress,
) -> CaseLoader:
    """Segment the ROIs that ``methods`` require, from the member's point or its core."""
    required_kinds = {kind for method in methods for kind in method.requirements.rois}
    seed = get_seed(member, context) if required_kinds else None
    return segment_missing_rois(
        context.loader, context.lesion, context.visit, seed, required_kinds, progress
    )


def clear_catalogue_cache() -> None:
    _read_catalogue_cached.cache_clear()


@lru_cache(4)
def _read_catalogue_cached(path: str, run_id: str) -> Catalogue:
    return headless_input.read_catalogue(Path(path))


def get_seed(member: CohortMember, context: LesionContext) -> Seed | None:
    """Return the member's point as a seed, or None if it has no point or has a core."""
    core = context.loader.case.find_roi(context.lesion, context.visit, RoiKind.CORE)
    return Seed(point=member.point) if member.point and not core else None


def _decode_snapshot(snapshot: CaseSnapshot, patient: Patient) -> Case:
    try:
        case = apply_entries(Case(patient), [CaseEntry(*entry) for entry in snapshot.entries])
    except DECODE_ERRORS as error:
        raise InputError("Its stored outlines are damaged: add the case again.") from error
    return restore_saved_uids(case)


def _has_snapshot_visit(snapshot: CaseSnapshot, patient: Patient) -> bool:
    """Match a patient whose key has changed, as it does when a study adds a birth date."""
    case = _decode_snapshot(snapshot, patient)
    if case.identity and patient.identity and not case.identity.is_compatible(patient.identity):
        return False
    return any(visit.uid == snapshot.visit for visit in case.patient.visits)


def _restore_snapshot(snapshot: CaseSnapshot, patient: Patient) -> LesionContext:
    case = _decode_snapshot(snapshot, patient)
    visit = next((visit for visit in case.patient.visits if visit.uid == snapshot.visit), None)
    if visit is None:
        raise InputError("The study that was outlined is no longer in the patient's directory.")
    return LesionContext(CaseLoader(case), snapshot.lesion, visit)


def _import_member_masks(member: CohortMember, loader: CaseLoader, lesion: str) -> LesionContext:
    patient = loader.case.patient
    visit = headless_input.select_visit(patient, member.study or None)
    for kind, masks in member.masks.items():
        mask_paths = [mask for mask in masks if mask]
        has_gap = not all(masks[: len(mask_paths)])
        is_ambiguous = len(mask_paths) < min(len(masks), len(patient.visits)) and not member.study
        if has_gap or is_ambiguous:
            raise InputError(
                f"It has {len(patient.visits)} visits, and one of core_1 to core_3 is blank, so "
                "the masks cannot be matched to them."
            )
        loader = headless_input.import_masks(loader, lesion, visit, kind, mask_paths)
    return LesionContext(loader, lesion, visit)
