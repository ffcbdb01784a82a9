"""Implement ``radiogui train``: fit and validate a classifier on a cohort or a table."""

import argparse
from pathlib import Path

from radiogui.cli.output import CommandOutput, print_message, show_progress
from radiogui.cli.performance import format_sheet, serialise_performance
from radiogui.cli.table_options import add_table_options, check_destinations
from radiogui.core.errors import InputError
from radiogui.model.classification import library, training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_options(parser)
    parser.add_argument(
        "--method",
        choices=training.TRAINABLE_METHODS,
        help="needed for a cohort; optional for features",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the classifier")
    parser.add_argument("--name", default="", help="what to call it on results")
    parser.add_argument("--variant", default="", help="of the method's learner; see its page")
    parser.add_argument(
        "--permutations", type=int, metavar="N", help="label shuffles; 0 leaves the test out"
    )
    parser.add_argument(
        "--as-published", action="store_true", help="also show the paper's own, optimistic figure"
    )
    parser.add_argument("--use", action="store_true", help="add it to the window's library")
    parser.add_argument("--features-out", type=Path, metavar="CSV", help="also write the features")


def run_command(args: argparse.Namespace) -> CommandOutput:
    check_destinations([args.out, args.card, args.features_out], [args.table])
    options = training.TrainingOptions(
        args.name, args.variant, args.permutations, args.as_published, args.scheduler
    )
    if args.label:
        trained = training.train_table(
            args.table, args.label, args.id, args.method, options, show_progress
        )
    elif args.method:
        trained = training.train_cohort(args.table, args.method, options, show_progress)
    else:
        raise InputError("Give --method for a cohort of scans, or --label for a table of features.")
    for warning in trained.warnings:
        print_message(warning)
    trained.save(args.out, args.features_out)
    if args.card:
        library.export_sheet(trained.sheet, args.card)
    if args.use and not (entry := library.add_classifier(trained.classifier)).in_use:
        print_message(
            entry.problem or "It is in the library, but the panel keeps its better classifier."
        )
    card = trained.classifier.card
    checks = card.checks
    metrics = serialise_performance(card, card.performance) | {
        "better_than_chance": card.better_than_chance,
        "permutation_p": checks.permutation_p,
        "volume_auc": checks.volume_auc and checks.volume_auc.value,
        "scanner_auc": checks.scanner_auc and checks.scanner_auc.value,
        "scanner_p": checks.scanner_p,
        "as_published_auc": checks.published_auc,
        "stability": dict(checks.stability),
        "left_out": trained.dataset.exclusion_reasons,
        "warnings": trained.warnings + trained.sheet.warnings,
        "classifier": str(args.out),
    }
    return CommandOutput(metrics, format_sheet(trained.sheet))
