"""Convert directories in BraTS layout to the arrays that the simulation samples.

Arrays have 1 mm voxels and axes that run left, posterior and superior. Images are ordered as
`SEQUENCES` and divided by their median within the brain.
"""

import hashlib
import re
from enum import IntEnum
from pathlib import Path

import nibabel
import numpy as np
from nibabel.processing import resample_from_to
from scipy import ndimage

SEQUENCES = ("t1c", "flair", "t2", "t1")
BRAIN_SHAPE = (160, 192, 160)
HEAD_SHAPE = (192, 240, 192)
MAX_INTENSITY = 6.0

_FILE_SUFFIXES = {
    "t1c": "t1c|t1ce|t1gd",
    "flair": "flair|t2f",
    "t2": "t2|t2w",
    "t1": "t1|t1n",
    "seg": "seg",
    "brain": "brain",
}
_POINT_COUNT = 2000


class Label(IntEnum):
    """Nested regions: each includes those with greater values."""

    BRAIN = 1
    WHOLE = 2
    CORE = 3
    ENHANCING = 4


def assign_split(case_name: str) -> str:
    """Return "train", "tuning" or "test" from a hash of the patient's part of `case_name`."""
    patient = re.sub(r"-\d{3}$", "", case_name)
    percentile = int(hashlib.sha256(patient.encode()).hexdigest(), 16) % 100
    return "test" if percentile < 15 else "tuning" if percentile < 20 else "train"


def find_case_files(case_directory: Path) -> dict[str, Path]:
    """Return the NIfTI files of one case by sequence name, "seg" and "brain"."""
    return {
        name: path
        for name, suffixes in _FILE_SUFFIXES.items()
        for path in case_directory.iterdir()
        if re.search(rf"(^|[-_])({suffixes})\.nii(\.gz)?$", path.name, re.IGNORECASE)
    }


def read_case(case_directory: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the quantised images (4, i, j, k) and the `Label` values, centred on the brain.

    A case with a `brain` mask is a whole head and has `HEAD_SHAPE`. Any other is skull-stripped
    and has `BRAIN_SHAPE`. An image value of 0 means that the voxel was not acquired.
    """
    arrays = {name: _read_lps(path) for name, path in find_case_files(case_directory).items()}
    if "t1c" not in arrays:
        raise ValueError(f"{case_directory} has no t1c image.")
    brain = arrays.get("brain", arrays["t1c"]) > 0
    box = ndimage.find_objects(brain.view(np.uint8))[0]
    shape = HEAD_SHAPE if "brain" in arrays else BRAIN_SHAPE
    start = [(side.start + side.stop - size) // 2 for side, size in zip(box, shape, strict=True)]
    brain = ndimage.binary_fill_holes(_crop(brain, start, shape))
    images = np.zeros((len(SEQUENCES), *shape), np.uint8)
    for channel, name in enumerate(SEQUENCES):
        if name in arrays:
            image = _crop(arrays[name], start, shape)
            relative = image / (np.median(image[brain & (image > 0)]) * MAX_INTENSITY)
            quantised = np.rint(255 * np.sqrt(relative.clip(0, 1))).clip(1)
            images[channel] = quantised * (image > 0 if "brain" in arrays else brain)
    labels = brain.astype(np.uint8)
    if "seg" in arrays:
        # BraTS numbers enhancing tumour 4 until 2022, and 3 since.
        lookup = np.uint8([0, Label.CORE, Label.WHOLE, Label.ENHANCING, Label.ENHANCING])
        labels = np.maximum(labels, lookup[_crop(arrays["seg"], start, shape).astype(np.uint8)])
    return images, labels


def write_case(path: Path, images: np.ndarray, labels: np.ndarray) -> None:
    """Write the arrays of `read_case` as .npz, with the geometry that the simulation needs.

    `distance_mm` is the signed distance from the brain's surface, positive outside, on the 2 mm
    grid of `HEAD_SHAPE`. Points and boxes are voxel indices of `HEAD_SHAPE`.
    """
    padding = [((n - size) // 2,) * 2 for n, size in zip(HEAD_SHAPE, labels.shape, strict=True)]
    padded = np.pad(labels, padding)
    coarse = padded[::2, ::2, ::2]
    blocks = (padded > 0).reshape(coarse.shape[0], 2, coarse.shape[1], 2, -1, 2)
    brain = blocks.mean(axis=(1, 3, 5), dtype=np.float32) >= 0.5
    outside, inside = (ndimage.distance_transform_edt(region) for region in (~brain, brain))
    distance_mm = ndimage.gaussian_filter(np.where(brain, 1 - 2 * inside, 2 * outside - 1), 0.7)
    t1c = np.pad(images[0], padding)[::2, ::2, ::2]
    tissue = (t1c > 255 * np.sqrt(0.7 / MAX_INTENSITY)) & (distance_mm < -2)
    normal = tissue & ~ndimage.maximum_filter(coarse >= Label.WHOLE, 9)
    points = 2 * np.random.default_rng(0).choice(np.argwhere(normal), _POINT_COUNT)
    has_core = np.count_nonzero(coarse >= Label.CORE) > 40
    components, count = ndimage.label(coarse >= (Label.CORE if has_core else Label.WHOLE))
    lesion_box, enhancing_fraction = np.zeros((2, 3)), 0.0
    if count:
        largest = components == 1 + np.bincount(components.ravel())[1:].argmax()
        indices = 2 * np.argwhere(largest)
        lesion_box = np.array([indices.min(axis=0) - 1, indices.max(axis=0) + 1])
        enhancing_fraction = np.mean(coarse[largest] == Label.ENHANCING)
    np.savez(
        path,
        images=images,
        labels=labels,
        distance_mm=distance_mm.astype(np.float16),
        normal_points=points,
        normal_depths_mm=-distance_mm[tuple(points.T // 2)],
        lesion_box=lesion_box,
        has_core=has_core,
        enhancing_fraction=enhancing_fraction,
    )


def _read_lps(path: Path) -> np.ndarray:
    image = nibabel.as_closest_canonical(nibabel.load(path))
    if not np.allclose(image.header.get_zooms(), 1, atol=0.02):
        zooms = np.array(image.header.get_zooms())
        shape = tuple(np.rint(image.shape * zooms).astype(int))
        order = 0 if re.search("seg|brain", path.name) else 1
        image = resample_from_to(image, (shape, image.affine / [*zooms, 1]), order)
    return image.get_fdata(dtype=np.float32)[::-1, ::-1]


def _crop(array: np.ndarray, start: list[int], shape: tuple[int, ...]) -> np.ndarray:
    """Return the block of `shape` at `start`, filled with zeros beyond `array`."""
    low = np.maximum(start, 0)
    high = np.minimum(np.add(start, shape), array.shape)
    padding = np.column_stack([low - start, np.add(start, shape) - high])
    return np.pad(array[tuple(map(slice, low, high))], padding)
