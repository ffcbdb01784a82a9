"""Implement ``radiogui convert``: write each usable series as NIfTI."""

import argparse
from dataclasses import replace
from pathlib import Path

from radiogui.cli.output import CommandOutput, print_message, print_problems, show_progress
from radiogui.core.errors import InputError
from radiogui.model.case import headless_input
from radiogui.model.export.nifti_conversion import convert_patients


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="a directory, zip or DICOMDIR, or a NIfTI file")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--maps", action="store_true", help="add FA and MD from each tensor, and rCBV from raw DSC"
    )
    parser.add_argument(
        "--no-motion-correction", action="store_true", help="fit the volumes as they were acquired"
    )
    parser.add_argument("--brain", action="store_true", help="add a brain mask to T1, T2 and FLAIR")
    parser.add_argument("--patient", help="ID, name, or place in the list (default: all)")
    parser.add_argument("--study", help="date, description, or place from 1 (default: all)")


def run_command(args: argparse.Namespace) -> CommandOutput:
    catalogue = headless_input.read_catalogue(args.path, show_progress)
    patients = catalogue.patients
    if args.patient or args.study:
        patients = (headless_input.select_patient(catalogue, args.patient),)
    if args.study:
        patients = (
            replace(patients[0], visits=(headless_input.select_visit(patients[0], args.study),)),
        )
    print_problems(replace(catalogue, patients=patients))
    written, skipped = [], []
    correct_motion = not args.no_motion_correction
    for conversion in convert_patients(
        patients, args.out, args.maps, correct_motion, show_progress, args.brain
    ):
        series = {"number": conversion.series.number, "description": conversion.series.description}
        record = series | {
            "role": conversion.series.role,
            "problems": list(conversion.series.problems),
        }
        written += [record | {"path": str(file)} for file in conversion.files]
        if conversion.skip_reason:
            print_message(
                f"{conversion.series.label}: "
                f"{'No maps' if conversion.files else 'Not written'}. {conversion.skip_reason}"
            )
            skipped.append(series | {"reason": conversion.skip_reason})
    if not written:
        raise InputError(f"No series in {args.path} can be converted.")
    text = "\n".join(str(file["path"]) for file in written)
    return CommandOutput({"written": written, "left_out": skipped}, text)
