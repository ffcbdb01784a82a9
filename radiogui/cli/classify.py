"""Implement ``radiogui classify``: classify lesions and optionally write the report."""

import argparse
from pathlib import Path

from radiogui.cli import options
from radiogui.cli.output import CommandOutput, print_message, show_progress
from radiogui.cli.results import (
    format_lesion_heading,
    format_result,
    serialise_lesion,
    serialise_result,
)
from radiogui.core.case import Opinion
from radiogui.core.errors import InputError
from radiogui.core.questions import QUESTIONS
from radiogui.model.api import classify_lesions, write_report
from radiogui.model.classification.classification import load_compatible_classifier, select_methods
from radiogui.model.export.final_reports import has_reader_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_study_arguments(parser)
    parser.add_argument("--question", required=True, choices=list(QUESTIONS))
    parser.add_argument("--method", help="only this one of the question's methods")
    parser.add_argument("--classifier", type=Path, metavar="FILE", help="instead of the library's")
    options.add_mask_arguments(parser, required=False)
    options.add_seed_arguments(parser, required=False)
    parser.add_argument("--report", type=Path, metavar="PDF")
    parser.add_argument("--impression", default="", help="the reader's, for the report")
    parser.add_argument("--paper", choices=("a4", "letter"), default="a4")
    parser.add_argument("--reader", default="", metavar="NAME", help="the reader, for the report")
    parser.add_argument("--final", action="store_true", help="not a draft; requires --reader")
    parser.add_argument("--teaching", action="store_true", help="a report with no identifiers")
    parser.add_argument("--all-methods", action="store_true", help="report those with no evidence")
    parser.add_argument("--dicom-out", type=Path, metavar="DIR", help="write SEG, SR and PDF")


def run_command(args: argparse.Namespace) -> CommandOutput:
    _validate_arguments(args)
    study = options.open_study(args)
    if args.dicom_out:
        study.require_dicom()
    classification = classify_lesions(
        study,
        args.question,
        point=args.point,
        line=args.line,
        method=args.method,
        classifier=args.classifier,
        progress=show_progress,
    )
    for note in classification.notes:
        print_message(note)
    if args.core and not args.whole and "whole" in classification.lesions[0].masks:
        print_message("No --whole was given, so the whole lesion was outlined round the core.")
    paths = []
    if args.report or args.dicom_out:
        paths = write_report(
            classification,
            args.report,
            dicom_directory=args.dicom_out,
            impression=args.impression,
            reader=args.reader,
            paper=args.paper,
            final=args.final,
            teaching=args.teaching,
            all_methods=args.all_methods,
            progress=show_progress,
        )
    lesions, paragraphs, files = [], [], list(map(str, paths))
    has_headings = len(classification.lesions) > 1 or classification.detected
    for lesion in classification.lesions:
        lesions.append(
            serialise_lesion(lesion)
            | {"automatic_rois": lesion.automatic_rois}
            | {"results": list(map(serialise_result, lesion.results))}
        )
        paragraphs += [format_lesion_heading(lesion)] if has_headings else []
        paragraphs += map(format_result, lesion.results)
    return CommandOutput(
        {
            "results": list(map(serialise_result, classification.results)),
            "lesions": lesions,
            "files": files,
            "detected": classification.detected,
        },
        "\n\n".join([*(paragraphs or ["There is no lesion to classify."]), *files]),
    )


def _validate_arguments(args: argparse.Namespace) -> None:
    """Raise `InputError` for invalid options, before any image is read."""
    source_count = bool(args.point or args.line) + bool(args.core)
    if source_count > 1 or not (source_count or QUESTIONS[args.question].intracranial):
        raise InputError("Give the lesion in one way: --core MASK, --point or --line.")
    if args.teaching and args.dicom_out:
        raise InputError("DICOM objects name the patient, so --teaching cannot go with them.")
    if args.final and not has_reader_name(Opinion(reader=args.reader)):
        raise InputError("A final report needs the reader's name: add --reader NAME to --final.")
    select_methods(args.question, args.method)
    if args.classifier:
        load_compatible_classifier(args.classifier, args.question, args.method)
