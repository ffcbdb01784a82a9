"""Detect missing slices, volumes and gradients, from the counts in a stack's headers."""

from typing import NamedTuple

import numpy as np

from radiogui.analysis.diffusion.shells import MAX_B0_VALUE
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading import gradients, siemens
from radiogui.io.dicom.reading.frames import SharedAttributes
from radiogui.io.dicom.reading.gradients import GradientAxes
from radiogui.io.dicom.reading.header import DicomHeader, PrivateBlock
from radiogui.io.dicom.reading.slice_stack import SliceStack
from radiogui.io.grouping import group_by
from radiogui.io.series import b_values
from radiogui.io.series.names import SeriesName

_GE_RELATIONS = PrivateBlock(0x0021, b"GEMS_RELA_01")
_MIN_NUMBERED_SLICES = 5
_MAX_SLICE_PITCH = 1.5  # in slice thicknesses, with the gap
_MAX_FIRST_INSTANCE_NUMBER = 3  # a higher start continues the previous series' numbering
_SIEMENS_DIRECTED_MODES = (128, 256)  # free and MDDW; the others state an unused count


class ConcatenationPart(NamedTuple):
    """One of the files into which a multi-frame image was divided (PS3.3 C.7.6.16.2.2.4)."""

    concatenation_uid: str
    number: int  # from 1
    total_count: int  # 0 if not stated


def read_concatenation_part(header: DicomHeader) -> ConcatenationPart:
    return ConcatenationPart(
        header.get_ascii(tags.CONCATENATION_UID),
        header.get_unsigned(tags.IN_CONCATENATION_NUMBER),
        header.get_unsigned(tags.IN_CONCATENATION_TOTAL_NUMBER),
    )


def list_concatenation_problems(parts: set[ConcatenationPart]) -> list[str]:
    """Describe each concatenation among ``parts`` that lacks a file. A whole one has at least 2."""
    problems = []
    for uid, members in sorted(group_by(parts, lambda part: part.concatenation_uid).items()):
        count = len({part.number for part in members})
        stated_count = max(part.total_count for part in members)
        expected_count = max(stated_count or 2, *(part.number for part in members))
        if uid and count < expected_count:
            total = expected_count if stated_count else f"at least {expected_count}"
            problems.append(
                f"Slices are missing: it was stored in {total} files, "
                f"of which {count} {'is' if count == 1 else 'are'} here."
            )
    return problems


def list_stack_problems(
    stack: SliceStack, name: SeriesName, instance_numbers: set[int], is_only_stack: bool
) -> list[str]:
    """Describe the data that is missing from ``stack``.

    ``instance_numbers`` covers the whole series, which may have several stacks.
    """
    attributes = stack.frames[0].attributes
    problems = [stack.interpolation_reason] if stack.interpolation_reason else []
    if is_only_stack and not stack.interpolation_reason:
        missing = _describe_missing_end_slices(stack, attributes) or _describe_numbering_gaps(
            stack, attributes, instance_numbers
        )
        problems += filter(None, [missing])
    weighted = stack.b_values > b_values.MAX_UNWEIGHTED_B
    if stack.dropped_count:
        label = "diffusion series" if weighted.any() else "series"
        volumes = (
            "1 volume lacks" if stack.dropped_count == 1 else f"{stack.dropped_count} volumes lack"
        )
        problems.append(f"The {label} is incomplete: {volumes} slices and cannot be used.")
    elif weighted.any() and (
        missing := _describe_missing_volumes(stack, attributes, instance_numbers)
    ):
        problems.append(f"The diffusion series is incomplete: {missing}.")
    if removed := _describe_removed_gradients(stack, attributes, name):
        problems.append(
            f"Its diffusion {removed} are missing, probably removed by an anonymiser, "
            "so no tensor can be fitted."
        )
    gradient_axes = {frame.gradient.axes for frame in stack.first_frames if frame.gradient}
    if GradientAxes.GE in gradient_axes and not attributes.header.get_ascii(
        tags.IN_PLANE_PHASE_ENCODING_DIRECTION
    ):
        problems.append(
            "Its phase-encoding direction is missing, so two gradient axes may be swapped; "
            "FA and MD are unaffected, but colour FA may mislead."
        )
    if GradientAxes.CANON in gradient_axes and _has_uncertain_canon_signs(stack, name):
        problems.append(
            "The signs of its gradient directions may be wrong, since this Canon export omits the "
            "phase-encoding polarity; FA and MD are unaffected, but colour FA may mislead."
        )
    return problems


def _describe_missing_end_slices(stack: SliceStack, attributes: SharedAttributes) -> str:
    """Compare the slice count with the header's, since a missing end slice leaves no gap."""
    header, expected_count = attributes.header, 0.0
    if "ORIGINAL" not in attributes.image_type:
        return ""
    if attributes.vendor == "philips":
        expected_count = (
            header.get_binary(header.find_block(gradients.PHILIPS_IMAGING) + 0x18, "i") or (0,)
        )[0]
    elif attributes.vendor == "ge" and len(stack.volumes) == 1 and not stack.b_values.any():
        expected_count = header.get_number(tags.IMAGES_IN_ACQUISITION)  # which counts every echo
        expected_count = min(
            expected_count,
            header.get_unsigned(header.find_block(_GE_RELATIONS) + 0x4F) or expected_count,
        )
    elif attributes.vendor == "siemens" and tags.CONCATENATION_UID in header.values:
        expected_count = siemens.read_xa_slice_count(header)  # the total of parts is optional
    elif attributes.vendor == "siemens" and len(stack.volumes) == 1:
        # May be sent separately.
        groups = siemens.read_protocol_number(header, b"sGroupArray.lSize")
        if groups == 1 and header.get_ascii(tags.MR_ACQUISITION_TYPE) == "2D":
            expected_count = siemens.read_protocol_number(header, b"sSliceArray.lSize") or 0
    slice_count = stack.grid.shape[2]
    if slice_count >= expected_count:
        return ""
    return f"Slices are missing from its ends: {slice_count} of {expected_count:g} are here."


def _describe_numbering_gaps(
    stack: SliceStack, attributes: SharedAttributes, instance_numbers: set[int]
) -> str:
    """Detect missing slices that leave even spacing, in a series of one file per slice."""
    slice_count = stack.grid.shape[2]
    if (
        len(stack.volumes) > 1
        or len(instance_numbers) != slice_count
        or slice_count < _MIN_NUMBERED_SLICES
    ):
        return ""
    strides = np.diff(sorted(instance_numbers))
    first, stride = min(instance_numbers), strides[0] if not np.ptp(strides) else 0
    header = attributes.header
    stated_mm = header.get_number(tags.SPACING_BETWEEN_SLICES) or header.get_number(
        tags.SLICE_THICKNESS
    )
    step_mm = stack.grid.spacing_mm[2]
    if stride >= 2 and stated_mm and 0.95 < step_mm / stride / abs(stated_mm) < _MAX_SLICE_PITCH:
        return (
            f"Slices are missing throughout: those here are {step_mm:.3g} mm apart, "
            f"not {abs(stated_mm):.3g} mm, and their numbering skips."
        )
    # A reformat often uses its first instance number for a localizer image.
    is_acquired = not attributes.image_type.isdisjoint(("ORIGINAL", "DIFFUSION"))
    if is_acquired and stride == 1 and 1 < first <= _MAX_FIRST_INSTANCE_NUMBER:
        return f"Slices are missing from one end: their numbering starts at {first}."
    return ""


def _describe_missing_volumes(
    stack: SliceStack, attributes: SharedAttributes, instance_numbers: set[int]
) -> str:
    header = attributes.header
    direction_count = int(stack.directions.any(axis=1).sum())
    expected_count = 0.0
    if attributes.vendor == "ge":
        expected_count = header.get_number(header.find_block(gradients.GE_ACQUISITION) + 0xE0)
    elif attributes.vendor == "philips":
        count = header.get_binary(header.find_block(gradients.PHILIPS_MR_5) + 0x15, "i")
        expected_count = (count or (0,))[0] - 1  # which includes b = 0
    elif siemens.read_protocol_number(header, b"sDiffusion.ulMode") in _SIEMENS_DIRECTED_MODES:
        expected_count = siemens.read_protocol_number(header, b"sDiffusion.lDiffDirections") or 0
    elif attributes.vendor == "siemens":
        expected_count = header.get_number(tags.NUMBER_OF_TEMPORAL_POSITIONS)
    # Tables of directions may hold b = 0 entries, so every volume counts but a leading one.
    excludes_b0 = attributes.vendor in ("ge", "philips") or (
        siemens.read_protocol_number(header, b"sDiffusion.ulMode") == _SIEMENS_DIRECTED_MODES[1]
    )
    has_b0 = bool((stack.b_values <= MAX_B0_VALUE).any())
    volume_count = len(stack.volumes) - (excludes_b0 and has_b0)
    if direction_count and volume_count < expected_count:
        return (
            f"{volume_count} of {expected_count:g} "
            f"{'directions' if excludes_b0 else 'volumes'} are here"
        )
    # Philips numbers derived images, which an archive may drop, among the acquired ones.
    gaps = max(instance_numbers) - min(instance_numbers) + 1 - len(instance_numbers)
    if direction_count and gaps and attributes.vendor != "philips":
        return f"the numbering of its files skips {gaps}"
    if (
        b_values.can_fit_tensor(stack.directions)
        and len(set(b_values.compute_nominal_b(stack.b_values))) < 2
    ):
        return "it has no b = 0 volume"
    return ""


def _describe_removed_gradients(
    stack: SliceStack, attributes: SharedAttributes, name: SeriesName
) -> str:
    if stack.directions.any() or len(stack.volumes) < 2 or "DERIVED" in attributes.image_type:
        return ""
    nominal = b_values.compute_nominal_b(stack.b_values)
    if not nominal.any():
        is_diffusion = (
            "DIFFUSION" in attributes.image_type
            or name.has_keyword("dwi")
            or name.has_keyword("dti")
        )
        # A series of b = 0 alone, for unwarping.
        has_gradient = stack.frames[0].gradient is not None
        return "b-values and gradient directions" if is_diffusion and not has_gradient else ""
    repeats = max(np.count_nonzero(nominal == shell) for shell in set(nominal.tolist()) - {0})
    has_trace = any(frame.gradient and frame.gradient.is_trace for frame in stack.first_frames)
    return "gradient directions" if repeats >= b_values.TENSOR_UNKNOWNS and not has_trace else ""


def _has_uncertain_canon_signs(stack: SliceStack, name: SeriesName) -> bool:
    """Return False for axial posterior-to-anterior encoding, the only validated case."""
    return b_values.can_fit_tensor(stack.directions) and not (
        stack.grid.plane == "axial" and "pa" in name.words
    )
