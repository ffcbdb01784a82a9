"""Build a patient whose series each show one sphere in a known pose."""

import datetime as dt
from dataclasses import dataclass
from functools import cache

import numpy as np

from radiogui.core.grid import Grid, transform_points
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Patient, Role, Series, Visit
from radiogui.core.volume import Mask, Volume
from tests.geometry import compute_voxel_centres, make_rigid_transform

SPHERE_CENTRE = np.array([20.0, -10.0, 6.0])  # in the head frame: left and anterior
RADIUS_MM = 10
SPHERE_ML = 4 / 3 * np.pi * RADIUS_MM**3 / 1000
BRAIN_VALUE, LESION_VALUE = 100, 200
X, Y, Z = np.eye(3)  # 1 mm left, posterior and superior


def make_centred_grid(shape, spacing_mm, degrees=(0, 0, 0)):
    return Grid.from_spacing(
        shape, spacing_mm, -(np.array(shape) // 2) * spacing_mm
    ).apply_transform(make_rigid_transform(degrees))


# Each series' grid, and the transform from its frame to the head frame.
SERIES = {
    "t1c": (make_centred_grid((101, 121, 61), 1), make_rigid_transform()),
    "flair": (
        make_centred_grid((128, 150, 15), (0.8, 0.8, 4), (15, 0, 180)),
        make_rigid_transform((2, -3, 4), (3, -5, 2)),
    ),
    "t2": (
        make_centred_grid((70, 121, 25), (1, 1, 4), (0, 90, 0)),
        make_rigid_transform((0, 0, -5), (-4, 0, 3)),
    ),
    "adc": (make_centred_grid((51, 61, 21), (2, 2, 3)), make_rigid_transform(shift_mm=(6, 4, 0))),
    "t1": (make_centred_grid((101, 121, 31), (1, 1, 2)), make_rigid_transform(shift_mm=(-3, 0, 0))),
    "prior-t1c": (
        make_centred_grid((101, 121, 41), (1, 1, 2)),
        make_rigid_transform((0, 0, 10), (9, -6, -12)),
    ),
    "prior-flair": (
        make_centred_grid((101, 121, 21), (1, 1, 4)),
        make_rigid_transform((0, 0, 8), (7, -6, -8)),
    ),
}


def map_to_series(uid, point=SPHERE_CENTRE):
    """Map ``point`` from the head frame to the frame of series ``uid``."""
    return transform_points(np.linalg.inv(SERIES[uid][1]), point)


def compute_true_alignment(moving, fixed):
    return np.linalg.inv(SERIES[fixed][1]) @ SERIES[moving][1]


@cache
def render_volume(uid):
    grid, to_head = SERIES[uid]
    points = compute_voxel_centres(grid.apply_transform(to_head))
    data = np.where(np.linalg.norm(points / (45, 55, 60), axis=-1) < 1, BRAIN_VALUE, 0).astype(
        np.float32
    )
    if uid != "t1":  # the T1 has no lesion, and a different gain
        data[np.linalg.norm(points - SPHERE_CENTRE, axis=-1) <= RADIUS_MM] = LESION_VALUE
    return Volume(data * {"adc": 8e-6, "t1": 3}.get(uid, 1), grid)


@dataclass
class SpherePixels:
    uid: str

    def read_volume(self, role):
        return render_volume(self.uid)

    def read_middle_slice(self):
        columns, rows, slices = SERIES[self.uid][0].shape
        box = slice(0, columns), slice(0, rows), slice(slices // 2, slices // 2 + 1)
        return render_volume(self.uid).crop(box)


def make_patient(uids=tuple(SERIES), pixels=SpherePixels):
    def make_visit(name, date, is_prior):
        series = [
            Series(
                uid,
                number,
                f"<b>{uid}</b> & co",
                Role(uid.removeprefix("prior-")),
                pixels(uid),
                SERIES[uid][0],
                window=None if uid == "adc" else (0, 255),
            )
            for number, uid in enumerate(uids, 1)
            if uid.startswith("prior") == is_prior
        ]
        return Visit(name, date, "MRI", tuple(series))

    visits = (
        make_visit("then", dt.date(2024, 1, 1), True),
        make_visit("now", dt.date(2024, 3, 31), False),
    )
    return Patient("ball", "Demo^Ball", "B1", tuple(v for v in visits if v.series), synthetic=True)


def add_sphere_roi(driver, kind=RoiKind.CORE):
    session, t1c = driver.session, render_volume("t1c")
    sphere = Mask(t1c.data == LESION_VALUE, t1c.grid)
    session.commit_edit("Ball", session.case.with_roi(session.lesion, session.visit, kind, sphere))
    driver.wait_until_idle()
    return sphere
