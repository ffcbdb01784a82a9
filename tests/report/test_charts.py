import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.core.plots import Plot, Trace
from radiogui.report.charts import build_chart


@given(
    st.sampled_from(["points", "line", "hbars"]),
    st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=1),
)
def test_build_chart_keeps_marks_and_ticks_in_unit_range(kind, points):
    chart = build_chart(Plot("", "", "", (Trace(kind, *zip(*points, strict=True)),)))
    (marks,) = chart.marks
    assert len(marks.x) == len(points)
    assert all(0 <= position <= 1 for position in (*marks.x, *marks.y))
    assert all(-1e-6 <= position <= 1 + 1e-6 for position, _ in chart.x_ticks + chart.y_ticks)
    assert 2 <= len(chart.x_ticks) <= 7


def test_build_chart_aligns_ticks_with_marks():
    chart = build_chart(Plot("", "", "", (Trace("points", (-10, 20, 40), (0, 1, 2)),)))
    positions = {label: position for position, label in chart.x_ticks}
    assert [positions["−10"], positions["20"], positions["40"]] == pytest.approx(chart.marks[0].x)
