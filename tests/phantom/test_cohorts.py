import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from radiogui.analysis.imaging.resample import resample_mask
from radiogui.core.method_input import RoiKind
from radiogui.core.questions import QUESTIONS
from radiogui.core.records import Role
from radiogui.phantom.cohorts import TRAIT_SD, generate_cohort

SIGNS = {  # where each question's second verdict differs, and in which direction
    "gbm-met": (Role.T2, RoiKind.ENHANCING, -1),
    "psp-ttp": (Role.FA, RoiKind.ENHANCING, 1),
    "necrosis": (Role.T1C, RoiKind.ENHANCING, 1),
    "sarcoma-necrosis": (Role.ADC, RoiKind.CORE, 1),
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_cohort_without_overlap_has_separable_images(question):
    role, kind, sign = SIGNS[question]
    members, means = generate_cohort(question, 8, overlap=0, coarse=True), []
    for member in members:
        visit = member.phantom.build_timepoint(-1, [role])
        volume = visit.volumes[role]
        means.append(sign * volume.data[resample_mask(visit.rois[kind], volume.grid).data].mean())
    assert roc_auc_score([m.label == QUESTIONS[question].verdicts[1] for m in members], means) == 1


@pytest.mark.parametrize("overlap", [0.3, 0.75, 1])
def test_cohort_overlap_determines_trait_auc(overlap):
    members = generate_cohort("gbm-met", 1000, overlap, coarse=True)
    auc = roc_auc_score([m.label == "met" for m in members], [m.trait for m in members])
    assert auc == pytest.approx(norm.cdf((1 - overlap) / TRAIT_SD / 2**0.5), abs=0.04)
