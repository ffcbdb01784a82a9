import datetime as dt
from dataclasses import replace

import openpyxl
import pytest

from radiogui.core.errors import InputError
from radiogui.core.method_input import RoiKind
from radiogui.io.tables.cohort_table import read_cohort

VALID_TABLE = (
    "patient,path,label,core,point,rt_end\n"
    'P1,scans/P1,gbm,"masks/P1.nii.gz:1,4",1.5 -2 3,2023-03-17\n'
    "P2,scans/P2,met,masks/P2.nii.gz,,2023-04-02\n"
)


@pytest.fixture
def read_members(tmp_path):
    (tmp_path / "masks").mkdir()
    for name in ("P1", "P2"):
        (tmp_path / "scans" / name).mkdir(parents=True)
        (tmp_path / "masks" / f"{name}.nii.gz").touch()

    def read_text(text, **options):
        (tmp_path / "cohort.csv").write_bytes(text.encode())
        cohort = read_cohort(tmp_path / "cohort.csv", "gbm-met", **options)
        return [replace(member, row=0) for member in cohort.members]

    return read_text


def test_read_cohort_with_valid_table_parses_every_column(read_members, tmp_path):
    first, second = read_members(VALID_TABLE)
    assert (first.path, first.label) == (str(tmp_path / "scans" / "P1"), "gbm")
    assert first.masks == {RoiKind.CORE: (f"{tmp_path / 'masks' / 'P1.nii.gz'}:1,4",)}
    assert (first.point, second.point) == ((1.5, -2, 3), None)
    assert second.history.treatments[0].end == dt.date(2023, 4, 2)


@pytest.mark.parametrize(
    "root", ["", ".\\", "D:\\Research\\Gliomas\\", "\\\\nas\\mri\\", "/mnt/old/"]
)
def test_read_cohort_with_foreign_paths_and_locale_gives_same_members(read_members, root):
    text = (
        "\ufeffOur cases;;\r\n\r\nPatient; Path ;LABEL;Core;Point;RT end;Age\r\n"
        f"P1;{root}scans\\p1;GBM ;{root}Masks\\P1.nii.gz:1,4;1,5 -2 3;17/03/2023;61\r\n;;;\r\n"
        f"P2;{root}scans\\P2\\;Metastasis;{root}masks\\P2.nii.gz;-;02/04/2023;58\r\n"
    )
    assert read_members(text) == read_members(VALID_TABLE)


def test_read_cohort_from_workbook_matches_csv(read_members, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["patient", "path", "label", "core", "rt_end"])
    book.active.append(["P2", "scans/P2", "met", "masks/P2.nii.gz", dt.datetime(2023, 4, 2)])
    book.save(tmp_path / "cohort.xlsx")
    (member,) = read_cohort(tmp_path / "cohort.xlsx", "gbm-met").members
    assert member == replace(read_members(VALID_TABLE)[1], row=2)


def test_read_cohort_missing_directory_never_resolves_to_other_patient(read_members, tmp_path):
    (tmp_path / "dicom").mkdir()
    members = read_members("patient,path,label\nA,D:\\x\\A\\dicom,gbm\nB,D:\\x\\B\\dicom,met\n")
    assert [member.path for member in members] == ["D:\\x\\A\\dicom", "D:\\x\\B\\dicom"]


def test_read_cohort_finds_mask_beside_scans_and_ignores_name_case(read_members, tmp_path):
    (tmp_path / "scans" / "P1" / "seg.nii").touch()
    first, second = read_members(
        "patient,path,label,core\nP1,scans/P1,gbm,seg.nii\np1,scans/P2,,\n"
    )
    assert first.masks[RoiKind.CORE] == (str(tmp_path / "scans" / "P1" / "seg.nii"),)
    assert (second.patient, second.label) == ("P1", "")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",met,", ",lymphoma,", 'Row 3 .*"lymphoma" is neither gbm nor met'),
        (",met,", ",1,", "Row 3 .*neither"),
        ("2023-04-02", "02/04/2023", "Row 3 .*could be"),
        ("1.5 -2 3", "1.5 -2", "Row 2 .*three numbers"),
        ("\nP2,", "\n,", "Row 3 .*no name"),
        ("label", "diagnosis", "no column called label"),
    ],
)
def test_read_cohort_with_invalid_cell_raises_naming_row(read_members, old, new, message):
    with pytest.raises(InputError, match=message):
        read_members(VALID_TABLE.replace(old, new))


def test_read_cohort_unlabelled_needs_no_label_column(read_members):
    assert [
        member.label for member in read_members("patient,path\nP1,scans/P1", labelled=False)
    ] == [""]


def test_read_cohort_inside_markdown_fence_returns_only_its_rows(read_members):
    assert read_members(f"```csv\n{VALID_TABLE}```\n") == read_members(VALID_TABLE)


def test_read_cohort_with_prose_column_name_reads_the_history(read_members):
    assert read_members(VALID_TABLE.replace("rt_end", "Date of last radiotherapy")) == read_members(
        VALID_TABLE
    )


@pytest.mark.parametrize(
    "name",
    [
        "Days since RT",
        "sugery",
        "Treatment",
        "no surgery",
        "post-op",
        "History",
        "# of surgeries done",
    ],
)
def test_read_cohort_with_unrecognised_history_column_raises(read_members, name):
    with pytest.raises(InputError, match=f'"{name}", which looks like history'):
        read_members(VALID_TABLE.replace("rt_end", name))


@pytest.mark.parametrize("name", ["Surgeon", "Tumour volume", "Report date", "Note: treatment"])
def test_read_cohort_with_unrelated_column_ignores_it(read_members, name):
    assert [m.history.treatments for m in read_members(VALID_TABLE.replace("rt_end", name))] == [
        (),
        (),
    ]


def test_read_cohort_with_decomposed_accents_matches_patient_and_path(read_members, tmp_path):
    (tmp_path / "Mu\u0308ller").mkdir()
    members = read_members(
        "patient,path,label\nM\u00fc,M\u00fcller,gbm\nMu\u0308,M\u00fcller,gbm\n"
    )
    assert {member.patient for member in members} == {"M\u00fc"}
    assert (tmp_path / "Mu\u0308ller").samefile(members[0].path)
