"""Implement ``radiogui demo``: open the built-in patient, or write its report."""

import argparse
from pathlib import Path

from radiogui.cli.display import has_display, open_window
from radiogui.cli.output import CommandOutput, show_progress
from radiogui.cli.results import serialise_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", type=Path, metavar="PDF", help="write this; open no window")


def run_command(args: argparse.Namespace) -> CommandOutput:
    if has_display() and not (args.report or args.json):
        return CommandOutput({}, "", open_window(demo=True))

    from radiogui.model.demo import get_default_report_path, write_demo_report

    pdf = (args.report or get_default_report_path()).absolute()
    results = [serialise_result(result) for result in write_demo_report(pdf, show_progress)]
    return CommandOutput({"results": results, "report": str(pdf)}, str(pdf))
