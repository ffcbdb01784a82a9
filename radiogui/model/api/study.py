"""Load a study and its masks, and convert the arguments that the API's functions share."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from radiogui.core.diameters import Line
from radiogui.core.errors import InputError
from radiogui.core.grid import Point, to_point
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.core.records import Role, Visit
from radiogui.core.seed import Seed
from radiogui.core.volume import Mask, Volume
from radiogui.model.case import headless_input
from radiogui.model.case.headless_input import LesionContext
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.role_choices import assign_roles

type StrPath = str | os.PathLike[str]
type MaskSources = StrPath | Mask | Sequence[StrPath | Mask]


@dataclass(frozen=True, repr=False)
class LoadedStudy:
    """One study of a patient, with the patient's other studies as priors. Immutable."""

    _context: LesionContext
    _is_split: bool = False  # the masks have already been separated into lesions

    @property
    def synthetic(self) -> bool:
        return self._context.loader.case.patient.synthetic

    @property
    def roles(self) -> list[str]:
        """The roles that `get_image` accepts for this study."""
        case, visit = self._context.loader.case, self._context.visit
        return [r.value for r in Role if r is not Role.OTHER and case.find_source_series(visit, r)]

    def get_image(self, role: str) -> Volume:
        """Return the image for `role`, registered to the study but not resampled.

        Raises `InputError` if there is none, and `RegistrationError` if it does not register.
        """
        require_choice("role", role, self.roles)
        loader, visit = self._context.loader, self._context.visit
        series = loader.case.find_source_series(visit, Role(role))
        assert series
        loader.register_to_visit(visit, series).require_matrix()
        return loader.load_volume(visit, Role(role))

    def with_masks(
        self,
        *,
        core: MaskSources = (),
        whole: MaskSources = (),
        enhancing: MaskSources = (),
        cavity: MaskSources = (),
    ) -> LoadedStudy:
        """Return a copy with these ROIs, which shares the loaded images and registrations.

        Each is a `Mask`, a path (`FILE`, `FILE:1,4` or `FILE:GTV`), or a list with one per study,
        oldest first. Raises `RoiError` for a mask that is empty or lies outside the image.
        """
        loader, lesion, visit = self._context.loader, self._context.lesion, self._context.visit
        by_kind = {"core": core, "whole": whole, "enhancing": enhancing, "cavity": cavity}
        for kind in RoiKind:
            sources = by_kind[kind]
            masks = sources if isinstance(sources, list | tuple) else [sources]
            specs = [_parse_mask(kind, mask) for mask in masks]
            loader = headless_input.import_masks(loader, lesion, visit, kind, specs)
        return replace(self, _context=LesionContext(loader, lesion, visit))

    def require_dicom(self) -> None:
        """Raise `InputError` unless results for this study can be written as DICOM."""
        from radiogui.model.export.dicom_objects import check_dicom_exportable

        if reason := check_dicom_exportable(self._context.loader, self._context.visit):
            raise InputError(reason)

    def _split_lesions(self, track: bool, progress: Progress) -> LesionContext:
        """Separate the masks into lesions; ``track`` is as in ``headless_input.split_masks``."""
        if self._is_split:
            return self._context
        return headless_input.split_masks(self._context, track, progress)

    def __repr__(self) -> str:
        case, visit = self._context.loader.case, self._context.visit
        masks = [kind.value for kind in RoiKind if case.find_roi(self._context.lesion, visit, kind)]
        return (
            f"<LoadedStudy {visit.label}: roles={self.roles}, masks={masks}, "
            f"priors={len(case.patient.list_earlier_visits(visit))}, synthetic={self.synthetic}>"
        )


@dataclass(frozen=True)
class LesionSummary:
    """A lesion's name, and its core's volume and centre (LPS mm), which are None with no core."""

    name: str
    volume_ml: float | None
    centre: Point | None
    masks: dict[str, Mask] = field(repr=False)  # by ROI kind, without cavity


def load_study(
    path: StrPath,
    *,
    patient: str | int | None = None,
    study: str | int | None = None,
    roles: Mapping[str | int, str] | Sequence[str] = (),
    history: StrPath | None = None,
    warn: Callable[[str], object] = warnings.warn,
    progress: Progress = ignore_progress,
) -> LoadedStudy:
    """Index the DICOM directory, zip, DICOMDIR or NIfTI at `path`. Pixels are read on demand.

    Args:
        patient: ID, name, or position from 1; required if `path` holds several patients.
        study: date, description, or position from 1; by default the latest.
        roles: roles by series number or description, as a mapping or `SERIES=ROLE` strings.
        history: a file with the patient's history.
        warn: called with each skipped file and each problem of a series.

    Raises:
        InputError: nothing is readable, or a selector does not match exactly one item.
    """
    catalogue = headless_input.read_catalogue(Path(path), progress)
    selected = headless_input.select_patient(catalogue, None if patient is None else str(patient))
    for problem in catalogue.list_problems(selected):
        warn(problem)
    visit = headless_input.select_visit(selected, None if study is None else str(study))
    loader, lesion = headless_input.create_loader(
        selected, headless_input.read_history_file(Path(history)) if history else None
    )
    if isinstance(roles, Mapping):
        roles = [f"{series}={role}" for series, role in roles.items()]
    loader = loader.with_case(assign_roles(loader.case, visit, roles))
    return LoadedStudy(LesionContext(loader, lesion, visit))


def write_phantom(
    output_directory: StrPath, name: Literal["brain", "sarcoma"] = "brain", *, coarse: bool = False
) -> None:
    """Write a synthetic patient's `dicom` and `masks` to a new or empty `output_directory`."""
    from radiogui.model.phantoms import PHANTOM_FACTORIES, write_patient

    require_choice("name", name, list(PHANTOM_FACTORIES))
    write_patient(name, Path(output_directory), coarse)


def summarise_lesion(loader: CaseLoader, lesion: str, visit: Visit) -> LesionSummary:
    """Summarise `lesion` at `visit`."""
    masks = {kind.value: mask for kind, mask in loader.load_regions(lesion, visit).items()}
    name, core = loader.case.lesions[lesion].name, masks.get("core")
    if core is None:
        return LesionSummary(name, None, None, masks)
    return LesionSummary(name, core.volume_ml, to_point(core.centroid), masks)


def require_choice(parameter: str, value: object, choices: Sequence[str]) -> None:
    """Raise `InputError`, naming `parameter`, unless `value` is one of `choices`."""
    if value not in choices:
        raise InputError(f"{parameter} must be one of {', '.join(choices)}, not {value!r}.")


def parse_seed(point: ArrayLike | None, line: ArrayLike | None) -> Seed | None:
    """Convert `point` or `line` to a seed. Raises `InputError` if both are given."""
    if line is None:
        return None if point is None else Seed(point=parse_points("point", point, 1)[0])
    if point is not None:
        raise InputError("Give point or line, not both.")
    return Seed(line=Line(*parse_points("line", line, 2)))


def parse_points(parameter: str, values: ArrayLike, count: int = -1) -> tuple[Point, ...]:
    """Convert `values` to `count` points (-1: any number), or raise `InputError`."""
    try:
        return tuple(map(to_point, np.asarray_chkfinite(values, float).reshape(count, 3)))
    except (TypeError, ValueError) as error:
        expected = {1: "one point", 2: "two points"}.get(count, "points")
        raise InputError(
            f"{parameter} must be {expected} with finite x, y and z in LPS mm, not {values!r}."
        ) from error


def _parse_mask(parameter: str, source: object) -> str | Mask:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if not (isinstance(source, Mask) and source.data.dtype == bool and source.data.ndim == 3):
        raise InputError(f"{parameter} must be a path, or a Mask with a 3-D boolean array.")
    return source
