"""Implement ``radiogui phantom``: write a synthetic patient or a labelled cohort."""

import argparse
from pathlib import Path
from typing import Any

from radiogui.cli.output import CommandOutput, show_progress
from radiogui.core.errors import InputError
from radiogui.model import phantoms

_COHORT_DEFAULTS: dict[str, Any] = {"patients": 40, "overlap": phantoms.DEFAULT_OVERLAP, "seed": 0}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    targets = [*phantoms.PHANTOM_FACTORIES, *phantoms.COHORT_QUESTIONS]
    parser.add_argument("what", choices=targets, help="a patient, or the question of a cohort")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="new or empty")
    parser.add_argument("--coarse", action="store_true", help="larger voxels: quicker, smaller")
    for name, help_text in (
        ("patients", "how many, half with each verdict"),
        ("overlap", "from 0, classes far apart, to 1, no difference at all"),
        ("seed", "another seed gives other patients"),
    ):
        default = _COHORT_DEFAULTS[name]
        parser.add_argument(
            f"--{name}", type=type(default), help=f"{help_text} (default: {default})"
        )


def run_command(args: argparse.Namespace) -> CommandOutput:
    overrides = {
        name: value for name in _COHORT_DEFAULTS if (value := getattr(args, name)) is not None
    }
    if args.what in phantoms.COHORT_QUESTIONS:
        parameters = _COHORT_DEFAULTS | overrides
        table = phantoms.write_cohort(
            args.what,
            args.out,
            patient_count=parameters["patients"],
            overlap=parameters["overlap"],
            seed=parameters["seed"],
            coarse=args.coarse,
            progress=show_progress,
        )
        return CommandOutput({"cohort": str(table), **parameters}, str(table))
    if overrides:
        raise InputError(
            f"--{next(iter(overrides))} is for a cohort, and {args.what} is one patient."
        )
    truth = phantoms.write_patient(args.what, args.out, args.coarse, show_progress)
    visits = [
        {
            "date": str(visit.date),
            "line": [round(mm, 2) for mm in (*visit.stroke.start, *visit.stroke.end)],
            "volumes_ml": {kind: round(mask.volume_ml, 2) for kind, mask in visit.rois.items()},
            "answers": {
                q: truth.answers[q] for q, index in truth.question_visits.items() if index == number
            },
        }
        for number, visit in enumerate(truth.visits)
    ]
    return CommandOutput(
        {"path": str(args.out / "dicom"), "visits": visits}, str(args.out / "dicom")
    )
