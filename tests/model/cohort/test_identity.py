import pytest

from radiogui.core.cohort import Cohort, CohortMember
from radiogui.core.errors import InputError
from radiogui.model.cohort.members import open_member
from radiogui.model.cohort.repository import check_members
from tests.io.dicom.samples import make_slices, save_datasets


def write_scans(directory, patient_id, name="Alpha^Ann"):
    return str(
        save_datasets(make_slices(PatientID=patient_id, PatientName=name), directory / patient_id)
    )


@pytest.mark.parametrize(
    ("row_name", "patient_id"),
    [("1234568", "1234567"), ("p02", "P01"), ("MRN 7654321", "AB-1"), ("Bea Beta", "1234567")],
)
def test_open_member_with_another_patients_identifier_raises(tmp_path, row_name, patient_id):
    with pytest.raises(InputError, match=f"its scans are of patient {patient_id}"):
        open_member(CohortMember(row_name, write_scans(tmp_path, patient_id)))


@pytest.mark.parametrize(
    ("row_name", "patient_id", "dicom_id"),
    [
        ("1234567", "001234567", ""),
        ("p-01 lesion 2", "P01", ""),
        ("Ann Alpha", "P01", ""),
        ("P07", "1234567", ""),
        ("3", "1234567", ""),
        ("7654321", "000000", ""),
        ("P07", "P01", "P01"),
    ],
)
def test_open_member_with_own_identifier_or_study_code_opens(
    tmp_path, row_name, patient_id, dicom_id
):
    member = CohortMember(row_name, write_scans(tmp_path, patient_id), dicom_id=dicom_id)
    assert open_member(member).loader.case.patient.id == patient_id


def test_open_member_with_wrong_dicom_id_raises(tmp_path):
    with pytest.raises(InputError, match="dicom_id is XYZ"):
        open_member(CohortMember("P01", write_scans(tmp_path, "P01"), dicom_id="XYZ"))


def test_check_members_with_contradicting_rows_reports_each_conflict(tmp_path):
    first, second = write_scans(tmp_path, "ABC"), write_scans(tmp_path, "XYZ")
    rows = [("ABC", first), ("ABC", second), ("XYZ", first), ("P1", first), ("P1", second)]
    rows.append(("P2", second))
    checks = check_members(Cohort("gbm-met", tuple(CohortMember(*row, "gbm") for row in rows)))
    conflicts = ["another patient" in check.problem for check in checks]
    assert conflicts == [False, True, True, True, True, False]
