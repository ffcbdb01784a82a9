import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.core.errors import InputError
from radiogui.io.tables.dates import parse_treatment_date


@given(
    st.dates(dt.date(1970, 1, 1), dt.date(2026, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%d", "%Y%m%d", "%d.%m.%Y", "%d %B %Y", "%b %d, %Y", "%d-%b-%y", "%Y/%m/%d 08:30"]
    ),
)
def test_read_date_with_unambiguous_format_round_trips(day, date_format):
    assert parse_treatment_date(day.strftime(date_format)) == day
    assert parse_treatment_date(day.strftime("%m/%d/%Y"), day_first=False) == day


@pytest.mark.parametrize("text", ["0223-01-09", "17.03.1023", "2203-01-09", "1899-12-30"])
def test_read_date_with_impossible_year_raises(text):
    with pytest.raises(InputError, match="impossible year"):
        parse_treatment_date(text)
