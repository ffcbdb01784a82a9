"""Simulate a synthetic patient in memory, or write it as DICOM."""

import datetime as dt
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from radiogui.analysis.threads import map_parallel
from radiogui.core.diameters import Line
from radiogui.core.history import History
from radiogui.core.method_input import MethodInput, RoiKind, Timepoint
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import PHANTOM_MANUFACTURER, Role
from radiogui.core.volume import Mask
from radiogui.io.template import load_template
from radiogui.phantom.bodies import TEMPLATE_TO_HEAD, Body
from radiogui.phantom.dicom import SyntheticStudy, write_series
from radiogui.phantom.lesions import LesionScene, Mass
from radiogui.phantom.scanner_simulator import ScannerSimulator
from radiogui.phantom.uids import format_study_key

_MAX_VISIT_MOTION, _MAX_SERIES_MOTION = 4.0, 1.5  # in mm and degrees per axis
_SHARED_ACQUISITION = {Role.DWI: Role.ADC, Role.FA: Role.DTI}


@dataclass(frozen=True, eq=False)
class VisitTruth:
    """The ground truth of one visit.

    ``rois`` and ``stroke`` are in the frame of the visit's first role, the T1c if it has one.
    ``poses`` map the body's frame to that of each series.
    """

    date: dt.date
    rois: Mapping[RoiKind, Mask]
    stroke: Line  # across the core from edge to edge, in one slice
    poses: Mapping[Role, np.ndarray]


@dataclass(frozen=True, eq=False)
class PhantomTruth:
    visits: tuple[VisitTruth, ...]  # oldest first
    history: History
    question_visits: Mapping[str, int]  # the index of the eligible visit per question
    answers: Mapping[str, str]  # the true verdict per question


@dataclass(frozen=True, eq=False)
class Phantom:
    name: str
    id: str
    body: Body
    masses: Mapping[dt.date, Mass]  # one per visit, oldest first
    roles: tuple[Role, ...]
    history: History
    question_visits: Mapping[str, int]
    answers: Mapping[str, str]
    seed: int = 0

    def build_timepoint(self, visit: int = -1, roles: Iterable[Role] | None = None) -> Timepoint:
        """Simulate ``visit`` without motion, so that all visits and series share one frame."""
        date, scene, scanner = self._prepare_visit(visit)
        default_roles = [Role.FA if role is Role.DTI else role for role in self.roles]
        return Timepoint(
            {
                role: scanner.simulate_volume(role)
                for role in (default_roles if roles is None else roles)
            },
            scene.compute_rois(),
            date,
            scanner.b_value,
            np.linalg.inv(TEMPLATE_TO_HEAD) if self.body.is_head else None,
            PHANTOM_MANUFACTURER,
        )

    def build_method_input(
        self, roles: Iterable[Role] | None = None, visits: Iterable[int] | None = None
    ) -> MethodInput:
        """Build a method's input with the true ROIs; by default for all roles and visits."""
        roles = None if roles is None else tuple(roles)
        indices = range(len(self.masses)) if visits is None else visits
        return MethodInput(
            tuple(self.build_timepoint(visit, roles) for visit in indices),
            self.history,
            synthetic=True,
            template=load_template() if self.body.is_head else None,
        )

    def write_dicom(self, directory: Path, progress: Progress = ignore_progress) -> PhantomTruth:
        """Write a subdirectory per visit and series. The output is deterministic."""
        truths = []
        for visit in range(len(self.masses)):
            message = f"Making the synthetic patient, visit {visit + 1} of {len(self.masses)}"
            progress(visit / len(self.masses), message)
            truths.append(self._write_visit(directory, visit))
        return PhantomTruth(tuple(truths), self.history, self.question_visits, self.answers)

    def compute_truth(self) -> PhantomTruth:
        """Return the ground truth that ``write_dicom`` returns, without writing images."""
        truths = (
            self._compute_visit_truth(n, *self._prepare_visit(n)[:2])
            for n in range(len(self.masses))
        )
        return PhantomTruth(tuple(truths), self.history, self.question_visits, self.answers)

    def _prepare_visit(self, visit: int) -> tuple[dt.date, LesionScene, ScannerSimulator]:
        date, mass = list(self.masses.items())[visit]
        scene = LesionScene(self.body, mass)
        return date, scene, ScannerSimulator(scene, self.seed, date.toordinal())

    def _compute_visit_truth(self, visit: int, date: dt.date, scene: LesionScene) -> VisitTruth:
        rng = np.random.default_rng([self.seed, visit])
        visit_pose = _sample_motion(rng, _MAX_VISIT_MOTION if visit else 0)
        motions = {role: _sample_motion(rng, _MAX_SERIES_MOTION) for role in Role}
        motions[_SHARED_ACQUISITION.get(self.roles[0], self.roles[0])] = np.eye(4)
        poses = {
            role: motions[_SHARED_ACQUISITION.get(role, role)] @ visit_pose for role in self.roles
        }
        rois = {
            kind: mask.apply_transform(visit_pose) for kind, mask in scene.compute_rois().items()
        }
        return VisitTruth(date, rois, derive_stroke(rois[RoiKind.CORE]), poses)

    def _write_visit(self, directory: Path, visit: int) -> VisitTruth:
        date, scene, scanner = self._prepare_visit(visit)
        truth = self._compute_visit_truth(visit, date, scene)
        exam = SyntheticStudy(
            format_study_key(self.id, self.seed, self.body.grid.shape, date, scene.mass),
            self.name,
            self.id,
            date,
            f"MRI {'brain' if self.body.is_head else 'left thigh'} (synthetic)",
            self.body.is_head,
            scanner.b_value,
        )

        def write_role(role: Role) -> None:
            image = (
                scanner.simulate_diffusion() if role is Role.DTI else scanner.simulate_volume(role)
            )
            write_series(
                directory / str(date) / role, exam, role, image.apply_transform(truth.poses[role])
            )

        map_parallel(write_role, self.roles)
        return truth


def derive_stroke(core: Mask) -> Line:
    """Return a line along the longest column of the largest slice of ``core``."""
    k = core.data.sum(axis=(0, 1)).argmax()
    i = core.data[:, :, k].sum(axis=1).argmax()
    filled = np.flatnonzero(core.data[i, :, k])
    return Line.from_endpoints(
        core.grid.to_world([(i, filled[0] - 0.5, k), (i, filled[-1] + 0.5, k)])
    )


def _sample_motion(rng: np.random.Generator, limit: float) -> np.ndarray:
    matrix = np.eye(4)
    rotation, matrix[:3, 3] = rng.uniform(-limit, limit, (2, 3))
    matrix[:3, :3] = Rotation.from_rotvec(rotation, degrees=True).as_matrix()
    return matrix
