"""Define a command's output, and print messages and progress to standard error."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass

from radiogui.core.records import Catalogue, Patient


@dataclass(frozen=True)
class CommandOutput:
    json: Mapping[str, object]  # printed with --json
    text: str  # printed without it
    exit_status: int = 0


def print_message(message: str) -> None:
    print(message, file=sys.stderr)


def show_progress(fraction: float, message: str) -> None:
    """Overwrite the progress line on standard error, if that is a terminal."""
    if sys.stderr.isatty():
        print(f"\x1b[K{fraction:4.0%} {message[:70]}\r", end="", file=sys.stderr, flush=True)


def print_problems(catalogue: Catalogue, patient: Patient | None = None) -> None:
    """Print each skipped file, and the problems and role warnings of ``patient`` or of all."""
    for problem in catalogue.list_problems(patient):
        print_message(problem)
