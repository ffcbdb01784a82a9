"""Store which of the user's classifiers each panel uses."""

from pathlib import Path

from filelock import FileLock

from radiogui.io.directories import get_user_directory
from radiogui.io.storage.versioned_json import JsonFormat

_REMEDY = "delete it, and choose your classifiers again in the library"
_FORMAT = JsonFormat[dict[str, str]]("version", 1, "chosen", dict[str, str], _REMEDY)


def read_choices() -> dict[str, str]:
    """Return the selected classifier's file name for each slot."""
    return _FORMAT.read_file(_get_choices_path()) or {}


def write_choice(slot: str, name: str | None) -> None:
    with FileLock(_get_choices_path().with_suffix(".lock")):
        choices = {key: value for key, value in (read_choices() | {slot: name}).items() if value}
        _FORMAT.write_file(_get_choices_path(), choices)


def _get_choices_path() -> Path:
    return get_user_directory("classifiers") / "in-use.json"
