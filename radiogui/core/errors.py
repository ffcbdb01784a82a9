"""Define user-facing exceptions. Each message is one sentence that names the cause."""


class RadioguiError(Exception):
    """Base class of errors shown verbatim in a dialog or on standard error."""


class InputError(RadioguiError):
    """A file, table or argument is missing, damaged, ambiguous or too large."""


class ParameterError(InputError):
    """An error whose ``message`` names Python parameters in backticks.

    ``options`` maps each of those parameters to its command-line option.
    """

    def __init__(self, message: str, **options: str) -> None:
        super().__init__(message)
        for parameter, option in options.items():
            message = message.replace(f"`{parameter}`", option)
        self.command_line_message = message


class RoiError(RadioguiError):
    """An ROI is empty, misplaced or too small for the operation."""


class RegistrationError(RadioguiError):
    """Two images could not be aligned well enough to use."""


class StorageError(RadioguiError):
    """A write failed. Existing data is unchanged."""


class Cancelled(Exception):
    """Raised from a progress callback to stop the work that called it."""
