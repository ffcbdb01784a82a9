import datetime as dt

from radiogui.core.history import History, Therapy, Treatment
from radiogui.report.history import build_history_rows

DAY = dt.date(2026, 3, 1)


def test_history_rows_for_empty_history_are_unknown():
    assert {text for _, text in build_history_rows(History(), DAY)} == {"unknown"}


def test_history_rows_reflect_study_date():
    course = Treatment(Therapy.RADIOTHERAPY, dt.date(2026, 1, 1), dt.date(2026, 2, 1), "60 Gy")
    history = History(treatments=(course,), never_given=(Therapy.STEROIDS,))
    after, during, before = (
        dict(build_history_rows(history, day)) for day in (DAY, course.start, dt.date(2025, 1, 1))
    )
    assert after["Radiotherapy"] == "2026-01-01 to 2026-02-01 (60 Gy)"
    assert after["Since radiotherapy"].startswith("28 days")
    assert (after["Steroids"], after["Surgery"]) == ("none", "unknown")
    assert "under way" in during["Since radiotherapy"]
    assert before["Radiotherapy"].startswith("none by")
