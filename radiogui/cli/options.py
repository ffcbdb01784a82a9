"""Define the arguments shared by several commands, and load the study they select."""

import argparse
import math
from pathlib import Path

from radiogui.cli.output import print_message, show_progress
from radiogui.core.method_input import RoiKind
from radiogui.model.api import LoadedStudy, load_study


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="a directory, zip or DICOMDIR, or a NIfTI file")
    parser.add_argument("--patient", help="ID, name, or place in the list, if there are several")
    parser.add_argument("--study", help="date, description, or place from 1 (default: the latest)")
    parser.add_argument(
        "--role",
        action="append",
        default=[],
        metavar="SERIES=ROLE",
        help="give a series of the study, by number or description, a role; repeatable",
    )
    parser.add_argument("--history", type=Path, metavar="FILE", help="the patient's history")


def add_mask_arguments(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """Add ``--core``, ``--whole`` and ``--cavity``, each repeated per visit, oldest first."""
    for kind in (RoiKind.CORE, RoiKind.WHOLE, RoiKind.CAVITY):
        parser.add_argument(
            f"--{kind}",
            action="append",
            default=[],
            required=required and kind is RoiKind.CORE,
            metavar="MASK",
            help=f"the {kind} ROI: FILE, FILE:1,4 or FILE:GTV; one per visit, oldest first",
        )


def add_seed_arguments(parser: argparse.ArgumentParser, required: bool = True) -> None:
    group = parser.add_mutually_exclusive_group(required=required)
    xyz = ("X", "Y", "Z")
    group.add_argument("--point", nargs=3, type=mm, metavar=xyz, help="in the lesion, LPS mm")
    group.add_argument("--line", nargs=6, type=mm, metavar=xyz * 2, help="across the core")


def mm(text: str) -> float:
    """Parse a finite coordinate. argparse prints this function's name in its error message."""
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def open_study(args: argparse.Namespace) -> LoadedStudy:
    """Load the study and masks given by ``add_study_arguments`` and ``add_mask_arguments``."""
    study = load_study(
        args.path,
        patient=args.patient,
        study=args.study,
        roles=args.role,
        history=args.history,
        warn=print_message,
        progress=show_progress,
    )
    return study.with_masks(**{kind.value: getattr(args, kind, []) for kind in RoiKind})
