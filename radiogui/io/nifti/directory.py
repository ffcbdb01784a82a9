"""Build patients, visits and series from NIfTI files, with roles taken from their names."""

import datetime as dt
import hashlib
import re
from pathlib import Path

import numpy as np

from radiogui.core.errors import InputError
from radiogui.core.records import Catalogue, Patient, Role, Series, SkippedFile, Visit
from radiogui.io.nifti import file_names, image_file, metadata, sidecars
from radiogui.io.nifti.layout import group_nifti_files, sort_visits
from radiogui.io.series import b_values as series_b_values
from radiogui.io.series import roles, units
from radiogui.io.series.dsc_detection import is_dsc
from radiogui.io.series.names import SeriesName
from radiogui.io.series.pixel_source import StoredPixels
from radiogui.io.series.role_review import review_roles

_MASK_DIRECTORY = re.compile(r"(mask|seg|segmentation|label|roi|prediction)s?(tr|ts)?", re.I)
_REFERENCE_ROLES = (Role.T1C, Role.FLAIR, Role.T2, Role.T1, Role.ADC, Role.FA)
_DIGEST_BLOCKS, _DIGEST_BLOCK_BYTES = 32, 2**20


def open_nifti_file(path: Path) -> Patient:
    series = _build_series(path, "", None)
    return _build_patient(sidecars.get_nifti_stem(path), [_build_visit("", None, [series])])


def open_nifti_directory(root: Path, files: list[Path], owner: object) -> Catalogue:
    reasons = {file: _get_skip_reason(file, root) for file in files}
    skipped = [SkippedFile(str(file), reason) for file, reason in reasons.items() if reason]
    patients = []
    for patient_path, visits in sorted(
        group_nifti_files(root, [f for f in files if not reasons[f]]).items()
    ):
        patient_visits = []
        for name, date in sort_visits(list(visits)):
            series = []
            for file in visits[name]:
                try:
                    series.append(_build_series(file, name, owner))
                except InputError as error:
                    skipped.append(SkippedFile(str(file), str(error).replace(str(file), "It")))
            if series:
                patient_visits.append(_build_visit(name, date, series))
        if patient_visits:
            patients.append(
                _build_patient(
                    patient_path[-1] if patient_path else root.resolve().name, patient_visits
                )
            )
    return Catalogue(tuple(patients), tuple(skipped))


def _get_skip_reason(file: Path, root: Path) -> str:
    directories = file.relative_to(root).parts[:-1]
    if any(map(_MASK_DIRECTORY.fullmatch, directories)):
        return "It is in a directory of masks, so it is not read as a series."
    return file_names.get_skip_reason(sidecars.get_nifti_stem(file))


def _build_visit(name: str, date: dt.date | None, series: list[Series]) -> Visit:
    """Build a visit whose UID hashes its reference image, so adding a mask or map keeps it."""
    distinct = {(item.role, item.content_digest): item for item in reversed(series)}
    series = [item for item in series if distinct[item.role, item.content_digest] is item]
    order = [*_REFERENCE_ROLES, *Role]
    reference = min(
        series, key=lambda item: (order.index(item.role), -item.score, item.content_digest)
    )
    return Visit(
        f"{name}:{reference.content_digest}".lstrip(":"), date, name, tuple(review_roles(series))
    )


def _build_patient(name: str, visits: list[Visit]) -> Patient:
    sources = [item.pixels.source for visit in visits for item in visit.series]  # type: ignore[attr-defined]
    key = hashlib.sha256(visits[0].uid.rpartition(":")[2].encode()).hexdigest()[:32]
    return Patient(key, name, name, tuple(visits), synthetic=all(s.synthetic for s in sources))


def _build_series(path: Path, visit_name: str, owner: object) -> Series:
    file = image_file.open_nifti(path)
    name = sidecars.get_nifti_stem(path)
    problems = []
    try:
        b_values, directions = sidecars.read_gradients(path, file.grid, file.volume_count)
    except InputError as error:
        b_values, directions = np.zeros(file.volume_count), np.zeros((file.volume_count, 3))
        problems.append(str(error))
    shells = sorted(set(series_b_values.compute_nominal_b(b_values).tolist()))
    sequence_name, role_doubt = metadata.resolve_name(path)
    acquisition = roles.AcquisitionParameters(
        SeriesName(sequence_name),
        volume_count=file.volume_count,
        highest_b=shells[-1],
        has_tensor=series_b_values.can_fit_tensor(directions),
        is_processed=file_names.is_processed(name),
    )
    acquisition = metadata.apply_sidecar(acquisition, path)
    role = file_names.detect_file_role(sequence_name, acquisition)
    if role is Role.OTHER and is_dsc(acquisition, file, file.grid.shape[2]):
        role = Role.DSC
    if role in (Role.DWI, Role.DTI) and file.volume_count > 1 and not problems:
        if not acquisition.highest_b:
            problems.append("It has no .bval file, so its volumes cannot be told apart.")
        elif role is Role.DTI and not acquisition.has_tensor:
            problems.append("Its gradient directions are missing, so no tensor can be fitted.")
    if not file.has_orientation:
        problems.append("It states no orientation, so left and right may be swapped.")
    problems.append(file.geometry_conflict)
    problems += sidecars.read_problems(path)
    content, is_complete = _hash_file(file)
    pixels = StoredPixels(file, file.grid, role, b_values, directions, acquisition, owner=owner)
    if not is_complete:
        # Raises if cut short.
        pixels.source.read_volumes([file.volume_count - 1], range(file.grid.shape[2]))
    if role in units.MAP_ROLES and pixels.detect_scale(role) is None:
        problems.append(units.describe_unknown_scale(role))
    problems = list(dict.fromkeys(filter(None, problems)))
    return Series(
        f"{visit_name}/{name}:{content}".lstrip("/"),
        None,
        name,
        role,
        pixels,
        file.grid,
        tuple(problems),
        roles.score_series(acquisition, role, file.grid, not problems)
        + name.lower().endswith(role)
        + (name.lower() == role),
        content,
        b_values=tuple(shells) if any(shells) else (),
        role_warning=role_doubt,
        volume_interval_s=file.volume_interval_s,
    )


def _hash_file(file: image_file.NiftiFile) -> tuple[str, bool]:
    """Return the digest of ``file``, sampled if large, and whether its size is complete."""
    digest = hashlib.sha256()
    try:
        size = file.path.stat().st_size
        stride = max(size // _DIGEST_BLOCKS, _DIGEST_BLOCK_BYTES)
        with file.path.open("rb") as stream:
            for offset in range(0, size, stride):
                stream.seek(offset)
                digest.update(stream.read(_DIGEST_BLOCK_BYTES))
            stream.seek(size - 8)
            digest.update(tail := stream.read(8))
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}.") from error
    proxy = file.image.dataobj
    expected_size = proxy.offset + int(np.prod(proxy.shape)) * proxy.dtype.itemsize  # type: ignore[attr-defined]
    if file.path.name.lower().endswith(".gz"):  # gzip ends with the uncompressed size
        return digest.hexdigest()[:32], int.from_bytes(tail[4:], "little") == expected_size % 2**32
    return digest.hexdigest()[:32], size >= expected_size
