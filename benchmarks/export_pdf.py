"""Time the PDF export of the demo patient's third visit, with every question answered."""

import shutil

from benchmarks.timing import SCRATCH_DIRECTORY, BenchmarkResult, make_timed, time_interleaved
from radiogui.core.case import Opinion
from radiogui.model.case import headless_input
from radiogui.model.classification.classification import classify_lesion, with_findings
from radiogui.model.export.pdf_report import export_pdf
from radiogui.model.phantoms import write_patient

BUDGET_S = 2


def run() -> list[BenchmarkResult]:
    directory = SCRATCH_DIRECTORY / "export-pdf"
    shutil.rmtree(directory, ignore_errors=True)
    truth = write_patient("brain", directory)
    patient = headless_input.select_patient(headless_input.read_catalogue(directory / "dicom"))
    loader, lesion = headless_input.create_loader(patient, truth.history)
    case = loader.case
    for visit, visit_truth in zip(patient.visits, truth.visits, strict=True):
        for kind, mask in visit_truth.rois.items():
            case = case.with_roi(lesion, visit, kind, mask)
    latest = patient.visits[-1]
    for question in ("psp-ttp", "necrosis"):
        findings = classify_lesion(loader.with_case(case), lesion, latest, question)
        case = with_findings(case, lesion, latest, findings)
    drafts = iter(range(100))

    def export_report() -> None:
        # Another impression each time, so that the typesetter cannot reuse its last layout.
        edited = case.with_entry("opinions", latest.uid, Opinion(f"Draft {next(drafts)}."))
        export_pdf(loader.with_case(edited), latest, directory / "report.pdf")

    first_s = make_timed(export_report)()
    (repeat_s,) = time_interleaved(make_timed(export_report))
    return [
        BenchmarkResult(
            "Export the PDF, measuring three visits first", first_s, "budget", BUDGET_S, 1
        ),
        BenchmarkResult("Export the PDF again", repeat_s, "budget", BUDGET_S, 1),
    ]
