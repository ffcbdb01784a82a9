"""Store one cohort per question between sessions."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from radiogui.core.cohort import Cohort
from radiogui.core.errors import StorageError
from radiogui.core.questions import QUESTIONS
from radiogui.io.directories import get_user_directory
from radiogui.io.storage.versioned_json import JsonFormat

_FORMAT = JsonFormat[Cohort]("format", 2, "cohort", Cohort, "move it away to begin anew")
_LOCK_TIMEOUT_S = 5


def load_cohort(question: str) -> Cohort:
    file = _get_cohort_path(question)
    cohort = _FORMAT.read_file(file) or Cohort(question)
    labels = {member.label for member in cohort.members}
    if cohort.question != question or labels - {"", *QUESTIONS[question].verdicts}:
        raise StorageError(
            f"The cohort {file} is not one for {question}. It has been left as it is."
        )
    return cohort


def update_cohort(question: str, change: Callable[[Cohort], Cohort]) -> Cohort:
    """Apply ``change`` to the saved cohort under a lock, so that concurrent edits are kept."""
    file = _get_cohort_path(question)
    try:
        with FileLock(file.with_suffix(".lock"), _LOCK_TIMEOUT_S):
            cohort = change(load_cohort(question))
            _FORMAT.write_file(file, cohort)
    except Timeout as error:
        raise StorageError("Another window is changing this cohort; try again.") from error
    return cohort


def _get_cohort_path(question: str) -> Path:
    return get_user_directory("cohorts") / f"{question}.json"
