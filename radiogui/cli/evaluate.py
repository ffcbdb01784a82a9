"""Implement ``radiogui evaluate``: test a classifier on an independent cohort."""

import argparse
from pathlib import Path

from radiogui.cli.output import CommandOutput, print_message, show_progress
from radiogui.cli.performance import format_sheet, serialise_performance
from radiogui.cli.table_options import add_table_options, check_destinations
from radiogui.model.classification import library, training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("classifier", type=Path, metavar="FILE", help="a classifier")
    add_table_options(parser)


def run_command(args: argparse.Namespace) -> CommandOutput:
    check_destinations([args.card], [args.classifier, args.table])
    classifier = library.load_classifier_file(args.classifier)
    if args.label:
        evaluation = training.evaluate_table(classifier, args.table, args.label, args.id)
    else:
        evaluation = training.evaluate_cohort(classifier, args.table, show_progress, args.scheduler)
    for warning in evaluation.warnings:
        print_message(warning)
    if args.card:
        library.export_sheet(evaluation.sheet, args.card)
    metrics = serialise_performance(classifier.card, evaluation.performance) | {
        "synthetic": evaluation.synthetic,
        "warnings": evaluation.warnings + evaluation.sheet.warnings,
    }
    return CommandOutput(metrics, format_sheet(evaluation.sheet))
