"""Implement ``radiogui register``: compute the rigid transform between two images."""

import argparse
from pathlib import Path

from radiogui.cli.output import CommandOutput, print_problems, show_progress
from radiogui.core.records import Series
from radiogui.model.case import headless_input
from radiogui.model.image_registration import register_series, select_series

_SIDES = ("fixed", "moving")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for side in _SIDES:
        parser.add_argument(side, type=Path, help="a directory, zip or DICOMDIR, or a NIfTI file")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.tfm", help="for ITK")
    parser.add_argument("--patient", help="ID, name, or place in the list, if there are several")
    for side in _SIDES:
        parser.add_argument(f"--{side}-study", metavar="STUDY", help="default: the latest")
        parser.add_argument(
            f"--{side}-series", metavar="SERIES", help="number or role (default: T1c, then T1...)"
        )


def run_command(args: argparse.Namespace) -> CommandOutput:
    fixed, moving = (_select_series(args, side) for side in _SIDES)
    registration = register_series(fixed, moving, args.out, show_progress)
    return CommandOutput(
        {
            "out": str(args.out),
            "fixed": fixed.label,
            "moving": moving.label,
            "fixed_to_moving": registration.fixed_to_moving.tolist(),
            "shift_mm": registration.translation_mm,
            "turn_degrees": registration.rotation_degrees,
        },
        f"Fixed:  {fixed.label}\nMoving: {moving.label}\n"
        f"Shifted {registration.translation_mm:.1f} mm and turned "
        f"{registration.rotation_degrees:.1f} degrees. "
        f"Wrote {args.out}.",
    )


def _select_series(args: argparse.Namespace, side: str) -> Series:
    catalogue = headless_input.read_catalogue(getattr(args, side), show_progress)
    patient = headless_input.select_patient(
        catalogue, args.patient if catalogue.patients[1:] else None
    )
    if side == "fixed" or args.moving != args.fixed:
        print_problems(catalogue, patient)
    visit = headless_input.select_visit(patient, getattr(args, f"{side}_study"))
    return select_series(patient, visit, getattr(args, f"{side}_series"))
