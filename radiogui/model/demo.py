"""Write the built-in synthetic patients as DICOM on first use, and open them."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock

from radiogui import __version__
from radiogui.core.diameters import Line
from radiogui.core.history import History
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Patient, Visit
from radiogui.core.results import Result
from radiogui.io.atomic_write import write_atomically
from radiogui.io.directories import get_user_directory
from radiogui.model.api import LoadedStudy, classify_lesions, write_report
from radiogui.model.case import headless_input
from radiogui.model.phantoms import PHANTOM_FACTORIES, write_patient

_IMPRESSION = "Demonstration on a synthetic patient. A reader's own impression goes here."


@dataclass(frozen=True)
class DemoCase:
    directory: Path
    patient: Patient
    history: History
    question: str  # the first question that the phantom supports
    visit: Visit  # the visit for that question
    strokes: Mapping[str, Line]  # across the lesion, by visit


def open_demo(name: str = "brain", progress: Progress = ignore_progress) -> DemoCase:
    directory = get_user_directory("demo") / f"{name}-{__version__}"
    strokes_path = directory / "strokes.json"  # written last, so it marks a complete directory
    with FileLock(directory.with_name(f"{name}.lock")):
        if not strokes_path.exists():
            shutil.rmtree(directory, ignore_errors=True)
            truth = write_patient(name, directory, progress=scale_progress(progress, 0, 0.9))
            with write_atomically(strokes_path) as temporary_path:
                temporary_path.write_bytes(
                    msgspec.json.encode([demo_visit.stroke for demo_visit in truth.visits])
                )
    patient = headless_input.select_patient(headless_input.read_catalogue(directory / "dicom"))
    phantom = PHANTOM_FACTORIES[name]()
    question, visit_index = next(iter(phantom.question_visits.items()))
    lines = msgspec.json.decode(strokes_path.read_bytes(), type=list[Line])
    strokes = {
        demo_visit.uid: line for demo_visit, line in zip(patient.visits, lines, strict=False)
    }
    return DemoCase(
        directory / "dicom",
        patient,
        phantom.history,
        question,
        patient.visits[visit_index],
        strokes,
    )


def write_demo_report(path: Path, progress: Progress = ignore_progress) -> tuple[Result, ...]:
    """Classify the brain patient from one stroke, and write its report to `path`."""
    demo = open_demo(progress=scale_progress(progress, 0, 0.4))
    study = LoadedStudy(
        headless_input.LesionContext(
            *headless_input.create_loader(demo.patient, demo.history), demo.visit
        )
    )
    stroke = demo.strokes[demo.visit.uid]
    classification = classify_lesions(
        study,
        demo.question,
        line=(stroke.start, stroke.end),
        progress=scale_progress(progress, 0.4, 1),
    )
    write_report(classification, path, impression=_IMPRESSION, progress=progress)
    return classification.results


def get_default_report_path() -> Path:
    return get_user_directory("demo") / "demo-report.pdf"
