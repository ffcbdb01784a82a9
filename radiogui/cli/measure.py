"""Implement ``radiogui measure``: report lesion size, side and, across visits, response."""

import argparse
from dataclasses import asdict

from radiogui.cli.options import add_mask_arguments, add_study_arguments, open_study
from radiogui.cli.output import CommandOutput, print_message, show_progress
from radiogui.core.errors import InputError
from radiogui.model.api import measure_lesions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_arguments(parser)
    add_mask_arguments(parser, required=False)
    parser.add_argument(
        "--enhancing",
        action="append",
        default=[],
        metavar="MASK",
        help="the enhancing ROI, one per visit (default: found on the T1c)",
    )
    parser.add_argument("--baseline", metavar="STUDY", help="default: as the criteria propose")
    parser.add_argument("--by-volume", action="store_true", help="RANO 2.0 on volumes")
    signs = parser.add_argument_group("the reader's findings at the study being measured")
    signs.add_argument(
        "--non-target-growth",
        choices=("unequivocal", "equivocal"),
        help="progression, or stable disease at best",
    )
    signs.add_argument("--clinical-decline", action="store_true", help="this is progression")
    signs.add_argument("--new-enhancement", action="store_true", help="in a non-enhancing glioma")
    signs.add_argument("--pathology-tumour", action="store_true", help="pathology shows tumour")


def run_command(args: argparse.Namespace) -> CommandOutput:
    if not (args.core or args.whole):
        raise InputError("Give --core MASK, or for a non-enhancing glioma --whole MASK.")
    measured = measure_lesions(
        open_study(args),
        baseline=args.baseline,
        by_volume=args.by_volume,
        non_target_growth=args.non_target_growth,
        clinical_decline=args.clinical_decline,
        new_enhancement=args.new_enhancement,
        pathology_tumour=args.pathology_tumour,
        progress=show_progress,
    )
    for note in dict.fromkeys(note for lesion in measured.lesions for note in lesion.notes):
        print_message(note)
    lesions = [asdict(lesion) for lesion in measured.lesions]
    lines = [lesion.pop("text") for lesion in lesions]
    if not measured.response:
        return CommandOutput({"lesions": lesions}, "\n".join(lines))
    response = asdict(measured.response)
    lines.append(response.pop("text"))
    if measured.response.question is not None:
        lines.append("  Answer with --non-target-growth unequivocal or equivocal.")
    return CommandOutput({"lesions": lesions, "response": response}, "\n".join(lines))
