"""Select a mask file's regions by number or by name."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from radiogui.core.errors import InputError
from radiogui.io.masks.probability_maps import ZERO_TOLERANCE, find_probability_scale

_MAX_LISTED_LABELS = 12


def resolve_labels(
    path: Path, selection: str, names: Mapping[int, str], allow_absent: bool = False
) -> list[int]:
    """Return the labels that ``selection`` lists, or all of ``names`` if it is empty.

    With ``allow_absent``, some numbers may be unused, as in a tumour without necrosis.
    """
    if not selection:
        return list(names)

    def find_labels(text: str) -> list[int]:
        exact = [label for label, name in names.items() if name.strip() == text]
        return exact or [
            n for n, name in names.items() if name.strip().casefold() == text.casefold()
        ]

    if full_matches := find_labels(selection):  # a name may hold a comma
        return full_matches
    labels: list[int] = []
    for item in filter(None, (item.strip() for item in re.split("[,;]", selection))):
        number = int(item) if item.isdecimal() and len(item) < 10 else 0
        matches = find_labels(item) or ([number] if number and number in names else [])
        if not matches and not (allow_absent and number):
            raise _build_unknown_label_error(path, item, names)
        labels += matches
    if not labels:
        raise _build_unknown_label_error(path, selection, names)
    return labels


def _build_unknown_label_error(path: Path, item: str, names: Mapping[int, str]) -> InputError:
    descriptions = [f"{label} ({name})" if name else str(label) for label, name in names.items()]
    suffix = " and more" if len(descriptions) > _MAX_LISTED_LABELS else ""
    detail = (
        f"it has {', '.join(descriptions[:_MAX_LISTED_LABELS])}{suffix}"
        if descriptions
        else "it is empty"
    )
    return InputError(f"{path} has no label {item}; {detail}.")


def select_voxels(path: Path, data: np.ndarray, selection: str) -> np.ndarray:
    """Return the boolean mask (i, j, k) of `selection` in `data` (i, j, k, channel).

    `selection` lists label values of a label map, or channels of a one-hot or probability map,
    numbered from 1 without the background channel. An empty `selection` is all foreground. A
    probability map is thresholded at half its scale. Raises `InputError` for an unknown label.
    """
    if not np.isfinite(data).all():
        data = np.nan_to_num(data, posinf=0, neginf=0)
    if np.count_nonzero(data < -0.5) > data.size / 2:  # logits: probability 0.5 is at 0
        data = np.maximum(data, 0) if _is_integral(data) else (data > 0).astype(np.uint8)
    scale = find_probability_scale(data)
    channels = {index: data[..., index] for index in range(data.shape[3])}
    if len(channels) > 1:
        threshold = scale / 2 if scale else ZERO_TOLERANCE
        channels.pop(_find_background_channel(data >= threshold), None)
    if scale is None:
        values = np.unique(
            np.concatenate([np.unique(layer.T[layer.T != 0]) for layer in channels.values()])
        )
        values = values[np.abs(values) > ZERO_TOLERANCE]
        is_binary = len(values) == 1 and values[0] > 0
        if not is_binary or (data.shape[3] == 1 and values[0] >= 0.5):
            return _select_labels(path, list(channels.values()), values, selection)
        scale = float(values[0])
    indices = dict(enumerate(channels, 1))
    names = {number: f"channel {index}" for number, index in indices.items()}
    selected = data[..., [indices[n] for n in sorted(set(resolve_labels(path, selection, names)))]]
    # Exclusive classes add up, as after a softmax; nested or overlapping regions do not.
    is_exclusive = data.sum(axis=3, dtype=np.float32).max() <= 1.05 * scale
    combined = selected.sum(axis=3, dtype=np.float32) if is_exclusive else selected.max(axis=3)
    return combined >= scale / 2


def _is_integral(data: np.ndarray) -> bool:
    return np.array_equal(data, np.rint(data))


def _find_background_channel(channels: np.ndarray) -> int:
    """Return the index of the background in boolean `channels` (i, j, k, channel), or -1.

    The background covers most of the volume's faces and little of the other channels.
    """
    faces = [np.moveaxis(channels, axis, 0)[end] for axis in range(3) for end in (0, -1)]
    coverage = np.vstack([face.reshape(-1, channels.shape[3]) for face in faces]).mean(axis=0)
    index = int(coverage.argmax())
    others = np.delete(channels, index, axis=3).any(axis=3)
    overlap_count = np.count_nonzero(others & channels[..., index])
    return index if coverage[index] > 0.5 and overlap_count <= others.sum() / 2 else -1


def _select_labels(
    path: Path, layers: list[np.ndarray], values: np.ndarray, selection: str
) -> np.ndarray:
    """Return where any of `layers` has a selected label; `values` are their non-zero values."""
    present = {int(label): "" for label in np.unique(np.rint(values)) if label}
    labels = resolve_labels(path, selection, present, allow_absent=True)
    mask = np.zeros(layers[0].shape[::-1], bool)
    for layer in layers:
        nonzero = layer.T != 0  # in the order of a file's voxels; few are set
        mask[nonzero] |= np.isin(np.rint(layer.T[nonzero]), labels)
    return mask.T
