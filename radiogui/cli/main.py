"""Dispatch the ``radiogui`` command, importing only the requested subcommand's module."""

import argparse
import importlib
import io
import json
import re
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from typing import NoReturn

from radiogui import DISCLAIMER, __version__
from radiogui.core.errors import InputError, ParameterError
from radiogui.model.failures import describe_error
from radiogui.model.termination import Terminated, interrupt_on_termination

COMMANDS = {
    "demo": "open the built-in patient, or write its report",
    "inspect": "list the patients, studies and series in a directory",
    "convert": "write each usable series as NIfTI",
    "register": "align one image rigidly to another",
    "detect": "find and outline every lesion, with no seed",
    "segment": "outline a lesion from a point or a stroke",
    "measure": "give a lesion's volume, diameters and side",
    "features": "compute a set of features",
    "classify": "answer a question about a lesion, and write the report",
    "train": "train and validate a classifier",
    "evaluate": "test a classifier on other patients",
    "batch": "classify and report every patient of a cohort",
    "phantom": "write synthetic patients or cohorts",
    "weights": "fetch or install the weights of the deep networks",
}


class _ArgumentParser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, epilog: str = DISCLAIMER) -> None:
        style = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, None, description, epilog, formatter_class=style)
        self._negative_number_matcher = re.compile(r"^-\.?\d")  # -1e1 is a coordinate too

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]} (see {self.prog} --help).")


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        with interrupt_on_termination():
            return (
                _run_command(*arguments)
                if arguments and arguments[0] in COMMANDS
                else _open_window(arguments)
            )
    except KeyboardInterrupt as interrupt:
        with suppress(OSError):  # after SIGHUP there may be no terminal
            print("Interrupted.", file=sys.stderr)
        return interrupt.exit_status if isinstance(interrupt, Terminated) else 130
    except BrokenPipeError:
        return 141
    except ParameterError as error:
        print(error.command_line_message, file=sys.stderr)
        return 1
    except Exception as error:  # noqa: BLE001 - a failure is one sentence, never a traceback
        print(describe_error(error), file=sys.stderr)
        return 1


def _load_plugins() -> None:
    """Register the plugins' methods and questions, and print each load error to stderr."""
    with redirect_stdout(sys.stderr):  # a plugin may print on import
        from radiogui.model.classification.plugins import list_plugin_errors

        for message in list_plugin_errors():
            print(message)


def _run_command(name: str, *arguments: str) -> int:
    _load_plugins()
    command = importlib.import_module(f"radiogui.cli.{name}")
    parser = _ArgumentParser(
        f"radiogui {name}", f"{COMMANDS[name][0].upper()}{COMMANDS[name][1:]}."
    )
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args(arguments)
    with redirect_stdout(sys.stderr):  # keep library output out of the JSON
        output = command.run_command(args)
    if text := json.dumps(output.json, allow_nan=False) if args.json else output.text:
        print(text)
    return output.exit_status


def _open_window(arguments: list[str]) -> int:
    command_list = "\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items())
    parser = _ArgumentParser(
        "radiogui", "Open the window.", f"commands:\n{command_list}\n\n{DISCLAIMER}"
    )
    parser.add_argument("path", nargs="?", help="a directory, zip or DICOMDIR, or a NIfTI file")
    parser.add_argument("--version", action="version", version=f"radiogui {__version__}")
    args = parser.parse_args(arguments)

    _load_plugins()
    from radiogui.cli.display import open_window

    return open_window(args.path)
