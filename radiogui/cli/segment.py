"""Implement ``radiogui segment``: segment a lesion from a point or line; write its mask."""

import argparse
from pathlib import Path

from radiogui.cli.options import add_seed_arguments, add_study_arguments, mm, open_study
from radiogui.cli.output import CommandOutput, print_message, show_progress
from radiogui.cli.results import format_lesion_heading, serialise_lesion
from radiogui.model.api.segmentation import TARGETS, segment_lesion, write_mask


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_arguments(parser)
    add_seed_arguments(parser)
    parser.add_argument("--target", choices=TARGETS, default="core", help="default: core")
    for option, side in (("--include", "inside"), ("--exclude", "outside")):
        parser.add_argument(
            option,
            nargs=3,
            type=mm,
            action="append",
            default=[],
            metavar=("X", "Y", "Z"),
            help=f"a point that belongs {side} the target; may be repeated",
        )
    parser.add_argument("--out", type=Path, required=True, metavar="MASK", help=".nii or .nii.gz")


def run_command(args: argparse.Namespace) -> CommandOutput:
    segmentation = segment_lesion(
        open_study(args),
        point=args.point,
        line=args.line,
        target=args.target,
        include=args.include,
        exclude=args.exclude,
        progress=show_progress,
    )
    for note in segmentation.notes:
        print_message(note)
    write_mask(segmentation, args.out)
    volume_ml, lesions = segmentation.mask.volume_ml, segmentation.lesions
    payload = {"target": args.target, "volume_ml": volume_ml, "out": str(args.out)}
    if segmentation.spectrum is not None:
        payload["spectrum"] = segmentation.spectrum
    if lesions:
        payload["lesions"] = [serialise_lesion(lesion) for lesion in lesions]
    lines = [f"Wrote the {args.target} ROI, {volume_ml:.1f} mL, to {args.out}"]
    lines += map(format_lesion_heading, lesions if len(lesions) > 1 else ())
    return CommandOutput(payload, "\n".join(lines))
