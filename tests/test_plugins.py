"""Install third-party distributions on a temporary path, and run the product in a subprocess."""

import json
import os
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from radiogui.analysis.methods.interface import Extraction, ExtractionRequest, RuleVerdict
from radiogui.analysis.methods.plugins import guard_method, validate_method
from radiogui.analysis.methods.registry import ENTRY_POINT_GROUP, METHODS
from radiogui.core.errors import Cancelled, RadioguiError
from radiogui.core.grid import Grid
from radiogui.core.questions import QUESTIONS, register_questions
from radiogui.core.results import Measurement, Provenance
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import write_volume
from radiogui.io.storage.case_store import get_case_file, read_case
from radiogui.io.storage.classifier_file import read_classifier
from radiogui.model.case.headless_input import read_catalogue
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.staleness import get_findings
from radiogui.model.classification.classification import find_conflicting_findings, with_findings
from tests.pdf_text import extract_pdf_pages

ROOT = Path(__file__).parents[1]
ARCHITECTURE = (ROOT / "docs" / "architecture.md").read_text()
EXAMPLE = ARCHITECTURE.split("## Adding a method")[1].split("```python")[1].split("```")[0]
VARIANTS = """
from dataclasses import replace
from volume_rule import METHOD
print("imported")
RAISING = replace(METHOD, name="raising", title="Raising", sort_order=0)
RAISING = replace(RAISING, extract_features=lambda *_: 1 / 0)
DUPLICATE = replace(METHOD, name="shape")
"""
ENTRY_POINTS = """[radiogui.methods]
volume-rule = volume_rule:METHOD
raising = variants:RAISING
a-duplicate = variants:DUPLICATE
invalid = variants:replace
unimportable = missing_module:METHOD
"""
WINDOW_SCRIPT = """
import sys, time
from pathlib import Path
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QPushButton
from radiogui.core.case import Roi, RoiKey
from radiogui.core.method_input import RoiKind
from radiogui.core.volume import Mask
from radiogui.io.storage.classifier_file import read_classifier
from radiogui.io.nifti.image_file import read_volume
from tests.views.window_driver import WindowDriver

def wait_until(condition, timeout=60_000):
    deadline = time.monotonic() + timeout / 1000
    while app.processEvents() or not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)

app = QApplication([])
driver = WindowDriver(wait_until)
driver.window.open_path(Path("images"))
driver.wait_until_idle()
workspace = driver.window.workspace
session, core = workspace.session, read_volume(Path("core.nii.gz"))
key = RoiKey(session.lesion, session.visit.uid, RoiKind.CORE)
reference = session.case.find_reference_series(session.visit)
roi = Roi(series=reference.uid, mask=Mask(core.data > 0, core.grid))
session.commit_edit("Draw", session.case.with_entry("rois", key, roi))
workspace.show_question("size")
driver.wait_until_idle()
workspace.current_panel.classify_lesion()
driver.wait_until_idle()
wait_until(lambda: "Volume threshold" in driver.get_visible_text())
print(driver.get_visible_text())
next(b for b in driver.window.findChildren(QPushButton) if "Plugins" in b.text()).click()
print(*(text.toPlainText() for text in driver.window.findChildren(QPlainTextEdit)))
driver.close_window()
"""


@pytest.fixture
def run_python(tmp_path):
    """Install the plugins and write a 20 mm cube (8 mL). Return a function that runs Python."""
    site = tmp_path / "site"
    dist_info = site / "volume_rule-1.0.dist-info"
    dist_info.mkdir(parents=True)
    (dist_info / "METADATA").write_text("Metadata-Version: 2.1\nName: volume-rule\nVersion: 1.0\n")
    (dist_info / "entry_points.txt").write_text(ENTRY_POINTS)
    (site / "volume_rule.py").write_text(EXAMPLE)
    (site / "variants.py").write_text(VARIANTS)
    grid, core = Grid.from_spacing((48, 48, 48)), np.pad(np.ones((20, 20, 20), bool), 14)
    (tmp_path / "images").mkdir()
    write_volume(Volume(np.float32(100) + 200 * core, grid), tmp_path / "images" / "t1c.nii.gz")
    write_volume(Mask(core, grid), tmp_path / "core.nii.gz")

    def run(*arguments):
        env = os.environ | {"PYTHONPATH": f"{site}{os.pathsep}{ROOT}"}
        command = [sys.executable, *arguments]
        process = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert process.returncode == 0, process.stderr
        return process

    return run


def assert_names_rejected_plugins(text):
    assert "a-duplicate (variants:DUPLICATE)" in text and "'shape' is already registered" in text
    assert "invalid (variants:replace)" in text and "expected a Method, got function" in text
    assert "unimportable (missing_module:METHOD)" in text


def test_classify_command_with_plugins_reports_verdict_and_names_failures(run_python, tmp_path):
    arguments = "classify images --question size --core core.nii.gz --report report.pdf --json"
    process = run_python("-m", "radiogui", *arguments.split())
    result, failed = json.loads(process.stdout)["results"]
    assert (result["method"], result["verdict"]) == ("volume-rule", "large")
    assert failed["verdict"] == "none" and "raising failed: ZeroDivisionError" in failed["reason"]
    assert_names_rejected_plugins(process.stderr)
    report = " ".join(" ".join(extract_pdf_pages(tmp_path / "report.pdf")).split())
    assert "Small or large lesion?" in report and "Leans to a large lesion" in report
    assert "The core is 8.0 mL." in report and "glioma" not in report


def test_window_with_plugins_shows_result_that_survives_uninstalling(run_python, tmp_path):
    text = run_python("-c", WINDOW_SCRIPT).stdout
    assert "Leans to a large lesion" in text and "Volume threshold" in text
    assert_names_rejected_plugins(text)

    assert "size" not in QUESTIONS  # this process does not have the plugin
    (patient,) = read_catalogue(tmp_path / "images").patients
    case = read_case(get_case_file(patient.key), patient).case
    assert {key.method for key in case.findings} == {"volume-rule", "raising"}
    visit, finding = case.patient.visits[0], next(iter(case.findings.values()))
    assert get_findings(CaseLoader(case), visit) == {}
    built_in = replace(finding, result=replace(finding.result, question="gbm-met", method="shape"))
    updated = with_findings(case, case.lesion_ids[0], visit, [built_in])
    assert len(updated.findings) == 3 and not find_conflicting_findings(updated.findings)


def test_registry_without_plugins_has_the_methods_of_pyproject_in_panel_order():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(METHODS) == set(project["entry-points"][ENTRY_POINT_GROUP])
    assert list(METHODS)[:3] == ["core-oedema", "shape", "wavelet"]


@pytest.mark.parametrize(
    ("field", "value"),
    [("name", "../x"), ("questions", ("x",)), ("questions", "gbm-met"), ("eligibility", None)],
)
def test_validate_method_with_invalid_field_names_the_field(field, value):
    with pytest.raises((TypeError, ValueError), match=field):
        validate_method(replace(METHODS["shape"], **{field: value}))


@pytest.mark.parametrize(
    "changes", [{}, {"name": "new"}, {"name": "new", "verdicts": ("a", "indeterminate")}]
)
def test_register_questions_with_conflicting_definition_registers_nothing(changes):
    valid = replace(QUESTIONS["gbm-met"], name="valid")
    conflicting = replace(QUESTIONS["gbm-met"], verdict_labels=("a", "b"), **changes)
    with pytest.raises(ValueError, match=r"already|unreserved"):
        register_questions([valid, conflicting])
    assert not {"valid", "new"} & set(QUESTIONS)


@pytest.mark.parametrize(
    "extraction",
    [
        None,
        Extraction(("a", "b"), np.zeros(1)),
        Extraction.from_features({}, measurements=(Measurement("a", "A", np.nan),)),
        Extraction.from_features(
            {}, rule_verdict=RuleVerdict("psp", "", Provenance("", "", "", ""))
        ),
    ],
)
def test_guard_method_with_invalid_extraction_names_the_plugin(extraction):
    method = guard_method(replace(METHODS["shape"], extract_features=lambda *_: extraction))
    with pytest.raises(RadioguiError, match="The plugin shape failed"):
        method.extract_features(None, ExtractionRequest())


def test_guard_method_when_cancelled_propagates_cancellation():
    def extract(method_input, request):
        raise Cancelled

    with pytest.raises(Cancelled):
        guard_method(replace(METHODS["shape"], extract_features=extract)).extract_features(
            None, ExtractionRequest()
        )


def test_read_classifier_with_uninstalled_question_names_the_question(monkeypatch):
    path = next(path for path in (ROOT / "resources").rglob("*core-oedema*") if path.is_file())
    # Patch a copy: restoring a deleted key would reorder the questions for every later test.
    others = {name: question for name, question in QUESTIONS.items() if name != "gbm-met"}
    monkeypatch.setattr("radiogui.io.storage.classifier_file.QUESTIONS", others)
    with pytest.raises(RadioguiError, match="'gbm-met', which no installed plugin defines"):
        read_classifier(path)
