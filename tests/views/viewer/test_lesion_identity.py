"""Test the seeded tools and mask import with lesions that differ between visits."""

from dataclasses import replace

import numpy as np
import pytest

from radiogui.core.case import LesionVisit
from radiogui.core.history import History, Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.questions import QUESTIONS
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import write_volume
from radiogui.model.export.pdf_report import render_report_pdf
from radiogui.model.tools.operations import RoiOperations
from radiogui.views.classification.question_panel import QuestionPanel
from radiogui.views.followup.panel import FollowUpPanel
from tests.geometry import make_ball_mask
from tests.pdf_text import extract_pdf_text
from tests.views.viewer import sphere_patient
from tests.views.viewer.sphere_patient import (
    BRAIN_VALUE,
    LESION_VALUE,
    RADIUS_MM,
    SERIES,
    SPHERE_CENTRE,
    X,
)

PRIOR_CENTRE = np.array([-22.0, 25.0, -8.0])  # 56 mm from `SPHERE_CENTRE`
T1C_GRID = SERIES["t1c"][0]


class MovedLesionPixels(sphere_patient.SpherePixels):
    def read_volume(self, role):
        image = super().read_volume(role)
        if self.uid != "prior-t1c":
            return image
        data = np.minimum(image.data, BRAIN_VALUE)
        data[make_prior_core().data] = LESION_VALUE
        return Volume(data, image.grid)


def make_prior_core():
    return make_ball_mask(
        SERIES["prior-t1c"][0], sphere_patient.map_to_series("prior-t1c", PRIOR_CENTRE), RADIUS_MM
    )


def make_two_spheres():
    spheres = (
        make_ball_mask(T1C_GRID, SPHERE_CENTRE, RADIUS_MM),
        make_ball_mask(T1C_GRID, PRIOR_CENTRE, 6),
    )
    return Mask(spheres[0].data | spheres[1].data, T1C_GRID), [
        sphere.voxel_count for sphere in spheres
    ]


def get_core_counts(session):
    lesions = session.case.list_lesions(session.visit)
    return [session.case.find_roi(k, session.visit, RoiKind.CORE).mask.voxel_count for k in lesions]


@pytest.mark.parametrize("gesture", ["click", "stroke", "corrected while pending", "flood fill"])
def test_seed_far_from_absent_lesion_creates_new_lesion_and_reports_progression(
    open_sphere_patient, gesture
):
    driver = open_sphere_patient(uids=("t1c", "prior-t1c"), pixels=MovedLesionPixels)
    session, absent_lesion = driver.session, driver.session.lesion
    absent_key = LesionVisit(absent_lesion, "now")
    case = replace(session.case, history=History(Tumour.METASTASIS), absent={absent_key: True})
    case = case.with_roi(absent_lesion, case.patient.visits[0], RoiKind.CORE, make_prior_core())
    session.commit_edit("Prior", case)
    driver.wait_until_idle()
    driver.scroll_to(SPHERE_CENTRE)
    driver.press_keys("F" if gesture == "flood fill" else "O")
    if gesture == "corrected while pending":
        driver.press_mouse(SPHERE_CENTRE + 3 * X)
        driver.release_mouse(SPHERE_CENTRE + 3 * X)
    driver.drag_mouse(
        *(
            (SPHERE_CENTRE - 10 * X, SPHERE_CENTRE + 10 * X)
            if gesture == "stroke"
            else (SPHERE_CENTRE,)
        )
    )
    driver.press_keys("Return")
    assert session.case.absent[absent_key]
    assert session.case.list_lesions(session.visit) == [session.lesion] != [absent_lesion]
    assert session.case.find_roi(session.lesion, session.visit, RoiKind.CORE).automatic
    assert session.case.absent[LesionVisit(session.lesion, "then")]
    if gesture == "click":
        assert "Response Progression" in extract_pdf_text(
            render_report_pdf(session.loader, session.visit)
        )


def test_import_mask_with_two_components_creates_two_lesions_in_one_undo_step(driver, tmp_path):
    mask, expected = make_two_spheres()
    write_volume(mask, tmp_path / "core.nii")
    RoiOperations(driver.viewer).import_mask(str(tmp_path / "core.nii"))
    driver.wait_until_idle()
    assert get_core_counts(driver.session) == expected
    assert "Added: Lesion 2" in driver.viewer.notice
    driver.session.undo()
    assert (len(driver.session.case.lesions), get_core_counts(driver.session)) == (1, [])


def test_follow_up_splits_core_when_shown_but_only_prompts_after_edit(open_sphere_patient, qtbot):
    session, (mask, expected) = open_sphere_patient(uids=("t1c",)).session, make_two_spheres()
    session.commit_edit(
        "Draw", session.case.with_roi(session.lesion, session.visit, RoiKind.CORE, mask)
    )
    panel = FollowUpPanel(session)
    qtbot.addWidget(panel)
    panel.show()
    qtbot.waitUntil(lambda: len(panel.cards) == 2, timeout=60_000)
    session.undo()
    qtbot.waitUntil(panel.split_button.isVisible, timeout=60_000)
    assert get_core_counts(session) == [sum(expected)]
    panel.split_button.click()
    qtbot.waitUntil(lambda: get_core_counts(session) == expected, timeout=60_000)


def test_classify_splits_a_drawn_core_and_its_result_can_be_withdrawn(driver, qtbot):
    session, (mask, expected) = driver.session, make_two_spheres()
    session.commit_edit(
        "Draw", session.case.with_roi(session.lesion, session.visit, RoiKind.CORE, mask)
    )
    text = extract_pdf_text(render_report_pdf(session.loader, session.visit))
    assert f"core {expected[0] / 1000:.1f} mL" in text
    assert "Lesion 2" in text
    panel = QuestionPanel(session, QUESTIONS["gbm-met"], lambda: None, lambda: None, print)
    qtbot.addWidget(panel)
    panel.show()
    panel.classify_button.click()
    driver.wait_until_idle()
    assert get_core_counts(session) == expected
    assert {key.lesion for key in session.case.findings} == {session.lesion}
    qtbot.waitUntil(panel.withdraw_button.isVisible)
    panel.withdraw_button.click()
    assert not session.case.findings
    session.undo()
    assert session.case.findings
