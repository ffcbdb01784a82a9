"""Simulate a DSC perfusion series from indicator-dilution theory, with known blood volume."""

from dataclasses import dataclass

import numpy as np
from scipy import signal
from scipy.spatial.transform import Rotation

from radiogui.analysis.imaging.kernels import interpolate_cubic
from radiogui.analysis.imaging.resample import average_blocks
from radiogui.core.volume import Volume

_OVERSAMPLING = 10
_RECIRCULATION_FRACTION = 0.12  # plateau of the arterial curve, over its peak
_CLEARANCE_S = 400
_SATURATION = (0.25, 0.06, 0.015)  # excess signal of the volumes before steady state
_MOTION_DIRECTION = (0.7, -0.3, 0.5, 0.5, -0.7, 0.5)  # degrees about x, y and z, then millimetres


@dataclass(frozen=True)
class DscProtocol:
    """Describe the acquisition and the injection."""

    volume_count: int = 60
    volume_interval_s: float = 1.5
    arrival_s: float = 24
    bolus_scale_s: float = 1.5  # of the gamma variate, which peaks at three times this
    white_matter_drop: float = 0.16  # peak fall in signal at an rCBV of 1 and a transit time of 4 s
    noise: float = 8  # standard deviation, in the units of the baseline image
    motion_mm: float = 0  # total translation; also the total rotation in degrees
    voxel_block: tuple[int, int, int] = (1, 1, 1)  # baseline voxels per voxel of the series


@dataclass(frozen=True, eq=False)
class Compartment:
    """Describe the tissue that shares one transit time. Arrays are on the baseline's grid."""

    rcbv: np.ndarray
    transit_time_s: float = 4
    delay_s: float = 0
    # Signal change from extravasated contrast at the end of the series, in peak heights of white
    # matter. Negative where T1 shortening prevails, positive where T2* shortening does.
    leakage: np.ndarray | float = 0


def simulate_dsc(
    baseline: Volume,
    compartments: list[Compartment],
    protocol: DscProtocol,
    random: np.random.Generator,
) -> Volume:
    """Return the magnitude series (i, j, k, volume) of tissue with the signal ``baseline``."""
    step_s = protocol.volume_interval_s / _OVERSAMPLING
    times_s = np.arange(protocol.volume_count * _OVERSAMPLING) * step_s

    def compute_tissue_curve(transit_time_s: float, delay_s: float) -> np.ndarray:
        arterial = _compute_arterial_curve(times_s - protocol.arrival_s - delay_s, protocol)
        decay = np.exp(-step_s / transit_time_s)
        return signal.lfilter([1 - decay], [1, -decay], arterial)[::_OVERSAMPLING]

    white_matter = compute_tissue_curve(4, 0)
    peak = -np.log1p(-protocol.white_matter_drop)
    scale = peak / max(white_matter.max(), 1e-9)
    # As in Boxerman's model, extravasation follows the integral of the normal brain's curve.
    extravasated = (np.cumsum(white_matter) - white_matter / 2) / max(white_matter.sum(), 1e-9)
    terms = []
    for compartment in compartments:
        curve = compute_tissue_curve(compartment.transit_time_s, compartment.delay_s)
        terms += [(compartment.rcbv, scale * curve), (compartment.leakage, peak * extravasated)]

    grid, block = baseline.grid, np.array(protocol.voxel_block)
    output_grid = average_blocks(baseline, block).grid
    data = np.empty((*output_grid.shape, protocol.volume_count), np.float32, order="F")
    for index, pose in enumerate(generate_poses(protocol, grid.centre)):
        exponent = sum(weights * np.float32(curve[index]) for weights, curve in terms)
        saturation = _SATURATION[index] if index < len(_SATURATION) else 0
        image = np.ascontiguousarray(baseline.data * (1 + saturation) * np.exp(-exponent), "f4")
        if protocol.motion_mm:
            to_index = grid.inverse @ np.linalg.inv(pose) @ grid.affine
            interpolate_cubic(image, to_index, np.ones(grid.shape, bool), image)
        noise = protocol.noise * random.standard_normal((2, *output_grid.shape), np.float32)
        data[..., index] = np.hypot(
            average_blocks(Volume(image, grid), block).data + noise[0], noise[1]
        )
    return Volume(data, output_grid)


def _compute_arterial_curve(times_s: np.ndarray, protocol: DscProtocol) -> np.ndarray:
    """Return a gamma variate of peak 1 that starts at time 0, followed by recirculation."""
    times_s = np.maximum(times_s, 0)
    phase = times_s / (3 * protocol.bolus_scale_s)
    first_pass = (phase * np.exp(1 - phase)) ** 3
    plateau = (1 - np.exp(-((phase / 3) ** 3))) * np.exp(-times_s / _CLEARANCE_S)
    return first_pass + _RECIRCULATION_FRACTION * plateau


def generate_poses(protocol: DscProtocol, centre: np.ndarray) -> np.ndarray:
    """Return a rigid transform per volume: a slow drift, and a jerk as the bolus arrives."""
    times_s = np.arange(protocol.volume_count) * protocol.volume_interval_s
    course = 0.5 * times_s / times_s[-1] + 0.5 * (times_s > protocol.arrival_s + 3)
    parameters = protocol.motion_mm * np.outer(course, _MOTION_DIRECTION)
    poses = np.tile(np.eye(4), (protocol.volume_count, 1, 1))
    poses[:, :3, :3] = Rotation.from_rotvec(parameters[:, :3], degrees=True).as_matrix()
    poses[:, :3, 3] = parameters[:, 3:] + centre - poses[:, :3, :3] @ centre
    return poses
