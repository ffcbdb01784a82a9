"""Generate randomly augmented training windows from the labelled tumours."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from radiogui.analysis.segmentation.network_input import (
    SEQUENCES,
    encode_input,
    estimate_tissue_level,
)
from radiogui.core.records import Role
from radiogui.core.volume import Mask
from training.segmenter import simulation
from training.segmenter.lesions import (
    DIAMETERS_MM,
    SimulatedLesionKind,
    extend_oedema,
    insert_lesion,
)
from training.segmenter.simulation import compute_occupancy, sample_noise
from training.segmenter.tumours import (
    Tumour,
    compute_brain_distance_mm,
    compute_stroke_endpoints,
    find_largest_component,
    sample_click_voxels,
)

_KIND_PROBABILITIES = {
    None: 0.7,
    SimulatedLesionKind.SOLID: 0.09,
    SimulatedLesionKind.RING: 0.05,
    SimulatedLesionKind.NON_ENHANCING: 0.03,
    SimulatedLesionKind.THIN_RIM: 0.03,
    SimulatedLesionKind.NODULE: 0.04,
    SimulatedLesionKind.CAVITY: 0.06,
}


@dataclass(frozen=True)
class PreparedTumour:
    """A tumour's layers and candidate seeds. Positions are indices of its 1 mm voxels."""

    # (i, j, k, 7): T1c, FLAIR, T2, core, whole, enhancing, signed distance from the brain in mm.
    layers: np.ndarray
    has_t2: bool
    centre: np.ndarray
    core_extent_mm: float
    strokes: np.ndarray
    clicks: np.ndarray
    lesion_voxels: np.ndarray
    healthy_voxels: np.ndarray


def prepare_tumour(tumour: Tumour) -> PreparedTumour:
    """Crop and normalise ``tumour``, and precompute its seeds and window centres."""
    rng = np.random.default_rng(0)
    t1c = tumour.volumes[Role.T1C]
    box = t1c.grid.compute_bounding_box(
        Mask(t1c.data > 0, t1c.grid).crop_to_content().grid.corners, 20
    )
    volumes = [tumour.volumes.get(role, t1c) for role in SEQUENCES]
    layers = [v.data[box] / estimate_tissue_level(v, tumour.core.centroid) for v in volumes]
    layers += [m.data[box] for m in (tumour.core, tumour.whole, tumour.enhancing or tumour.core)]
    layers.append(compute_brain_distance_mm(t1c.data[box]))
    component = find_largest_component(layers[3])
    voxels = np.argwhere(component)
    low, high = voxels.min(axis=0) - 1, voxels.max(axis=0) + 2
    component = component[tuple(map(slice, low, high, strict=True))]
    strokes = [
        compute_stroke_endpoints(component, n % 3, rng if n >= 60 else None) for n in range(300)
    ]
    near_tumour = ndimage.maximum_filter(layers[4], 31)
    return PreparedTumour(
        np.stack(layers, axis=-1, dtype=np.float32),
        Role.T2 in tumour.volumes,
        (low + high) / 2,
        float((high - low).max()),
        np.array(strokes) + low,
        sample_click_voxels(component, 300, rng) + low,
        rng.choice(np.argwhere(layers[4]), 300),
        rng.choice(np.argwhere((layers[6] < -3) & ~near_tumour & (layers[0] > 0.7)), 2000),
    )


def generate_example(
    tumour: PreparedTumour, side_voxels: int, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Return the network's input channels, its two targets and their per-voxel loss weights."""
    uniform = rng.uniform
    kind = list(_KIND_PROBABILITIES)[
        rng.choice(len(_KIND_PROBABILITIES), p=list(_KIND_PROBABILITIES.values()))
    ]
    # A click in a nodule is ambiguous with a cystic tumour, so nodules are seeded by strokes only.
    is_click = kind is SimulatedLesionKind.CAVITY or (
        kind is not SimulatedLesionKind.NODULE and uniform() < 0.35
    )
    if kind is None:
        images, brain_distance_mm, targets, spacing_mm, endpoints = _augment_real_lesion(
            tumour, side_voxels, is_click, rng
        )
        weight = np.ones_like(brain_distance_mm)
    elif (
        kind is SimulatedLesionKind.SOLID and uniform() < 0.3
    ):  # negative example: a click in healthy tissue
        spacing_mm = rng.choice([0.8, 2.0, 2.0]) * uniform(0.8, 1.2)
        layers, _ = _sample_window(
            tumour, rng.choice(tumour.healthy_voxels), side_voxels, spacing_mm, rng
        )
        images, brain_distance_mm, weight = layers[:3], layers[6], 1 - layers[4]
        targets = np.zeros_like(layers[:2])
        endpoints = side_voxels / 2 + rng.normal(0, 1.5, 3) + np.zeros((2, 1))
    else:
        diameter_mm = float(np.exp(uniform(*np.log(DIAMETERS_MM[kind]))))
        spacing_mm = max(diameter_mm / uniform(16, min(36, side_voxels - 4)), uniform(0.5, 0.8))
        spacing_mm = uniform(1.2, 2.4) if uniform() < 0.3 else spacing_mm
        layers, _ = _sample_window(
            tumour, rng.choice(tumour.healthy_voxels), side_voxels, spacing_mm, rng
        )
        images, brain_distance_mm, weight = layers[:3], layers[6], 1 - layers[4]
        centre = side_voxels / 2 + rng.normal(0, 1.5, 3)
        brain = compute_occupancy(-brain_distance_mm / spacing_mm)
        lesion = insert_lesion(images, brain, kind, centre, diameter_mm, spacing_mm, rng)
        targets = np.array([lesion.region, lesion.whole])
        region = lesion.region > 0.5
        if not region.any():
            return generate_example(tumour, side_voxels, rng)
        if is_click:
            endpoints = rng.choice(np.argwhere(region), 3).mean(axis=0) + np.zeros((2, 1))
        else:
            endpoints = compute_stroke_endpoints(region, rng.integers(3), rng)

    if uniform() < 0.25:
        simulation.add_vessels(images, (1 - targets[0]) * (brain_distance_mm < 0), spacing_mm, rng)
    if uniform() < 0.5:
        simulation.add_head(images, brain_distance_mm, spacing_mm, rng)
    simulation.add_bias(images, endpoints.mean(axis=0), spacing_mm, rng)
    _simulate_acquisition(images, spacing_mm, rng)
    dropout_index = (
        rng.choice(5, p=[0.56, 0.2, 0.13, 0.08, 0.03])
        if kind is None
        else rng.choice([0, 0, 1, 1, 2, 3])
    )
    images[[[], [1, 2], [2], [1], [0]][dropout_index] + ([] if tumour.has_t2 else [2])] = np.nan
    is_oedema_visible = (
        kind is not SimulatedLesionKind.CAVITY and not np.isnan(images[1:, 0, 0, 0]).all()
    )
    is_unseeded = is_oedema_visible and uniform() < (0.6 if spacing_mm > 1.7 else 0.15)
    channels = encode_input(
        images, spacing_mm, None if is_unseeded else endpoints, kind is SimulatedLesionKind.CAVITY
    )
    return channels, targets, np.array([weight * (not is_unseeded), weight * is_oedema_visible])


def _augment_real_lesion(
    tumour: PreparedTumour, side_voxels: int, is_click: bool, rng: np.random.Generator
) -> tuple:
    """Return a window's images, brain distance in mm, targets, spacing in mm and seed endpoints."""
    uniform = rng.uniform
    seed = rng.choice(tumour.clicks) + np.zeros((2, 1)) if is_click else rng.choice(tumour.strokes)
    if uniform() < 0.45:  # coarse window, as used to locate a lesion and segment its oedema
        step_mm = uniform(1.5, 2.8)
        centre = (seed.mean(axis=0) + rng.choice(tumour.lesion_voxels)) / 2
        if uniform() < 0.4:  # shift the window towards healthy tissue
            centre += (rng.choice(tumour.healthy_voxels) - centre) * uniform(0.2, 0.7)
    else:
        step_mm = tumour.core_extent_mm / uniform(26, 44)
        centre = tumour.centre + rng.normal(0, 3 * step_mm, 3)
    layers, to_window = _sample_window(tumour, centre, side_voxels, step_mm, rng)
    # Scaling the reported spacing changes the tumour's apparent size without resampling.
    scale = uniform(0.4, 0.85) if uniform() < 0.25 else uniform(0.85, 1.15)
    images, (core, whole, enhancing, brain_distance_mm) = layers[:3], layers[3:]

    if uniform() < 0.3:
        extend_oedema(
            images, core, whole, compute_occupancy(-brain_distance_mm / step_mm - 1), step_mm, rng
        )

    def sample_gain(log_sigma: float) -> np.ndarray:
        return np.exp(
            rng.normal(0, log_sigma)
            + uniform(0, log_sigma) * sample_noise(core.shape, uniform(3, 9), rng)
        )

    images[0] += enhancing * np.maximum(images[0] - 1, 0) * (np.minimum(sample_gain(0.4), 2) - 1)
    images[0] *= 1 + np.maximum(core - enhancing, 0) * (sample_gain(0.15) - 1)
    if uniform() < 0.1:  # make part of the core non-enhancing
        non_enhancing = core * compute_occupancy(
            sample_noise(core.shape, 9, rng) * 2 + uniform(-1, 1)
        )
        images[0] += non_enhancing * (
            uniform(0.7, 1) * np.maximum(images[0], 0) ** 0.15 - images[0]
        )
    for image in images[1:]:
        image += whole * np.maximum(image - 1, 0) * (np.minimum(sample_gain(0.25), 2) - 1)
        image *= 1 + core * (sample_gain(0.12) - 1)
    endpoints = np.array([to_window(point) for point in seed])
    return images, brain_distance_mm * scale, layers[3:5], step_mm * scale, endpoints


def _sample_window(
    tumour: PreparedTumour,
    centre: np.ndarray,
    side_voxels: int,
    step_mm: float,
    rng: np.random.Generator,
) -> tuple:
    """Resample a cube at ``centre`` with random rotation, reflection, scaling and deformation.

    Returns its layers and a function that maps ``tumour`` indices to window indices.
    """
    rotation, stretch_axes = Rotation.random(2, rng=rng).as_matrix()
    matrix = step_mm * stretch_axes @ np.diag(np.exp(rng.normal(0, 0.12, 3))) @ rotation
    matrix *= rng.choice([-1, 1])
    origin = centre - matrix @ np.full(3, (side_voxels - 1) / 2)
    displacement = (
        np.array([sample_noise((side_voxels,) * 3, 6, rng) for _ in range(3)])
        * rng.uniform(0, 1.6)
        * step_mm
    )
    layers = _interpolate_layers(tumour.layers, matrix, origin, displacement)
    if step_mm > 1.4 and rng.random() < 0.7:  # average two samples for partial volume
        layers += _interpolate_layers(
            tumour.layers, matrix, origin + rng.choice([-0.7, 0.7], 3), displacement
        )
        layers /= 2

    def to_window(point: np.ndarray) -> np.ndarray:
        index = np.linalg.solve(matrix, point - origin)
        for _ in range(3):
            i, j, k = np.clip(np.rint(index), 0, side_voxels - 1).astype(int)
            index = np.linalg.solve(matrix, point - origin - displacement[:, i, j, k])
        return index

    return layers, to_window


def _simulate_acquisition(images: np.ndarray, spacing_mm: float, rng: np.random.Generator) -> None:
    """Randomise the contrast, noise, slice thickness and registration of ``images`` in place."""
    uniform = rng.uniform
    for n, image in enumerate(images):
        image[:] = np.maximum(image, 0) ** float(np.exp(rng.normal(-0.08, 0.28)))
        image *= float(np.exp(rng.normal(0, 0.11)))
        image += (
            0.09
            * uniform() ** 2
            * sample_noise(image.shape, rng.choice([0, 0, 1]), rng)
            * (image > 0.01)
        )
        if uniform() < (0.35 if n else 0.25):
            thickness = max(uniform(3, 7) / spacing_mm, 1)
            image[:] = simulation.simulate_thick_slices(
                image, rng.integers(3), thickness, uniform()
            )
        if n and uniform() < 0.15:
            image[:] = np.roll(image, rng.choice([-1, 1]), rng.integers(3))


@numba.njit(fastmath=True)
def _interpolate_layers(
    stack: np.ndarray, matrix: np.ndarray, origin: np.ndarray, displacement: np.ndarray
) -> np.ndarray:
    """Interpolate ``stack`` trilinearly at ``origin + matrix @ index + displacement[:, index]``."""
    side_voxels = displacement.shape[1]
    layers = np.empty((7, side_voxels, side_voxels, side_voxels), np.float32)
    low, fraction, total = np.empty(3, np.int64), np.empty(3, np.float32), np.empty(7, np.float32)
    for i, j, k in np.ndindex(side_voxels, side_voxels, side_voxels):
        for a in range(3):
            position = origin[a] + matrix[a, 0] * i + matrix[a, 1] * j + matrix[a, 2] * k
            position = min(max(position + displacement[a, i, j, k], 0), stack.shape[a] - 1.001)
            low[a] = int(position)
            fraction[a] = position - low[a]
        total[:] = 0
        for x in range(2):
            for y in range(2):
                xy_weight = (fraction[0] if x else 1 - fraction[0]) * (
                    fraction[1] if y else 1 - fraction[1]
                )
                lower_weight, upper_weight = (
                    np.float32(xy_weight * (1 - fraction[2])),
                    np.float32(xy_weight * fraction[2]),
                )
                p, q, r = np.uint64(low[0] + x), np.uint64(low[1] + y), np.uint64(low[2])
                for n in range(7):
                    total[n] += (
                        lower_weight * stack[p, q, r, n]
                        + upper_weight * stack[p, q, r + np.uint64(1), n]
                    )
        for n in range(7):
            layers[n, i, j, k] = total[n]
    return layers
