"""Implement ``radiogui inspect``: list the patients, studies and series at a path."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from radiogui.cli.output import CommandOutput, print_problems, show_progress
from radiogui.core.case import Case
from radiogui.core.records import Patient, Role, Series, format_person_name
from radiogui.core.text import replace_unprintable
from radiogui.model.case import headless_input
from radiogui.model.case.role_choices import is_in_use


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="a directory, zip or DICOMDIR, or a NIfTI file")


def run_command(args: argparse.Namespace) -> CommandOutput:
    catalogue = headless_input.read_catalogue(args.path, show_progress)
    print_problems(catalogue)
    payload = {
        "patients": [_serialise_patient(patient) for patient in catalogue.patients],
        "skipped": [{"path": file.path, "reason": file.reason} for file in catalogue.skipped],
    }
    lines = (
        line
        for n, patient in enumerate(catalogue.patients, 1)
        for line in _format_patient(n, patient)
    )
    # The terminal would otherwise interpret control characters in a header.
    return CommandOutput(payload, "\n".join(replace_unprintable(line).rstrip() for line in lines))


def _serialise_patient(patient: Patient) -> dict[str, object]:
    return {
        "id": patient.id,
        "name": patient.name,
        "birth_date": patient.birth_date and patient.birth_date.isoformat(),
        "sex": patient.sex,
        "synthetic": patient.synthetic,
        "studies": [
            {
                "uid": visit.uid,
                "date": visit.date and visit.date.isoformat(),
                "description": visit.description,
                "accession": visit.accession,
                "series": [
                    _serialise_series(series, is_in_use(Case(patient), visit, series))
                    for series in visit.series
                ],
            }
            for visit in patient.visits
        ],
    }


def _serialise_series(series: Series, in_use: bool) -> dict[str, object]:
    return {
        "number": series.number,
        "description": series.description,
        "role": series.role,
        "role_doubt": series.role_warning or None,
        "problems": list(series.problems),
        "in_use": in_use,
        "localizer": series.localizer,
        "shape": series.grid and list(series.grid.shape),
        "spacing_mm": series.grid and series.grid.spacing_mm.round(4).tolist(),
        "plane": series.grid and series.grid.plane,
        "b_values": list(series.b_values),
        "scanner": series.scanner,
        "uid": series.uid,
    }


def _format_patient(number: int, patient: Patient) -> Iterator[str]:
    name = format_person_name(patient.name) or "Unnamed"
    yield f"Patient {number}: {name}" + (
        f", ID {patient.id}" if patient.id not in ("", name) else ""
    )
    for n, visit in enumerate(patient.visits, 1):
        yield f"  Study {n}: " + ", ".join(
            dict.fromkeys(filter(None, (visit.label, visit.description)))
        )
        width = max(len(series.description) for series in visit.series)
        for series in visit.series:
            geometry = "cannot be placed"
            if grid := series.grid:
                spacing = " x ".join(f"{mm:.2g}" for mm in grid.spacing_mm)
                geometry = f"{grid.plane}, {' x '.join(map(str, grid.shape))} at {spacing} mm"
            if series.b_values:
                geometry += ", b " + " ".join(f"{b:g}" for b in series.b_values)
            has_alternatives = (
                series.role is not Role.OTHER
                and len(Case(patient).list_candidates(visit, series.role)) > 1
            )
            notes = (
                "  (in use)" if has_alternatives and is_in_use(Case(patient), visit, series) else ""
            )
            notes += "  (has problems)" if series.problems else ""
            notes += "  (check the role)" if series.role_warning else ""
            index = "" if series.number is None else series.number
            yield (
                f"    {index:>5}  {series.role:<5}  "
                f"{series.description:<{width}}  {geometry}{notes}"
            )
