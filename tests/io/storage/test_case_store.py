"""Read case files written by past releases. Never regenerate these fixtures."""

import datetime as dt
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from radiogui.core import case as parts
from radiogui.core.case import Case
from radiogui.core.diameters import Diameters, Line
from radiogui.core.errors import StorageError
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.patient_identity import PatientIdentity
from radiogui.core.plots import Patch, Picture, Plot, Trace
from radiogui.core.proposal import DetectionRecord, Proposal, Review
from radiogui.core.records import Alignment, Role
from radiogui.core.response import ClinicalSigns, LesionSize, SavedSize
from radiogui.core.results import Evidence, Measurement, Probability, Provenance, Result
from radiogui.core.volume import Mask
from radiogui.io.storage.case_codec import apply_entries
from radiogui.io.storage.case_store import (
    DamagedCaseError,
    get_case_file,
    list_recent_cases,
    read_case,
)
from radiogui.io.storage.digest import hash_values
from tests.model.all_sequences_patient import GRID, make_patient, open_test_session

FIXTURES = Path(__file__).parents[2] / "fixtures"

WEDGE = Mask(np.fromfunction(lambda i, j, k: i > 2 * j + 3 * k, GRID.shape), GRID)
LINE = Line((0.0, 1.0, 2.0), (3.0, 5.0, 2.0))
RESULT = Result(
    "gbm-met",
    "core-oedema",
    Evidence.TRAINED,
    "gbm",
    "A reason.",
    Probability("gbm", 0.9, (0.8, 0.95)),
    Provenance("A classifier", "1", "A cohort.", "An AUC."),
    (Measurement("core_volume_ml", "Core volume", 2.5, "mL"),),
    ("A caveat.",),
    (Plot("A plot", "x", "y", (Trace("points", (1.0,), (2.0,), "one", "patient"),)),),
    (Picture("A picture", 2, b"\0\1\2\3", (Patch(0, 1, 1, "first"),)),),
)
RADIOTHERAPY = Treatment(Therapy.RADIOTHERAPY, dt.date(2025, 2, 3), dt.date(2025, 3, 14), "60 Gy")
VERSION_1 = Case(
    make_patient(),
    History(Tumour.GLIOMA, "膠芽腫", False, "", (RADIOTHERAPY,), (Therapy.BEVACIZUMAB,)),
    baseline="1",
    roles={"1.3": Role.T2},
    chosen={parts.RoleKey("1", Role.T2): "1.3"},
    alignments={parts.SeriesPair("1.3", "1.1"): Alignment.from_matrix(np.eye(4), manual=True)},
    lesions={"a": parts.Lesion("Left frontal", 1, True), "b": parts.Lesion("Gone", 2)},
    rois={parts.RoiKey("a", "1", RoiKind.CORE): parts.Roi(WEDGE, "1.1")},
    diameters={parts.LesionVisit("a", "1"): parts.EditedDiameters(Diameters(LINE, LINE), "1.1")},
    rulers={"r": parts.Ruler(LINE, "1.2")},
    findings={parts.FindingKey("a", "1", "gbm-met", "core-oedema"): parts.Finding(RESULT, "0")},
    opinions={"1": parts.Opinion("An impression.", "Reader", "Stable disease", "2")},
    absent={parts.LesionVisit("b", "1"): True},
    signs={"1": ClinicalSigns(clinical_decline=True)},
    by_volume=True,
)
SIZE = LesionSize(
    longest_mm=12.5,
    perpendicular_mm=9.5,
    volume_ml=1.5,
    slice_count=4,
    slice_mm=2,
    enhancing_ml=0.5,
    truncated=True,
)
VERSION_2 = replace(
    VERSION_1,
    history=History(treatments=(Treatment(Therapy.STEROIDS, dose_mg=4),), non_enhancing=True),
    diameters={
        parts.LesionVisit("a", "1"): parts.EditedDiameters(
            Diameters(LINE, LINE), "1.1", kind=RoiKind.WHOLE
        )
    },
    opinions={"1": parts.Opinion(reader="Reader", final_digest="f")},
    signs={"1": ClinicalSigns(growth_equivocal=True), "2": ClinicalSigns(new_enhancement=True)},
    sizes={parts.LesionVisit("a", "1"): SavedSize(digest="d", size=SIZE)},
    identity=PatientIdentity(
        id="T-1",
        name="test synthetic",
        study="1",
        birth_date="1950-05-05",
        sex="F",
        issuer="North",
        birth_years=(1949, 1951),
        undated_ages=(70, 80),
    ),
    merged_files=("other.case",),
    perfusion_references={"1": parts.ReferencePoint((1.0, 2.0, 3.0), "1.1")},
    rois={parts.RoiKey("a", "1", RoiKind.CORE): parts.Roi(WEDGE, "1.1", True, Review.ACCEPTED)},
    detections={"1": DetectionRecord(input_digest="i", lesion_count=2, failure="No brain.")},
    proposals={parts.LesionVisit("a", "1"): Proposal("left thalamus", 12.5, clear_priors=("0",))},
    rejections={parts.RoiKey("c", "1", RoiKind.CORE): parts.Roi(WEDGE, "1.1")},
).with_visit_records()


def test_read_case_of_version_1_restores_fields_and_undo_steps(tmp_path):
    saved = read_case(Path(shutil.copy(FIXTURES / "version-1.case", tmp_path)), make_patient())
    assert replace(saved.case, rois={}) == replace(VERSION_1, rois={})
    ((key, roi),) = saved.case.rois.items()
    assert (key, roi.series) == (("a", "1", RoiKind.CORE), "1.1")
    assert np.array_equal(roi.mask.data, WEDGE.data)
    assert roi.mask.grid.matches(GRID)
    assert apply_entries(saved.case, saved.done[-1].back) == Case(make_patient())


def test_read_case_of_version_2_restores_every_field(tmp_path):
    saved = read_case(Path(shutil.copy(FIXTURES / "version-2.case", tmp_path)), make_patient())
    no_masks = {"rois": {}, "rejections": {}}
    assert replace(saved.case, **no_masks) == replace(VERSION_2, **no_masks)
    for name in no_masks:
        assert hash_values(getattr(saved.case, name)) == hash_values(getattr(VERSION_2, name))
    assert apply_entries(saved.case, saved.done[-1].back) == Case(make_patient())


def test_latest_fixture_sets_every_case_field():
    """A new field needs a new format version, and a new fixture beside the old ones."""
    blank = Case(make_patient())
    default_fields = [
        f.name for f in fields(Case) if getattr(VERSION_2, f.name) == getattr(blank, f.name)
    ]
    assert default_fields == ["patient"]


@pytest.fixture
def case_file():
    open_test_session().close()
    return get_case_file(make_patient().key)


def test_session_on_a_locked_file_is_not_damaged_and_recovers(case_file):
    with closing(sqlite3.connect(case_file, isolation_level=None)) as database:
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        session = open_test_session()
    assert "locked" in session.read_only_reason
    assert not session.damaged
    session.retry_storage()
    assert not session.read_only_reason
    session.close()


@pytest.mark.parametrize(
    "code", ["FULL", "IOERR_SHMSIZE", "IOERR_READ", "CANTOPEN", "PERM", "READONLY", "NOMEM"]
)
def test_read_case_does_not_report_a_system_fault_as_damage(case_file, monkeypatch, code):
    error = sqlite3.OperationalError(code)
    error.sqlite_errorcode = getattr(sqlite3, f"SQLITE_{code}")
    monkeypatch.setattr(sqlite3, "connect", Mock(side_effect=error))
    with pytest.raises(StorageError, match=code) as raised:
        read_case(case_file, make_patient())
    assert not isinstance(raised.value, DamagedCaseError)
    assert [case.name for case in list_recent_cases()] == ["Temporarily unavailable"]


@pytest.mark.parametrize("kept_bytes", [100, 5000])
def test_read_case_reports_a_truncated_file_as_damage(case_file, kept_bytes):
    case_file.write_bytes(case_file.read_bytes()[:kept_bytes])
    with pytest.raises(DamagedCaseError):
        read_case(case_file, make_patient())


def test_read_case_opens_a_unc_style_path_with_uri_characters(case_file, tmp_path):
    file = Path(shutil.copy(case_file, tmp_path / "50% #é.case"))
    if os.name == "posix":  # a leading // names a host in a URI, as a UNC path does
        file = Path(f"/{file}")
    assert read_case(file, make_patient()).case.lesions
