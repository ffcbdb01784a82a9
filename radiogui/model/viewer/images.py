"""Load the displayed images in background jobs: one slice first, then the volume."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from radiogui.analysis.imaging.slicing import DisplayStack
from radiogui.core.errors import RoiError
from radiogui.core.grid import Plane
from radiogui.core.method_input import RoiKind
from radiogui.core.perfusion import RCBV_WINDOW
from radiogui.core.progress import Progress
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume
from radiogui.model.case.loader import CaseLoader
from radiogui.model.case.perfusion import load_perfusion
from radiogui.model.case.session import Session
from radiogui.model.failures import describe_error
from radiogui.model.jobs import Job
from radiogui.model.viewer.sources import DerivedMap, ImageSource
from radiogui.model.viewer.window_level import (
    DisplayUnits,
    DisplayWindow,
    compute_percentile_window,
    compute_presets,
)

_RECOVERY_WINDOW_PERCENT = (0, 150)


@dataclass(frozen=True, eq=False)
class DisplayImage:
    volume: Volume  # in its series' own frame; colour FA has red, green and blue on a fourth axis
    presets: dict[str, DisplayWindow]
    units: DisplayUnits
    is_complete: bool = True  # False for the single slice shown while the volume loads
    reference: Mask | None = None  # the region to which an rCBV map is normalised
    lesions: tuple[Mask, ...] = ()  # the regions to which the tumour burden is confined
    _stacks: dict[Plane | None, DisplayStack] = field(default_factory=dict)

    @classmethod
    def from_volume(
        cls, source: ImageSource, loader: CaseLoader, volume: Volume, is_complete: bool = True
    ) -> DisplayImage:
        role, series = source.get_role(loader.case), loader.case.get_series(source.series)
        # A corrected role can change the units that the stored window was given in.
        stored_window = series.window if source.map is None and role is series.role else None
        if (
            source.map is DerivedMap.SUBTRACTION
        ):  # show uptake only; vessels are much brighter than tumour
            stored_window = (
                0,
                compute_percentile_window(np.maximum(volume.data[::2, ::2], 0))[1] / 2,
            )
        if source.is_perfusion:
            return cls._from_perfusion(source, loader, volume)
        return cls(
            volume,
            compute_presets(volume.data, role, stored_window),
            DisplayUnits.from_role(role),
            is_complete,
        )

    @classmethod
    def _from_perfusion(
        cls, source: ImageSource, loader: CaseLoader, volume: Volume
    ) -> DisplayImage:
        if source.map is DerivedMap.SIGNAL_RECOVERY:
            presets = compute_presets(volume.data, Role.OTHER, _RECOVERY_WINDOW_PERCENT)
            return cls(volume, presets, DisplayUnits(1, "%"))
        visit, _ = source.locate_series(loader.case)
        is_burden = source.map is DerivedMap.TUMOUR_BURDEN
        return cls(
            volume,
            compute_presets(volume.data, Role.RCBV, RCBV_WINDOW),
            DisplayUnits(),
            reference=load_perfusion(loader, visit).reference.crop_to_content(),
            lesions=_load_enhancing_regions(source, loader) if is_burden else (),
        )

    @property
    def is_colour(self) -> bool:
        return self.volume.data.ndim == 4

    def get_stack(self, plane: Plane | None) -> DisplayStack:
        if plane not in self._stacks:
            self._stacks[plane] = DisplayStack.from_grid(
                self.volume.grid, plane if self.is_complete else None
            )
        return self._stacks[plane]

    def sample_value(self, point: np.ndarray) -> float | None:
        if self.is_colour or not self.volume.grid.contains(point):
            return None
        value = float(
            self.volume.data[tuple(np.rint(self.volume.grid.to_index(point)).astype(int))]
        )
        return value if np.isfinite(value) else None


def _load_enhancing_regions(source: ImageSource, loader: CaseLoader) -> tuple[Mask, ...]:
    """Return each lesion's enhancing part, or else its core, in the frame of ``source``."""
    from radiogui.model.followup.measurement import measure_lesion

    visit, series = source.locate_series(loader.case)
    from_visit = np.linalg.inv(loader.register_to_visit(visit, series).matrix)
    regions = []
    for lesion in loader.case.list_lesions(visit):
        measures = measure_lesion(loader, lesion, visit)
        core = loader.load_regions(lesion, visit).get(RoiKind.CORE)
        regions.append((measures and measures.enhancing) or core)
    if not any(regions):
        raise RoiError("Outline the lesion first.")
    return tuple(region.apply_transform(from_visit) for region in regions if region)


@dataclass(eq=False)
class _ImageLoad:
    inputs: Hashable
    image: DisplayImage | None = None
    job: Job | None = None
    failure: str = ""


class DisplayImageStore:
    """Hold the currently requested images. Others stay only in the loader's cache."""

    def __init__(self, session: Session, on_update: Callable[[], None]) -> None:
        self._session, self._on_update = session, on_update
        self._loads: dict[ImageSource, _ImageLoad] = {}

    def get(self, source: ImageSource | None) -> DisplayImage | None:
        return self._loads[source].image if source in self._loads else None

    def get_status(self, source: ImageSource) -> str:
        """Return the loading status or error of ``source``; "" once it is fully loaded."""
        load = self._loads.get(source)
        if load and load.image and load.image.is_complete:
            return ""
        if load and load.job and load.job.cancelled:
            return "Loading was cancelled. Click here to load it."
        return (load and load.failure) or ("Computing…" if source.map else "Loading…")

    def request_sources(self, sources: Sequence[ImageSource]) -> None:
        """Load ``sources`` in order, starting each once the previous series has a slice."""
        loader, previous_loads = self._session.loader, self._loads
        self._loads = {}
        for source in dict.fromkeys(sources):
            inputs, load = source.get_cache_key(loader), previous_loads.get(source)
            self._loads[source] = load if load and load.inputs == inputs else _ImageLoad(inputs)
        for source, load in previous_loads.items():
            if load.job and not load.job.finished.is_set() and self._loads.get(source) is not load:
                self._session.jobs.cancel(load.job)
        for source, load in list(self._loads.items()):
            if not (load.image or load.job):
                self._start_load(source, load)
            if not (load.image or load.failure or source.map or (load.job and load.job.cancelled)):
                break

    def retry_cancelled(self) -> bool:
        cancelled = [s for s, load in self._loads.items() if load.job and load.job.cancelled]
        for source in cancelled:
            del self._loads[source]
        return bool(cancelled)

    def _start_load(self, source: ImageSource, load: _ImageLoad) -> None:
        session = self._session
        series = session.case.get_series(source.series)
        if source.map is None and (volume := session.loader.peek_pixels(series)):
            load.image = DisplayImage.from_volume(source, session.loader, volume)
            return

        def on_success(image: DisplayImage) -> None:
            load.image = image
            self._on_update()

        def on_error(error: Exception) -> None:
            load.image, load.failure = None, describe_error(error)
            self._on_update()

        def load_image(loader: CaseLoader, progress: Progress) -> DisplayImage:
            if source.map is None and loader.case.get_role(series) is series.role:
                preview = DisplayImage.from_volume(
                    source, loader, series.pixels.read_middle_slice(), is_complete=False
                )
                session.jobs.post(lambda: on_success(preview))
            return DisplayImage.from_volume(source, loader, source.load(loader, progress))

        load.job = session.submit_job(
            f"Loading {source.get_name(session.case)}", load_image, on_success, on_error
        )
