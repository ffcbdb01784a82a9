import json

import pytest

from radiogui.cli.main import main
from tests.io.dicom.samples import make_slices, save_datasets


@pytest.fixture
def run_cli(capsys):
    """Return a function that runs the CLI and returns (status, stdout, stderr)."""

    def run_command(*arguments):
        status = main([str(word) for word in arguments])
        return status, *capsys.readouterr()

    return run_command


@pytest.fixture
def run_json(run_cli):
    """Return a function that runs with ``--json``: parsed stdout, or stderr on failure."""

    def run_command(*arguments):
        status, out, err = run_cli(*arguments, "--json")
        return err if status else json.loads(out)

    return run_command


@pytest.fixture
def incomplete_study(tmp_path):
    """A directory with a complete T1c, a T2 with a missing slice, and a text file."""
    t2 = make_slices(SeriesDescription="../T2: <b>tse</b>\x1b", SeriesNumber=4)
    del t2[3]
    directory = save_datasets([*make_slices(SeriesDescription="../T1 +C/*"), *t2], tmp_path / "in")
    (directory / "notes.txt").write_text("hello")
    return directory
