"""The two synthetic patients: a glioblastoma that recurs, and a sarcoma that responds."""

from radiogui.core.records import Role
from radiogui.phantom import courses
from radiogui.phantom.bodies import build_head, build_thigh
from radiogui.phantom.phantom import Phantom

BRAIN_ROLES = (Role.T1C, Role.T1, Role.T2, Role.FLAIR, Role.DWI, Role.ADC, Role.DTI, Role.RCBV)


def build_demo_patient(coarse: bool = False) -> Phantom:
    """Build a left frontal glioblastoma: untreated, after chemoradiation, and recurrent."""
    masses = courses.build_glioma_course((29.0, -8.0, 29.0), seed=4, progression=1)
    return Phantom(
        "Demo^Synthetic",
        "SYNTHETIC-BRAIN",
        build_head(coarse),
        dict(zip(courses.GLIOMA_DATES, masses, strict=True)),
        BRAIN_ROLES,
        courses.GLIOMA_HISTORY,
        question_visits={"gbm-met": 0, "psp-ttp": 2, "necrosis": 2},
        answers={"gbm-met": "gbm", "psp-ttp": "ttp", "necrosis": "recurrence"},
    )


def build_sarcoma_patient(coarse: bool = False) -> Phantom:
    """Build a responding left thigh sarcoma before, during and after radiotherapy."""
    masses = courses.build_sarcoma_course(seed=1, response=1)
    return Phantom(
        "Sarcoma^Synthetic",
        "SYNTHETIC-LIMB",
        build_thigh(coarse),
        dict(zip(courses.SARCOMA_DATES, masses, strict=True)),
        (Role.T1C, Role.T2, Role.DWI, Role.ADC),
        courses.SARCOMA_HISTORY,
        question_visits={"sarcoma-necrosis": 2},
        answers={"sarcoma-necrosis": "high"},
    )
