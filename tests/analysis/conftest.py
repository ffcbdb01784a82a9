from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from radiogui.core.records import Role
from radiogui.io.catalogue import open_path


@pytest.fixture(scope="session")
def load_series_by_role(unpack_dataset):
    """Return a function that maps a vendor data set's name to its series by role."""

    @cache
    def load_series(name):
        visit = open_path(unpack_dataset(name) / "dicom").patients[0].visits[0]
        return {series.role: series for series in visit.series}

    return load_series


@pytest.fixture(scope="session")
def load_scan(load_series_by_role):
    """Return ``load_scan(name, role)``; ``role`` defaults to the data set's first series."""

    @cache
    def load_volume(name, role=None):
        series = (
            load_series_by_role(name)[Role(role)]
            if role
            else next(iter(load_series_by_role(name).values()))
        )
        return series.pixels.read_volume(series.role)

    return load_volume


@pytest.fixture(scope="session")
def make_motion():
    """Return a factory of rigid transforms with a random rotation axis and direction."""

    def make_transform(seed, centre, degrees=20, shift_mm=50):
        axis, direction = Rotation.random(2, seed).apply([1, 0, 0])
        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_rotvec(degrees * axis, degrees=True).as_matrix()
        matrix[:3, 3] = centre + shift_mm * direction - matrix[:3, :3] @ centre
        return matrix

    return make_transform
