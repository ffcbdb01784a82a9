import pytest

import radiogui
from tests.model.small_cohort import write_patients


@pytest.mark.parametrize(
    ("parameter", "argument", "option", "value"),
    [
        ("patient", "X", "--patient", "X"),
        ("study", 9, "--study", "9"),
        ("roles", ["t1"], "--role", "t1"),
    ],
)
def test_invalid_selector_is_named_as_parameter_in_python_and_as_option_in_cli(
    run_cli, tmp_path, parameter, argument, option, value
):
    write_patients(tmp_path, 1)
    with pytest.raises(radiogui.InputError, match=f"`{parameter}` {value}"):
        radiogui.load_study(tmp_path / "p0", **{parameter: argument})
    core = tmp_path / "core0.nii.gz"
    status, _, error = run_cli("measure", tmp_path / "p0", "--core", core, option, value)
    assert status == 1 and f"{option} {value}" in error
