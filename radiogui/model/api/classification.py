"""The main path: load, register, detect or segment, extract, predict, report."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from numpy.typing import ArrayLike

from radiogui.core.case import Opinion
from radiogui.core.errors import InputError, RadioguiError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.questions import QUESTIONS
from radiogui.core.records import Visit
from radiogui.core.results import Result
from radiogui.model.api.study import (
    LesionSummary,
    LoadedStudy,
    StrPath,
    load_study,
    parse_seed,
    require_choice,
    summarise_lesion,
)
from radiogui.model.case.headless import detect_missing_lesions, segment_missing_rois
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.review_text import (
    UNREVIEWED_CAVEAT,
    describe_missing_core,
    get_review_statuses,
)
from radiogui.model.classification.classification import (
    classify_lesion,
    load_compatible_classifier,
    select_methods,
    with_findings,
)
from radiogui.model.export.pdf_report import export_pdf
from radiogui.model.export.report_options import ReportOptions


@dataclass(frozen=True)
class LesionClassification(LesionSummary):
    results: tuple[Result, ...]  # one per method, best evidence first
    automatic_rois: dict[str, str]  # the review status of each detected ROI, by kind


@dataclass(frozen=True, repr=False)
class Classification:
    lesions: tuple[LesionClassification, ...]  # largest first
    notes: tuple[str, ...]  # why a lesion was not segmented or not classified
    _loader: CaseLoader = field(compare=False)  # with the ROIs and findings
    _visit: Visit = field(compare=False)

    @property
    def results(self) -> tuple[Result, ...]:
        """The results of the largest lesion; empty if detection found no core."""
        return self.lesions[0].results if self.lesions else ()

    @property
    def detected(self) -> bool:
        """Whether the lesions were detected automatically, with no mask or seed."""
        return self._visit.uid in self._loader.case.detections

    def __repr__(self) -> str:
        lines = [
            f"{lesion.name}, {result.method}: {result.headline} (evidence: {result.evidence})"
            for lesion in self.lesions
            for result in lesion.results
        ]
        return "\n  ".join(["<Classification", *lines, *self.notes]) + ">"


def classify_lesions(
    study: LoadedStudy | StrPath,
    question: str,
    *,
    point: ArrayLike | None = None,
    line: ArrayLike | None = None,
    method: str | None = None,
    classifier: StrPath | None = None,
    report: StrPath | None = None,
    progress: Progress = ignore_progress,
) -> Classification:
    """Answer `question` for each lesion in the study's core mask, or for the one at a seed.

    With neither, the lesions of a head are detected first, and are reported as unreviewed.
    A failure is raised for the largest lesion, and becomes a note for a smaller one.

    Args:
        study: a loaded study, or a path for `load_study`.
        question: such as `gbm-met`, `psp-ttp`, `necrosis` or `sarcoma-necrosis`.
        point, line: a point in the lesion or a line across its core, in LPS mm.
        method: run only this one of the question's methods.
        classifier: a classifier file to use instead of the library's.
        report: where to write a draft PDF; `write_report` has more options.
    """
    from radiogui.model.case.lesion_split import list_lesions_by_volume, split_lesions

    require_choice("question", question, list(QUESTIONS))
    requirements = [candidate.requirements for candidate in select_methods(question, method)]
    trained_classifier = (
        load_compatible_classifier(Path(classifier), question, method) if classifier else None
    )
    seed = parse_seed(point, line)

    # Load.
    if not isinstance(study, LoadedStudy):
        study = load_study(study, progress=progress)

    # Register the visits, to pair their lesions. A series is registered when it is first used.
    context = study._split_lesions(QUESTIONS[question].intracranial, progress)

    # Detect, if the caller gave no lesion.
    if not seed and QUESTIONS[question].intracranial:
        context = detect_missing_lesions(context, progress)
    loader, visit, notes = context.loader, context.visit, list(context.notes)
    if seed and loader.case.find_roi(context.lesion, visit, RoiKind.CORE):
        raise InputError("The study has a core mask, so point and line must be omitted.")

    # Segment the ROIs that the methods require and the caller did not give.
    kinds = {kind for method_requirements in requirements for kind in method_requirements.rois}
    lesions = list_lesions_by_volume(loader, visit) or [context.lesion]
    if reason := describe_missing_core(loader.case, visit):
        lesions, notes = [], [reason]
    for lesion in lesions if kinds else ():
        try:
            loader = segment_missing_rois(
                loader, lesion, visit, seed, kinds, scale_progress(progress, 0, 0.3)
            )
        except RadioguiError as error:
            if lesion == lesions[0] and not any(
                method_requirements.location for method_requirements in requirements
            ):
                raise
            notes.append(f"{loader.case.lesions[lesion].name} was not outlined. {error}")
    loader = split_lesions(loader)
    lesions = list_lesions_by_volume(loader, visit) or lesions

    # Extract features and predict, as the window's Classify button does for one lesion.
    classified, location = [], seed.location if seed else None
    for index, lesion in enumerate(lesions):
        step_progress = scale_progress(
            scale_progress(progress, 0.3, 1), index / len(lesions), (index + 1) / len(lesions)
        )
        summary, findings = summarise_lesion(loader, lesion, visit), []
        try:
            findings = classify_lesion(
                loader, lesion, visit, question, method, trained_classifier, step_progress, location
            )
        except RadioguiError as error:
            if index == 0:
                raise
            notes.append(f"{summary.name} was not classified. {error}")
        loader = loader.with_case(with_findings(loader.case, lesion, visit, findings))
        results = tuple(finding.result for finding in findings)
        statuses = get_review_statuses(loader.case, lesion, visit)
        if statuses:
            results = tuple(replace(r, caveats=(UNREVIEWED_CAVEAT, *r.caveats)) for r in results)
        automatic_rois = {kind.value: status.value for kind, status in statuses.items()}
        classified.append(
            LesionClassification(**vars(summary), results=results, automatic_rois=automatic_rois)
        )
    classification = Classification(tuple(classified), tuple(notes), loader, visit)

    # Report.
    if report:
        write_report(classification, report, progress=progress)
    return classification


def write_report(
    classification: Classification,
    path: StrPath | None = None,
    *,
    dicom_directory: StrPath | None = None,
    impression: str = "",
    reader: str = "",
    paper: Literal["a4", "letter"] = "a4",
    final: bool = False,
    teaching: bool = False,
    all_methods: bool = False,
    progress: Progress = ignore_progress,
) -> list[Path]:
    """Write the PDF to `path`, DICOM SEG, SR and PDF to `dicom_directory`, or both.

    Args:
        final: omit the draft mark; requires `reader`.
        teaching: omit the patient's identifiers; incompatible with `dicom_directory`.
        all_methods: also report the methods that have no evidence.

    Returns:
        The files written.
    """
    from radiogui.model.export.dicom_objects import (
        check_dicom_exportable,
        export_dicom,
        export_dicom_report,
    )
    from radiogui.model.export.final_reports import require_reader_name

    require_choice("paper", paper, ("a4", "letter"))
    loader, visit = classification._loader, classification._visit
    options = ReportOptions(paper, final, teaching, all_methods)
    opinion = Opinion(impression, reader)
    if final:
        require_reader_name(opinion)
    if dicom_directory and (reason := check_dicom_exportable(loader, visit, options)):
        raise InputError(reason)
    loader = loader.with_case(loader.case.with_entry("opinions", visit.uid, opinion))
    if not path:
        if not dicom_directory:
            raise InputError("Give path, dicom_directory or both.")
        return export_dicom_report(loader, visit, Path(dicom_directory), options, progress)
    export_pdf(loader, visit, pdf := Path(path), options, progress)
    if not dicom_directory:
        return [pdf]
    return [pdf, *export_dicom(loader, visit, Path(dicom_directory), pdf, progress)]
