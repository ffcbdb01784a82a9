"""Convert series to NIfTI, each on its own grid and without resampling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from radiogui.analysis.threads import map_parallel
from radiogui.core.errors import InputError
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Patient, Role, Series, Visit
from radiogui.core.text import slugify
from radiogui.core.volume import DiffusionImage, Mask, Volume
from radiogui.io.atomic_write import make_directory
from radiogui.io.grouping import group_by
from radiogui.io.nifti import image_file, sidecars

_ExportedImage = Volume | DiffusionImage | Mask
_STRUCTURAL_ROLES = (Role.T1C, Role.T1, Role.FLAIR, Role.T2)
_MAX_NAME_LENGTH = 48


@dataclass(frozen=True)
class ConversionResult:
    series: Series
    files: tuple[Path, ...]
    skip_reason: str  # why the series, or its maps, were not written


def convert_patients(
    patients: Sequence[Patient],
    output_directory: Path,
    maps: bool = False,
    correct_motion: bool = True,
    progress: Progress = ignore_progress,
    brain: bool = False,
) -> list[ConversionResult]:
    """Write every series; multiple patients or visits get subdirectories that reload as such.

    No other image in ``output_directory`` is overwritten: it may be a source, or another patient's.
    """
    jobs = [
        (patient, series, output_directory.joinpath(*patient_parts, *visit_parts))
        for number, patient in enumerate(patients, 1)
        for patient_parts in [
            [slugify(f"patient {number} {patient.id}", _MAX_NAME_LENGTH)]
            if len(patients) > 1
            else []
        ]
        for visit in patient.visits
        for visit_parts in [
            [_get_visit_directory_name(patient, visit)] if len(patient.visits) > 1 else []
        ]
        for series in visit.series
    ]

    def convert_series(patient: Patient, series: Series, target: Path) -> ConversionResult:
        files: list[Path] = []
        try:
            for suffix, image in _generate_images(series, maps, correct_motion, brain):
                stem = (
                    sidecars.get_nifti_stem(files[0])
                    if files
                    else _find_available_stem(target, series, image)
                )
                files.append(make_directory(target) / f"{stem}{suffix}.nii.gz")
                sidecars.write_problems(series.problems, files[-1])
                image_file.write_volume(
                    image, files[-1], patient.synthetic, series.volume_interval_s
                )
        except InputError as error:
            return ConversionResult(series, tuple(files), str(error))
        return ConversionResult(series, tuple(files), "")

    # File names can only collide for equal series numbers, so those run sequentially.
    job_groups = list(group_by(jobs, lambda job: (job[2], _format_series_number(job[1]))).values())
    results = map_parallel(
        lambda group: [convert_series(*job) for job in group], job_groups, progress, "Converting"
    )
    return [result for group in results for result in group]


def _generate_images(
    series: Series, maps: bool, correct_motion: bool, brain: bool
) -> Iterator[tuple[str, _ExportedImage]]:
    if series.localizer:
        raise InputError("It is a localizer.")
    if not any(series.b_values) or series.role not in (Role.DTI, Role.DWI):
        yield "", (acquired := series.pixels.read_acquired(series.role))
        if maps and series.role is Role.DSC:
            yield "_rcbv", _compute_rcbv(acquired, series.volume_interval_s, correct_motion)
        if brain and series.role in _STRUCTURAL_ROLES:
            yield "_brain_mask", _compute_brain_mask(series.pixels.read_volume(series.role))
        if maps and series.role is Role.DTI:
            raise InputError("No maps can be made without b-values.")
        return
    diffusion = series.pixels.read_diffusion()
    yield "", diffusion
    if maps and series.role is Role.DTI:
        from radiogui.analysis.diffusion.tensor import compute_diffusion_maps

        fitted = compute_diffusion_maps(diffusion, correct_motion)
        yield "_fa", fitted.fa
        yield "_md", fitted.md


def _compute_rcbv(dsc: Volume, volume_interval_s: float, correct_motion: bool) -> Volume:
    """Return rCBV on the grid of ``dsc``, with 0 where unmeasured. Raises `PerfusionError`."""
    from radiogui.analysis.atlas.anatomy import register_to_template
    from radiogui.analysis.imaging.resample import resample_volume
    from radiogui.analysis.perfusion.dsc import analyse_dsc
    from radiogui.analysis.perfusion.white_matter import normalise_cbv, select_white_matter
    from radiogui.io.template import load_template

    cbv = analyse_dsc(dsc, volume_interval_s, correct_motion=correct_motion).cbv
    alignment = register_to_template(Volume(dsc.data[..., 0], dsc.grid), load_template())
    to_template = None if alignment.failure else alignment.matrix
    rcbv = normalise_cbv(cbv, select_white_matter(cbv, (), load_template(), to_template))
    return Volume(np.nan_to_num(resample_volume(rcbv, dsc.grid).data), dsc.grid)


def _compute_brain_mask(head: Volume) -> Mask:
    from radiogui.analysis.atlas.anatomy import register_to_template
    from radiogui.analysis.detection.brain import extract_brain
    from radiogui.io.networks.detector import load_detection_networks
    from radiogui.io.template import load_template

    alignment = register_to_template(head, load_template())
    if alignment.failure:
        raise InputError("It does not register to the template, so it has no brain mask.")
    return extract_brain(head, load_detection_networks().brain)


def _get_visit_directory_name(patient: Patient, visit: Visit) -> str:
    dates = [other.date for other in patient.visits]
    if all(dates) and len(set(dates)) == len(dates):
        return visit.label
    return f"visit-{patient.visits.index(visit) + 1}"


def _find_available_stem(directory: Path, series: Series, image: _ExportedImage) -> str:
    """Return a stem that ends in the series number, so only maps end in ``_fa`` or ``_md``."""
    existing_stems = {path.name.casefold().partition(".")[0] for path in directory.glob("*")}
    name = slugify(f"{series.role} {series.description}", _MAX_NAME_LENGTH)
    number = _format_series_number(series)
    stems = (f"{name}_{number}" if n == 1 else f"{name}_{n}_{number}" for n in count(1))
    return next(
        stem
        for stem in stems
        if stem.casefold() not in existing_stems
        or _contains_image(directory / f"{stem}.nii.gz", image)
    )


def _format_series_number(series: Series) -> str:
    return f"s{series.number}" if series.number is not None and series.number >= 0 else "s"


def _contains_image(path: Path, image: _ExportedImage) -> bool:
    """Return whether ``path`` already stores ``image``, which makes conversion idempotent."""
    try:
        file = image_file.open_nifti(path)
        stored = file.read_volumes(list(range(file.volume_count)), range(file.grid.shape[2]))
    except InputError:
        return False
    return file.grid.matches(image.grid) and np.array_equal(
        stored.squeeze(), image.data.squeeze(), equal_nan=True
    )
