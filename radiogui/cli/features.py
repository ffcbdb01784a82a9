"""Implement ``radiogui features``: compute one feature set for each lesion."""

import argparse

from radiogui.cli import options
from radiogui.cli.output import CommandOutput, print_message, show_progress
from radiogui.cli.results import format_lesion_heading, serialise_lesion
from radiogui.core.errors import InputError
from radiogui.model.api import extract_features
from radiogui.model.classification.features import FEATURE_SET_NAMES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_study_arguments(parser)
    options.add_mask_arguments(parser)
    parser.add_argument("--set", required=True, type=str.lower, choices=FEATURE_SET_NAMES)
    parser.add_argument(
        "--bin-width",
        type=float,
        metavar="W",
        help="for ibsi, in the image's units (default: 32 bins)",
    )
    parser.add_argument(
        "--image",
        type=str.lower,
        help="for ibsi, a role or series number (default: the series the mask lies on)",
    )


def run_command(args: argparse.Namespace) -> CommandOutput:
    if args.set != "ibsi" and (args.image or args.bin_width is not None):
        raise InputError(f"--bin-width and --image are for the ibsi set; {args.set} has its own.")
    study = options.open_study(args)
    extracted = extract_features(
        study, args.set, image=args.image, bin_width=args.bin_width, progress=show_progress
    )
    lesions, lines = [], ["# Synthetic patient"] * study.synthetic
    for lesion in extracted:
        lesions.append(
            serialise_lesion(lesion) | {"features": lesion.features, "notes": lesion.notes}
        )
        lines += [f"# {format_lesion_heading(lesion)}"] if len(extracted) > 1 else []
        lines += [f"{name}\t{value:.8g}" for name, value in lesion.features.items()]
    for note in dict.fromkeys(note for lesion in extracted for note in lesion.notes):
        print_message(note)
    largest = {key: lesions[0][key] for key in ("features", "notes")}
    return CommandOutput(
        {"set": args.set, **largest, "synthetic": study.synthetic, "lesions": lesions},
        "\n".join(lines),
    )
