"""Build ``Series`` records from the frames of one DICOM series."""

import hashlib
import re
from dataclasses import dataclass, field, replace

from radiogui.core.errors import InputError
from radiogui.core.records import Role, Series, SkippedFile
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading import stack_split, timing
from radiogui.io.dicom.reading.completeness import (
    ConcatenationPart,
    list_concatenation_problems,
    list_stack_problems,
)
from radiogui.io.dicom.reading.contrast import list_code_meanings, read_acquisition_time, read_agent
from radiogui.io.dicom.reading.elements import UNDEFINED_LENGTH
from radiogui.io.dicom.reading.frames import DicomFrame, SharedAttributes
from radiogui.io.dicom.reading.header import DicomHeader
from radiogui.io.dicom.reading.slice_stack import SliceStack, build_slice_stack
from radiogui.io.series import b_values, roles, units
from radiogui.io.series.dsc_detection import is_dsc
from radiogui.io.series.names import SeriesName
from radiogui.io.series.pixel_source import StoredPixels, UnavailablePixels

_MAX_LOCALIZER_SLICES = 15
_MR_MODALITIES = ("MR", "")
_SUBTRACTION = re.compile(r"subtra[ck]t|\b113062\b", re.I)  # the code of pixel by pixel subtraction


@dataclass
class SeriesFiles:
    """The files that share a patient, a series UID and a series number."""

    attributes: SharedAttributes  # of one of them
    frames: list[DicomFrame] = field(default_factory=list)
    damaged: dict[bytes, str] = field(default_factory=dict)  # path by SOP UID
    unpositioned: dict[str, str] = field(default_factory=dict)  # reason by path
    concatenation_parts: set[ConcatenationPart] = field(default_factory=set)


def build_series_list(
    series_files: SeriesFiles, uid: str, owner: object
) -> tuple[list[Series], list[SkippedFile]]:
    """Return one series per stack, and the files that belong to no stack."""
    intact = {frame.file.uid for frame in series_files.frames}
    damaged_count = len(series_files.damaged.keys() - intact)
    files = "1 of its files is" if damaged_count == 1 else f"{damaged_count} of its files are"
    damage = [f"{files} truncated or damaged."] if damaged_count else []
    damage += list_concatenation_problems(series_files.concatenation_parts)
    skipped = [SkippedFile(path, reason) for path, reason in series_files.unpositioned.items()]
    if not series_files.frames:
        mosaic_types = series_files.attributes.image_type & {"MOSAIC", "VFRAME", "GRID"}
        reasons = [*sorted(set(series_files.unpositioned.values()))[:1], *damage]
        if damage or mosaic_types:
            return [
                _build_unreadable_series(series_files.attributes, uid, "", reasons)
            ], [] if mosaic_types else skipped
        return [], skipped
    stacks = stack_split.split_stacks(series_files.frames)
    instance_numbers = {frame.file.number for _, frames in stacks for frame in frames}
    # A reformat often starts with one localizer image.
    if len(stacks) == 2 and stacks[1][0].startswith("plane"):
        (_, main_frames), (_, other_frames) = stacks
        if len(other_frames) == 1 and len(main_frames) > _MAX_LOCALIZER_SLICES // 2:
            skipped.append(
                SkippedFile(other_frames[0].file.path, "It holds a localizer within a series.")
            )
            stacks = [("", main_frames)]
    planes = {
        qualifier.partition(",")[0] for qualifier, _ in stacks if qualifier.startswith("plane")
    }
    series = []
    for qualifier, frames in stacks:
        try:
            stack = build_slice_stack(frames)
        except InputError as error:
            series.append(
                _build_unreadable_series(frames[0].attributes, uid, qualifier, [str(error)])
            )
            continue
        acquisition = _read_acquisition(stack.frames[0].attributes, stack)
        # Several planes of a few slices each are a localizer, whatever they are called.
        if (
            len(planes) > 2 and stack.grid.shape[2] <= _MAX_LOCALIZER_SLICES
        ) or acquisition.name.has_keyword("localizer"):
            acquisition = replace(acquisition, image_type=acquisition.image_type | {"LOCALIZER"})
        problems = damage + list_stack_problems(
            stack, acquisition.name, instance_numbers, len(stacks) == 1
        )
        series.append(_build_series(stack, acquisition, uid, qualifier, problems, owner))
    return series, skipped


def _read_series_labels(
    attributes: SharedAttributes, uid: str, qualifier: str
) -> tuple[str, int | None, str]:
    header = attributes.header
    number = header.get_numbers(tags.SERIES_NUMBER)
    description = " ".join(_read_description(header).split())
    return (
        f"{uid}/{qualifier}" if qualifier else uid,
        int(number[0]) if number else None,
        f"{description} ({qualifier})".strip() if qualifier else description,
    )


def _read_description(header: DicomHeader) -> str:
    return header.get_text(tags.SERIES_DESCRIPTION) or header.get_text(tags.PROTOCOL_NAME)


def _build_unreadable_series(
    attributes: SharedAttributes, uid: str, qualifier: str, problems: list[str]
) -> Series:
    acquisition = _read_acquisition(attributes, None)
    role = _detect_role(attributes, acquisition)
    return Series(
        *_read_series_labels(attributes, uid, qualifier),
        role,
        UnavailablePixels(problems[0]),
        problems=tuple(problems),
        score=roles.score_series(acquisition, role, None, False),
        scanner=_describe_scanner(attributes.header),
    )


def _build_series(
    stack: SliceStack,
    acquisition: roles.AcquisitionParameters,
    uid: str,
    qualifier: str,
    problems: list[str],
    owner: object,
) -> Series:
    frames = stack.frames
    attributes = frames[0].attributes
    role = _detect_role(attributes, acquisition)
    volume_interval_s = 0.0
    is_mr = attributes.header.get_ascii(tags.MODALITY) in _MR_MODALITIES
    if is_mr and role is Role.OTHER and is_dsc(acquisition, stack, stack.grid.shape[2]):
        role, first_frames = Role.DSC, stack.first_frames
        volume_interval_s = timing.compute_volume_interval_s(
            first_frames, acquisition.repetition_ms
        )
        problems = [*problems, *filter(None, [timing.describe_time_gaps(first_frames)])]
    needs_decoder = frames[0].file.pixel_bytes == UNDEFINED_LENGTH
    pixels = StoredPixels(
        stack,
        stack.grid,
        role,
        stack.b_values,
        stack.directions,
        acquisition,
        stack.interpolation_reason,
        owner,
        needs_decoder,
    )
    scale: float | None = 1
    if role in units.MAP_ROLES:
        try:
            scale = pixels.detect_scale(role)
            problems = problems if scale else [*problems, units.describe_unknown_scale(role)]
        except InputError:
            problems = [*problems, "Its pixels are damaged or cannot be decoded."]
    if role is Role.DWI and len(stack.volumes) > 1 and not acquisition.highest_b and not problems:
        problems = ["Its b-values are missing, so its volumes cannot be told apart."]
    labels = _read_series_labels(attributes, uid, qualifier)
    display_volume = stack.volumes[b_values.select_display_volumes(role, stack.b_values)[0]]
    shells = sorted(set(b_values.compute_nominal_b(stack.b_values).tolist()))
    return Series(
        *labels,
        role,
        pixels,
        stack.grid,
        tuple(problems),
        # A scan is repeated because the first was poor, so the later one wins a tie.
        roles.score_series(acquisition, role, stack.grid, not problems)
        + min(labels[1] or 0, 10**5) * 1e-9,
        _compute_content_digest(stack),
        _read_window(display_volume[sorted(display_volume)[len(display_volume) // 2]], scale or 1),
        tuple(shells) if any(shells) else (),
        _describe_scanner(attributes.header),
        "LOCALIZER" in acquisition.image_type,
        uid if qualifier else "",
        volume_interval_s=volume_interval_s,
    )


def _detect_role(attributes: SharedAttributes, acquisition: roles.AcquisitionParameters) -> Role:
    return (
        roles.detect_role(acquisition)
        if attributes.header.get_ascii(tags.MODALITY) in _MR_MODALITIES
        else Role.OTHER
    )


def _read_acquisition(
    attributes: SharedAttributes, stack: SliceStack | None
) -> roles.AcquisitionParameters:
    header = attributes.header
    sequence = set(header.get_ascii(tags.SCANNING_SEQUENCE).replace(" ", "").split("\\"))
    enhanced = {
        "EP": header.get_ascii(tags.ECHO_PLANAR_PULSE_SEQUENCE) == "YES",
        "GR": header.get_ascii(tags.ECHO_PULSE_SEQUENCE) == "GRADIENT",
        "IR": header.get_ascii(tags.INVERSION_RECOVERY) == "YES",
    }
    derivation = list_code_meanings(header, tags.DERIVATION_CODE_SEQUENCE)
    derivation.append(header.get_text(tags.DERIVATION_DESCRIPTION))
    implied_types = {
        "ANGIO": header.get_ascii(tags.ANGIO_FLAG) == "Y",
        "SUBTRACTION": bool(_SUBTRACTION.search(" ".join(derivation))),
    }
    acquisition = roles.AcquisitionParameters(
        SeriesName(_read_description(header)),
        attributes.image_type | {name for name, implied in implied_types.items() if implied},
        attributes.component,
        frozenset(sequence | {name for name, used in enhanced.items() if used}),
        header.get_ascii(tags.ACQUISITION_CONTRAST),
        header.get_number(tags.REPETITION_TIME),
        attributes.echo_ms,
        max(attributes.inversion_ms, 0),
        header.get_number(tags.FLIP_ANGLE),
        read_agent(header),
        time_s=read_acquisition_time(header),
    )
    if stack is None:
        return acquisition
    return replace(
        acquisition,
        component=stack.frames[0].component,
        volume_count=len(stack.volumes),
        highest_b=float(b_values.compute_nominal_b(stack.b_values).max()),
        has_tensor=b_values.can_fit_tensor(stack.directions),
        is_quantitative=stack.first_frames[0].mapping.is_quantitative,
    )


def _compute_content_digest(stack: SliceStack) -> str:
    uids = sorted({frame.file.uid for volume in stack.volumes for frame in volume.values()})
    geometry = (stack.grid.shape, stack.grid.affine.round(3).tolist(), stack.b_values.tolist())
    return hashlib.sha256(b" ".join([*uids, repr(geometry).encode()])).hexdigest()[:32]


def _read_window(frame: DicomFrame, scale: float) -> tuple[float, float] | None:
    is_inverted = (
        frame.attributes.header.get_ascii(tags.PHOTOMETRIC_INTERPRETATION) == "MONOCHROME1"
    )
    if is_inverted or not frame.mapping.keeps_window:
        return None
    header = DicomHeader(dict(enumerate(frame.window)), frame.attributes.header.encoding)
    centre, width = header.get_number(0), header.get_number(1)
    return ((centre - width / 2) * scale, (centre + width / 2) * scale) if width > 0 else None


def _describe_scanner(header: DicomHeader) -> str:
    tesla = header.get_number(tags.MAGNETIC_FIELD_STRENGTH)
    tesla = tesla / 10**4 if tesla > 100 else tesla  # old GE systems give gauss
    parts = header.get_text(tags.MANUFACTURER), header.get_text(tags.MANUFACTURER_MODEL_NAME)
    return " ".join(filter(None, (*parts, f"{tesla:.3g} T" if tesla else "")))
