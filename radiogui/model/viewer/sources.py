"""Define the displayable images: a series, or a map computed from one."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from radiogui.analysis.imaging.resample import resample_volume
from radiogui.core.case import Case
from radiogui.core.errors import RegistrationError
from radiogui.core.progress import Progress
from radiogui.core.records import Role, Series, Visit
from radiogui.core.volume import Volume
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.perfusion import get_perfusion_key, load_perfusion

_READING_ORDER = (
    *(Role.T1C, Role.FLAIR, Role.T2, Role.ADC, Role.T1),
    *(Role.DWI, Role.FA, Role.RCBV, Role.DTI, Role.DSC, Role.OTHER),
)


class DerivedMap(StrEnum):
    ADC = "ADC"
    FA = "FA"
    COLOUR_FA = "Colour FA"
    SUBTRACTION = "T1c − T1"
    RCBV = "rCBV"
    SIGNAL_RECOVERY = "Signal recovery"
    TUMOUR_BURDEN = "Tumour burden"


_MAP_ROLES = {DerivedMap.ADC: Role.ADC, DerivedMap.FA: Role.FA, DerivedMap.RCBV: Role.RCBV}
PERFUSION_MAPS = (DerivedMap.RCBV, DerivedMap.SIGNAL_RECOVERY, DerivedMap.TUMOUR_BURDEN)


@dataclass(frozen=True)
class ImageSource:
    series: str  # the UID of the series that defines the frame
    map: DerivedMap | None = None

    @property
    def is_perfusion(self) -> bool:
        return self.map in PERFUSION_MAPS

    def locate_series(self, case: Case) -> tuple[Visit, Series]:
        return case.get_visit(self.series), case.get_series(self.series)

    def get_role(self, case: Case) -> Role:
        """Return the role that determines the display units."""
        if self.map:
            return _MAP_ROLES.get(self.map, Role.OTHER)
        return case.get_role(case.get_series(self.series))

    def get_name(self, case: Case) -> str:
        role = self.get_role(case)
        return self.map or (
            case.get_series(self.series).label if role is Role.OTHER else role.label
        )

    def get_cache_key(self, loader: CaseLoader) -> Hashable:
        """Return a key that changes whenever the pixels would."""
        visit, series = self.locate_series(loader.case)
        if self.is_perfusion:
            return self, get_perfusion_key(loader, visit)
        t1 = loader.case.find_series(visit, Role.T1) if self.map is DerivedMap.SUBTRACTION else None
        t1_key = t1 and (t1.uid, loader.case.alignments.get(loader.get_series_pair(visit, t1)))
        return self, loader.case.get_role(series), t1_key

    def load(self, loader: CaseLoader, progress: Progress) -> Volume:
        visit, series = self.locate_series(loader.case)
        if self.map is None:
            return loader.load_pixels(series)
        if self.map is DerivedMap.SIGNAL_RECOVERY:
            return loader.load_dsc_analysis(series, progress).recovery_percent
        if self.is_perfusion:
            return load_perfusion(loader, visit, progress).rcbv
        if self.map is DerivedMap.SUBTRACTION:
            return loader.cache.get_or_compute(
                self.get_cache_key(loader), lambda: _compute_subtraction(loader, visit, progress)
            )
        if self.map is DerivedMap.COLOUR_FA:
            colours = loader.load_diffusion_maps(series, progress).colour_fa
            return Volume(colours.data, colours.grid)
        to_visit = loader.register_to_visit(visit, series, progress).matrix
        return loader.load_volume(visit, _MAP_ROLES[self.map], progress).apply_transform(
            np.linalg.inv(to_visit)
        )


def find_role_source(case: Case, visit: Visit, role: Role) -> ImageSource | None:
    """Return the series in use for ``role``, or the derived map that substitutes for it."""
    series = case.find_source_series(visit, role)
    if series and case.get_role(series) is role:
        return ImageSource(series.uid)
    return (
        ImageSource(series.uid, DerivedMap[role.name])
        if series and role in _MAP_ROLES.values()
        else None
    )


def find_perfusion_source(case: Case, visit: Visit, derived_map: DerivedMap) -> ImageSource | None:
    """Return the source of one of `PERFUSION_MAPS`. Signal recovery needs raw DSC."""
    if derived_map is DerivedMap.SIGNAL_RECOVERY:
        series = case.find_series(visit, Role.DSC)
    else:
        series = case.find_source_series(visit, Role.RCBV)
    return ImageSource(series.uid, derived_map) if series else None


def find_colour_fa_source(case: Case, visit: Visit) -> ImageSource | None:
    dti = case.find_series(visit, Role.DTI)
    return ImageSource(dti.uid, DerivedMap.COLOUR_FA) if dti else None


def find_subtraction_source(case: Case, visit: Visit) -> ImageSource | None:
    t1c = case.find_series(visit, Role.T1C)
    return (
        ImageSource(t1c.uid, DerivedMap.SUBTRACTION)
        if t1c and case.find_series(visit, Role.T1)
        else None
    )


def list_sources(case: Case, visit: Visit) -> list[ImageSource]:
    """List the images of ``visit`` in reading order, acquired series before derived maps."""
    candidates = [
        *(find_role_source(case, visit, role) for role in _READING_ORDER),
        *(ImageSource(series.uid) for series in visit.series if series.grid),
        find_subtraction_source(case, visit),
        find_colour_fa_source(case, visit),
    ]
    return sorted(
        dict.fromkeys(filter(None, candidates)), key=lambda source: source.map is not None
    )


def find_matching_source(source: ImageSource, case: Case, visit: Visit) -> ImageSource | None:
    """Return the same kind of image as ``source`` at ``visit``."""
    if source.map and source.is_perfusion:
        return find_perfusion_source(case, visit, source.map)
    if source.map is DerivedMap.SUBTRACTION:
        return find_subtraction_source(case, visit)
    if source.map is DerivedMap.COLOUR_FA:
        return find_colour_fa_source(case, visit)
    return find_role_source(case, visit, source.get_role(case))


def _compute_subtraction(loader: CaseLoader, visit: Visit, progress: Progress) -> Volume:
    """Compute T1c − T1 in the T1c's units, after scaling the T1 to match its gain."""
    volumes = loader.load_registered_volumes(visit, (Role.T1C, Role.T1), progress)
    if Role.T1 not in volumes:
        raise RegistrationError("The T1 is not registered to the T1c, so it cannot be subtracted.")
    t1c = volumes[Role.T1C]
    t1 = resample_volume(volumes[Role.T1], t1c.grid, fill_value=np.nan).data
    t1c_sample, t1_sample = t1c.data[::3, ::3], t1[::3, ::3]
    tissue = (t1c_sample > np.nanmean(t1c_sample)) & (t1_sample > np.nanmean(t1_sample))
    gain = np.median(t1c_sample[tissue] / t1_sample[tissue]) if tissue.any() else 1
    return Volume(np.nan_to_num(t1c.data - np.float32(gain) * t1), t1c.grid)
