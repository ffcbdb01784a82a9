"""Load, edit and check the stored cohort of each question."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from radiogui.analysis.methods.registry import list_methods
from radiogui.core.case import Case
from radiogui.core.cohort import Cohort, CohortMember
from radiogui.core.errors import InputError
from radiogui.core.grid import Point
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.questions import QUESTIONS
from radiogui.core.records import Visit
from radiogui.io.storage import cohort_store
from radiogui.io.tables.cohort_table import read_cohort
from radiogui.model.case.proposals import get_pending_rois
from radiogui.model.cohort.identity import ScanIdentity, find_identity_conflicts
from radiogui.model.cohort.members import (
    create_snapshot,
    describe_member_missing_inputs,
    open_member,
    requires_detection,
)
from radiogui.model.cohort.runner import run_for_members
from radiogui.model.cohort.task import MemberOutcome


@dataclass(frozen=True)
class MemberReadiness:
    problem: str = ""  # an error that applies to every method
    missing: Mapping[str, str] = field(default_factory=dict)  # by method; empty where ready
    synthetic: bool = False
    identity: ScanIdentity = field(default_factory=ScanIdentity)

    def get_problem(self, method: str) -> str:
        """Return why this member cannot be used with ``method``, or ""."""
        return self.problem or self.missing.get(method, "")


def load_stored_cohort(question: str) -> Cohort:
    return cohort_store.load_cohort(question)


def add_table(question: str, table: Path) -> Cohort:
    """Add the rows of ``table``, replacing earlier rows with the same patient and path."""
    imported = read_cohort(table, question)
    imported_keys = {(member.patient, member.path) for member in imported.members}
    stored = _update_members(
        question,
        lambda old: [
            *(m for m in old if m.snapshot or (m.patient, m.path) not in imported_keys),
            *imported.members,
        ],
    )
    return replace(stored, notes=imported.notes)


def add_case(
    question: str,
    case: Case,
    lesion: str,
    visit: Visit,
    source: Path,
    label: str,
    point: Point | None = None,
    replaced_member: CohortMember | None = None,
) -> Cohort:
    """Add a snapshot of ``lesion``, replacing its earlier row and ``replaced_member``."""
    _check_label(question, label)
    if get_pending_rois(case, lesion, visit.uid):
        raise InputError("This lesion is an unreviewed proposal: accept it first.")
    point = None if case.find_roi(lesion, visit, RoiKind.CORE) else point
    patient, snapshot = case.patient, create_snapshot(case, lesion, visit)
    name = (
        replaced_member.patient
        if replaced_member
        else patient.id or patient.name or patient.key[:8]
    )
    new_member = CohortMember(
        name, str(source.absolute()), label, {}, case.history, "", point, 0, snapshot
    )

    def is_replaced(member: CohortMember) -> bool:
        old = member.snapshot
        is_same_lesion = old and (old.lesion, old.visit) == (lesion, visit.uid)
        return bool(is_same_lesion) or member == replaced_member

    return _update_members(
        question, lambda old: [*(m for m in old if not is_replaced(m)), new_member]
    )


def relabel_member(question: str, member: CohortMember, label: str) -> Cohort:
    _check_label(question, label)
    return _update_members(
        question, lambda old: (replace(m, label=label) if m == member else m for m in old)
    )


def remove_members(question: str, members: Collection[CohortMember]) -> Cohort:
    """Remove ``members`` from the cohort. Their scans and saved cases are not deleted."""
    return _update_members(question, lambda old: (m for m in old if m not in members))


def check_members(cohort: Cohort, progress: Progress = ignore_progress) -> list[MemberReadiness]:
    """Check each member's inputs from headers and masks only. Call it from a job."""
    results = [MemberReadiness()] * len(cohort.members)

    def store_outcome(outcome: MemberOutcome[MemberReadiness]) -> None:
        results[outcome.index] = outcome.value or MemberReadiness(outcome.failure)

    run_for_members(
        cohort.members,
        partial(_check_member, cohort.question, requires_detection(cohort, cohort.question)),
        store_outcome,
        "Checking patients",
        progress,
    )
    identities = {index: readiness.identity for index, readiness in enumerate(results)}
    for index, conflict in find_identity_conflicts(cohort.members, identities).items():
        results[index] = MemberReadiness(conflict)
    return results


def _check_member(
    question: str, detect: bool, member: CohortMember, run_id: str, progress: Progress
) -> MemberReadiness:
    context = open_member(member, run_id)
    return MemberReadiness(
        "" if member.label else "It has no label.",
        {
            method.name: describe_member_missing_inputs(member, context, method, detect)
            for method in list_methods(question)
        },
        context.loader.case.patient.synthetic,
        ScanIdentity.from_patient(context.loader.case.patient),
    )


def _check_label(question: str, label: str) -> None:
    if label not in (verdicts := QUESTIONS[question].verdicts):
        raise InputError(f"The diagnosis must be {' or '.join(verdicts)}.")


def _update_members(
    question: str, update: Callable[[tuple[CohortMember, ...]], Iterable[CohortMember]]
) -> Cohort:
    return cohort_store.update_cohort(
        question, lambda old: Cohort(question, tuple(update(old.members)))
    )
