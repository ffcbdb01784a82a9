"""Write the summary table of a batch."""

from dataclasses import dataclass, field
from pathlib import Path

from radiogui.core.cohort import CohortMember
from radiogui.core.questions import QUESTIONS
from radiogui.core.results import Result
from radiogui.io.tables.writer import write_csv
from radiogui.model.cohort.identity import ScanIdentity

_FIRST_COLUMNS = ("patient", "label", "method", "evidence", "verdict")


@dataclass(frozen=True)
class BatchRow:
    """One member's results, best evidence first, or its failure message."""

    member: CohortMember
    results: tuple[Result, ...] = ()
    synthetic: bool = False
    report: Path | None = None
    failure: str = ""
    identity: ScanIdentity = field(default_factory=ScanIdentity)
    lesion_count: int = 0  # `results` are those of the largest
    notes: tuple[str, ...] = ()
    detected: bool = False  # its ROIs are automatic and unreviewed


def is_summary(path: Path) -> bool:
    """Return whether the file at `path` starts with the columns of a batch summary."""
    with path.open("rb") as file:
        return ",".join(_FIRST_COLUMNS).encode() in file.readline(100)


def write_summary(rows: list[BatchRow], question: str, path: Path) -> None:
    """Write one row per member: the result with the best evidence, then every verdict."""
    verdicts = QUESTIONS[question].verdicts
    methods = dict.fromkeys(result.method for row in rows for result in row.results)
    columns = [*_FIRST_COLUMNS, *(f"probability_{verdict}" for verdict in verdicts), "reason"]
    columns += ["synthetic", "report", "failure", "dicom_id", "lesion_count"]
    columns += [f"{method}_{part}" for method in methods for part in ("evidence", "verdict")]
    columns += ["rois"] * any(row.detected for row in rows)
    write_csv(
        path,
        columns,
        ([cells.get(name, "") for name in columns] for cells in map(_format_cells, rows)),
    )


def _format_cells(row: BatchRow) -> dict[str, str]:
    cells = {"patient": row.member.patient, "label": row.member.label, "failure": row.failure}
    cells["dicom_id"] = row.identity.id
    if not (row.results or row.detected):
        return cells
    cells["report"] = row.report.name if row.report else ""
    cells["lesion_count"] = str(row.lesion_count)
    cells["synthetic"] = "yes" if row.synthetic else "no"
    cells["rois"] = "automatic, unreviewed" * row.detected
    if not row.results:
        return cells | {"verdict": "none", "reason": " ".join(row.notes)}
    best = row.results[0]
    cells |= {"method": best.method, "evidence": best.evidence, "verdict": best.verdict}
    cells["reason"] = best.reason
    cells |= {f"probability_{v}": f"{p:.4f}" for v, p in (best.probabilities or {}).items()}
    for result in row.results:
        cells |= {f"{result.method}_evidence": result.evidence}
        cells |= {f"{result.method}_verdict": result.verdict}
    return cells
