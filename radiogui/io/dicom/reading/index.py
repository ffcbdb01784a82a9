"""Group DICOM files into patients, visits and series, by their headers."""

import datetime as dt
import os
import struct
from collections import Counter
from dataclasses import replace

from radiogui.core.errors import InputError
from radiogui.core.patient_identity import PatientIdentity
from radiogui.core.records import PHANTOM_MANUFACTURER, Patient, Series, SkippedFile, Visit
from radiogui.io.dicom import tags
from radiogui.io.dicom.reading import identity
from radiogui.io.dicom.reading.completeness import read_concatenation_part
from radiogui.io.dicom.reading.elements import UNDEFINED_LENGTH
from radiogui.io.dicom.reading.frames import FrameReader, SharedAttributes
from radiogui.io.dicom.reading.header import DicomHeader
from radiogui.io.dicom.reading.header_parser import DicomFile, HeaderParser
from radiogui.io.dicom.reading.identity import HeaderIdentity
from radiogui.io.dicom.reading.series import SeriesFiles, build_series_list
from radiogui.io.dicom.reading.series_merge import group_single_slices, merge_series
from radiogui.io.grouping import group_by
from radiogui.io.series.role_review import review_roles

_STORAGE_UID_PREFIX = "1.2.840.10008.5.1.4.1.1."
_DICOMDIR = b"1.2.840.10008.1.3.10"
_NON_IMAGE_CLASSES = {  # by SOP class UID suffix; the first match applies
    "66.4": "a segmentation, which can be imported as a mask",
    "66.7": "a segmentation, which can be imported as a mask",
    "481.3": "an RT structure set, which can be imported as a mask",
    "481": "a radiotherapy object",
    "66": "raw data",
    "4.2": "spectroscopy",
    "11": "a presentation state",
    "88": "a structured report",
    "104": "a document",
}
_DAMAGED_MESSAGE = "It is truncated or damaged."


class DicomIndex:
    """Collect DICOM files, then build their patients, visits and series."""

    def __init__(self) -> None:
        self.skipped: list[SkippedFile] = []
        self._parser = HeaderParser()
        self._reader = FrameReader()
        self._series_files: dict[tuple[HeaderIdentity, str, str, str], SeriesFiles] = {}
        self._selected: DicomHeader | None = None  # of the only series to list
        # Or the skip reason.
        self._series_by_attributes: dict[SharedAttributes, SeriesFiles | str] = {}

    def add_file(self, path: str, series_filter: DicomHeader | None = None) -> bool:
        """Index ``path``; return False if it is not DICOM.

        Raises ``OSError`` or ``InputError`` for this file only; the index stays usable.
        """
        file = self._parser.parse_file(path)
        if file is None:
            return False
        header = file.header
        self._selected = series_filter
        if series_filter and not _may_share_series(header, series_filter):
            return True
        if not file.pixel_tag and header.get_bytes(tags.MEDIA_STORAGE_SOP_CLASS_UID) == _DICOMDIR:
            return True  # the files that it lists are found without it
        attributes = self._reader.get_attributes(header)
        files = self._series_by_attributes.get(attributes) or self._series_by_attributes.setdefault(
            attributes, self._find_series_files(attributes)
        )
        if isinstance(files, str):
            raise InputError(_DAMAGED_MESSAGE if file.is_damaged else files)
        try:
            if file.is_damaged or not _has_all_frames(file, attributes):
                raise ValueError
            files.frames += self._reader.read_frames(file)
            if tags.CONCATENATION_UID in header.values:
                files.concatenation_parts.add(read_concatenation_part(header))
        except InputError as error:
            files.unpositioned[path] = str(error)
        except (ValueError, struct.error, RecursionError) as error:
            files.damaged[
                header.get_bytes(tags.SOP_INSTANCE_UID).rstrip(b" \0") or os.fsencode(path)
            ] = path
            raise InputError(_DAMAGED_MESSAGE) from error
        return True

    def _find_series_files(self, attributes: SharedAttributes) -> SeriesFiles | str:
        header = attributes.header
        sop_class = header.get_ascii(tags.SOP_CLASS_UID) or header.get_ascii(
            tags.MEDIA_STORAGE_SOP_CLASS_UID
        )
        for suffix, description in _NON_IMAGE_CLASSES.items():
            if f"{sop_class}.".startswith(f"{_STORAGE_UID_PREFIX}{suffix}."):
                return f"It is not an image but {description}."
        is_image_class = sop_class in (
            f"{_STORAGE_UID_PREFIX}4",
            f"{_STORAGE_UID_PREFIX}4.1",
            f"{_STORAGE_UID_PREFIX}2",
        )
        if not all(attributes.shape) and not (
            is_image_class and header.get_ascii(tags.SERIES_INSTANCE_UID)
        ):
            return _DAMAGED_MESSAGE if is_image_class else "It is not an image."
        is_palette = header.get_ascii(tags.PHOTOMETRIC_INTERPRETATION).startswith("PALETTE")
        if is_palette or header.get_unsigned(tags.SAMPLES_PER_PIXEL, 1) != 1:
            return "It is a colour picture, which holds no measured values."
        if all(attributes.shape) and header.get_unsigned(tags.BITS_ALLOCATED, 16) not in (
            8,
            16,
            32,
            64,
        ):
            return "Its pixels are of a depth that scanners do not produce."
        key = (
            HeaderIdentity.from_header(header),
            identity.get_study_uid(header),
            *_get_series_key(header),
        )
        return self._series_files.setdefault(key, SeriesFiles(attributes))

    def build_patients(self, owner: object = None) -> list[Patient]:
        """Build the indexed patients. Each series' pixels keep a reference to ``owner``."""
        self._regroup_series()
        study_keys = group_by(sorted(self._series_files), lambda key: key[:2])
        identities = identity.assign_identities(
            {
                study: [self._series_files[k].attributes.header for k in keys]
                for study, keys in study_keys.items()
            }
        )
        studies = group_by(sorted(self._series_files), lambda key: (identities[key[:2]], key[1]))
        # UIDs should be unique, but exports and anonymisers reuse them.
        uid_counts = Counter((identities[key[:2]], key[2]) for key in self._series_files)
        visits: dict[PatientIdentity, list[tuple[Visit, DicomHeader]]] = {}
        manufacturers: dict[str, set[str]] = {}
        for (patient_identity, study), keys in studies.items():
            series: list[Series] = []
            for key in keys:
                uid = key[2]
                if uid_counts[patient_identity, uid] > 1 or not uid:
                    uid += "#" + identity.compute_series_suffix(*key)
                built, skipped = build_series_list(self._series_files[key], uid, owner)
                series += built
                self.skipped += skipped
            headers = [self._series_files[key].attributes.header for key in keys]
            manufacturers.setdefault(study, set()).update(
                h.get_ascii(tags.MANUFACTURER) for h in headers
            )
            if series:
                most_complete = max(
                    keys, key=lambda key: bool(key[0].birth_date) + bool(key[0].sex)
                )
                header = self._series_files[most_complete].attributes.header
                visits.setdefault(patient_identity, []).append(
                    (_build_visit(study, header, series), header)
                )
        patients = []
        key_counts = Counter(map(identity.compute_patient_key, visits))
        for patient_identity, patient_visits in visits.items():
            patient_visits.sort(
                key=lambda visit: (
                    visit[0].date or dt.date.min,
                    visit[1].get_ascii(tags.STUDY_TIME),
                )
            )
            patient_key = identity.compute_patient_key(patient_identity)
            if key_counts[patient_key] > 1:  # namesakes that differ only in age or issuer
                study = f"{patient_visits[0][0].uid} {patient_identity.issuer}".strip()
                patient_key = identity.compute_patient_key(replace(patient_identity, study=study))
            synthetic = all(
                manufacturers[visit.uid] == {PHANTOM_MANUFACTURER} for visit, _ in patient_visits
            )
            patients.append(
                _build_patient(patient_key, patient_identity, patient_visits, synthetic)
            )
        return sorted(patients, key=lambda patient: (patient.name, patient.id, patient.key))

    def _regroup_series(self) -> None:
        """Join the files that belong to one series despite their headers."""
        self._merge_truncated_headers()
        selected = self._selected and _get_series_key(self._selected)
        self._series_files = {
            keys[0]: merge_series([self._series_files[key] for key in keys])
            for keys in group_single_slices(self._series_files)
            if not selected or any(key[2:] == selected for key in keys)
        }

    def _merge_truncated_headers(self) -> None:
        """Assign each header that is truncated before SeriesNumber to its series."""
        intact = {key[:3]: files for key, files in self._series_files.items() if files.frames}
        for key, files in list(self._series_files.items()):
            if not files.frames and not key[3] and key[:3] in intact:
                intact[key[:3]].damaged |= self._series_files.pop(key).damaged


def _get_series_key(header: DicomHeader) -> tuple[str, str]:
    uid, number = header.get_ascii(tags.SERIES_INSTANCE_UID), header.get_ascii(tags.SERIES_NUMBER)
    return uid, number if uid else f"{number} {header.get_ascii(tags.SERIES_DESCRIPTION)}"


def _may_share_series(header: DicomHeader, other: DicomHeader) -> bool:
    """Compare series keys, and descriptions in case each slice has its own SeriesInstanceUID."""
    return _get_series_key(header) == _get_series_key(other) or all(
        header.get_ascii(tag) == other.get_ascii(tag)
        for tag in (tags.STUDY_INSTANCE_UID, tags.SERIES_DESCRIPTION)
    )


def _has_all_frames(file: DicomFile, attributes: SharedAttributes) -> bool:
    if not file.pixel_tag or not all(attributes.shape):
        return False
    frame_count = file.header.get_number(tags.NUMBER_OF_FRAMES) or 1
    bits = (
        frame_count
        * attributes.shape[0]
        * attributes.shape[1]
        * attributes.header.get_unsigned(tags.BITS_ALLOCATED)
    )
    return file.pixel_bytes == UNDEFINED_LENGTH or 0 < bits <= 8 * file.pixel_bytes


def _build_visit(uid: str, header: DicomHeader, series: list[Series]) -> Visit:
    series = review_roles(series)
    return Visit(
        uid,
        header.get_date(tags.STUDY_DATE) or header.get_date(tags.SERIES_DATE),
        header.get_text(tags.STUDY_DESCRIPTION),
        tuple(sorted(series, key=lambda item: (item.number is None, item.number or 0))),
        header.get_text(tags.ACCESSION_NUMBER),
        header.get_text(tags.INSTITUTION_NAME),
    )


def _build_patient(
    key: str,
    patient_identity: PatientIdentity,
    visits: list[tuple[Visit, DicomHeader]],
    synthetic: bool,
) -> Patient:
    return Patient(
        key,
        visits[-1][1].get_text(tags.PATIENT_NAME),
        patient_identity.id,
        tuple(visit for visit, _ in visits),
        dt.date.fromisoformat(patient_identity.birth_date) if patient_identity.birth_date else None,
        patient_identity.sex or visits[-1][1].get_ascii(tags.PATIENT_SEX),
        synthetic,
        patient_identity,
    )
