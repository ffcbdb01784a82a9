"""Split a series' frames into stacks of one orientation and contrast, without duplicates."""

import hashlib
from contextlib import suppress

import numpy as np

from radiogui.analysis.diffusion.shells import MAX_B0_VALUE
from radiogui.core.errors import InputError
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading.frames import DicomFrame, SharedAttributes
from radiogui.io.dicom.reading.gradients import DiffusionGradient, GradientAxes
from radiogui.io.dicom.reading.pixel_decoder import read_stored_values
from radiogui.io.grouping import group_by
from radiogui.io.series.b_values import MAX_UNWEIGHTED_B

_STEP_TOLERANCE = 2e-3  # of a pixel: half a pixel across 256 of them
_MAX_SERIES_COPY_COUNT = 3  # more images at every position are a time series


def split_stacks(frames: list[DicomFrame]) -> list[tuple[str, list[DicomFrame]]]:
    """Return each stack's frames, with a qualifier that is unique within the series."""
    planes = _group_by_plane(_drop_renumbered_copies(_drop_duplicates(frames)))
    stacks = []
    for number, plane in enumerate(planes, 1):
        components = group_by(plane, lambda frame: frame.component)
        for component, component_frames in sorted(components.items()):
            for contrast, contrast_frames in _group_by_contrast(component_frames):
                for weighting, stack in _separate_trace(contrast_frames):
                    qualifiers = (
                        f"plane {number}" if len(planes) > 1 else "",
                        component if len(components) > 1 else "",
                        contrast,
                        weighting,
                    )
                    stacks.append((", ".join(filter(None, qualifiers)), stack))
    return stacks


def _drop_duplicates(frames: list[DicomFrame]) -> list[DicomFrame]:
    """Drop frames that repeat a SOP UID or, under a new UID, a header and its pixels.

    Position and gradient are compared too, since some anonymisers give every file one UID.
    """
    if len({frame.file.uid for frame in frames}) > 1:
        copies = group_by(
            frames, lambda f: (f.file.uid, f.index, f.position, f.component, f.gradient)
        )
        frames = [min(group, key=lambda frame: frame.sort_key) for group in copies.values()]
    unique: list[DicomFrame] = []
    groups = group_by(
        frames,
        lambda f: (f.position, f.sort_key, f.tile, f.component, f.gradient, f.attributes.echo_ms),
    )
    for candidates in groups.values():
        if len(candidates) > 1:
            candidates = sorted(candidates, key=lambda frame: (frame.file.uid, frame.file.path))
            candidates = [
                group[0] for group in group_by(candidates, lambda frame: frame.file.uid).values()
            ]
        if len(candidates) > 1:
            with suppress(InputError):  # reported when the series is read
                candidates = [group[0] for group in group_by(candidates, _hash_pixels).values()]
        unique += candidates
    return unique


def _drop_renumbered_copies(frames: list[DicomFrame]) -> list[DicomFrame]:
    """Drop the frames that repeat another's pixels under a new SOP UID and instance number.

    Blank slices of different volumes are equal too, so frames are dropped only if that leaves the
    same number at every position. Pixels are read only where a position has surplus frames.
    """
    if len({frame.position for frame in frames}) == len(frames):
        return frames
    copies: set[int] = set()
    images = group_by(
        frames, lambda f: (f.component, f.gradient, f.attributes.echo_ms, f.attributes.inversion_ms)
    )
    for image_frames in images.values():
        by_position = list(group_by(image_frames, lambda frame: frame.position).values())
        counts = {len(group) for group in by_position}
        if counts == {1} or (len(counts) == 1 and max(counts) > _MAX_SERIES_COPY_COUNT):
            continue
        with suppress(InputError):  # reported when the series is read
            middle = by_position[len(by_position) // 2]
            if len(counts) == 1 and (image_frames[0].gradient or not _find_copies(middle)):
                continue
            surplus = [
                _find_copies(group) if len(counts) == 1 or len(group) > min(counts) else []
                for group in by_position
            ]
            remaining = {len(a) - len(b) for a, b in zip(by_position, surplus, strict=True)}
            if len(remaining) == 1:
                copies.update(id(frame) for group in surplus for frame in group)
    return [frame for frame in frames if id(frame) not in copies]


def _find_copies(frames: list[DicomFrame]) -> list[DicomFrame]:
    """Return the ``frames`` that repeat the pixels and time point of an earlier one."""
    ordered = sorted(frames, key=lambda frame: (frame.sort_key, frame.file.uid))
    equal = group_by(ordered, lambda frame: (frame.sort_key[0], _hash_pixels(frame)))
    return [frame for group in equal.values() for frame in group[1:]]


def _hash_pixels(frame: DicomFrame) -> bytes:
    return hashlib.sha256(next(read_stored_values([frame])).astype(np.float32).tobytes()).digest()


def _group_by_plane(frames: list[DicomFrame]) -> list[list[DicomFrame]]:
    """Group ``frames`` by orientation, largest first, tolerating per-slice rounding."""
    planes: list[tuple[np.ndarray, tuple[int, int], list[DicomFrame]]] = []
    for (attributes, shape), group in group_by(
        frames, lambda frame: (frame.attributes, frame.shape)
    ).items():
        assert attributes.steps_mm is not None
        tolerance = _STEP_TOLERANCE * np.abs(attributes.steps_mm).max()
        for steps, size, members in planes:
            if size == shape and np.abs(steps - attributes.steps_mm).max() < tolerance:
                members += group
                break
        else:
            planes.append((attributes.steps_mm, shape, group))
    planes.sort(key=lambda plane: (-len(plane[2]), plane[0].round(3).tolist(), plane[1]))
    return [members for _, _, members in planes]


def _group_by_contrast(frames: list[DicomFrame]) -> list[tuple[str, list[DicomFrame]]]:
    """Split ``frames`` by echo and inversion time, where those repeat the same slices.

    The echo time may also drift between slices, or rise with b, within one volume or series.
    """

    def get_contrast_key(attributes: SharedAttributes) -> tuple[float, float, float]:
        number = attributes.header.get_number(tags.ECHO_NUMBERS)
        return (
            round(attributes.echo_ms, 2),
            round(attributes.inversion_ms),
            0 if attributes.echo_ms else number,
        )

    contrasts = {
        attributes: get_contrast_key(attributes)
        for attributes in {frame.attributes for frame in frames}
    }
    if len(set(contrasts.values())) == 1:
        return [("", frames)]
    slice_keys = {(frame.position, frame.gradient) for frame in frames}
    if len({(f.position, f.gradient, contrasts[f.attributes]) for f in frames}) == len(slice_keys):
        return [("", frames)]
    groups = group_by(frames, lambda frame: contrasts[frame.attributes])
    templates = ("TE {:g} ms", "TI {:g} ms", "echo {:g}")
    differing = [n for n in range(3) if len({key[n] for key in groups}) > 1]
    return [
        (", ".join(templates[n].format(key[n]) for n in differing), groups[key])
        for key in sorted(groups)
    ]


def _separate_trace(frames: list[DicomFrame]) -> list[tuple[str, list[DicomFrame]]]:
    """Separate the trace images that Philips appends, which would corrupt a tensor fit."""
    weighted = {frame.gradient for frame in frames if frame.gradient}
    axes = {gradient.axes for gradient in weighted if any(gradient.direction)}
    if not axes:
        return [("", frames)]
    derived = {g for g in weighted if g.b > MAX_UNWEIGHTED_B and not any(g.direction)}
    if GradientAxes.GE in axes:  # for GE, a zero vector scales b to zero
        return [
            (
                "",
                [
                    f._replace(gradient=DiffusionGradient(0)) if f.gradient in derived else f
                    for f in frames
                ],
            )
        ]
    # Siemens' interleaved b = 0 can be reported as a few tens, with no direction.
    derived = {g for g in derived if g.is_trace or g.b > MAX_B0_VALUE}
    stacks = group_by(frames, lambda frame: "trace" if frame.gradient in derived else "")
    return sorted(stacks.items())
