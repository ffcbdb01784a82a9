import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radiogui.core.errors import InputError
from radiogui.io.tables.csv_records import parse_records


def parse_text(text, separator=","):
    return [row for row in parse_records(text.split("\n"), separator, "t.csv") if row]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "rows",
    [
        'P1,a,"ring lesion\nP2,b,solid\n',
        'P1,a,"ring lesion',
        'P1,a,"ring lesion\nP2,b,solid\nP3,c,"cyst"\n',
        'P1,a,"ring lesion\nP2,b,""\n',
        'P1,a,"ring lesion\nP2,b,"\nP3,c,cyst\n',
        'P1,a,"ring lesion\nP2,b,about 2"\nP3,c,cyst\n',
        'P1,"a,ring\nP2,b,solid"\n',
        'P1,a,"ring\nP2,b",\n',
        'P1,"a,"ring"\nP2,b,solid\n',
    ],
)
def test_parse_records_with_unclosed_quote_raises_naming_its_line(rows, separator):
    with pytest.raises(InputError, match=r"Line 2 of t\.csv opens a quote"):
        parse_text(f"patient,path,note\n{rows}".replace(",", separator), separator)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ('"ring, necrotic, large\nleft, deep, round"', "ring, necrotic, large\nleft, deep, round"),
        ('"ring, left" ', "ring, left "),
        ('"ring" lesion', "ring lesion"),
        ('2" wide', '2" wide'),
    ],
)
def test_parse_records_with_harmless_quotes_keeps_every_row(cell, expected):
    records = parse_text(f"patient,path,note\nP1,a,{cell}\nP2,b,solid\n")
    assert records[1:] == [["P1", "a", expected], ["P2", "b", "solid"]]


CELLS = st.sampled_from(["a", "", "b, c", "1,5", 'd "e"', "two\nlines"])


@given(st.lists(st.lists(CELLS, min_size=4, max_size=4), min_size=1, max_size=5))
def test_parse_records_of_csv_writer_output_returns_the_rows(rows):
    rows, text = [list("wxyz"), *rows], io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    assert parse_text(text.getvalue()) == rows


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["a"] * 6 + ['"a', 'a"', '"', '"a"', ""]), min_size=12, max_size=12)
)
def test_parse_records_with_stray_quotes_never_drops_a_row(cells):
    lines = ["w,x,y,z", *(",".join(["P", *cells[start : start + 3]]) for start in range(0, 12, 3))]
    try:
        records = parse_text("\n".join(lines))
    except InputError:
        return
    assert len(records) == len(lines)
