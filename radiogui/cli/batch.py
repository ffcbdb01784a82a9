"""Implement ``radiogui batch``: write a report per cohort member and a summary table."""

import argparse
from pathlib import Path

from radiogui.cli.output import CommandOutput, print_message, show_progress
from radiogui.cli.results import serialise_result
from radiogui.core.errors import InputError
from radiogui.core.questions import QUESTIONS
from radiogui.model.cohort.batch import run_batch
from radiogui.model.cohort.batch_summary import BatchRow
from radiogui.model.export.report_options import ReportOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cohort", type=Path, help="a CSV or xlsx table of patients")
    parser.add_argument("--question", required=True, choices=list(QUESTIONS))
    parser.add_argument("--out", required=True, type=Path, metavar="DIR")
    parser.add_argument("--method", help="only this one of the question's methods")
    parser.add_argument("--classifier", type=Path, metavar="FILE", help="instead of the library's")
    parser.add_argument("--paper", choices=("a4", "letter"), default="a4")
    parser.add_argument("--all-methods", action="store_true", help="report those with no evidence")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster to run on")


def run_command(args: argparse.Namespace) -> CommandOutput:
    batch = run_batch(
        args.cohort,
        args.question,
        args.out,
        args.method,
        args.classifier,
        ReportOptions(args.paper, include_unproven=args.all_methods),
        show_progress,
        args.scheduler,
    )
    failed = [record for record in batch.rows if record.failure]
    for message in (
        *batch.notes,
        *(f"{record.member.title}: {record.failure}" for record in failed),
    ):
        print_message(message)
    if not (reported_count := len(batch.rows) - len(failed)):
        raise InputError(f"No patient could be reported; {batch.summary_path} gives each reason.")
    return CommandOutput(
        {
            "n": reported_count,
            "failed": len(failed),
            "csv": str(batch.summary_path),
            "patients": [_serialise_record(record) for record in batch.rows],
        },
        f"Reported {reported_count} of {len(batch.rows)} patients. The "
        f"results are in {batch.summary_path}.",
    )


def _serialise_record(record: BatchRow) -> dict[str, object]:
    return {
        "patient": record.member.patient,
        "dicom_id": record.identity.id or None,
        "row": record.member.row,
        "lesion_count": record.lesion_count,
        "detected": record.detected,
        "results": [serialise_result(result) for result in record.results],
        "report": record.report and str(record.report),
        "failure": record.failure or None,
    }
