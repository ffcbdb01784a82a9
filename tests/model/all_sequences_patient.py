"""Build an in-memory patient for tests of the case and its store."""

import datetime as dt
from pathlib import Path

import numpy as np

from radiogui.core.grid import Grid
from radiogui.core.records import Patient, Role, Series, Visit
from radiogui.core.volume import Mask, Volume
from radiogui.model.case.session import Session
from radiogui.model.jobs import JobRunner

GRID = Grid.from_spacing((24, 20, 12), (1, 1, 2), (-12, -10, -12))


class ConstantPixelSource:
    def read_volume(self, role):
        return Volume(np.ones(GRID.shape, np.float32), GRID)


def make_patient(key="one"):
    series = tuple(
        Series(f"1.{n}", n, role.label, role, ConstantPixelSource(), GRID)
        for n, role in enumerate((Role.T1C, Role.T2, Role.FLAIR), 1)
    )
    return Patient(key, "Test^Synthetic", "T-1", (Visit("1", dt.date(2026, 1, 5), "", series),))


def make_random_mask(seed):
    return Mask(np.random.default_rng(seed).random(GRID.shape) > 0.7, GRID)


class NullJobs(JobRunner):
    def submit(self, *args):
        return type("Job", (), {})()


def open_test_session(key="one", source="scans"):
    return Session(make_patient(key), Path(source), NullJobs(lambda call: None))
