"""Rejoin a series whose exporter gave every slice its own SeriesInstanceUID."""

from collections.abc import Mapping
from typing import Any

from radiogui.io.dicom import tags
from radiogui.io.dicom.reading.series import SeriesFiles
from radiogui.io.grouping import group_by

_MIN_SLICE_COUNT = 3
_ACQUISITION_TAGS = (
    *(tags.SERIES_DESCRIPTION, tags.PROTOCOL_NAME, tags.MODALITY, tags.SOP_CLASS_UID),
    *(tags.SCANNING_SEQUENCE, tags.REPETITION_TIME, tags.CONTRAST_BOLUS_AGENT),
)


def group_single_slices[Key: tuple[Any, ...]](series: Mapping[Key, SeriesFiles]) -> list[list[Key]]:
    """Partition the keys of ``series``, each (patient, study, series UID, number), into series.

    Single-image series of one study and protocol are grouped if they share a series number or,
    where the number differs per slice too, lie at distinct positions. Each group is sorted.
    """
    singles = sorted(key for key, files in series.items() if _has_single_image(files))
    groups = [[key] for key in series if not _has_single_image(series[key])]

    def get_protocol(key: Key) -> tuple[object, ...]:
        return *key[:2], *map(series[key].attributes.header.get_ascii, _ACQUISITION_TAGS)

    for keys in group_by(singles, get_protocol).values():
        by_number = list(group_by(keys, lambda key: key[3]).values())
        positions = {frame.position for key in keys for frame in series[key].frames[:1]}
        for group in [keys] if len(by_number) == len(positions) == len(keys) else by_number:
            groups += [group] if len(group) >= _MIN_SLICE_COUNT else [[key] for key in group]
    return groups


def merge_series(parts: list[SeriesFiles]) -> SeriesFiles:
    """Move the files of ``parts`` into the first, and return it."""
    merged = parts[0]
    for part in parts[1:]:
        merged.frames += part.frames
        merged.damaged |= part.damaged
        merged.unpositioned |= part.unpositioned
        merged.concatenation_parts |= part.concatenation_parts
    return merged


def _has_single_image(files: SeriesFiles) -> bool:
    """Detect one slice or mosaic, with any copies of it, or one damaged file."""
    if not files.frames:
        return len(files.damaged) == 1
    first = files.frames[0]
    return all(
        frame.file.uid == first.file.uid and (frame.tile or frame.position == first.position)
        for frame in files.frames
    )
