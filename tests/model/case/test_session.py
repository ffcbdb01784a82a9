import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.core.case import Finding, Opinion
from radiogui.core.errors import StorageError
from radiogui.core.history import History
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Alignment, Role
from radiogui.core.results import Evidence, Result
from radiogui.io.storage.case_store import delete_case, get_case_file, list_recent_cases
from radiogui.model.case.staleness import compute_input_digest, get_current_findings
from radiogui.model.classification.classification import select_methods, with_findings
from tests.geometry import make_rigid_transform
from tests.model.all_sequences_patient import (
    GRID,
    make_patient,
    make_random_mask,
    open_test_session,
)

ROOT = Path(__file__).parents[3]


def draw_roi(session, seed, kind=RoiKind.CORE):
    session.commit_edit(
        "Draw", session.case.with_roi(session.lesion, session.visit, kind, make_random_mask(seed))
    )


def has_core(session, seed):
    core = session.loader.load_roi(session.lesion, session.visit, RoiKind.CORE)
    if seed is None or core is None:
        return seed is None and core is None
    return np.array_equal(resample_mask(core, GRID).data, make_random_mask(seed).data)


@given(st.lists(st.sampled_from(["draw", "role", "history", "undo", "redo", "reopen"])), st.uuids())
def test_session_edit_undo_and_reopen_sequence_matches_list_model(steps, key):
    key = f"{key}{os.urandom(4).hex()}"
    session, states, index = open_test_session(key), [(None, Role.T2, "")], 0
    t2 = session.visit.series[1]
    for n, step in enumerate(steps):
        seed, role, histology = states[index]
        if step == "reopen":
            session.close()
            session = open_test_session(key, source=f"moved-{n}")
        elif step == "undo":
            session.undo()
            index = max(index - 1, 0)
        elif step == "redo":
            session.redo()
            index = min(index + 1, len(states) - 1)
        else:
            if step == "draw":
                draw_roi(session, seed := n)
            elif step == "role":
                role = Role.T1 if role is Role.T2 else Role.T2
                session.commit_edit("Role", session.case.with_role(session.visit, t2, role))
            else:
                histology = f"'; DROP TABLE entries; -- 膠芽腫 {n}"
                session.commit_edit(
                    "History", replace(session.case, history=History(histology=histology))
                )
            states[index + 1 :], index = [(seed, role, histology)], index + 1
        seed, role, histology = states[index]
        assert has_core(session, seed)
        assert (session.case.get_role(t2), session.case.history.histology) == (role, histology)
    session.close()


def test_session_after_kill_has_every_completed_edit_atomically():
    script = (
        "from dataclasses import replace\n"
        "from radiogui.core.history import History\n"
        "from radiogui.core.method_input import RoiKind\n"
        "from tests.model.all_sequences_patient import make_random_mask, open_test_session\n"
        "session = open_test_session()\n"
        "for n in range(10**6):\n"
        "    case = session.case.with_roi(session.lesion, session.visit, RoiKind.CORE,"
        " make_random_mask(n))\n"
        "    session.commit_edit('Draw', replace(case, history=History(histology=str(n))))\n"
        "    print(n, flush=True)\n"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=ROOT
    ) as process:
        for _ in range(60):
            process.stdout.readline()
        process.kill()
        finished = 59 + len(process.stdout.readlines())
    session = open_test_session()
    last = int(session.case.history.histology)
    assert not session.read_only_reason
    assert last in (finished, finished + 1)
    assert has_core(session, last)
    session.undo()
    assert has_core(session, last - 1)


def test_session_on_full_disk_keeps_edits_and_saves_on_retry():
    session = open_test_session()
    draw_roi(session, 0)
    database = session._store._get_connection()
    database.execute("PRAGMA max_page_count = 1")  # SQLite then reports SQLITE_FULL
    for seed in range(1, 20):
        draw_roi(session, seed)
    assert "full" in session.save_error
    assert has_core(session, 19)
    database.execute("PRAGMA max_page_count = 100000")
    session.retry_storage()
    assert not session.save_error
    session.close()
    assert has_core(open_test_session(), 19)


def test_second_session_is_read_only_until_first_closes():
    first = open_test_session()
    draw_roi(first, 1)
    second = open_test_session()
    assert has_core(second, 1)
    with pytest.raises(StorageError, match="another window"):
        draw_roi(second, 2)
    draw_roi(first, 3)
    first.close()
    second.retry_storage()
    assert has_core(second, 3)
    draw_roi(second, 4)
    assert has_core(second, 4)


def corrupt_header(file):
    file.write_bytes(b"not a database" * 100)


def corrupt_roi(file):
    with closing(sqlite3.connect(file)) as db, db:
        (value,) = db.execute("SELECT value FROM entries WHERE field = 'rois'").fetchone()
        changed = value.replace(b"1.1", b"1.2")
        db.execute("UPDATE entries SET value = ? WHERE field = 'rois'", (changed,))


def set_newer_version(file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [(corrupt_header, "damaged"), (corrupt_roi, "damaged"), (set_newer_version, "newer")],
)
def test_session_with_unreadable_file_rejects_edits_and_preserves_it(corrupt, message):
    session = open_test_session()
    draw_roi(session, 1)
    session.close()
    file = get_case_file(make_patient().key)
    corrupt(file)
    before = file.read_bytes()
    session = open_test_session()
    with pytest.raises(StorageError, match=message):
        draw_roi(session, 2)
    assert file.read_bytes() == before
    assert session.damaged == (message == "damaged")
    if session.damaged:
        session.reset_damaged_case()
        draw_roi(session, 2)
        assert next(file.parent.glob("*.case.damaged-*")).read_bytes() == before


def test_recent_cases_are_private_listed_and_deleted(home):
    open_test_session("one", "näher").close()
    session = open_test_session("two")
    latest, earlier = list_recent_cases()
    assert (earlier.name, earlier.source) == ("Test^Synthetic", "näher")
    if os.name == "posix":
        assert stat.S_IMODE(earlier.file.stat().st_mode) == 0o600
        assert stat.S_IMODE(earlier.file.parent.stat().st_mode) == 0o700
    with pytest.raises(StorageError, match="open"):
        delete_case(latest)
    delete_case(earlier)
    assert [case.file for case in list_recent_cases()] == [latest.file]
    session.close()


def shift_alignment(session):
    matrix = make_rigid_transform(shift_mm=(2, 0, 0))
    pair = session.loader.get_series_pair(session.visit, session.visit.series[1])
    return session.case.with_entry("alignments", pair, Alignment.from_matrix(matrix, manual=True))


@pytest.mark.parametrize(
    "change",
    [
        lambda s: s.case.with_roi(s.lesion, s.visit, RoiKind.CORE, make_random_mask(9)),
        lambda s: s.case.with_roi(s.lesion, s.visit, RoiKind.CAVITY, make_random_mask(9)),
        lambda s: s.case.with_role(s.visit, s.visit.series[2], Role.T2),
        lambda s: replace(s.case, history=History(known_primary=True)),
        shift_alignment,
    ],
)
def test_result_is_stale_after_input_change_and_current_after_undo(change):
    session = open_test_session()
    draw_roi(session, 1)
    draw_roi(session, 2, RoiKind.WHOLE)
    (method,) = select_methods("gbm-met", "core-oedema")
    inputs = compute_input_digest(
        session.loader, session.lesion, session.visit, method.requirements
    )
    finding = Finding(Result("gbm-met", method.name, Evidence.NONE, "none", ""), inputs)
    session.commit_without_undo(
        with_findings(session.case, session.lesion, session.visit, [finding])
    )
    session.commit_without_undo(
        session.case.with_entry("opinions", "1", Opinion("Words change nothing."))
    )
    assert list(get_current_findings(session.loader, session.visit).values()) == [finding]
    session.commit_edit("Change", change(session))
    session.close()
    session = open_test_session()
    assert not get_current_findings(session.loader, session.visit)
    session.undo()
    assert list(get_current_findings(session.loader, session.visit).values()) == [finding]
