import datetime as dt
import json

import msgspec
import openpyxl
import pytest

from radiogui.core.errors import InputError
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.io.tables.history import read_history

SURGERY_DATE = dt.date(2023, 1, 9)
EXPECTED_HISTORY = History(
    Tumour.GLIOMA,
    known_primary=False,
    treatments=(
        Treatment(Therapy.SURGERY, SURGERY_DATE, SURGERY_DATE),
        Treatment(Therapy.RADIOTHERAPY, dt.date(2023, 2, 6), dt.date(2023, 3, 17)),
        Treatment(Therapy.STEROIDS),
    ),
    never_given=(Therapy.BEVACIZUMAB,),
)
LISTED_FIELDS = {
    "tumour": "glioma",
    "histology": "",
    "known_primary": False,
    "primary_site": "",
    "treatments": [
        {"therapy": "surgery", "start": "2023-01-09", "end": "2023-01-09", "detail": ""},
        {"therapy": "radiotherapy", "start": "2023-02-06", "end": "2023-03-17", "detail": ""},
        {"therapy": "steroids", "start": None, "end": None, "detail": ""},
    ],
    "never": ["bevacizumab"],
}
FLAT_FIELDS = {
    "tumour": "glioma",
    "known_primary": False,
    "surgery": "2023-01-09",
    "radiotherapy_start": "2023-02-06",
    "radiotherapy_end": "2023-03-17",
    "steroids": True,
    "bevacizumab": False,
    "chemotherapy": None,
}


def write_and_read(directory, name, text):
    (directory / name).write_text(text, encoding="utf-8")
    return read_history(directory / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("h.json", json.dumps(FLAT_FIELDS)),
        ("h.JSON", "\ufeff" + json.dumps(LISTED_FIELDS)),
        (
            "h.csv",
            "History\n\nTumor;Known primary;Surgery date;RT start;RT end;Steroids;Avastin\n"
            "GBM ;No;09/01/2023;06/02/2023;17/03/2023;Y;no\n",
        ),
        (
            "h.csv",
            "field,value\n"
            + "".join(f"{k},{v}\n" for k, v in FLAT_FIELDS.items() if v is not None),
        ),
        ("h.tsv", "".join(f"{k}\t{'' if v is None else v}\n" for k, v in FLAT_FIELDS.items())),
    ],
)
def test_read_history_in_any_format_gives_same_history(tmp_path, name, text):
    assert write_and_read(tmp_path, name, text) == EXPECTED_HISTORY


def test_read_history_with_several_courses_pairs_dates(tmp_path):
    fields = {
        "radiotherapy_start": [None, "2024-05-01"],
        "radiotherapy_end": "2021-03-01; 2024-05-20",
    }
    history = write_and_read(tmp_path, "h.json", json.dumps(fields))
    assert [course.start for course in history.treatments] == [None, dt.date(2024, 5, 1)]
    assert history.count_days_since_radiotherapy(dt.date(2024, 5, 30)) == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"bevacizumabb": true}', "bevacizumabb"),
        ('{"surgery": "01/02/2024"}', "2024-02-01 or 2024-01-02"),
        ('{"surgery": "spring"}', "not a date"),
        ('{"surgery": "24-03-17"}', "not a date"),
        ('{"rt_start": "2024-02-01", "rt_end": "2023-03-01"}', "before it starts"),
        ('{"rt": "no", "rt_end": "2023-03-01"}', "never given"),
        ('{"tumour": "big"}', "glioma, metastasis"),
        ("[1]", "not a history"),
        ("{", "not a history"),
    ],
)
def test_read_history_with_ambiguous_or_invalid_json_raises(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        write_and_read(tmp_path, "h.json", text)


def read_fields(directory, **fields):
    return write_and_read(directory, "h.json", json.dumps(fields))


@pytest.mark.parametrize(
    "text", ["not known", "Unknown", "N/K", "not recorded", "no data", "unknown primary", "?", -1]
)
def test_read_history_with_unknown_in_every_field_returns_empty_history(tmp_path, text):
    names = ["tumour", "histology", "known_primary", "primary_site", "non_enhancing"]
    names += [f"{t}{part}" for t in Therapy for part in ("", "_start", "_end", "_detail", "_dose")]
    assert read_fields(tmp_path, **dict.fromkeys(names, text)) == History()


@pytest.mark.parametrize(
    "text", ["none", "Nil", "not given", "never received", "none known", "no bevacizumab", 0.0]
)
def test_read_history_with_negation_records_never_given(tmp_path, text):
    for name in ("bevacizumab", "bevacizumab_start", "bevacizumab_detail", "bevacizumab_dose"):
        assert read_fields(tmp_path, **{name: text}) == History(never_given=(Therapy.BEVACIZUMAB,))
    for name in ("known_primary", "primary_site"):
        assert read_fields(tmp_path, **{name: text}) == History(known_primary=False)


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        ("non-small cell lung", True),
        ("breast, triple negative", True),
        ("no known primary", False),
        ("left frontal lobe", None),
    ],
)
def test_read_history_with_primary_site_derives_known_primary(tmp_path, site, expected):
    assert read_fields(tmp_path, primary_site=site).known_primary is expected


@pytest.mark.parametrize(
    "fields",
    [
        {"Date of surgery": "2023-01-09"},
        {"OP-Date": "2023-01-09", "Prior surgery (Y/N)": "Y"},
        {"dateOfFirstResection": "2023-01-09;"},
        {"Date of last craniotomy": "2023-01-09", "second surgery": "no"},
        {"surgery": {"date": "2023-01-09", "detail": "none"}},
    ],
)
def test_read_history_with_usual_surgery_names_returns_one_operation(tmp_path, fields):
    assert read_fields(tmp_path, **fields) == History(treatments=EXPECTED_HISTORY.treatments[:1])


def test_read_history_with_chemoradiation_records_both_therapies(tmp_path):
    history = read_fields(tmp_path, **{"End of chemoradiation": "2023-03-17", "WBRT": "no"})
    assert history.count_days_since_radiotherapy(dt.date(2023, 3, 27)) == 10
    assert history.has_received(Therapy.CHEMOTHERAPY)


@pytest.mark.parametrize("name", ["steroids", "steroids_end"])
def test_read_history_with_ongoing_therapy_records_it_as_given(tmp_path, name):
    assert read_fields(tmp_path, **{name: "ongoing"}).treatments == (Treatment(Therapy.STEROIDS),)


def test_read_history_with_doses_and_non_enhancing_round_trips(tmp_path):
    courses = (
        Treatment(Therapy.STEROIDS, dt.date(2023, 1, 2), dose_mg=4),
        Treatment(Therapy.STEROIDS, dt.date(2023, 2, 1), dose_mg=1),
    )
    expected = History(Tumour.GLIOMA, treatments=courses, non_enhancing=True)
    assert write_and_read(tmp_path, "h.json", msgspec.json.encode(expected).decode()) == expected
    table = (
        "tumour,steroids,Dexamethasone dose (mg)\nNon-enhancing glioma,2023-01-02;2023-02-01,4;1"
    )
    assert write_and_read(tmp_path, "h.csv", table) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"surgery": "0223-01-09"}', "impossible year 223"),
        ('{"surgery": true, "surgery": false}', '"surgery" is given twice'),
        ('{"treatments": [{"therapy": "rt", "therapy": "srs"}]}', '"therapy" is given twice'),
        ('{"treatments": [{"therapy": "rt", "ende": "2023-01-01"}]}', "ende"),
        ('{"rt_start": "2021-02-01; 2023-02-06", "rt_end": "2023-03-17"}', "2 start and 1 end"),
        ('{"rt_start": "2021-02-01", "rt_end": ["2021-03-01", "2023-03-17"]}', "1 start and 2 end"),
        ('{"rt": false, "wbrt": true}', "never given"),
        ('{"bevacizumab_detail": "not given because of bleeding"}', "does not say whether"),
        ('{"surgery_detail": "planned"}', "does not say whether"),
        ('{"primary_site": "lung?"}', "does not say whether"),
        ('{"primary_site": "lung", "known_primary": false}', "contradicts"),
        ('{"steroids": ["2023-01-02", "2023-02-01"], "steroids_dose": 4}', "one dose for each"),
        ('{"tumour": "metastasis", "enhancing": false}', "only to a glioma"),
    ],
)
def test_read_history_with_inconsistent_json_raises_naming_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        write_and_read(tmp_path, "h.json", text)


@pytest.mark.parametrize(
    "text",
    [
        "Field,Value,Remarks\nsurgery,2023-01-09,no\nchemotherapy,,ask the ward\n",
        "Surgery history\n\nField,Remarks,Value\nDate of surgery,from the letter,2023-01-09\n",
        "surgery,2023-01-09,resection\nage,61,\n",
        "Remarks,Value,Field\nletter,2023-01-09,surgery\n,,chemotherapy\n",
        "#,Field,Value\n1,surgery,2023-01-09\n2,chemotherapy,\n",
        "Therapy,Start,End,Comments\nsurgery,2023-01-09,,uneventful\nradiotherapy,,,\n",
    ],
)
def test_read_history_with_remarks_column_ignores_the_remarks(tmp_path, text):
    assert write_and_read(tmp_path, "h.csv", text) == History(
        treatments=EXPECTED_HISTORY.treatments[:1]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("field,P1,P2\nsurgery,no,2023-01-09\nrt,no,no\n", "second value for surgery"),
        ("sugery,2023-01-09\ntumour,glioma\nrt,no\n", "sugery"),
        ("patient,surgery\nP1,no\nP2,yes\n", "2 rows"),
        ('histology,"ring lesion\nsurgery,2023-01-09\n', "opens a quote"),
    ],
)
def test_read_history_with_ambiguous_table_raises_naming_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        write_and_read(tmp_path, "h.csv", text)


def test_read_history_with_extra_sheets_reads_the_history_sheet(tmp_path):
    book = openpyxl.Workbook()
    sheets = {
        "Read me": [["surgery", "The date of the operation"], ["tumour", "Its type"]],
        "Contacts": [["name", "telephone"], ["Ward", 100]],
        "Patient": list(FLAT_FIELDS.items()),
    }
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "h.xlsx")
    assert read_history(tmp_path / "h.xlsx") == EXPECTED_HISTORY
