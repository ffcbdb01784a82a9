"""Implement ``radiogui weights``: list, fetch or install the deep networks' weights."""

import argparse
from pathlib import Path

from radiogui.cli.output import CommandOutput, show_progress
from radiogui.model.classification.networks import (
    WeightsStatus,
    fetch_weights,
    install_weights,
    list_weights,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--fetch", action="store_true", help="download the published weights")
    group.add_argument(
        "--from",
        dest="directory",
        metavar="DIR",
        type=Path,
        help="copy in the .safetensors files of a directory",
    )


def run_command(args: argparse.Namespace) -> CommandOutput:
    if args.fetch:
        fetch_weights(show_progress)
    if args.directory:
        install_weights(args.directory, show_progress)
    networks = list_weights()
    lines = [f"{weights.title}: {_format_status(weights)}" for weights in networks]
    records = [
        {
            "name": weights.name,
            "title": weights.title,
            "installed": weights.installed,
            "source": weights.source,
        }
        for weights in networks
    ]
    return CommandOutput({"networks": records}, "\n".join(lines))


def _format_status(weights: WeightsStatus) -> str:
    if weights.installed:
        return "installed"
    fetch = f"--fetch downloads {weights.source}, and " if weights.source else ""
    return f"not installed; {fetch}--from DIR reads your own copy"
