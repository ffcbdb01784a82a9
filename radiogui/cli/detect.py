"""Find and outline every lesion of a head, with no seed, and write a label map.

The labels are 1 for non-enhancing core, 2 for oedema, 4 for enhancing core and 5 for cavity.
"""

import argparse
from pathlib import Path

from radiogui.cli.options import add_study_arguments, open_study
from radiogui.cli.output import CommandOutput, show_progress
from radiogui.model.api.detection import detect_lesions, write_labels
from radiogui.model.case.review_text import SENSITIVITY_CAVEAT

_JSON_KEYS = ("volume_ml", "longest_mm", "centre", "confidence", "region")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="LABELS", help=".nii or .nii.gz")


def run_command(args: argparse.Namespace) -> CommandOutput:
    detections = detect_lesions(open_study(args), progress=show_progress)
    write_labels(detections, args.out)
    lines = [
        f"Lesion {number}: {lesion.region} {lesion.volume_ml:.2f} mL, {lesion.longest_mm:.0f} mm, "
        f"at {' '.join(f'{coordinate:.0f}' for coordinate in lesion.centre)} (LPS mm), "
        f"confidence {lesion.confidence:.2f}"
        for number, lesion in enumerate(detections.lesions, 1)
    ] or ["No lesion was detected.", SENSITIVITY_CAVEAT]
    lesions = [{key: getattr(lesion, key) for key in _JSON_KEYS} for lesion in detections.lesions]
    return CommandOutput(
        {"lesions": lesions, "out": str(args.out)},
        "\n".join([*lines, f"Wrote the label map to {args.out}"]),
    )
