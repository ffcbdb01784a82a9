import gzip
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from radiogui.core.errors import InputError
from radiogui.io.tables import reader
from radiogui.io.tables.feature_table import match_feature_names, read_features, write_features
from tests.analysis.learning.synthetic_dataset import make_dataset

VALUES = [[1.5, 1234], [-0.25, 7]]


def write_and_read(directory, text, *arguments, name="t.csv"):
    content = text.encode()
    (directory / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return read_features(directory / name, "label", *arguments)


@pytest.mark.parametrize("name", ["t.csv", "t.CSV.gz"])
@pytest.mark.parametrize(
    "text",
    [
        "id,label,a,b\n1,gbm,1.5,1234\n2,met,-0.25,7\n",
        "\ufeffID;Label;a;b\r\n1;GBM ;1,5;1.234\r\n;;;\r\n2; Metastasis;-0,25;7\r\n",
        "Our cohort, 2026; final\n\nid;label;a;b;;\n1;Glioblastoma;1,5;1 234;;\n2;mets;−0,25;7;;\n",
        'sep=,\n"id","label","a","b"\n1, gbm, 1.5, "1,234"\n2, met, -.25, 7e0',
        "\tid\tlabel\ta\tb\r0\t1\tgbm\t1.5\t1234\r1\t2\tmet\t-0.25\t7\r",
        "id,label,a,b\n1,gbm,\uff11.5,1234\n2,met,(0.25),7\nTotal,2,1.25,1241\n",
        "id,label,a,b\n1,gbm,1.5,1234\n2,met,0.25-,7\n",
        'id,label,a,b,note\n1,gbm,"1,5",1234,"two\nlines"\n2,met,"-0,25",7\n',
    ],
)
def test_read_features_in_any_dialect_gives_same_dataset(tmp_path, text, name):
    dataset = write_and_read(tmp_path, text, name=name)
    assert (dataset.names, dataset.table.tolist()) == (("a", "b"), VALUES)
    assert (dataset.classes, dataset.labels.tolist()) == (("gbm", "met"), [0, 1])
    assert dataset.patients == ("1", "2")


def test_read_features_from_workbook_finds_sheet_with_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Patients")
    for row in (["Title"], [], ["ID", "Label", "a", "b"], [7, 0, *VALUES[0]], [8, 1.0, *VALUES[1]]):
        sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    dataset = read_features(tmp_path / "t.xlsx", "label")
    assert (dataset.table.tolist(), dataset.patients) == (VALUES, ("7", "8"))
    assert (dataset.classes, dataset.question) == (("0", "1"), "")
    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read_features(tmp_path / "t.xlsx", "label")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("label,a\n", "no rows"),
        ("diagnosis,a\ngbm,1\n", "no column called label; it has diagnosis, a"),
        ("label,a\ngbm,1\n\nmet,2\nlymphoma,3\n", "Row 5 .* 'lymphoma'"),
        ("label,a\ngbm,1\ngbm,2\n", "two labels"),
        ("label,a\ngbm,1\nmet,2\nmet,about 3\n", 'Row 4 .* "about 3" under a'),
        ("label,a\ngbm,1\nmet,2\nmet,inf\n", "Row 4 .* not a number"),
        ("label;a\ngbm;1,234\nmet;2\n", "Row 2 .* decimal or a thousands"),
        ("label,a\ngbm,1,5\nmet,2,5\n", "Row 2 .* more cells"),
        ("label,a,a\ngbm,1,1\nmet,2,2\n", "two columns called a"),
        ("label,a\ngbm,x\nmet,y\n", "no columns of numbers"),
    ],
)
def test_read_features_with_invalid_table_raises_naming_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        write_and_read(tmp_path, text)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.xlsx", "t.xls"])
def test_read_table_with_binary_file_raises(tmp_path, name):
    (tmp_path / name).write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=name):
        reader.read_table(tmp_path / name)


def test_read_features_past_size_limit_raises(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="past the limit"):
        write_and_read(tmp_path, "label,a\n" + "gbm,1\n" * 1000, name="t.csv.gz")


def test_read_features_excludes_shuffled_serial_number(tmp_path):
    order = np.random.default_rng(0).permutation(30)
    rows = "".join(f"{n // 15},{500 + n},{n * n},{n * n + 7},{n / 31}\n" for n in order)
    assert write_and_read(tmp_path, f"label,code,Scan ID,voxels,glcm_Id\n{rows}").names == (
        "voxels",
        "glcm_Id",
    )


def test_read_features_with_two_id_columns_raises_only_if_they_conflict(tmp_path):
    text = "id,name,label,a\n1,A,0,.1\n2,B,1,.2\n2,{},1,.3\n"
    assert write_and_read(tmp_path, text.format("B")).patients == ("1", "2", "2")
    with pytest.raises(InputError, match="--id"):
        write_and_read(tmp_path, text.format("C"))


def test_read_features_reports_skipped_rows_and_columns(tmp_path):
    rows = "".join(f"{100 + n},{n // 6},{n // 6},F,{n % 5 or 'n/a'}\n" for n in range(12))
    dataset = write_and_read(tmp_path, f"serial,label,copy,sex,a\n{rows}112,,1,M,1\n")
    assert dataset.names == ("copy", "a")
    assert dataset.exclusion_reasons == ("Row 14 of t.csv is left out: it has no label.",)
    notes = " ".join(dataset.notes)
    assert "serial, sex" in notes and "(3 in all)" in notes and "copy repeats" in notes


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(allow_nan=False, allow_infinity=False), st.booleans())
def test_features_round_trip_exactly_with_synthetic_flag(tmp_path, value, synthetic):
    data = make_dataset(4, synthetic=synthetic, volumes_ml=np.array([1, 2, np.nan, 4.5]))
    data = replace(data, patients=("=1+1", "b", "c, d", "é"), scanners=tuple("AABB"))
    data.table[1, 1] = value
    write_features(data, tmp_path / "f.csv")
    dataset = read_features(tmp_path / "f.csv", "label")
    assert (dataset.names, dataset.synthetic, dataset.scanners) == (
        data.names,
        synthetic,
        data.scanners,
    )
    assert dataset.patients == ("'=1+1", "b", "c, d", "é")
    np.testing.assert_array_equal(dataset.table, data.table)
    np.testing.assert_array_equal(dataset.volumes_ml, data.volumes_ml)


def test_match_feature_names_respells_only_unambiguous_names():
    names = ("GLCM.Contrast", "id", "ID", "sigma_10", "MEAN", "mean")
    expected = ("glcm_contrast", "Id", "sigma_1.0", "mean")
    assert match_feature_names(names, expected) == ("glcm_contrast", *names[1:])
