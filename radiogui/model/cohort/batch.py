"""Classify every member of a cohort, writing one report each and a summary table."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from radiogui.core.cohort import CohortMember
from radiogui.core.errors import InputError, StorageError
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.questions import QUESTIONS
from radiogui.io.atomic_write import make_directory
from radiogui.io.tables.cohort_table import read_cohort
from radiogui.model.api import LoadedStudy, classify_lesions
from radiogui.model.case.headless import detect_missing_lesions
from radiogui.model.case.review_text import describe_missing_core
from radiogui.model.case.role_choices import list_doubtful_series
from radiogui.model.classification.classification import load_compatible_classifier, select_methods
from radiogui.model.cohort.batch_directory import (
    SUMMARY_FILENAME,
    ReportNameAllocator,
    archive_previous_run,
)
from radiogui.model.cohort.batch_summary import BatchRow, is_summary, write_summary
from radiogui.model.cohort.identity import ScanIdentity, find_identity_conflicts
from radiogui.model.cohort.members import (
    describe_member_missing_inputs,
    get_seed,
    open_member,
    requires_detection,
)
from radiogui.model.cohort.runner import run_for_members
from radiogui.model.cohort.task import MemberOutcome
from radiogui.model.export.pdf_report import DRAFT_OPTIONS, render_report_pdf
from radiogui.model.export.report_options import ReportOptions

_UNFINISHED_MESSAGE = "The run ended before this patient."


@dataclass(frozen=True)
class BatchResult:
    rows: tuple[BatchRow, ...]
    summary_path: Path
    notes: tuple[str, ...]


def run_batch(
    table: Path,
    question: str,
    output_directory: Path,
    method: str | None = None,
    classifier: Path | None = None,
    options: ReportOptions = DRAFT_OPTIONS,
    progress: Progress = ignore_progress,
    scheduler: str | None = None,
) -> BatchResult:
    """Write a report for each row of ``table``, and the summary, to ``output_directory``.

    The summary is kept up to date, so an interrupted run has one. An earlier run's files are
    archived when the first row ends.
    """
    select_methods(question, method)
    if classifier:
        load_compatible_classifier(classifier := classifier.absolute(), question, method)
    cohort = read_cohort(table, question, labelled=False)
    output = _BatchOutput(cohort.members, question, output_directory)
    detect = requires_detection(cohort, question)
    task = partial(_classify_member, question, method, classifier, options, detect)
    try:
        run_for_members(
            cohort.members, task, output.add_outcome, "Classifying patients", progress, scheduler
        )
    finally:
        output.update_summary()
    return BatchResult(
        tuple(output.rows), output.summary_path, (*cohort.notes, *output.list_notes())
    )


class _BatchOutput:
    """The rows of a running batch, and their files."""

    def __init__(self, members: tuple[CohortMember, ...], question: str, directory: Path) -> None:
        self._members = members
        self._question = question
        self._directory = make_directory(directory)
        self._names = ReportNameAllocator(members)
        self._archive: Path | None = None
        self._has_started = False
        self.rows = [BatchRow(member, failure=_UNFINISHED_MESSAGE) for member in members]
        self.summary_path = directory / SUMMARY_FILENAME
        if self.summary_path.is_file() and not is_summary(self.summary_path):
            raise InputError(
                f"The results would replace another {SUMMARY_FILENAME}: choose another directory."
            )

    def add_outcome(self, outcome: MemberOutcome[tuple[BatchRow, bytes]]) -> None:
        """Record one row's result, and write its report if it has one."""
        from radiogui.report.typst_compiler import save_pdf

        if not self._has_started:
            self._archive, self._has_started = archive_previous_run(self._directory), True
        index, member = outcome.index, self._members[outcome.index]
        if outcome.value is None:
            self.rows[index] = BatchRow(member, failure=outcome.failure)
            return
        row, pdf = outcome.value
        name = self._names.defaults[index]
        if row.identity.differs_from(member):
            name = self._names.reserve(f"{row.identity.id}_row{member.row}", member.row)
        try:
            save_pdf(pdf, self._directory / name)
            self.rows[index] = replace(row, report=self._directory / name)
        except StorageError as error:
            self.rows[index] = replace(row, failure=str(error))
        with suppress(StorageError):  # the file may be locked; the final update raises
            self.update_summary()

    def update_summary(self) -> None:
        """Withdraw the rows whose identity other rows contradict, and write the summary."""
        if not self._has_started:
            return
        identities = {index: row.identity for index, row in enumerate(self.rows)}
        for index, conflict in find_identity_conflicts(self._members, identities).items():
            if report := self.rows[index].report:
                report.unlink(missing_ok=True)
            self.rows[index] = BatchRow(
                self._members[index], failure=conflict, identity=identities[index]
            )
        write_summary(self.rows, self._question, self.summary_path)

    def list_notes(self) -> list[str]:
        """List the archive, unclassified lesions, and reports not named after their row."""
        notes = [f"The earlier run's files are in {self._archive}."] if self._archive else []
        notes += [f"{row.member.title}: {note}" for row in self.rows for note in row.notes]
        return notes + [
            f"{row.member.title}: its scans are of patient {row.identity.id}, so its report is "
            f"{row.report.name}."
            for row in self.rows
            if row.report and row.identity.differs_from(row.member)
        ]


def _classify_member(
    question: str,
    method: str | None,
    classifier_file: Path | None,
    options: ReportOptions,
    detect: bool,
    member: CohortMember,
    run_id: str,
    progress: Progress,
) -> tuple[BatchRow, bytes]:
    """Classify every lesion of `member`; return the largest one's results, and the report."""
    methods = select_methods(question, method)
    context = open_member(member, run_id, QUESTIONS[question].intracranial)
    if detect and not member.point:
        context = detect_missing_lesions(context, progress)
    if not describe_missing_core(context.loader.case, context.visit) and all(
        missing_messages := [
            describe_member_missing_inputs(member, context, candidate) for candidate in methods
        ]
    ):
        raise InputError(min(missing_messages, key=len))
    classification = classify_lesions(
        LoadedStudy(context, _is_split=True),
        question,
        point=member.point if get_seed(member, context) else None,
        method=method,
        classifier=classifier_file,
        progress=progress,
    )
    case = context.loader.case
    doubts = (f"{s.label}: {s.role_warning}" for s in list_doubtful_series(case, context.visit))
    count = len(classification.lesions)
    several = [
        f"It has {count} separate lesions; {SUMMARY_FILENAME} has the largest, the report all."
    ]
    row = BatchRow(
        member,
        # The plots are in the report, and would fill the memory of a long run.
        tuple(replace(result, plots=(), pictures=()) for result in classification.results),
        case.patient.synthetic,
        identity=ScanIdentity.from_patient(case.patient),
        lesion_count=count,
        notes=(*classification.notes, *several * (count > 1), *doubts),
        detected=classification.detected,
    )
    return row, render_report_pdf(classification._loader, context.visit, options, progress)
