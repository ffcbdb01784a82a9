"""Substitute the lesion detector, so that tests neither wait for it nor depend on its weights."""

import threading

import numpy as np
import pytest

from radiogui.analysis.detection.lesions import DetectedLesion, Detection
from radiogui.core.grid import Grid
from radiogui.core.method_input import RoiKind
from radiogui.core.volume import Mask
from radiogui.model.case import detection
from tests.geometry import compute_voxel_centres


def make_sphere(centre, radius_mm):
    grid = Grid.from_spacing((2 * radius_mm + 1,) * 3, 1, np.round(centre) - radius_mm)
    return Mask(np.linalg.norm(compute_voxel_centres(grid) - centre, axis=-1) <= radius_mm, grid)


class MockDetector:
    """Return the lesions planted at a visit. A test can block it, or make it raise `error`."""

    def __init__(self):
        self.shipped = detection.detect_visit_lesions
        self.lesions, self.call_count, self.error = {}, 0, None
        self.allowed = threading.Event()
        self.allowed.set()

    def plant_lesion(self, visit_uid, centre, radius_mm):
        core, whole = make_sphere(centre, radius_mm), make_sphere(centre, radius_mm + 2)
        masks = {RoiKind.CORE: core, RoiKind.ENHANCING: core, RoiKind.WHOLE: whole}
        self.lesions.setdefault(visit_uid, []).append(DetectedLesion(masks, 0.9))

    def __call__(self, loader, visit, progress):
        self.call_count += 1
        while not self.allowed.wait(0.01):
            progress(0, "Finding lesions")
        if self.error:
            raise self.error
        return Detection(list(self.lesions.get(visit.uid, ())), make_sphere(np.zeros(3), 1))


@pytest.fixture(autouse=True)
def mock_detector(monkeypatch):
    """Substitute a detector that finds nothing until a lesion is planted."""
    monkeypatch.setattr(detection, "detect_visit_lesions", detector := MockDetector())
    yield detector
    detector.allowed.set()


@pytest.fixture
def shipped_detector(mock_detector, monkeypatch):
    """Restore the shipped network."""
    monkeypatch.setattr(detection, "detect_visit_lesions", mock_detector.shipped)
