from radiogui.core.errors import InputError
from radiogui.model.failures import describe_error


def test_unexpected_error_is_logged_without_its_message(home):
    assert describe_error(InputError("The T2 is missing.")) == "The T2 is missing."
    try:
        {}["Secret" + "^Name"]
    except KeyError as error:
        message = describe_error(error)
    log = (home / "logs" / "errors.log").read_text()
    assert "KeyError" in log
    assert "test_failures.py" in log
    assert "Secret" not in log + message
