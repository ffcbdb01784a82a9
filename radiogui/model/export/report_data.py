"""Collect the plain data that a report prints, excluding stale results."""

import datetime as dt
from dataclasses import replace
from itertools import groupby

from radiogui.analysis.methods.registry import METHODS
from radiogui.core import case as saved
from radiogui.core.case import Case, FindingKey
from radiogui.core.errors import InputError
from radiogui.core.progress import Progress, scale_progress
from radiogui.core.questions import QUESTIONS
from radiogui.core.records import Role, Series, Visit, format_person_name
from radiogui.core.results import Evidence
from radiogui.model.case.lesion_split import split_lesions
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.review_text import describe_empty_detection, describe_unreviewed
from radiogui.model.case.role_choices import get_open_doubt
from radiogui.model.case.staleness import get_current_findings, get_stale_findings
from radiogui.model.classification.classification import find_conflicting_findings
from radiogui.model.export.final_reports import require_reader_name
from radiogui.model.export.lesion_report_data import (
    build_lesion_report,
    build_response,
    find_comparison_prior,
)
from radiogui.model.export.report_options import ReportOptions
from radiogui.model.followup.course import assess_follow_up
from radiogui.model.followup.timeline import list_visits
from radiogui.report.data import Reading, ReportedFinding, ReportedIdentity, ReportedSeries
from radiogui.report.teaching_copy import deidentify_reading

MAX_IMPRESSION_LENGTH = 100_000  # characters, about twenty pages


def build_report_data(
    loader: CaseLoader, visit: Visit, options: ReportOptions, progress: Progress
) -> Reading:
    """Collect the content of the report of `visit`, with its cores split into lesions.

    Raise `InputError` if `options.final` is set and no reader is named.
    """
    if options.final:
        require_reader_name(loader.case.get_opinion(visit))
    loader = split_lesions(loader)
    if not options.teaching:
        return _collect_report_data(loader, visit, options, progress)
    visits, numbered_case = loader.case.patient.visits, _replace_names_with_numbers(loader.case)
    numbered_visit = numbered_case.patient.visits[visits.index(visit)]
    report_data = _collect_report_data(
        loader.with_case(numbered_case), numbered_visit, options, progress
    )
    first_day = next(
        (other_visit.date for other_visit in list_visits(numbered_case) if other_visit.date), None
    )
    return deidentify_reading(report_data, _collect_identifying_texts(loader.case), first_day)


def _collect_report_data(
    loader: CaseLoader, visit: Visit, options: ReportOptions, progress: Progress
) -> Reading:
    case, patient = loader.case, loader.case.patient
    opinion = case.get_opinion(visit)
    if len(opinion.impression) > MAX_IMPRESSION_LENGTH:
        raise InputError(
            f"The impression has {len(opinion.impression):,} characters, "
            f"and a report holds at most {MAX_IMPRESSION_LENGTH:,}."
        )

    def filter_reportable(
        findings: dict[FindingKey, saved.Finding],
    ) -> dict[FindingKey, saved.Finding]:
        include_all = options.include_unproven
        return {
            k: f for k, f in findings.items() if include_all or f.result.evidence != Evidence.NONE
        }

    current = filter_reportable(get_current_findings(loader, visit))
    stale = filter_reportable(get_stale_findings(loader, visit))
    conflicting = find_conflicting_findings(current)
    current = {key: finding for key, finding in current.items() if key not in conflicting}
    omitted = dict.fromkeys(stale, "its inputs have changed since it was computed")
    omitted |= dict.fromkeys(conflicting, "another result assumes a different history")
    assessment = assess_follow_up(loader, visit, scale_progress(progress, 0, 0.7))
    lesions, compared_uids = [], set()
    for index, track in enumerate(assessment.tracks):
        progress(0.7 + 0.2 * index / len(assessment.tracks), "Choosing the key images")
        lesion_findings = [
            _build_report_finding(case, item)
            for key, item in current.items()
            if key.lesion == track.lesion
        ]
        lesions.append(
            build_lesion_report(loader, assessment, track, lesion_findings, options.teaching)
        )
        compared_uids |= {entry.visit.uid for entry in track.entries if entry.size}
        if lesions[-1].images and (prior := find_comparison_prior(track)):
            compared_uids.add(prior.uid)
    classified = filter(
        None, (case.locate_series(uid) for item in current.values() for uid in item.series)
    )
    compared_uids |= {used_visit.uid for used_visit, _ in classified}
    earlier = [item for item in assessment.visits[:-1] if item.uid in compared_uids]
    series = [
        (used_visit, item)
        for used_visit in (visit, *earlier[::-1])
        for item in _list_series_in_use(case, used_visit)
    ]
    notes = [describe_unreviewed(case, assessment.visits), describe_empty_detection(case, visit)]
    notes += [
        f"Left out: the result of “{METHODS[key.method].title}” for "
        f"{case.lesions[key.lesion].name} ({QUESTIONS[key.question].short_title}), "
        f"as {reason}."
        for key, reason in omitted.items()
    ]
    progress(0.9, "Setting the pages")
    return Reading(
        ReportedIdentity(
            patient.name,
            patient.id,
            patient.birth_date,
            patient.sex,
            visit.accession,
            visit.facility,
        ),
        visit.date,
        visit.description,
        patient.synthetic,
        options.final,
        case.history,
        tuple(dict.fromkeys(item.scanner for _, item in series if item.scanner)),
        tuple(
            _describe_series(loader, used_visit, item, used_visit is visit)
            for used_visit, item in series
        ),
        tuple(item.label for item in earlier),
        tuple(lesions),
        build_response(assessment),
        tuple(filter(None, notes)),
        opinion,
        dt.datetime.now(),
    )


def _build_report_finding(case: Case, finding: saved.Finding) -> ReportedFinding:
    method = METHODS[finding.result.method]
    located = filter(None, map(case.locate_series, finding.series))
    by_visit = groupby(located, lambda location: location[0].label)
    series = tuple(
        f"{visit_label}: {'; '.join(s.label for _, s in locations)}"
        for visit_label, locations in by_visit
    )
    return ReportedFinding(finding.result, method.title, method.citation, series)


def _list_series_in_use(case: Case, visit: Visit) -> list[Series]:
    reference = case.find_reference_series(visit)
    candidates = (case.find_series(visit, role) for role in Role)
    return [s for s in candidates if s and (s is reference or case.get_role(s) is not Role.OTHER)]


def _describe_series(
    loader: CaseLoader, visit: Visit, series: Series, is_current: bool
) -> ReportedSeries:
    assert series.grid
    problems = [*series.problems, loader.check_readable(series) if is_current else ""]
    problems.append(get_open_doubt(loader.case, series))
    alignment = loader.peek_alignment(loader.get_series_pair(visit, series))
    geometry = " × ".join(f"{round(mm, 2):g}" for mm in series.grid.spacing_mm)
    manual_note = ", aligned by the reader" if alignment and alignment.manual else ""
    return ReportedSeries(
        loader.case.get_role(series).label,
        visit.label,
        series.label,
        f"{series.grid.plane}, {geometry} mm{manual_note}",
        tuple(filter(None, (*problems, alignment.failure if alignment else ""))),
    )


def _replace_names_with_numbers(case: Case) -> Case:
    """Replace lesion names and visit descriptions, which are free text, with numbers."""
    visits = (replace(v, description=f"visit {n}") for n, v in enumerate(case.patient.visits, 1))
    return replace(
        case,
        patient=replace(case.patient, visits=tuple(visits)),
        visit_records={k: replace(v, description="") for k, v in case.visit_records.items()},
        lesions={k: replace(v, name=f"Lesion {v.number}") for k, v in case.lesions.items()},
    )


def _collect_identifying_texts(case: Case) -> set[str]:
    patient = case.patient
    texts = {patient.name, format_person_name(patient.name), case.history.primary_site}
    texts |= {patient.id} if len(patient.id) > 3 else set()  # a shorter ID matches any number
    for visit in patient.visits:
        texts |= {visit.facility, "" if visit.date else visit.label}
        texts |= {
            text
            for series in visit.series
            for text in (series.label, series.role_warning, *series.problems)
        }
    return texts
