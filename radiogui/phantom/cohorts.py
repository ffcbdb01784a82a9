"""Generate labelled phantom cohorts for each question, with a configurable class overlap."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from radiogui.core.errors import InputError
from radiogui.core.history import History
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.questions import QUESTIONS
from radiogui.core.records import Role
from radiogui.io.atomic_write import make_directory, write_atomically
from radiogui.io.nifti.image_file import write_volume
from radiogui.phantom import courses
from radiogui.phantom.bodies import build_head, build_thigh
from radiogui.phantom.phantom import Phantom

DEFAULT_OVERLAP = 0.3
MAX_PATIENTS = 1000
TRAIT_SD = 0.2  # within a class; the class means lie 1 - overlap apart

_ROLES = {
    "gbm-met": (Role.T1C, Role.T2, Role.FLAIR, Role.DWI, Role.ADC),
    "psp-ttp": (Role.T1C, Role.ADC, Role.FA),
    "necrosis": (Role.T1C, Role.T1, Role.T2, Role.FLAIR, Role.ADC),
    "sarcoma-necrosis": (Role.T2, Role.ADC),
}
COHORT_QUESTIONS = tuple(_ROLES)  # a plugin's question has no phantoms


@dataclass(frozen=True)
class PhantomCohortMember:
    """A labelled phantom. Its images are generated on demand."""

    phantom: Phantom
    label: str  # one of the question's verdicts
    trait: float  # the images depend on the label only through this; see `courses`


def generate_cohort(
    question: str,
    patient_count: int,
    overlap: float = DEFAULT_OVERLAP,
    seed: int = 0,
    coarse: bool = False,
) -> list[PhantomCohortMember]:
    """Generate members with alternating labels. At ``overlap`` 1 the images ignore the label."""
    if not 0 <= overlap <= 1:
        raise InputError(f"The overlap must be from 0 to 1, not {overlap:g}.")
    if not 2 <= patient_count <= MAX_PATIENTS:
        raise InputError(f"A cohort has from 2 to {MAX_PATIENTS} patients, not {patient_count}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    return [_generate_member(question, n, overlap, seed, coarse) for n in range(patient_count)]


def write_cohort(
    members: list[PhantomCohortMember], directory: Path, progress: Progress = ignore_progress
) -> Path:
    """Write DICOM and NIfTI masks per patient, then the cohort table, whose path is returned."""
    rows = []
    for n, member in enumerate(members):
        name = member.phantom.id
        member_progress = scale_progress(progress, n / len(members), (n + 1) / len(members))
        visits = member.phantom.write_dicom(directory / name, member_progress).visits
        masks = {kind.value: visits[-1].rois[kind] for kind in (RoiKind.CORE, RoiKind.WHOLE)}
        if len(visits) > 1:
            masks = {f"core_{v}": visit.rois[RoiKind.CORE] for v, visit in enumerate(visits, 1)}
        files = {column: f"masks/{name}-{column}.nii.gz" for column in masks}
        make_directory(directory / "masks")
        for column, mask in masks.items():
            write_volume(mask, directory / files[column], synthetic=True)
        rows.append({"patient": name, "path": name, "label": member.label} | files)
    table = directory / "cohort.csv"
    with (
        write_atomically(table) as temp_path,
        temp_path.open("w", newline="", encoding="utf-8") as stream,
    ):
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return table


def _generate_member(
    question: str, n: int, overlap: float, seed: int, coarse: bool
) -> PhantomCohortMember:
    rng = np.random.default_rng([seed, n, list(QUESTIONS).index(question)])
    label = QUESTIONS[question].verdicts[n % 2]
    trait = float(np.clip(rng.normal(0.5 + (n % 2 - 0.5) * (1 - overlap), TRAIT_SD), 0, 1))
    size, member_seed = rng.uniform(0.8, 1.2), int(rng.integers(2**31))
    # Anywhere along the white matter above either lateral ventricle.
    x, y, z = rng.uniform((26, -15, 24), (31, 45, 31)).tolist()
    centre = (x if rng.random() < 0.5 else -x, y, z)
    if question == "sarcoma-necrosis":
        body, history = build_thigh(coarse), courses.SARCOMA_HISTORY
        course = courses.build_sarcoma_course(member_seed, trait, size)
        masses = dict(zip(courses.SARCOMA_DATES, course, strict=True))
    elif question == "gbm-met":
        body, history = build_head(coarse), History()
        masses = {
            courses.GLIOMA_DATES[0]: courses.build_untreated_mass(centre, member_seed, trait, size)
        }
    else:
        body, history = build_head(coarse), courses.GLIOMA_HISTORY
        course = courses.build_glioma_course(centre, member_seed, trait, size)
        visits = list(zip(courses.GLIOMA_DATES, course, strict=True))
        masses = dict(visits if question == "psp-ttp" else visits[-1:])
    phantom = Phantom(
        f"Cohort^Synthetic {n + 1}",
        f"SYNTHETIC-{question.upper()}-{seed}-{n + 1:03}",
        body,
        masses,
        _ROLES[question],
        history,
        question_visits={question: len(masses) - 1},
        answers={question: label},
        seed=member_seed,
    )
    return PhantomCohortMember(phantom, label, trait)
