from dataclasses import replace

import numpy as np
import pytest

from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import ignore_progress
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import write_volume
from radiogui.io.storage.case_store import get_case_file, read_case
from radiogui.model.case.lesion_entries import build_entry
from radiogui.model.case.loader import CaseLoader


def test_size_recorder_without_follow_up_tab_saves_size_for_unopened_prior(
    window_driver, qtbot, tmp_path
):
    grid, core = Grid.from_spacing((48, 48, 48)), np.zeros((48, 48, 48), bool)
    core[14:34, 14:34, :20] = True  # 8 mL, cut off by the first slice
    pixels = np.random.default_rng(0).normal(100 + 200 * core, 3).astype(np.float32)
    write_volume(Volume(pixels, grid), tmp_path / "t1c.nii.gz")
    write_volume(Volume(pixels - np.float32(200) * core, grid), tmp_path / "t1.nii.gz")
    window_driver.drop_path(tmp_path)
    session = window_driver.window.workspace.session
    lesion, visit, patient = session.lesion, session.visit, session.case.patient
    mask = Mask(core, session.case.find_reference_series(visit).grid)
    session.commit_edit("Draw", session.case.with_roi(lesion, visit, RoiKind.CORE, mask))
    revision = session.revision
    qtbot.waitUntil(lambda: bool(session.case.sizes), timeout=60_000)
    assert (session.revision, session.undo_label) == (revision, "Draw")

    saved = read_case(get_case_file(patient.key), patient).case
    unopened = CaseLoader(replace(saved, patient=replace(patient, visits=())))
    size = build_entry(unopened, lesion, replace(visit, series=()), None, ignore_progress).size
    assert size.truncated and size.enhancing_ml == pytest.approx(8, rel=0.1)
