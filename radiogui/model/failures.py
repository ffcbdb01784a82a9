"""Convert exceptions to user-facing messages, and log the unexpected ones."""

import datetime as dt
import traceback
from contextlib import suppress
from pathlib import Path

from radiogui import __version__
from radiogui.core.errors import RadioguiError, StorageError
from radiogui.io.directories import get_user_directory


def describe_error(error: BaseException) -> str:
    """Return a one-sentence message for ``error``, logging it if it is unexpected."""
    if isinstance(error, RadioguiError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this; close other programs and try again."
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}."
    message = f"radiogui met an unexpected error ({type(error).__name__}); saved work is unharmed"
    with suppress(OSError, StorageError):
        message += f", and the details are in {_log_error(error)}"
    return f"{message}."


def _log_error(error: BaseException) -> Path:
    """Log exception types and code locations only: messages and paths may name a patient."""
    lines = [f"{dt.datetime.now():%Y-%m-%d %H:%M:%S} radiogui {__version__}"]
    cause: BaseException | None = error
    while cause:
        lines.append(type(cause).__qualname__)
        for frame in traceback.extract_tb(cause.__traceback__):
            short_path = "/".join(Path(frame.filename).parts[-2:])
            lines.append(f"  {short_path}:{frame.lineno} in {frame.name}")
        cause = cause.__cause__
    file = get_user_directory("logs") / "errors.log"
    with file.open("a", encoding="utf-8") as log:
        log.write("\n".join(lines) + "\n\n")
    return file
